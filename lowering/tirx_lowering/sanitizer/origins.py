"""Where a view lies in the memory that it is a view of."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, name_of, producer
from tirx_lowering.addressing import Number, Placement, add, as_number, element_bytes, multiply
from tirx_lowering.conditions import any_of


def placement_of(tensor: ir.Value) -> Placement:
    """`Placement.of`, without using a tensor whose maker's operands already tell."""
    if maker := producer(tensor, "tirx.view", "tirx.alloc"):
        dynamic = list(maker.operands)[name_of(maker) == "tirx.view" :]
        return Placement.filled(tensor.type, dynamic)
    return Placement.of(tensor)


def byte_offset(tensor: ir.Value, indices: list[Number]) -> Number:
    """The distance of an element from its tensor's data pointer."""
    return multiply(placement_of(tensor).flatten(indices), element_bytes(tensor.type))


def source_of(memory: ir.Value) -> ir.Value | None:
    """What a tensor or pointer is derived from, if its distance from that can be told."""
    if (view := producer(memory, *VIEWS)) is None or memory != view.results[0]:
        return None
    if name_of(view) == "llvm.getelementptr":
        is_by_bytes = view.attributes["elem_type"].value == types.integer(8)
        return view.operands[0] if is_by_bytes and len(view.operands) == 2 else None
    source = view.operands[0]
    return source if types.is_strided(source.type) or source.type == types.pointer() else None


def root_of(memory: ir.Value) -> ir.Value:
    while (source := source_of(memory)) is not None:
        memory = source
    return memory


def distance_from_root(memory: ir.Value) -> Number:
    """In bytes, between the data pointers."""
    distance: Number = 0
    while (source := source_of(memory)) is not None:
        name, operands = name_of(memory.owner), list(memory.owner.operands)
        if name == "tirx.address_of":
            distance = add(distance, byte_offset(source, list(map(as_number, operands[1:]))))
        elif name in ("llvm.getelementptr", "memref.view"):
            known = constant_integer(operands[1])
            distance = add(distance, emit.to_index(operands[1]) if known is None else known)
        memory = source
    return distance


def address_of(memory: ir.Value) -> ir.Value:
    """A pointer, or a tensor's data pointer, as an index."""
    if memory.type != types.pointer():
        memory = emit.value("tirx.data_pointer", [memory], types.pointer())
    return emit.to_index(emit.pointer_to_word(memory))


def byte_range(tensor: ir.Value) -> tuple[Number, Number]:
    """Where a tensor's bytes start and end, counting from its data pointer."""
    placement = placement_of(tensor)
    low, high = (multiply(end, element_bytes(tensor.type)) for end in placement.extent())
    if any(isinstance(size, int) and size == 0 for size in placement.sizes):
        return 0, 0
    empty = [emit.compare("sle", n, 0) for n in placement.sizes if not isinstance(n, int)]
    if not empty:
        return low, high
    is_empty = any_of(empty)
    return emit.select(is_empty, 0, emit.to_index(low)), emit.select(
        is_empty, 0, emit.to_index(high)
    )
