"""The order of the passes that lower blocks."""

from tirx_lowering.stir import (
    blocks,
    compaction,
    divisions,
    idle_threads,
    inits,
    matches,
    placement,
    pragmas,
    thread_reductions,
)

PASS_MODULES = (
    thread_reductions,
    idle_threads,
    blocks,
    compaction,
    divisions,
    inits,
    matches,
    placement,
    pragmas,
)


def lower_blocks() -> list[str]:
    return [
        "tirx-lower-thread-reductions",
        "tirx-settle-idle-threads",
        "tirx-lower-inits",
        "tirx-apply-pragmas",
        "tirx-place-block-allocations",
        "tirx-lower-blocks",
        "tirx-compact-block-allocations",
        "tirx-lower-matches",
        "tirx-cancel-divisions",
    ]
