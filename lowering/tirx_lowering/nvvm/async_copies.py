"""Asynchronous copies as PTX's `cp.async`."""

from collections.abc import Sequence

from tirx_dialect import types
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, is_defined_in, producer, users
from tirx_lowering.conditions import branch_without_results
from tirx_lowering.gpu.effects import Effect, effects_in
from tirx_lowering.gpu.intrinsics import GLOBAL_SPACE, SHARED_SPACE, assembly, in_space
from tirx_lowering.nvvm.placement import space_of
from tirx_lowering.prepare.regions import inline_region
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules

_SIZES = (4, 8, 16)


def _size(access: ir.OpView, moved: ir.Value) -> int | None:
    """How many bytes an access moves, if one instruction can copy them."""
    size = types.lanes(moved.type) * types.bit_width(types.element(moved.type)) // 8
    is_aligned = "alignment" in access.attributes and access.attributes["alignment"].value >= size
    return size if size in _SIZES and is_aligned else None


def _is_in(effect: Effect, space: int) -> bool:
    return effect.root is not None and space_of(effect.root) == space


def _may_write_global_memory(scope: ir.OpView) -> bool:
    return any(e.writes and (e.root is None or _is_in(e, GLOBAL_SPACE)) for e in effects_in(scope))


def _copy_instead(store: ir.OpView, scope: ir.OpView) -> None:
    """Replace a store by a copy, if what it stores was loaded from global memory in `scope`."""
    value, destination = store.operands
    load = producer(value, "llvm.load")
    if load is None or not is_defined_in(value, scope) or len(users(value)) > 1:
        return
    if space_of(source := load.operands[0]) != GLOBAL_SPACE or not _size(load, value):
        return
    size = _size(store, value)
    # Only a copy of 16 bytes may pass by the first-level cache.
    opcode = f"cp.async.{'cg' if size == _SIZES[-1] else 'ca'}.shared.global"
    with ir.InsertionPoint(store), store.location:
        addresses = [in_space(destination, SHARED_SPACE), in_space(source, GLOBAL_SPACE)]
        assembly(opcode, f"{opcode} [$0], [$1], {size};", addresses, touches_memory=True)
    store.erase()
    load.erase()


def _store_in_each_branch(store: ir.OpView, branch: ir.OpView) -> list[ir.OpView]:
    """Store what a padded fetch chooses where it is chosen, so that one side can be a copy."""
    stores: list[ir.OpView] = []

    def store_there(yielded: Sequence[ir.Value]) -> None:
        stores.append(store.clone())
        stores[-1].operands[0] = yielded[0]

    with ir.InsertionPoint(store), store.location:
        branch_without_results(branch, store_there)
    store.erase()
    branch.erase()
    return stores


def _can_move_to(branch: ir.OpView, store: ir.OpView) -> bool:
    """Whether a branch has one result, for this store alone, and reads only global memory."""
    if len(branch.results) > 1 or users(branch.result) != [store]:
        return False
    return bool(branch.operation.block == store.operation.block) and all(
        not effect.writes and _is_in(effect, GLOBAL_SPACE) for effect in effects_in(branch)
    )


def _copy_asynchronously(scope: ir.OpView) -> None:
    pending = [
        store
        for store in find(scope, "llvm.store")
        if space_of(store.operands[1]) == SHARED_SPACE and _size(store, store.operands[0])
    ]
    while pending:
        branch = producer((store := pending.pop()).operands[0], "scf.if")
        if branch is not None and _can_move_to(branch, store):
            pending += _store_in_each_branch(store, branch)
        else:
            _copy_instead(store, scope)


def _commit(_op: ir.OpView) -> list[ir.Value]:
    return assembly("cp.async.commit_group", "cp.async.commit_group;", touches_memory=True)


def _wait(op: ir.OpView) -> list[ir.Value]:
    fewest = max(0, RangeAnalysis().of(op.operands[0])[0])
    return assembly("cp.async.wait_group", f"cp.async.wait_group {fewest};", touches_memory=True)


@register_pass("tirx-lower-async-copies", nestable=True)
def lower_async_copies(module: ir.OpView) -> None:
    """In each `async_copy_scope`, make `cp.async` of the llvm copies from global to shared memory.

    A copy must move 4, 8 or 16 aligned bytes; any other is done at once, as are all in a scope that
    writes global memory. A GPU has one queue, so a wait may cover more groups than it asks for,
    and one whose count varies waits for as many as it ever could.
    """
    for scope in find(module, "tirx.async_copy_scope"):
        if not _may_write_global_memory(scope):
            _copy_asynchronously(scope)
    rules: dict[str, Rule] = {
        "tirx.async_copy_scope": inline_region,
        "tirx.async_commit": _commit,
        "tirx.async_wait": _wait,
    }
    apply_rules(module, rules)
