"""From a 32-bit shared address back to a pointer.

The address is the low half of a pointer. The high half comes from the tensor that it points into.
"""

from collections.abc import Iterator

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import ancestors, body_of, name_of, producer, terminator, users


def _converted_pointer(address: ir.Value) -> ir.Value | None:
    if (word := producer(address, "llvm.ptrtoint")) is None:
        return None
    conversion = producer(word.operands[0], "llvm.addrspacecast")
    return None if conversion is None else conversion.operands[0]


def _sources(value: ir.Value) -> Iterator[ir.Value]:
    """The values that may flow into an integer, through arithmetic, variables and branches."""
    if not isinstance(value, ir.OpResult):
        return
    op = value.owner
    if name_of(op) == "tirx.load":
        stores = (user for user in users(op.operands[0]) if name_of(user) == "tirx.store")
        yield from (store.operands[1] for store in stores)
    elif name_of(op) == "scf.if":
        yield from (terminator(body_of(op, side)).operands[value.result_number] for side in (0, 1))
    elif name_of(op).startswith("arith."):
        yield from op.operands


def _tensors_behind(address: ir.Value) -> set[ir.Value]:
    roots, seen, pending = set(), set(), [address]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if (pointer := _converted_pointer(value)) is None:
            pending += _sources(value)
        else:
            roots.add(root_of(pointer))
    return roots


def _is_visible_here(value: ir.Value) -> bool:
    point = ir.InsertionPoint.current
    here = point.block.owner if point.ref_operation is None else point.ref_operation.opview
    for op in (here, *ancestors(here)):
        if isinstance(value, ir.BlockArgument):
            if op == value.owner.owner:
                return True
        elif op.operation.parent is not None and op.operation.block == value.owner.operation.block:
            return bool(value.owner.operation.is_before_in_block(op.operation))
    return False


def pointer_for(address: ir.Value) -> ir.Value:
    if (pointer := _converted_pointer(address)) is not None:
        return pointer
    roots = _tensors_behind(address)
    if len(roots) != 1 or not _is_visible_here(base := roots.pop()):
        raise CompileError.here("on a CPU, a shared address must derive from one visible tensor")
    if base.type != types.pointer():
        base = emit.value("tirx.data_pointer", [base], types.pointer())
    start = emit.resize(emit.pointer_to_word(base), address.type)
    return emit.offset_pointer(base, emit.arith("subi", address, start))
