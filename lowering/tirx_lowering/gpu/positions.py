"""The gpu dialect's ops for a thread's position, and the parts of a `gpu.launch`."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import attribute_value, find, is_used

AXES = ("x", "y", "z")
TAGS = tuple(f"{level}.{axis}" for level in ("blockIdx", "threadIdx") for axis in AXES)
"""In the order of a launch's extents."""

SHARED_SCOPES = ("shared", "shared.dyn")
PER_THREAD = ("gpu.thread_id", "gpu.lane_id")
PER_BLOCK = ("gpu.block_id", "gpu.block_dim", "gpu.grid_dim")
_BODY_PARAMETERS = ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim")


def position(name: str, axis: int) -> ir.Value:
    dimension = emit.fixed_attribute(f"#gpu<dim {AXES[axis]}>")
    return emit.value(name, (), types.index(), {"dimension": dimension})


def position_of_tag(tag: str) -> ir.Value:
    return position(_BODY_PARAMETERS[TAGS.index(tag) // 3], TAGS.index(tag) % 3)


def axis_of(op: ir.OpView) -> int:
    return AXES.index(str(op.attributes["dimension"])[-2])


def new_launch(extents: Sequence[ir.Value]) -> ir.OpView:
    """A `gpu.launch` over the grid's and the block's extents, with only its terminator inside."""
    counts = emit.segments(0, *[1] * len(TAGS), 0, 0, 0, 0, 0)
    launch = emit.op("gpu.launch", extents, (), counts, regions=1)
    with ir.InsertionPoint(emit.new_block(launch.regions[0], [types.index()] * 12)):
        emit.op("gpu.terminator")
    return launch


def use_position_ops(launch: ir.OpView) -> None:
    """Make a launch's body read its position through ops, and not through its parameters."""
    block = launch.regions[0].blocks[0]
    for number, parameter in enumerate(list(block.arguments)[:12]):
        if is_used(parameter):
            with ir.InsertionPoint.at_block_begin(block):
                parameter.replace_all_uses_with(position(_BODY_PARAMETERS[number // 3], number % 3))


def has_barrier(op: ir.OpView) -> bool:
    return len(op.regions) > 0 and bool(find(op, "gpu.barrier"))


def is_shared(alloc: ir.OpView) -> bool:
    return attribute_value(alloc.attributes, "scope") in SHARED_SCOPES
