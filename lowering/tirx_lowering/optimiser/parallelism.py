"""Running independent loops on the thread pool, where there is enough work to pay for it."""

import collections
import contextlib
import functools
import math
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import constant_bounds, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.traversal import ancestors, body_of, find, inline_body, name_of, terminator
from tirx_lowering.addressing import Number, add, multiply
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.core.allocations import SCRATCH
from tirx_lowering.optimiser.nests import (
    ASSUMED_COUNT,
    DIVERGENT,
    Nests,
    counting,
    is_exited,
    likely_count,
    size_of,
    steps_of,
    variable_of,
)
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.optimiser.tiles import Band, even_block, offset_from
from tirx_lowering.optimiser.transposes import transposed_loops
from tirx_lowering.registry import register_pass

_FEW_ITERATIONS, _ENOUGH_ITERATIONS = 8, 48
_MIN_BLOCK, _MAX_BLOCK = 128, 8192
_WHILE_ROUNDS = 64
_MIN_TASK = 512


Work = dict[tuple[ir.OpView, ...], float]
"""Ops run, as a number for each product of loops whose lengths are known only at run time."""


def _work(nests: Nests, op: ir.OpView, outermost: ir.OpView) -> Work:
    name = name_of(op)
    factor, unknown = 1.0, tuple[ir.OpView, ...]()
    if name == "tirx.while":
        factor = _WHILE_ROUNDS
    elif name == "tirx.for" and (factor := count_of(op)) == math.inf:
        low, high = nests.accesses.ranges.of_counter(op)
        if high - low < _MAX_BLOCK:
            factor = (high - low + 1) / (constant_bounds(op)[2] or 1)
        elif not all(nests.can_precede(bound, outermost) for bound in op.operands):
            factor = _WHILE_ROUNDS
        else:
            factor, unknown = 1, (op,)
    total: Work = collections.defaultdict(float)
    for inner in (inner for region in op.regions for block in region for inner in block):
        if not len(inner.regions):
            total[unknown] += factor * size_of(inner)
            continue
        for loops, amount in _work(nests, inner, outermost).items():
            total[unknown + loops] += factor * amount
    return {loops: amount for loops, amount in total.items() if amount}


def _count(loop: ir.OpView, copier: Copier) -> Number:
    if count_of(loop) != math.inf:
        return int(count_of(loop))
    begin, end = (emit.to_word(copier.value(bound)) for bound in loop.operands[:2])
    step = constant_bounds(loop)[2] or 1
    length = emit.arith("maxsi", emit.arith("subi", end, begin), 0)
    return length if step == 1 else emit.arith("divui", add(length, step - 1), step)


def _pays(work: Work, copier: Copier, min_work: int) -> ir.Value:
    """A test at run time, on the largest term."""
    loops = max(work, key=lambda loops: work[loops] * ASSUMED_COUNT ** len(loops))
    total: Number = 1
    for loop in loops:
        total = multiply(total, _count(loop, copier))
    return emit.compare("uge", emit.to_word(total), math.ceil(min_work / work[loops]))


def _in_blocks(loop: ir.OpView, block: int) -> ir.OpView:
    """Strip-mine a loop, and give the loop over its blocks."""
    with ir.InsertionPoint(loop), Band([loop], block).blocks(Copier(set())) as (copier, strip):
        with strip.points(copier) as (inner, _):
            anchor = emit.index(0).owner
        inline_body(body_of(loop), anchor, inner.values[variable_of(loop)])
    loop.erase()
    return strip.first.owner.owner


def _share_out(loops: Sequence[ir.OpView], pays: ir.Value | None) -> None:
    """Replace perfectly nested loops by one parallel loop, of a single task unless it pays."""
    if len(loops) == 1 and pays is None:
        loops[0].attributes["kind"] = emit.attribute("parallel")
        return
    word, copier = types.integer(64), Copier.of(loops[0])
    with ir.InsertionPoint(loops[0]), contextlib.ExitStack() as opened:
        counts = [_count(loop, copier) for loop in loops]
        total = functools.reduce(multiply, counts)
        parallel = {"kind": "parallel"}
        if pays is None:
            number = opened.enter_context(counting(total, word, attributes=parallel))
        else:
            whole = emit.to_word(total)
            tasks, each = emit.select(pays, whole, 1), emit.select(pays, emit.word(1), whole)
            task = opened.enter_context(counting(tasks, word, attributes=parallel))
            number = add(task, opened.enter_context(counting(each, word)))
        variables = []
        for loop, count in reversed(list(zip(loops, counts, strict=True))):
            digit = number
            if loop != loops[0]:
                digit, number = (emit.arith(name, number, count) for name in ("remui", "divui"))
            begin, step = (copier.value(loop.operands[n]) for n in (0, 2))
            moved = emit.arith("muli", emit.resize(digit, step.type), step, nsw=True)
            variables.append(offset_from(begin, moved))
        block = ir.InsertionPoint.current.block
    loops[0].move_before(terminator(block))
    for loop, variable in zip(loops, reversed(variables), strict=True):
        inline_body(body_of(loop), loop, variable)
        loop.erase()


def _must_stay_linear(nests: Nests, chain: Sequence[ir.OpView], position: int) -> bool:
    """Whether a later pass may make a loop the lanes of vectors, or a side of a transposed copy."""
    loop = chain[position]
    if constant_bounds(loop)[2] != 1:
        return False
    inner = find(loop, "tirx.for")
    if not any(is_loop_of_kind(op, "vectorized") or nests.is_independent(op) for op in inner):
        return True
    return loop in transposed_loops(nests, chain)


def _leading(nests: Nests, chain: Sequence[ir.OpView]) -> tuple[list[ir.OpView], int | None]:
    """The loops to share out, and the block of the last if it must be cut into blocks."""
    loops: list[ir.OpView] = []
    for position, loop in enumerate(chain):
        counts = list(map(count_of, loops))
        known = math.prod(count for count in counts if count != math.inf)
        if known >= _ENOUGH_ITERATIONS or not nests.is_independent(loop) or is_exited(loop):
            break
        if math.prod(counts) >= _FEW_ITERATIONS and steps_of(loop) < _MIN_TASK * likely_count(loop):
            break  # Each task would have to divide to find its place, for very little work.
        if _must_stay_linear(nests, chain, position):
            if math.prod(counts) >= _FEW_ITERATIONS or count_of(loop) < 2 * _MIN_BLOCK:
                break
            most = _MIN_BLOCK if find(loop, *LOOPS) else _MAX_BLOCK
            block = int(min(most, max(_MIN_BLOCK, count_of(loop) / _FEW_ITERATIONS)))
            return [*loops, loop], even_block(loop, block, _MIN_BLOCK)
        loops.append(loop)
    return loops, None


@register_pass("tirx-parallelize", opt_level=2, nestable=True)
def parallelize(root: ir.OpView, *, min_work: int = 1 << 21) -> None:
    """Make parallel the outermost independent loops of a nest that runs `min-work` ops or more.

    Loops with few iterations are joined, and one that may become vector lanes is shared out in
    blocks. If the work depends on run-time sizes, so does the choice. A nest that already has a
    parallel loop is left alone.
    """
    nests, planned, taken = (
        Nests(root, ("tirx.for", *DIVERGENT, SCRATCH), any_step=True),
        [],
        set[ir.OpView](),
    )
    for loop in find(root, "tirx.for"):
        if is_loop_of_kind(loop, "parallel"):
            taken.update([loop, *ancestors(loop), *find(loop, "tirx.for")])
    for loop in reversed(nests.loops):
        if loop in taken:
            continue
        work = _work(nests, loop, loop)
        is_sure = work.get((), 0) >= min_work
        if not is_sure and len(work) == (() in work):
            taken.update(find(loop, "tirx.for"))
        elif nests.is_independent(loop):
            loops, block = _leading(nests, nests.chain(loop))
            if loops:
                planned.append((loops, block, None if is_sure else work))
                taken.update(find(loop, "tirx.for"))
    for loops, block, unsure in planned:
        remark(loops[0], "runs on the thread pool" + " if it is large" * (unsure is not None))
        with loops[0].location:
            with ir.InsertionPoint(loops[0]):
                pays = unsure and _pays(unsure, Copier.of(loops[0]), min_work)
            if block is not None:
                loops[-1] = _in_blocks(loops[-1], block)
            _share_out(loops, pays or None)
    preserve(not planned)
