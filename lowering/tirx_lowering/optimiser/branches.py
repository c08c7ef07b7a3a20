"""Taking accesses out of branches, where each would need a mask."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import AccessAnalysis, Touch
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    body_of,
    count_ops,
    enclosing,
    find,
    is_defined_in,
    name_of,
    terminator,
)
from tirx_lowering.addressing import sum_of
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.lane_counts import MIN_MASKED_BITS
from tirx_lowering.optimiser.nests import is_cell, is_value
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_MAX_OPS = 256


def _indices(touch: Touch) -> list[ir.Value]:
    return [sum_of(form, emit.to_index) for form in touch.forms]


def _is_known_outside(touch: Touch, branch: ir.OpView) -> bool:
    values = (touch.tensor, *(term for form in touch.forms for term in form.terms))
    return not any(is_defined_in(value, branch) or types.lanes(value.type) > 1 for value in values)


def _last_stores(accesses: AccessAnalysis, block: ir.Block) -> list[Touch]:
    """The stores that could wait until a block's end, from the last."""
    stores, loads = [], list[Touch]()
    for op in reversed(list(block.operations)[:-1]):
        if is_value(op):
            loads += accesses.touches(op)
            continue
        if name_of(op) != "tirx.store" or is_cell((store := accesses.touch(op)).tensor):
            break
        if any(may_alias(store.root, load.root) for load in loads):
            break
        stores.append(store)
    return stores


def _join_stores(accesses: AccessAnalysis, branch: ir.OpView) -> bool:
    if len(branch.results) or not len(branch.regions[1].blocks):
        return False
    sides, pairs = [body_of(branch, side) for side in (0, 1)], list[tuple[Touch, Touch]]()
    for first, second in zip(*(_last_stores(accesses, side) for side in sides), strict=False):
        if not first.is_same_element(second) or not _is_known_outside(first, branch):
            break
        pairs.insert(0, (first, second))
    if not pairs:
        return False
    with ir.InsertionPoint(branch), branch.location:
        results = [first.op.operands[1].type for first, _ in pairs]
        joined = emit.op("scf.if", list(branch.operands), results, regions=2)
        for value, (store, _) in zip(joined.results, pairs, strict=True):
            with store.op.location:
                Access(store.tensor, _indices(store), value).emit()
        for side, region, stores in zip(
            sides, joined.regions, zip(*pairs, strict=True), strict=True
        ):
            side.append_to(region)
            end = terminator(region.blocks[0])
            with ir.InsertionPoint(end):
                emit.op("scf.yield", [store.op.operands[1] for store in stores])
            for op in (end, *(store.op for store in stores)):
                op.erase()
    branch.erase()
    return True


def _load_early(accesses: AccessAnalysis, branch: ir.OpView) -> bool:
    touches = accesses.touches(branch)
    stored = [touch.root for touch in touches if touch.writes]
    loads = [
        touch
        for touch in touches
        if name_of(touch.op) == "tirx.load" and touch.bits < MIN_MASKED_BITS
        if accesses.is_in_bounds(touch) and _is_known_outside(touch, branch)
        if not any(may_alias(touch.root, root) for root in stored)
    ]
    for load in loads:
        with ir.InsertionPoint(branch), load.op.location:
            replace(load.op, Access(load.tensor, _indices(load)).emit())
    return bool(loads)


def _is_plain(branch: ir.OpView) -> bool:
    """Whether a branch is in a loop on the host, and only computes, stores and branches."""
    if enclosing(branch, "tirx.for") is None or enclosing(branch, "gpu.launch") is not None:
        return False
    ops = (op for region in branch.regions for block in region for op in list(block)[:-1])
    return count_ops(branch) <= _MAX_OPS and all(
        name_of(op) in ("tirx.store", "scf.if") or is_value(op) for op in ops
    )


@register_pass("tirx-lift-accesses", opt_level=2, nestable=True)
def lift_accesses(root: ir.OpView) -> None:
    """Store once after a branch whose two sides end by storing to the same element.

    A load of 8 or 16 bits that is in bounds either way moves before its branch.
    """
    is_edited, around_others = False, set[ir.OpView]()
    for branch in find(root, "scf.if"):
        if branch in around_others or not _is_plain(branch):
            around_others.add(branch.parent.opview)
        else:
            is_edited |= _load_early(AccessAnalysis(), branch)
            is_edited |= _join_stores(AccessAnalysis(), branch)
    preserve(not is_edited)
