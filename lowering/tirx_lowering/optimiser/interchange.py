"""Reordering perfectly nested loops."""

import math
from collections.abc import Sequence

from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import ancestors, find
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.optimiser.contractions import loops_sharing
from tirx_lowering.optimiser.nests import Nests, likely_count, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_SHORT_STEPS = 32
_MIN_INNER_COUNT = 8


def _far_count(nests: Nests, chain: Sequence[ir.OpView], loop: ir.OpView) -> int:
    """How badly the accesses would lie if a loop were innermost. A store counts double."""
    touches, variable = nests.of(chain[-1]).touches, variable_of(loop)
    return sum(
        1 + t.writes for t in touches if nests.accesses.stride(t, variable) not in (-1, 0, 1, 2)
    )


def _gains_by_reducing_inside(
    nests: Nests, chain: Sequence[ir.OpView], free: Sequence[ir.OpView]
) -> bool:
    """Otherwise the nest streams through memory, and is best left to do so."""
    bound = [loop for loop in chain if loop not in free]
    if chain[-1] in bound or math.prod(map(likely_count, bound)) <= _SHORT_STEPS:
        return True
    operands = [t for t in nests.of(chain[0]).touches if not nests.of(chain[0]).changes(t.root)]
    around = [loop for loop in ancestors(chain[0]) if nests.is_independent(loop)]
    shares = loops_sharing(nests, operands, chain[-1], [*around, *free])
    return bool(shares) or _far_count(nests, chain, chain[-1]) > 0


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
    if not bound and not find(chain[-1], "tirx.for") and _far_count(nests, chain, chain[-1]):
        long = [loop for loop in free if likely_count(loop) >= _MIN_INNER_COUNT]
        best = min([chain[-1], *long], key=lambda loop: _far_count(nests, chain, loop))
        free = [*(loop for loop in free if loop != best), best]
    return free + bound


@register_pass("tirx-interchange-loops", opt_level=2, nestable=True)
def interchange_loops(root: ir.OpView) -> None:
    """Move the loops of a reduction inside the independent ones, and a contiguous loop innermost.

    Loops whose iterations depend on each other keep their order. A long reduction that streams
    through its one operand stays outside.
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
