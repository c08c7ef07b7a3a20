"""Splitting a loop's body over several loops."""

import itertools
from collections.abc import Sequence

from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, body_of, name_of
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.optimiser.contractions import (
    loops_sharing,
    operands_of,
    parts_around,
    reductions_in,
)
from tirx_lowering.optimiser.lanes import is_close
from tirx_lowering.optimiser.nests import Nests, likely_count, statements
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.optimiser.tiles import Band, Part, crossing, even_block, tiled
from tirx_lowering.registry import register_pass

_MIN_COUNT = 16
_BLOCK = 256
_COSTLY = frozenset((*INEXACT_FUNCTIONS, "tirx.for", "arith.divf", "math.sqrt", "math.rsqrt"))
_MAX_BODY_OPS = 200


def _around_contractions(nests: Nests, loop: ir.OpView) -> list[Part]:
    """Parts that leave each contraction alone with `loop`, if `loop` can supply its rows."""
    contractions, inner_statements = [], statements(loop)
    for inner in inner_statements if len(inner_statements) > 1 else ():
        if inner not in nests or any(map(nests.of(loop).varies, inner.operands)):
            continue
        band = list(itertools.takewhile(nests.is_independent, nests.chain(inner)))
        if band and (reductions := reductions_in(nests, band[-1])):
            operands = operands_of(nests, reductions)
            bounds = (bound for each in reductions for bound in each.operands)
            is_shared = any(loops_sharing(nests, operands, lane, [loop]) for lane in band)
            if is_shared and not any(map(nests.of(loop).varies, bounds)):
                contractions.append(inner)
    return parts_around(loop, contractions) if contractions else []


def _has_lanes_around(nests: Nests, loop: ir.OpView) -> bool:
    """Whether the loop around could be vector lanes, once this one's results are in variables."""
    rows = loop.parent.opview
    if not nests.is_independent(rows) or likely_count(rows) < _MIN_COUNT:
        return False
    return [op for op in statements(rows) if name_of(op) == "tirx.for"] == [loop] and all(
        is_close(nests, rows, touch) for touch in operands_of(nests, [loop])
    )


def _before_recurrence(nests: Nests, loop: ir.OpView) -> list[Part]:
    """Two parts, if the body starts with costly work that no iteration needs from another."""
    dependences, ops = nests.of(loop), list(body_of(loop).operations)[:-1]
    if len(ops) > _MAX_BODY_OPS or not any(name_of(op) in _COSTLY for op in ops):
        return []
    if _has_lanes_around(nests, loop):
        return []
    entangled = {
        touch
        for *pair, span in dependences.conflicts(dependences.shared, dependences.shared)
        if span != (0, 0)
        for touch in pair
    }
    free = 0
    for position, op in enumerate(ops):
        if not entangled.isdisjoint(nests.accesses.touches(op)):
            break
        if not len(op.results) and name_of(op) != "tirx.alloc":
            free = position + 1
    is_costly = any(name_of(op) in _COSTLY for op in ops[:free])
    return [ops[:free], ops[free:]] if is_costly else []


def _distribute(loop: ir.OpView, parts: Sequence[Part], shared: Sequence[ir.Value]) -> None:
    remark(loop, f"is distributed over {len(parts)} parts of its body")
    if shared:
        with tiled([loop], [Band([loop], even_block(loop, _BLOCK, 16))], shared) as tile:
            for part in parts:
                tile.run(part)
        return
    with ir.InsertionPoint(loop):
        original = Copier.of(loop)
        for part in parts:
            with original.loops([loop]) as copier:
                copier.copy_all(part)
    loop.erase()


@register_pass("tirx-distribute-loops", opt_level=2, nestable=True)
def distribute_loops(root: ir.OpView) -> None:
    """Give a loop of its own to a contraction, or to costly work that comes before a recurrence.

    If variables or private tensors cross between the parts, the loop runs in blocks, and they are
    expanded to one copy for each iteration of a block. A recurrence stays whole if the loop around
    it can be vector lanes.
    """
    nests, planned, taken = Nests(root), [], set[ir.OpView]()
    for loop in nests.loops:
        if loop in taken or likely_count(loop) < _MIN_COUNT:
            continue
        parts = (_around_contractions if nests.is_independent(loop) else _before_recurrence)(
            nests, loop
        )
        if parts and (shared := crossing(parts, nests.of(loop))) is not None:
            planned.append((loop, parts, shared))
            taken.update(ancestors(loop))
    for plan in planned:
        _distribute(*plan)
    preserve(not planned)
