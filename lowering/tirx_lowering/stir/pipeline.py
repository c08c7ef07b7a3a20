"""The order of the passes that lower blocks."""

from tirx_lowering.stir import blocks, compaction, divisions, inits, matches, placement, pragmas

PASS_MODULES = (blocks, compaction, divisions, inits, matches, placement, pragmas)


def lower_blocks() -> list[str]:
    return [
        "tirx-lower-inits",
        "tirx-apply-pragmas",
        "tirx-place-block-allocations",
        "tirx-lower-blocks",
        "tirx-compact-block-allocations",
        "tirx-lower-matches",
        "tirx-cancel-divisions",
    ]
