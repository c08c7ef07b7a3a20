"""A thread's position, the parts of a `gpu.launch`, and the storage scopes of its tensors."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    attribute_value,
    constant_integer,
    enclosing,
    find,
    is_used,
    producer,
)
from tirx_lowering.addressing import Number, add, multiply

AXES = ("x", "y", "z")
TAGS = tuple(f"{level}.{axis}" for level in ("blockIdx", "threadIdx") for axis in AXES)
"""In the order of a launch's extents."""

S_TIR = "tirx.s_tir"
"""On a function whose schedule leaves its barriers, and the reuse of its memory, to us."""

OF_NEST = "tirx.of_nest"
"""On a `gpu.block_dim` that should count only the threads of the nests around it."""

BlockShape = Sequence[int | None]
"""The threads of a block along x, y and z. None stands for a number known only at run time."""

SHARED_SCOPES = ("shared", "shared.dyn")
PER_THREAD = ("gpu.thread_id", "gpu.lane_id")
PER_BLOCK = ("gpu.block_id", "gpu.block_dim", "gpu.grid_dim")
_BODY_PARAMETERS = ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim")


def position(name: str, axis: int) -> ir.Value:
    dimension = emit.fixed_attribute(f"#gpu<dim {AXES[axis]}>")
    return emit.value(name, (), types.index(), {"dimension": dimension})


def position_of_tag(tag: str) -> ir.Value:
    return position(_BODY_PARAMETERS[TAGS.index(tag) // 3], TAGS.index(tag) % 3)


def as_int32(number: Number) -> ir.Value:
    type_ = types.integer(32)
    return emit.constant(type_, number) if isinstance(number, int) else emit.resize(number, type_)


def thread_number(
    shape: BlockShape, axes: Sequence[int] = (0, 1, 2), *, of_nest: bool = False
) -> tuple[ir.Value, Number]:
    """This thread's i32 number among those that differ only along `axes`, and how many those are.

    `of_nest` leaves out the threads that skip a nest that is smaller than the block.
    """
    number: Number = 0
    count: Number = 1
    for axis in (axis for axis in axes if shape[axis] != 1):
        number = add(number, multiply(as_int32(position("gpu.thread_id", axis)), count))
        if (extent := shape[axis]) is None:
            asked = position("gpu.block_dim", axis)
            if of_nest:
                asked.owner.attributes[OF_NEST] = emit.attribute(True)
            extent = as_int32(asked)
        count = multiply(count, extent)
    return as_int32(number), count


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


def block_shape_of(launch: ir.OpView) -> BlockShape:
    return [constant_integer(extent) for extent in list(launch.operands)[3:6]]


def scheduled_launches(root: ir.OpView) -> list[ir.OpView]:
    """The kernels of the S-TIR functions."""
    pairs = ((launch, enclosing(launch, "func.func")) for launch in find(root, "gpu.launch"))
    return [launch for launch, owner in pairs if owner is not None and S_TIR in owner.attributes]


def has_barrier(op: ir.OpView) -> bool:
    return len(op.regions) > 0 and bool(find(op, "gpu.barrier"))


def scope_of_alloc(alloc: ir.OpView) -> str:
    return str(attribute_value(alloc.attributes, "scope", "global"))


def scope_of_root(tensor: ir.Value) -> str:
    """What the program did not allocate is global."""
    alloc = producer(tensor, "stir.alloc", "tirx.alloc")
    return "global" if alloc is None else scope_of_alloc(alloc)


def is_shared(alloc: ir.OpView) -> bool:
    return scope_of_alloc(alloc) in SHARED_SCOPES
