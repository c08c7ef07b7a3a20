"""The order of the passes that lower blocks."""

from tirx_lowering.stir import blocks, compaction, inits, matches, placement

PASS_MODULES = (blocks, compaction, inits, matches, placement)


def lower_blocks() -> list[str]:
    return [
        "tirx-lower-inits",
        "tirx-place-block-allocations",
        "tirx-lower-blocks",
        "tirx-compact-block-allocations",
        "tirx-lower-matches",
    ]
