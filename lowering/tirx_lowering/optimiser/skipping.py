"""Passing quickly over the iterations in which a running best, or the like, does not change."""

import math

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import descendants, find, name_of, producer
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.conditions import any_of
from tirx_lowering.copier import Copier, computation_of
from tirx_lowering.core.loops import SETTLED
from tirx_lowering.core.math_functions import calls_library
from tirx_lowering.cpu.widening import may_trap
from tirx_lowering.optimiser.nests import Nests, likely_count, statements
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.optimiser.rows import MIN_ROWS
from tirx_lowering.optimiser.tiles import Band
from tirx_lowering.registry import register_pass

_BLOCKS = {False: 16, True: 32}
"""By whether a loop is long, so that few of its blocks have to run."""
_MIN_COUNT = 256
_LONG_COUNT = 2048
"""From here on, skipping is faster than running several rows at once."""

Trigger = tuple[ir.Value, bool]
"""A condition, and the truth for which a statement has an effect."""


def _trigger(nests: Nests, statement: ir.OpView) -> Trigger | None:
    if name_of(statement) == "scf.if" and not len(statement.regions[1].blocks):
        return statement.operands[0], True
    if name_of(statement) != "tirx.store":
        return None
    if (choice := producer(statement.operands[1], "arith.select")) is None:
        return None
    condition, *sides = choice.operands
    for side, truth in zip(sides, (False, True), strict=True):
        old = producer(side, "tirx.load")
        if old and nests.accesses.touch(old).is_same_element(nests.accesses.touch(statement)):
            return condition, truth
    return None


def _can_look_ahead(nests: Nests, loop: ir.OpView, condition: ir.Value) -> bool:
    """Whether a condition compares a row with fixed elements that the loop changes."""
    dependences, ops = nests.of(loop), list(computation_of(condition, loop))
    if any(may_trap(each) or calls_library(each) for op in ops for each in (op, *descendants(op))):
        return False
    kinds = set()
    for touch in (touch for op in ops for touch in nests.accesses.touches(op)):
        is_safe = touch.op.parent == loop or nests.accesses.is_in_bounds(touch)
        if touch.writes or not is_safe or dependences.is_private(touch):
            return False
        kinds.add((dependences.stride_of(touch), dependences.changes(touch.root)))
    return kinds - {(0, False)} == {(0, True), (1, False)}


def _is_long(loop: ir.OpView) -> bool:
    return _LONG_COUNT <= count_of(loop) < math.inf


def _triggers(nests: Nests, loop: ir.OpView) -> list[Trigger]:
    """If none of these holds in an iteration, it does nothing. Empty if that cannot be told."""
    if likely_count(loop) < _MIN_COUNT or find(loop, "tirx.for"):
        return []
    found = [_trigger(nests, statement) for statement in statements(loop)]
    triggers = list(dict.fromkeys(filter(None, found)))
    if None in found or not all(_can_look_ahead(nests, loop, test) for test, _ in triggers):
        return []
    rows = loop.parent.opview
    has_rows = nests.is_independent(rows) and likely_count(rows) >= MIN_ROWS
    return [] if has_rows and not _is_long(loop) else triggers


def _skip(loop: ir.OpView, triggers: list[Trigger]) -> None:
    word = types.integer(32)
    with Band([loop], _BLOCKS[_is_long(loop)]).blocks(Copier.of(loop)) as (copier, strip):
        cell, at = emit.value("tirx.alloc", (), types.memref(word, [1])), [emit.index(0)]
        Access(cell, at, emit.zero(word)).emit()
        with strip.points(copier) as (ahead, _):
            tests = [ahead.value(test) for test, _ in triggers]
            held = [t if on else emit.negate(t) for t, (_, on) in zip(tests, triggers, strict=True)]
            either = any_of(held)
            found = emit.arith("ori", *Access(cell, at).emit(), emit.convert("extui", either, word))
            Access(cell, at, found).emit()
        is_needed = emit.compare("ne", Access(cell, at).emit()[0], 0)
        with emit.if_then(is_needed), strip.points(copier) as (inner, _):
            inner.copy_body(loop)
            ir.InsertionPoint.current.block.owner.attributes[SETTLED] = emit.attribute(True)
    loop.erase()


@register_pass("tirx-skip-blocks", opt_level=2, nestable=True)
def skip_blocks(root: ir.OpView) -> None:
    """Test a block of iterations at once, and run it only if one of them would change something.

    This suits a long loop that only acts when an element beats a running value, as an argmax does.
    """
    nests = Nests(root)
    planned = [(loop, found) for loop in nests.loops if (found := _triggers(nests, loop))]
    for loop, triggers in planned:
        remark(loop, "skips the blocks of iterations that would change nothing")
        with ir.InsertionPoint(loop), loop.location:
            _skip(loop, triggers)
    preserve(not planned)
