"""Undoing, for a CPU, the unrolling that a schedule chose for a GPU."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import find
from tirx_lowering.gpu.positions import scheduled_launches
from tirx_lowering.registry import register_pass


@register_pass("tirx-roll-kernel-loops", nestable=True)
def roll_kernel_loops(module: ir.OpView) -> None:
    """Make the unrolled loops of S-TIR kernels serial.

    A CPU's vectors hold many threads, so each copy of a body is far longer than on a GPU.
    """
    for launch in scheduled_launches(module):
        for loop in find(launch, "tirx.for"):
            if is_loop_of_kind(loop, "unrolled"):
                loop.attributes["kind"] = emit.attribute("serial")
