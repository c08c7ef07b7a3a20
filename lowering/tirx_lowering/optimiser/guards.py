"""Taking out of a loop the conditions that only its first or last iterations need."""

import functools

from tirx_dialect import emit
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, descendants, find, producer
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.core.loops import SETTLED
from tirx_lowering.optimiser.copier import Copier
from tirx_lowering.optimiser.lanes import is_vectorizable
from tirx_lowering.optimiser.nests import Nests, statements, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_EQUAL = emit.INTEGER_PREDICATES.index("eq")
_AS_AT_LEAST_ZERO = {"sge": (1, 0), "sgt": (1, -1), "sle": (-1, 0), "slt": (-1, -1)}
"""`a < b` is `(a - b) * -1 - 1 >= 0`."""
_MIN_INTERIOR, _MIN_INTERIOR_SHARE = 96, 0.95
_MAX_PEELED_OPS = 120


def _conjuncts(condition: ir.Value, depth: int = 16) -> list[ir.Value]:
    both = producer(condition, "arith.andi") if depth else None
    return (
        [condition]
        if both is None
        else [c for v in both.operands for c in _conjuncts(v, depth - 1)]
    )


def _is_first_iteration(nests: Nests, condition: ir.Value, loop: ir.OpView) -> bool:
    test, form_of = producer(condition, "arith.cmpi"), nests.accesses.affine.of
    if test is None or test.attributes["predicate"].value != _EQUAL:
        return False
    gap = form_of(test.operands[0]) - form_of(test.operands[1])
    wanted = Affine({variable_of(loop): 1}) - form_of(loop.operands[0])
    return gap in (wanted, wanted * -1)


def _hoist_init(nests: Nests, loop: ir.OpView) -> bool:
    branch = next((op for op in statements(loop) if not len(op.results)), None)
    if branch is None or branch.operation.name != "scf.if" or len(branch.regions[1].blocks):
        return False
    tests = _conjuncts(branch.operands[0])
    others = [test for test in tests if not _is_first_iteration(nests, test, loop)]
    sources = [source for test in others for source in nests.accesses.sources(test)]
    if len(others) == len(tests) or any(is_memory(s) or nests.of(loop).changes(s) for s in sources):
        return False
    if any(nests.of(loop).is_private(touch) for touch in nests.accesses.touches(branch)):
        return False
    remark(loop, "has what only its first iteration does moved before it")
    with ir.InsertionPoint(loop), branch.location:
        copier = Copier.of(loop)
        copier.values[variable_of(loop)] = loop.operands[0]
        needed = [copier.value(test) for test in others]
        if not constant_range(loop):
            needed.append(emit.compare("slt", *loop.operands[:2]))
        if needed:
            with emit.if_then(functools.reduce(functools.partial(emit.arith, "andi"), needed)):
                copier.copy_body(branch)
        else:
            copier.copy_body(branch)
    branch.erase()
    return True


@register_pass("tirx-hoist-inits", opt_level=2, nestable=True)
def hoist_inits(root: ir.OpView) -> None:
    """Move `if k == begin: ...` from the start of a loop's body to before the loop.

    A reduction over several loops loses one comparison at each of them.
    """
    preserve()
    if any(op.attributes["predicate"].value == _EQUAL for op in find(root, "arith.cmpi")):
        nests = Nests(root)
        for loop in nests.loops:
            if _hoist_init(nests, loop):
                preserve(False)
                nests.forget()


def _holding_range(nests: Nests, condition: ir.Value, loop: ir.OpView) -> range | None:
    """The values of a loop's variable for which a signed comparison is sure to hold."""
    if (test := producer(condition, "arith.cmpi")) is None or not (values := constant_range(loop)):
        return None
    relation = emit.INTEGER_PREDICATES[test.attributes["predicate"].value]
    if relation not in _AS_AT_LEAST_ZERO:
        return None
    sign, slack = _AS_AT_LEAST_ZERO[relation]
    left, right = (nests.accesses.affine.of(side) for side in test.operands)
    form, variable = (left - right) * sign + Affine({}, slack), variable_of(loop)
    if not (slope := form.terms.get(variable, 0)):
        return None
    least = nests.accesses.span(form - Affine({variable: slope}))[0]
    if slope > 0:
        return range(max(values.start, -(least // slope)), values.stop)
    return range(values.start, min(values.stop, least // -slope + 1))


def _interior(nests: Nests, loop: ir.OpView) -> tuple[range, list[ir.Value]] | None:
    """Where the guards hold that fail only near a loop's ends, and which guards those are."""
    if not (values := constant_range(loop)) or len(descendants(loop)) > _MAX_PEELED_OPS:
        return None
    interior, guards = values, list[ir.Value]()
    for choice in find(loop, "scf.if"):
        for condition in _conjuncts(choice.operands[0]):
            if holds := _holding_range(nests, condition, loop):
                narrower = range(max(interior.start, holds.start), min(interior.stop, holds.stop))
                if length(narrower) >= max(_MIN_INTERIOR, length(values) * _MIN_INTERIOR_SHARE):
                    interior, guards = narrower, [*guards, condition]
    return (interior, guards) if guards else None


def _peel(loop: ir.OpView, interior: range, guards: list[ir.Value]) -> None:
    remark(loop, f"runs from {interior.start} to {interior.stop} with no test for the edges")
    values, type_ = constant_range(loop) or interior, loop.operands[0].type

    def bound_by(target: ir.OpView, part: range) -> None:
        with ir.InsertionPoint(target), loop.location:
            target.operands[0], target.operands[1] = (
                emit.constant(type_, n) for n in (part.start, part.stop)
            )

    edges = range(values.start, interior.start), range(interior.stop, values.stop)
    for edge, place in zip(
        edges, (ir.InsertionPoint(loop), ir.InsertionPoint.after(loop)), strict=True
    ):
        if edge:
            bound_by(copy := loop.clone(ip=place), edge)
            copy.attributes[SETTLED] = emit.attribute(True)
    bound_by(loop, interior)
    with ir.InsertionPoint(loop), loop.location:
        truth = emit.boolean(True)
    for guard in dict.fromkeys(guards):
        guard.replace_all_uses_with(truth)


@register_pass("tirx-peel-guards", opt_level=2, nestable=True)
def peel_guards(root: ir.OpView) -> None:
    """Split off the first and last few iterations of a loop that would become vector lanes.

    Those keep the comparisons that guard against padding. The interior loses them, and so needs no
    masks. The bounds must be constants.
    """
    if not find(root, "scf.if"):
        preserve()
        return
    nests, planned, taken = Nests(root), [], set[ir.OpView]()
    for loop in nests.loops:
        if loop not in taken and find(loop, "scf.if") and is_vectorizable(nests, loop):
            taken.update(ancestors(loop))
            if found := _interior(nests, loop):
                planned.append((loop, *found))
    for plan in planned:
        _peel(*plan)
    preserve(not planned)
