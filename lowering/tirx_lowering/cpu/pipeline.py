"""The order of the passes that shape loops for a CPU."""

from tirx_lowering.cpu import (
    blocks,
    forwarding,
    indices,
    interleaving,
    staging,
    thread_widening,
    vectorize,
)
from tirx_lowering.optimiser import pipeline as optimiser

PASS_MODULES = (
    optimiser,
    blocks,
    forwarding,
    indices,
    interleaving,
    staging,
    thread_widening,
    vectorize,
)


def linearize_indices(optimise: bool) -> list[str]:
    # Upstream passes have no level of their own.
    cleanup = ["cse"] * optimise
    return [*cleanup, "tirx-linearize-indices", *cleanup]


def shape_loops(
    opt_level: int, vector_bits: int, min_max: bool, vector_registers: int
) -> list[str]:
    optimise = opt_level > 0
    return [
        *["tirx-expand-min-max"] * (not min_max),
        "tirx-forward-scalars",
        *[f"tirx-optimize-loops{{vector-bits={vector_bits} vector-registers={vector_registers}}}"]
        * (opt_level > 1),
        f"tirx-gpu-to-cpu{{vector-bits={vector_bits}}}",
        *linearize_indices(optimise),
        f"tirx-interleave-reductions{{vector-bits={vector_bits}}}",
        f"tirx-vectorize-threads{{only-warps={not optimise}}}",
        f"tirx-stage-functions{{vector-bits={vector_bits}}}",
        f"tirx-vectorize{{vector-bits={vector_bits}}}",
    ]
