"""Taking out of a loop the guards that never change, or that only its ends need."""

import functools
from collections.abc import Callable, Iterator

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.ranges import contains, limits
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, count_ops, find, name_of
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.core.loops import SETTLED
from tirx_lowering.cpu.widening import REMAINDERS
from tirx_lowering.optimiser.lanes import is_vectorizable
from tirx_lowering.optimiser.nests import Nests, statements, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass
from tirx_lowering.transforms.hoisting import hoist_branch

_OUTCOMES = {
    "sge": ((1, 0, True), (-1, -1, False)),
    "sgt": ((1, -1, True), (-1, 0, False)),
    "sle": ((-1, 0, True), (1, -1, False)),
    "slt": ((-1, -1, True), (1, 0, False)),
    "eq": ((1, -1, False), (-1, -1, False)),
    "ne": ((1, -1, True), (-1, -1, True)),
}
"""What comparing `a` with `b` gives wherever `(a - b) * factor + offset` is not negative."""
_CLAMPS = ("arith.minsi", "arith.maxsi")
_MIN_INTERIOR_SHARE = 0.85
_MIN_COUNT = 16
_MIN_MASKED_COUNT = 96
"""With AVX-512 a guard only costs a mask, which is next to nothing."""
_MAX_PEELED_OPS = 120


def _where_not_negative(nests: Nests, form: Affine, loop: ir.OpView) -> range:
    """The values of a loop's variable for which a form that it moves is sure to be zero or more."""
    values, variable = constant_range(loop), variable_of(loop)
    if not values or not (slope := form.terms.get(variable, 0)):
        return range(0)
    least = nests.accesses.span(form - Affine({variable: slope}))[0]
    if slope > 0:
        return range(max(values.start, -(least // slope)), values.stop)
    return range(values.start, min(values.stop, least // -slope + 1))


Simpler = Callable[[], ir.Value]
"""Builds what an op gives in a loop's interior."""
Decided = list[tuple[ir.OpView, Simpler]]


def _edge_cases(nests: Nests, loop: ir.OpView) -> Iterator[tuple[list[Affine], ir.OpView, Simpler]]:
    """Forms, a comparison, clamp or remainder, and what that gives where no form is negative."""
    form_of, span = nests.accesses.affine.of, nests.accesses.span
    for op in find(loop, "arith.cmpi", *_CLAMPS, *REMAINDERS):
        name, (first, second) = name_of(op), op.operands
        if not types.is_integer(first.type):
            continue
        left, right = form_of(first), form_of(second)
        # A form may wrap at 64 bits, which an address can bear and a comparison cannot.
        if not all(contains(limits(first), span(form)) for form in (left, right)):
            continue
        gap = left - right
        if name in _CLAMPS:
            gap *= 1 if name == "arith.maxsi" else -1
            yield [gap], op, functools.partial(_operand, op, 0)
            yield [gap * -1], op, functools.partial(_operand, op, 1)
        elif name == "arith.cmpi":
            predicate = emit.INTEGER_PREDICATES[op.attributes["predicate"].value]
            for factor, offset, outcome in _OUTCOMES.get(predicate, ()):
                forms = [gap * factor + Affine({}, offset)]
                yield forms, op, functools.partial(emit.boolean, outcome)
        elif not right.terms and right.constant > 0 and (middle := sum(span(left)) // 2) >= 0:
            whole = middle - middle % right.constant
            rest = left - Affine({}, whole)
            forms = [rest, right - rest - Affine({}, 1)]
            yield forms, op, functools.partial(_operand, op, 0, less=whole)


def _operand(op: ir.OpView, position: int, less: int = 0) -> ir.Value:
    operand = op.operands[position]
    return emit.arith("subi", operand, less, nsw=True) if less else operand


def _interior(nests: Nests, loop: ir.OpView, min_count: int) -> tuple[range, Decided] | None:
    """A range that leaves out a loop's ends, and the ops that are simpler in it."""
    values = constant_range(loop)
    if not values or length(values) < min_count or count_ops(loop) > _MAX_PEELED_OPS:
        return None
    interior, decided = values, Decided()
    for forms, op, simpler in _edge_cases(nests, loop):
        parts = [interior, *(_where_not_negative(nests, form, loop) for form in forms)]
        narrower = range(max(part.start for part in parts), min(part.stop for part in parts))
        if length(narrower) >= length(values) * _MIN_INTERIOR_SHARE:
            interior, decided = narrower, [*decided, (op, simpler)]
    return (interior, decided) if decided else None


def _chooses_among_tensors(loop: ir.OpView) -> bool:
    """Whether a branch loads in several arms, as a concatenation does. Each needs its own mask."""
    return any(
        len({load.operation.block for load in find(branch, "tirx.load")}) > 1
        for branch in find(loop, "scf.if")
    )


def _peel(loop: ir.OpView, interior: range, decided: Decided) -> None:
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
    for op, simpler in decided:
        with ir.InsertionPoint(op), op.location:
            op.result.replace_all_uses_with(simpler())


@register_pass("tirx-peel-guards", opt_level=2, nestable=True)
def peel_guards(root: ir.OpView, *, vector_bits: int = 256) -> None:
    """Split off the first and last few iterations of a loop that would become vector lanes.

    Those keep the comparisons that guard against padding, and the clamps and remainders of indices.
    The interior loses them, and so needs no masks and no gathers. The bounds must be constants.
    """
    nests, planned, taken = Nests(root), [], set[ir.OpView]()
    for loop in nests.loops:
        if loop in taken or not find(loop, "scf.if", *_CLAMPS, *REMAINDERS):
            continue
        if is_vectorizable(nests, loop):
            taken.update(ancestors(loop))
            is_cheap = vector_bits >= 512 and not _chooses_among_tensors(loop)
            found = _interior(nests, loop, _MIN_MASKED_COUNT if is_cheap else _MIN_COUNT)
        elif nests.is_independent(loop) and not any(
            nests.is_independent(op) for op in find(loop, "tirx.for")
        ):
            found = _interior(nests, loop, _MIN_COUNT)
        else:
            continue
        if found:
            planned.append((loop, *found))
            taken.update(ancestors(loop))
    for plan in planned:
        _peel(*plan)
    preserve(not planned)


@register_pass("tirx-hoist-guards", opt_level=2, nestable=True)
def hoist_guards(root: ir.OpView) -> None:
    """Skip a whole innermost loop if the one branch in it would skip every iteration."""
    preserve()
    guards = [
        (loop, branch)
        for branch in find(root, "scf.if")
        if name_of(loop := branch.parent.opview) == "tirx.for" and not len(branch.regions[1].blocks)
        if not find(loop, "tirx.for")
    ]
    if not guards:
        return
    nests = Nests(root)
    fixed = [
        (loop, branch)
        for loop, branch in guards
        if loop in nests and not nests.of(loop).varies(branch.operands[0])
    ]
    for loop, branch in [(loop, branch) for loop, branch in fixed if statements(loop) == [branch]]:
        if hoist_branch(loop, branch):
            preserve(False)
