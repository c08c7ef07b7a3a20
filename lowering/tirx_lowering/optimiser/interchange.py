"""Reordering perfectly nested loops."""

import math
from collections.abc import Sequence

from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import ancestors, find, name_of, users
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.optimiser.contractions import loops_sharing
from tirx_lowering.optimiser.lanes import MIN_LANES, SHORT_ROW
from tirx_lowering.optimiser.nests import Nests, likely_count, sole_branch, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_SHORT_STEPS = 32
_MIN_INNER_COUNT = 8
_MAX_SHARING = 64


def _far_count(nests: Nests, chain: Sequence[ir.OpView], loop: ir.OpView) -> int:
    """How badly the accesses would lie if a loop were innermost. A store counts double."""
    touches, variable = nests.of(chain[-1]).touches, variable_of(loop)
    return sum(
        1 + t.writes for t in touches if nests.accesses.stride(t, variable) not in (-1, 0, 1, 2)
    )


def _must_stay_in_memory(nests: Nests, chain: Sequence[ir.OpView]) -> bool:
    """Whether results are only stored under a guard, and only by the nest itself."""
    if sole_branch(chain[-1]) is None:
        return False
    results = {touch.tensor for touch in nests.of(chain[0]).shared if touch.writes}
    stores = (op for tensor in results for op in users(tensor) if name_of(op) == "tirx.store")
    return all(chain[0] in ancestors(store) for store in stores)


def _gains_by_reducing_inside(
    nests: Nests, chain: Sequence[ir.OpView], free: Sequence[ir.OpView]
) -> bool:
    """Otherwise the nest streams through memory, and is best left to do so."""
    bound = [loop for loop in chain if loop not in free]
    if chain[-1] in bound:
        return True
    if _must_stay_in_memory(nests, chain):
        return _far_count(nests, chain, chain[-1]) > 0
    if math.prod(map(likely_count, bound)) <= _SHORT_STEPS:
        return True
    if count_of(chain[-1]) <= SHORT_ROW and chain[-2] in bound:
        return count_of(chain[-1]) >= MIN_LANES or len(free) > 1
    operands = [t for t in nests.of(chain[0]).touches if not nests.of(chain[0]).changes(t.root)]
    around = [loop for loop in ancestors(chain[0]) if nests.is_independent(loop)]
    shares = loops_sharing(nests, operands, chain[-1], [*around, *free])
    return bool(shares) or _far_count(nests, chain, chain[-1]) > 0


def _sharing_functions(nests: Nests, chain: Sequence[ir.OpView]) -> ir.OpView:
    """A short outer loop that the math functions do not depend on, or else the innermost.

    Once that is inside the vector lanes, they are computed once for all its iterations.
    """
    inner, sources = chain[-1], nests.accesses.sources
    used = frozenset().union(*(sources(op.result) for op in find(inner, *INEXACT_FUNCTIONS)))
    if variable_of(inner) not in used or any(
        map(nests.of(chain[0]).changes, filter(is_memory, used))
    ):
        return inner
    unused = [
        loop
        for loop in chain
        if variable_of(loop) not in used and 1 < count_of(loop) <= _MAX_SHARING
    ]
    return unused[-1] if unused else inner


def _best_order(nests: Nests, chain: Sequence[ir.OpView]) -> list[ir.OpView]:
    is_band = all(map(nests.is_independent, chain))
    # A loop is free to move if its iterations never meet, whatever the other loops' variables are.
    free = [
        loop
        for loop in chain
        if is_band or Dependences(loop, nests.accesses, chain[0]).is_independent
    ]
    bound = [loop for loop in chain if loop not in free]
    if not free or (
        bound and chain[len(free) :] != bound and not _gains_by_reducing_inside(nests, chain, free)
    ):
        return list(chain)
    if bound or find(chain[-1], "tirx.for"):
        return free + bound
    long = [loop for loop in chain if likely_count(loop) >= _MIN_INNER_COUNT]
    if _far_count(nests, chain, chain[-1]):
        best = min([chain[-1], *long], key=lambda loop: _far_count(nests, chain, loop))
    else:
        best = _sharing_functions(nests, chain)
    return [*(loop for loop in chain if loop != best), best]


@register_pass("tirx-interchange-loops", opt_level=2, nestable=True)
def interchange_loops(root: ir.OpView) -> None:
    """Move the loops of a reduction inside the independent ones, and a contiguous loop innermost.

    Loops whose iterations depend on each other keep their order. A long reduction that streams
    through its one operand stays outside, unless registers can hold its row of results. A short
    loop goes innermost if its iterations would compute the same math functions again.
    """
    nests, planned = Nests(root), []
    for chain in nests.chains():
        is_free = len(chain) > 1 and not any(is_loop_of_kind(op, "parallel") for op in chain[1:])
        if is_free and (order := _best_order(nests, chain)) != chain:
            planned.append((chain, order))
    for chain, order in reversed(planned):
        remark(order[-1], "becomes the innermost of its nest")
        with ir.InsertionPoint(chain[0]), Copier.of(chain[0]).loops(order) as copier:
            copier.copy_body(chain[-1])
        chain[0].erase()
    preserve(not planned)
