"""Looking for NaN once for a window's min or max, instead of once for each element."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import body_of, find, is_defined_in, name_of, producer, users
from tirx_lowering.core.arithmetic import NAN_GUARD
from tirx_lowering.optimiser.nests import holder_in, is_cell


def _guard_of(store: ir.OpView, window: ir.OpView) -> ir.OpView | None:
    """The choice of NaN in a running extremum, if a window does nothing else with the variable."""
    cell, guard = store.operands[0], producer(store.operands[1], "arith.select")
    if guard is None or NAN_GUARD not in guard.attributes or len(users(guard.result)) != 1:
        return None
    chosen = producer(guard.operands[2], "arith.select")
    old = chosen and producer(chosen.operands[2], "tirx.load")
    touching = [op for op in find(window, "tirx.load", "tirx.store") if op.operands[0] == cell]
    if not chosen or not old or touching != [old, store] or len(users(chosen.result)) != 1:
        return None
    feeds = {name_of(user) for user in users(old.result)}
    is_private = len(users(old.result)) == 2 and feeds == {"arith.cmpf", "arith.select"}
    return guard if is_private and len(users(chosen.operands[0])) == 1 else None


def defer_nan_tests(loop: ir.OpView, has_mask_registers: bool) -> None:
    """In a loop of lanes, keep a flag beside each unrolled extremum. LLVM tests two at a time."""
    for store in find(loop, "tirx.store"):
        cell = store.operands[0]
        if not is_loop_of_kind(store.parent.opview, "unrolled") or not is_cell(cell):
            continue
        window = holder_in(store, body_of(loop))
        # In a vector register, a flag that goes round a loop costs more than it saves.
        if not has_mask_registers and not is_loop_of_kind(window, "unrolled"):
            continue
        if is_defined_in(cell, window) or (guard := _guard_of(store, window)) is None:
            continue
        is_nan, _, chosen = guard.operands
        integer = types.integer(chosen.type.width)
        with ir.InsertionPoint(window), store.location:
            flag, at = emit.value("tirx.alloc", (), types.memref(integer, [1])), [emit.index(0)]
            Access(flag, at, emit.zero(integer)).emit()
        with ir.InsertionPoint(store), store.location:
            seen = emit.arith(
                "ori", *Access(flag, at).emit(), emit.convert("extsi", is_nan, integer)
            )
            Access(flag, at, seen).emit()
            store.operands[1] = chosen
        with ir.InsertionPoint.after(window), store.location:
            any_nan = emit.compare("ne", Access(flag, at).emit()[0], 0)
            Access(cell, at, emit.select(any_nan, float("nan"), *Access(cell, at).emit())).emit()
