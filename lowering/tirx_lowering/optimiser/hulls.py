"""Running a triangular contraction over its whole rectangle, so that it can be tiled."""

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_range
from tirx_dialect.analysis.ranges import Interval
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import descendants, find
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.cpu.widening import may_trap
from tirx_lowering.optimiser.contractions import loops_sharing, operands_of, reductions_in
from tirx_lowering.optimiser.nests import Nests, under_test, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_MIN_COUNT = 16


def _hull(nests: Nests, loop: ir.OpView) -> Interval | None:
    """The range to run a loop over, if its parent's variable moves one bound from end to end."""
    if (rows := loop.parent.opview) not in nests or not any(
        map(nests.of(rows).varies, loop.operands)
    ):
        return None
    accesses, (low, high) = nests.accesses, nests.accesses.ranges.of_counter(loop)
    length = accesses.affine.of(loop.operands[1]) - accesses.affine.of(loop.operands[0])
    if (
        set(length.terms) != {variable_of(rows)}
        or not constant_range(rows)
        or high - low < _MIN_COUNT
    ):
        return None
    if sum(accesses.span(length)) < high - low or not (reductions := reductions_in(nests, loop)):
        return None
    outer, inner = nests.of(rows), nests.of(loop)
    if any(outer.varies(bound) for each in find(loop, "tirx.for") for bound in each.operands):
        return None
    is_safe = not any(map(may_trap, descendants(loop))) and all(
        touch.op.parent == loop if touch.writes else accesses.is_in_bounds(touch)
        for touch in inner.touches
        if not inner.is_private(touch)
    )
    is_shared = loops_sharing(nests, operands_of(nests, reductions), loop, [rows])
    return (
        (low, high)
        if is_safe and is_shared and outer.is_independent and inner.is_independent
        else None
    )


@register_pass("tirx-square-loops", opt_level=2, nestable=True)
def square_loops(root: ir.OpView) -> None:
    """Give a triangular loop around a contraction fixed bounds, and guard its stores instead.

    Every load must be in bounds over the whole range. At most about twice the work is done, in
    register tiles that are many times faster.
    """
    nests = Nests(root)
    planned = [
        (loop, hull, [t.op for t in nests.of(loop).shared if t.writes])
        for loop in nests.loops
        if (hull := _hull(nests, loop))
    ]
    for loop, (low, high), stores in planned:
        remark(loop, f"runs from {low} to {high + 1}, with its stores guarded")
        (begin, end, _), variable = loop.operands, variable_of(loop)
        for store in stores:
            with ir.InsertionPoint(store), store.location:
                tests = emit.compare("sge", variable, begin), emit.compare("slt", variable, end)
                under_test(store, emit.arith("andi", *tests))
        with ir.InsertionPoint(loop):
            loop.operands[0], loop.operands[1] = (
                emit.constant(begin.type, n) for n in (low, high + 1)
            )
    preserve(not planned)
