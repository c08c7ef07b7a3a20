"""The sanitizer's passes. Each imports its code when it runs, since few processes need any."""

from tirx_dialect.bindings import ir
from tirx_lowering.registry import register_pass


@register_pass("tirx-probe-operations")
def probe_operations(module: ir.OpView) -> None:
    """Add the sanitizer's probes for indices out of bounds, zero divisors and false assumptions.

    An index is checked against the shape of the tensor or view that it indexes, in each dimension
    and each active lane. What range analysis proves gets no probe.
    """
    from tirx_lowering.sanitizer import operations

    operations.probe_operations(module)


@register_pass("tirx-probe-exits")
def probe_exits(module: ir.OpView) -> None:
    """Add the sanitizer's probes for threads that no barrier waits for.

    Those are the threads that return, and those that skip a nest that is smaller than the block.
    """
    from tirx_lowering.sanitizer import threads

    threads.probe_exits(module)


@register_pass("tirx-probe-threads")
def probe_threads(module: ir.OpView) -> None:
    """Add the sanitizer's probes for launches, barriers and warp synchronisation.

    Every probe in a kernel also gets its thread's number.
    """
    from tirx_lowering.sanitizer import threads

    threads.probe_threads(module)


@register_pass("tirx-probe-memory")
def probe_memory(module: ir.OpView) -> None:
    """Add the sanitizer's probes for races, unwritten reads, and views that leave their tensor.

    A GPU thread's own tensors get flags beside them, and other memory is shadowed by the runtime.
    A tensor that a kernel or parallel loop only reads is not watched for races there.
    """
    from tirx_lowering.sanitizer import memory

    memory.probe_memory(module)


@register_pass("tirx-lower-probes")
def lower_probes(module: ir.OpView) -> None:
    """Turn the sanitizer's probes into runtime calls, and make parallel loops and teams serial.

    The runtime is told of each call, tracked tensor, parallel region and iteration. GPU threads are
    widened as by `tirx-vectorize-threads`, with one call for all the lanes of a probe.
    """
    from tirx_lowering.sanitizer import lowering

    lowering.lower_probes(module)
