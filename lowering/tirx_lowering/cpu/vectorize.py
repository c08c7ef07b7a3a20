"""Choosing how to run each vectorized loop. `widening` builds the vector body."""

import functools
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import LaneDependences
from tirx_dialect.analysis.loops import constant_bounds, constant_range, is_signed, length
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import descendants, find, name_of
from tirx_lowering.core.loops import WHOLE_STEPS, no_unrolling
from tirx_lowering.cpu.parallel import trip_count
from tirx_lowering.cpu.widening import Widener, can_widen, private_tensors
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_MAX_LANES = 64
MAX_OVERLAP_TESTS = 64


def _candidate_lanes(loop: ir.OpView, vector_bits: int) -> list[int]:
    """Lane counts to try, best first: the author's own, then the machine's, then fewer."""
    values = constant_range(loop)
    count = _MAX_LANES + 1 if values is None else length(values)
    widths = [
        types.bit_width(op.operands[0].type.element_type) for op in find(loop, *LOADS, *STORES)
    ]
    native = min(_MAX_LANES, max(4, vector_bits // min(widths, default=32)))
    fewer = [lanes for lanes in (64, 32, 16, 8, 4, 2) if lanes <= native and lanes < count]
    return [count, *fewer] if 2 <= count <= _MAX_LANES else fewer


def _emit_strips(loop: ir.OpView, lanes: int) -> None:
    """Whole vectors in a loop, then what remains as one vector under a mask."""
    begin, _, step = loop.operands
    values = constant_range(loop)
    if values is not None and length(values) == lanes:
        Widener(loop, lanes).emit_body(begin, None)
        return
    count = trip_count(loop) if values is None else emit.word(length(values))
    rest = emit.arith("remui", count, lanes)
    whole = emit.arith("subi", count, rest)

    def variable_at(iteration: ir.Value) -> ir.Value:
        moved = emit.arith("muli", emit.resize(iteration, step.type), step)
        return emit.arith("addi", begin, moved)

    if constant_bounds(loop)[2] == 1 and types.bit_width(step.type) >= 32:
        serial = {"kind": "serial", "unsigned": not is_signed(loop), WHOLE_STEPS: True}
        with emit.loop(
            [begin, variable_at(whole), emit.constant(step.type, lanes)], serial
        ) as base:
            Widener(loop, lanes).emit_body(base, None)
    else:
        with emit.loop([emit.word(0), whole, emit.word(lanes)], {"kind": "serial"}) as iteration:
            Widener(loop, lanes).emit_body(variable_at(iteration), None)
    if values is None or length(values) % lanes:
        with emit.if_then(emit.compare("ne", rest, 0)):
            lane_numbers = emit.constant_vector(types.parse(f"vector<{lanes}xi32>"), range(lanes))
            limit = emit.broadcast(emit.resize(rest, types.integer(32)), lanes)
            mask = emit.compare("ult", lane_numbers, limit)
            Widener(loop, lanes).emit_body(variable_at(whole), mask)


def _emit_scalar_copy(loop: ir.OpView) -> None:
    copy = loop.clone()
    copy.attributes["kind"] = emit.attribute("serial")
    copy.attributes["annotations"] = emit.attribute(no_unrolling())


def all_disjoint(pairs: Sequence[tuple[ir.Value, ir.Value]]) -> ir.Value:
    tests = [emit.value("tirx.disjoint", pair, types.integer(1)) for pair in pairs]
    return functools.reduce(functools.partial(emit.arith, "andi"), tests)


def _vectorize(vector_bits: int, loop: ir.OpView) -> list[ir.Value] | None:
    if not is_loop_of_kind(loop, "vectorized") or not can_widen(loop):
        return None
    private = private_tensors(loop)
    accesses = [
        op
        for op in descendants(loop)
        if name_of(op) in LOADS + STORES
        if op.operands[0] not in private
    ]
    for lanes in _candidate_lanes(loop, vector_bits):
        pairs = LaneDependences(loop, lanes).required_disjoint(accesses)
        if pairs is None or len(pairs) > MAX_OVERLAP_TESTS:
            continue
        if not pairs:
            _emit_strips(loop, lanes)
            return []
        emit.if_else(
            all_disjoint(pairs),
            functools.partial(_emit_strips, loop, lanes),
            functools.partial(_emit_scalar_copy, loop),
        )
        return []
    return None


@register_pass("tirx-vectorize", opt_level=1, nestable=True)
def vectorize(module: ir.OpView, *, vector_bits: int = 256) -> None:
    """Turn vectorized loops into vector code that gives the serial result.

    A loop of up to 64 iterations becomes one vector. A longer or dynamic one runs in vectors of
    `vector-bits`, with a masked tail. Guards become masks, and a dependence between nearby
    iterations shortens the vectors. Tensors that may alias are tested for overlap at run time, with
    the scalar loop as the fallback. A loop stays scalar if it exits early, asserts, calls, holds a
    `while` or an inner loop whose bounds vary by lane, or already works on vectors.
    """
    apply_rules(module, {"tirx.for": functools.partial(_vectorize, vector_bits)})
