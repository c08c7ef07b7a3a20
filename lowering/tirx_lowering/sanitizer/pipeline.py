"""Where the sanitizer stands in `tirx-to-core`."""

from tirx_lowering.registry import REGISTERED, register_pipeline
from tirx_lowering.sanitizer import passes as passes

# The same on every CPU, so that a program's report is too.
_VECTOR_BITS = 1024
_FIRST_AFTERWARDS = "tirx-split-long-blocks{widened}"


def sanitized(shared: list[str], for_cpu: list[str]) -> list[str]:
    """The passes of a sanitized build, given those that all targets share and the CPU's own.

    Those that shape and optimise loops are left out.
    """
    early = [*shared, *for_cpu[: for_cpu.index("tirx-emulate-ptx") + 1]]
    # Tensors that shared their bytes would hide each other's unwritten reads.
    early.remove("tirx-merge-shared-memory")
    # Functions would hide which tensor each access is to.
    early[early.index("tirx-split-long-blocks")] += "{as-scopes}"
    early.insert(early.index("tirx-lower-layouts"), "tirx-probe-operations")
    early.insert(early.index("tirx-inline-into-kernels"), "tirx-probe-exits")
    return [
        *early,
        "tirx-forward-scalars",
        "tirx-probe-memory",
        "tirx-probe-threads",
        f"tirx-gpu-to-cpu{{vector-bits={_VECTOR_BITS}}}",
        "tirx-lower-probes",
        "tirx-vectorize-threads{only-warps}",
        *for_cpu[for_cpu.index(_FIRST_AFTERWARDS) :],
    ]


@register_pipeline("tirx-sanitize")
def sanitize(*, fma: bool = True) -> list[str]:
    """Instrument a program for a CPU, so that a call raises an error at its first fault.

    This is the start of `tirx-to-core{sanitize}`. It leaves serial code in tirx ops, which
    `tirx-to-core` and `compile` take.
    """
    whole: list[str] = REGISTERED["tirx-to-core"].function(fma=fma, sanitize=True)
    return whole[: whole.index(_FIRST_AFTERWARDS)]
