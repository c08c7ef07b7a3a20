"""Computing math functions ahead of a float sum, whose fixed order would keep them scalar."""

import dataclasses

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import constant_bounds, is_signed
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.analysis.reductions import is_long_and_straight, running_stores
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import STORES, Access
from tirx_dialect.traversal import attributes_of, body_of, find, name_of
from tirx_lowering.core.loops import SETTLED
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_STRIP = 64


def _independent_ops(loop: ir.OpView) -> list[ir.OpView]:
    """The ops that every iteration runs, and that nothing stored in the loop can affect."""
    written = [store.operands[0] for store in find(loop, *STORES)]
    found, dependent = [], set[ir.Value]()
    for op in body_of(loop).operations:
        is_read = name_of(op) == "tirx.load"
        is_free = is_read or is_lanewise(name_of(op))
        if is_read and any(may_alias(op.operands[0], tensor) for tensor in written):
            is_free = False
        if is_free and dependent.isdisjoint(op.operands):
            found.append(op)
        else:
            dependent.update(op.results)
    return found


def _stage(
    loop: ir.OpView, independent: list[ir.OpView], functions: list[ir.OpView], lanes: int
) -> None:
    begin, end, step = loop.operands
    variable, serial = body_of(loop).arguments[0], {"kind": "serial"}
    strips = {
        op: emit.value("tirx.alloc", (), types.memref(op.result.type, [_STRIP])) for op in functions
    }
    with emit.loop([begin, end, emit.constant(step.type, _STRIP)], serial) as first:

        def slot(op: ir.OpView, position: ir.Value) -> Access:
            return Access(
                strips[op], [emit.to_index(emit.arith("subi", position, first, nsw=True))]
            )

        length = emit.arith("minui", emit.arith("subi", end, first), _STRIP)
        last = emit.arith("addi", first, length, nsw=True)
        with emit.loop([first, last, step], {"kind": "vectorized", LANES: lanes}) as position:
            copies = {variable: position}
            for op in independent:
                operands = [copies.get(operand, operand) for operand in op.operands]
                copy = emit.op(name_of(op), operands, op.results.types, attributes_of(op))
                copies.update(zip(op.results, copy.results, strict=True))
                if op in strips:
                    dataclasses.replace(slot(op, position), stored=copy.result).emit()
        loop.operands[0], loop.operands[1] = first, last
        loop.move_after(position.owner.owner)
    for op in functions:
        with ir.InsertionPoint(op):
            replace(op, slot(op, variable).emit())


@register_pass("tirx-stage-functions", opt_level=2, nestable=True)
def stage_functions(module: ir.OpView, *, vector_bits: int = 256) -> None:
    """Run a long float reduction in strips, computing each strip's math functions before it.

    The loop that only computes them is vectorized. The reduction keeps its order.
    """
    for loop in find(module, "tirx.for") if find(module, *INEXACT_FUNCTIONS) else []:
        if SETTLED in loop.attributes:
            continue
        is_wide = is_signed(loop) and types.bit_width(loop.operands[0].type) >= 32
        if not (is_wide and constant_bounds(loop)[2] == 1 and is_long_and_straight(loop)):
            continue
        independent = _independent_ops(loop)
        functions = [
            op
            for op in independent
            if name_of(op) in INEXACT_FUNCTIONS and isinstance(op.result.type, ir.FloatType)
        ]
        if functions and running_stores(loop):
            with ir.InsertionPoint(loop), loop.location:
                widest = max(32, *(op.result.type.width for op in functions))
                _stage(loop, independent, functions, max(2, vector_bits // widest))
