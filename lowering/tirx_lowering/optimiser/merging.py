"""Undoing the tiling that an author wrote, so that the other passes can choose their own."""

import itertools
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine, AffineAnalysis
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_bounds, count_of, length
from tirx_dialect.analysis.ranges import RangeAnalysis, limits
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    constant_integer,
    find,
    inline_body,
    users,
)
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.nests import Nests, sole_branch, variable_of
from tirx_lowering.optimiser.remarks import label, remark
from tirx_lowering.registry import register_pass

_MAX_ROUNDS = 8


def is_only_used_whole(
    affine: AffineAnalysis, whole: Affine, high: ir.Value, low: ir.Value
) -> bool:
    """Whether two variables matter only through multiples of the one that they were split from."""
    pending, seen = [high, low], {high, low}
    while pending:
        terms = affine.of(value := pending.pop()).terms
        if terms.get(high, 0) == terms.get(low, 0) * whole.terms[high]:
            continue
        for user in users(value):
            if len(user.results) != 1 or user.result in affine.of(user.result).terms:
                return False
            pending += [user.result] * (user.result not in seen)
            seen.add(user.result)
    return True


def _hidden_count(affine: AffineAnalysis, loop: ir.OpView) -> int:
    """The constant count of a loop that has a step, or a begin that varies. Otherwise zero."""
    begin, end, step = loop.operands
    stride = constant_integer(step) or 0
    if stride < 1 or (stride == 1 and constant_integer(begin) is not None):
        return 0
    reach = affine.of(end) - affine.of(begin)
    if reach.terms:
        return 0
    # At 64 bits, a form may stand for a sum that wraps.
    start = max(0, RangeAnalysis().of(begin)[1]) if types.bit_width(begin.type) == 64 else 0
    fits = start + reach.constant <= limits(begin)[1]
    return length(range(0, reach.constant, stride)) if fits else 0


def _count_from_zero(loop: ir.OpView, count: int) -> None:
    (begin, _, step), variable = loop.operands, variable_of(loop)
    with ir.InsertionPoint.at_block_begin(body_of(loop)), loop.location:
        moved = emit.arith("muli", variable, step, nsw=True)
        variable.replace_all_uses_except(
            emit.arith("addi", begin, moved, nsw=True), moved.owner.operation
        )
    with ir.InsertionPoint(loop), loop.location:
        for position, bound in enumerate((0, count, 1)):
            loop.operands[position] = emit.constant(variable.type, bound)


def _are_parts(nests: Nests, outer: ir.OpView, inner: ir.OpView) -> bool:
    high, low = variable_of(outer), variable_of(inner)
    (begin, count, _), (first, size, _) = constant_bounds(outer), constant_bounds(inner)
    if begin != 0 or first != 0 or count is None or size is None or min(count, size) < 2:
        return False
    return (
        high.type == low.type
        and count * size <= limits(low)[1]
        and all(is_loop_of_kind(loop, "serial") for loop in (outer, inner))
        and is_only_used_whole(nests.accesses.affine, Affine({high: size, low: 1}), high, low)
    )


def _merge_a_pair(nests: Nests, chain: Sequence[ir.OpView]) -> bool:
    # A guard for the last tiles would come to stand in the way of all the other passes.
    if sole_branch(chain[-1]) is not None:
        return False
    # Quickly: the two parts of a split stand together in every index that has either.
    forms = [form.terms for touch in nests.of(chain[0]).touches for form in touch.forms]
    places = [[variable_of(loop) in terms for terms in forms] for loop in chain]
    for start, stop in itertools.combinations(range(len(chain)), 2):
        outer, inner, between = chain[start], chain[stop], chain[start + 1 : stop]
        if places[start] != places[stop] or not any(places[start]):
            continue
        if _are_parts(nests, outer, inner) and (
            all(Dependences(loop, nests.accesses, outer).is_independent for loop in between)
            or nests.is_independent(outer)
        ):
            remark(inner, f"is merged with {label(outer)}, of which it is a tile")
            count = int(count_of(outer) * count_of(inner))
            with ir.InsertionPoint(inner), inner.location:
                inner.operands[1] = emit.constant(inner.operands[1].type, count)
            inline_body(body_of(outer), outer, outer.operands[0])
            outer.erase()
            return True
    return False


@register_pass("tirx-merge-tiles", opt_level=2, nestable=True)
def merge_tiles(root: ir.OpView) -> None:
    """Make one loop of two in a perfect nest whose variables only appear as `outer * n + inner`.

    Both must be serial and of constant count, and the outer one or those between independent.
    First, a loop such as `range(i, i + 8)` or `range(0, 64, 8)` is made to count from zero by one.
    """
    affine = AffineAnalysis()
    counts = {loop: n for loop in find(root, "tirx.for") if (n := _hidden_count(affine, loop))}
    shifted = (
        [loop for loop in Nests(root, any_step=True).loops if loop in counts] if counts else []
    )
    for loop in shifted:
        _count_from_zero(loop, counts[loop])
    is_edited = bool(shifted)
    for _ in range(_MAX_ROUNDS):
        nests = Nests(root, is_edited=is_edited)
        # Inner chains go first, and what holds a merged one waits for the next round.
        chains, stale = [chain for chain in nests.chains() if len(chain) > 1], set[ir.OpView]()
        for chain in reversed(chains):
            around = list(ancestors(chain[0]))
            if chain[0] not in stale and _merge_a_pair(nests, chain):
                stale.update(around)
        if not stale:
            break
        is_edited = True
    preserve(not is_edited)
