"""Keeping in variables the elements that a loop would load and store again and again."""

import itertools
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_range, count_of
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    find,
    is_defined_in,
    name_of,
    terminator,
    users,
)
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.optimiser.nests import (
    Nests,
    holder_in,
    is_cell,
    is_value,
    statements,
    under_test,
)
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_MAX_ROUNDS = 8
_MAX_LOOK_BACK = 64
_QUIET = ("tirx.alloc", "tirx.store")


def _new_cell(model: Touch) -> Access:
    type_ = types.memref(model.tensor.type.element_type, [1])
    return Access(emit.value("tirx.alloc", (), type_), [emit.index(0)])


def _assign(place: Access, value: ir.Value) -> None:
    Access(place.tensor, place.indices, value).emit()


def _redirect(touches: Sequence[Touch], cell: Access) -> None:
    for touch in touches:
        with ir.InsertionPoint(touch.op), touch.op.location:
            stored = touch.op.operands[1] if touch.writes else None
            replace(touch.op, Access(cell.tensor, cell.indices, stored).emit())


def _element(copier: Copier, touch: Touch) -> Access:
    access = Access.of(touch.op)
    return Access(copier.value(access.tensor), [copier.value(index) for index in access.indices])


def _is_certain(touch: Touch, block: ir.Block) -> bool:
    """Whether an access runs whenever a block does."""
    op = touch.op
    while op.operation.block != block:
        op = op.operation.parent.opview
        if name_of(op) != "tirx.for" or not constant_range(op):
            return False
    return True


def _is_stored_before(nests: Nests, store: Touch, loop: ir.OpView) -> bool:
    """Whether the stores just before a loop set an element, so that one more can do no harm."""
    starts = [op for op in users(store.tensor) if op.operation.block == loop.operation.block]
    if not any(name_of(op) == "tirx.store" for op in starts):
        return False
    ops = list(loop.operation.block.operations)
    earlier = itertools.islice(reversed(ops[: ops.index(loop)]), _MAX_LOOK_BACK)
    plain = itertools.takewhile(lambda op: name_of(op) in _QUIET or is_value(op), earlier)
    touches = (nests.accesses.touch(op) for op in plain if name_of(op) == "tirx.store")
    return any(map(store.is_same_element, touches))


def _guard(nests: Nests, loop: ir.OpView) -> None:
    """Put the loops that hold nothing but `loop` under a test that it has an iteration."""
    outermost = loop
    for outer in ancestors(loop):
        if outer not in nests or statements(outer) != [outermost]:
            break
        if not all(nests.can_precede(bound, outer) for bound in loop.operands):
            break
        outermost = outer
    with ir.InsertionPoint(outermost):
        copier = Copier.of(outermost)
        under_test(outermost, emit.compare("slt", *(copier.value(b) for b in loop.operands[:2])))


def _keep_in_cell(touches: Sequence[Touch], block: ir.Block) -> None:
    """Replace accesses of one element, from the first op of a block that has one to the last."""
    first, last = (holder_in(touch.op, block) for touch in (touches[0], touches[-1]))
    with ir.InsertionPoint(first), touches[0].op.location:
        inside = Copier.of(first) if len(first.regions) else Copier(set())
        element, cell = _element(inside, touches[0]), _new_cell(touches[0])
        if name_of(first) != "tirx.store":
            _assign(cell, *element.emit())
    with ir.InsertionPoint.after(last), touches[-1].op.location:
        _assign(element, *cell.emit())
    _redirect(touches, cell)


def _meeting(touches: Sequence[Touch], model: Touch) -> list[Touch]:
    return [
        touch
        for touch in touches
        if may_alias(touch.root, model.root) and not touch.is_other_element(model)
    ]


def _stores(nests: Nests, loop: ir.OpView) -> list[Touch]:
    """A loop's stores to tensors from outside it, other than variables."""
    stores = (touch for touch in nests.of(loop).touches if touch.writes)
    return [t for t in stores if not is_defined_in(t.tensor, loop) and not is_cell(t.tensor)]


def _promote(nests: Nests, loop: ir.OpView, stores: Sequence[Touch]) -> bool:
    dependences, block = nests.of(loop), loop.operation.block
    for store in stores:
        if any(dependences.variable in form.terms for form in store.forms):
            continue
        touches = _meeting(dependences.touches, store)
        indices = (index for touch in touches for index in Access.of(touch.op).indices)
        if not all(map(store.is_same_element, touches)) or any(map(dependences.varies, indices)):
            continue
        if (parent := loop.parent.opview) in nests:
            # Taking in what initialises and finishes the element leaves one store of it.
            wider = _meeting(nests.of(parent).touches, store)
            if all(map(store.is_same_element, wider)) and _has_fixed_indices(
                nests, wider[0], block
            ):
                touches = wider
        is_stored = any(touch.writes and _is_certain(touch, block) for touch in touches)
        if not is_stored and not _is_stored_before(nests, store, loop):
            if not _is_certain(store, body_of(loop)):
                continue
            touches = _meeting(dependences.touches, store)
            _guard(nests, loop)
            block = loop.operation.block
        remark(loop, "keeps its result in a register")
        _keep_in_cell(touches, block)
        return True
    return False


def _has_fixed_indices(nests: Nests, touch: Touch, block: ir.Block) -> bool:
    """Whether an access's indices can be computed before the op of a block that holds it."""
    holder = holder_in(touch.op, block)
    indices = Access.of(touch.op).indices
    return holder == touch.op or (
        holder in nests and not any(map(nests.of(holder).varies, indices))
    )


def _previous_load(nests: Nests, loop: ir.OpView, store: Touch) -> Touch | None:
    """A load that every iteration makes of what a store wrote in the one before."""
    dependences = nests.of(loop)
    touches = [t for t in dependences.touches if may_alias(t.root, store.root)]
    steps = [form.terms.get(dependences.variable, 0) for form in store.forms]
    others = (t for form in store.forms for t in form.terms if t != dependences.variable)
    if not any(steps) or sum(t.writes for t in touches) > 1 or any(map(dependences.varies, others)):
        return None

    def is_plain(touch: Touch) -> bool:
        indices = Access.of(touch.op).indices
        return touch.op.parent == loop and all(map(dependences.is_recomputable, indices))

    earlier = [form - Affine({}, step) for form, step in zip(store.forms, steps, strict=True)]
    # Strides may give two elements one address, so a load after the store might need its value.
    before = touches[: touches.index(store)]
    loads = (t for t in before if t.tensor == store.tensor and list(t.forms) == earlier)
    return next((load for load in loads if is_plain(load) and is_plain(store)), None)


def _carry(nests: Nests, loop: ir.OpView, stores: Sequence[Touch]) -> bool:
    """A load of what the previous iteration stored reads a variable instead."""
    dependences, body = nests.of(loop), body_of(loop)
    for store in (store for store in stores if store.op.parent == loop):
        if (load := _previous_load(nests, loop, store)) is None:
            continue
        remark(loop, "hands each result to the next iteration in a register")
        with ir.InsertionPoint(loop), load.op.location:
            copier, cell = Copier.of(loop), _new_cell(load)
            copier.values[dependences.variable] = loop.operands[0]
            if constant_range(loop):
                _assign(cell, *_element(copier, load).emit())
            else:
                with emit.if_then(emit.compare("slt", *loop.operands[:2])):
                    _assign(cell, *_element(copier, load).emit())
        with ir.InsertionPoint(terminator(body)), store.op.location:
            _assign(cell, store.op.operands[1])
        _redirect([load], cell)
        return True
    return False


def _promote_once(nests: Nests) -> set[ir.OpView]:
    """Gives the outermost loops of the nests that it changed."""
    changed = set[ir.OpView]()
    for loop in reversed(nests.loops):
        outermost = [loop, *(op for op in ancestors(loop) if name_of(op) == "tirx.for")][-1]
        stores = _stores(nests, loop) if outermost not in changed and count_of(loop) > 1 else []
        if _promote(nests, loop, stores) or _carry(nests, loop, stores):
            changed.add(outermost)
    return changed


def _has_more(nest: ir.OpView) -> bool:
    """Whether a nest still loads a tensor that it stores."""
    stored = {op.operands[0] for op in find(nest, "tirx.store")}
    return any(
        op.operands[0] in stored and not is_cell(op.operands[0]) for op in find(nest, "tirx.load")
    )


@register_pass("tirx-promote-accumulators", opt_level=2, nestable=True)
def promote_accumulators(root: ir.OpView) -> None:
    """Keep an element that a loop updates in a variable, which is stored once afterwards.

    Nothing else in the loop may touch the element. If the update has a guard, the element must be
    stored just before the loop too. In a scan, the element that one iteration stores and the next
    loads is handed over in a variable.
    """
    nests = Nests(root)
    preserve()
    # An edit outdates what is known of its nest, so each round makes one in each nest.
    for _ in range(_MAX_ROUNDS):
        if changed := _promote_once(nests):
            preserve(False)
        if not any(map(_has_more, changed)):
            return
        nests = Nests(root, is_edited=True)
