"""The order of the optimiser's passes."""

from tirx_lowering.optimiser import (
    accumulators,
    branches,
    contractions,
    distribution,
    finishing,
    forwarding,
    fusion,
    guards,
    hulls,
    inits,
    interchange,
    joining,
    lanes,
    merging,
    overlap,
    parallelism,
    positions,
    producers,
    remarks,
    rows,
    short_integers,
    simplification,
    skipping,
    strays,
    tails,
    transposes,
    views,
)
from tirx_lowering.registry import register_pipeline

PASS_MODULES = (
    *(accumulators, branches, contractions, distribution, finishing, forwarding, fusion, guards),
    *(hulls, inits, interchange, joining, lanes, merging, overlap, parallelism, positions),
    *(producers, remarks, rows, short_integers, simplification, skipping, strays, tails),
    *(transposes, views),
)


@register_pipeline("tirx-optimize-loops")
def optimize_loops(*, vector_bits: int = 256, vector_registers: int = 16) -> list[str]:
    """Schedule serial loops for a CPU. It leaves tirx loops, some marked to be vectorised."""
    vectors = f"vector-bits={vector_bits}"
    return [
        "tirx-inline-into-loops",
        "tirx-fold-views",
        "cse",
        "tirx-simplify-loops",
        "tirx-rejoin-tails",
        "tirx-spare-strays",
        "tirx-hoist-inits",
        "tirx-test-overlap",
        "tirx-merge-tiles",
        "tirx-lift-accesses",
        "tirx-inline-producers",
        "tirx-interchange-loops",
        "tirx-fuse-loops",
        "tirx-shrink-temporaries",
        "tirx-distribute-loops",
        "tirx-forward-elements",
        "tirx-promote-accumulators",
        "tirx-square-loops",
        "tirx-distribute-loops",
        "tirx-promote-accumulators",
        "tirx-fold-ties",
        f"tirx-tile-contractions{{{vectors} vector-registers={vector_registers}}}",
        "tirx-skip-blocks",
        f"tirx-tile-rows{{{vectors}}}",
        "tirx-tile-transposes",
        "tirx-parallelize",
        "tirx-transpose-copies",
        f"tirx-join-loops{{{vectors}}}",
        "tirx-hoist-guards",
        f"tirx-peel-guards{{{vectors}}}",
        "tirx-shorten-integers",
        f"tirx-choose-lanes{{{vectors}}}",
        f"tirx-finish-loops{{{vectors}}}",
        "tirx-flatten-indices",
    ]
