"""Choosing how to run each vectorized loop. `widening` builds the vector body."""

import functools
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.traversal import find, is_defined_in
from tirx_lowering.conditions import all_of
from tirx_lowering.cpu.partial_results import start_partial_results
from tirx_lowering.cpu.strips import (
    LANES,
    UNMASKED,
    BodyEmitter,
    emit_chosen_strips,
    emit_scalar_copy,
    emit_strips,
)
from tirx_lowering.cpu.thread_widening import ThreadWidener
from tirx_lowering.cpu.widening import Widener, can_widen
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


def _unmasked_tail(loop: ir.OpView, lanes: int) -> BodyEmitter | None:
    """A shorter vector for a loop's end. In an update, a load would wait for a masked store."""
    rest = length(constant_range(loop) or range(0)) % lanes
    if rest < 2:
        return None
    stored = {
        op.operands[0] for op in find(loop, *STORES) if not is_defined_in(op.operands[0], loop)
    }
    is_update = any(op.operands[0] in stored for op in find(loop, *LOADS))
    is_better = is_update or UNMASKED in loop.attributes
    return functools.partial(_widen, loop, rest) if is_better else None


def _emit_chosen(loop: ir.OpView, vector_bits: int) -> None:
    """Vectorise a loop that the optimiser marked."""
    lanes = int(loop.attributes[LANES].value)
    partial_results = start_partial_results(loop, lanes)

    def emit_body(first: ir.Value, mask: ir.Value | None) -> None:
        widener = (ThreadWidener if find(loop, "tirx.while") else Widener)(loop, lanes)
        for partial in partial_results:
            widener.give_each_lane(partial.variable, partial.row)
        widener.emit_body(first, mask)

    # LLVM takes a long vector of odd length apart when it goes round a loop.
    is_plain = not partial_results and not find(loop, *LOOPS)
    tail = _unmasked_tail(loop, lanes) if is_plain else None
    # Only AVX-512 has masks that cost next to nothing.
    emit_chosen_strips(loop, emit_body, tail, has_free_masks=vector_bits >= 512)
    for partial in partial_results:
        partial.reduce()


def all_disjoint(pairs: Sequence[tuple[ir.Value, ir.Value]]) -> ir.Value:
    return all_of([emit.value("tirx.disjoint", pair, types.integer(1)) for pair in pairs])


def _widen(loop: ir.OpView, lanes: int, first: ir.Value, mask: ir.Value | None) -> None:
    Widener(loop, lanes).emit_body(first, mask)


def _emit_widened(loop: ir.OpView, lanes: int) -> None:
    emit_strips(loop, lanes, functools.partial(_widen, loop, lanes), _unmasked_tail(loop, lanes))


def _vectorize(vector_bits: int, loop: ir.OpView) -> list[ir.Value] | None:
    if is_loop_of_kind(loop, "vectorized") and LANES in loop.attributes:
        _emit_chosen(loop, vector_bits)
        return []
    if not is_loop_of_kind(loop, "vectorized") or not can_widen(loop):
        return None
    dependences = Dependences(loop)
    for lanes in _candidate_lanes(loop, vector_bits):
        pairs = dependences.required_disjoint(lanes)
        if pairs is None or len(pairs) > MAX_OVERLAP_TESTS:
            continue
        strips = functools.partial(_emit_widened, loop, lanes)
        if not pairs:
            strips()
            return []
        emit.if_else(
            all_disjoint(pairs),
            strips,
            functools.partial(emit_scalar_copy, loop),
        )
        return []
    return None


@register_pass("tirx-vectorize", opt_level=1, nestable=True)
def vectorize(module: ir.OpView, *, vector_bits: int = 256) -> None:
    """Turn vectorized loops into vector code that gives the serial result.

    A loop of up to 64 iterations becomes one vector. A longer or dynamic one runs in vectors of
    `vector-bits`, and a masked or shorter one. Guards become masks, and a dependence between nearby
    iterations shortens the vectors. Tensors that may alias are tested for overlap at run time, with
    the scalar loop as the fallback. A loop stays scalar if it exits early, asserts, calls, holds a
    `while` or an inner loop whose bounds vary by lane, or already works on vectors.

    A loop that `tirx-choose-lanes` marked with `tirx.lanes` is not checked again, and runs in
    vectors of that many lanes.
    """
    apply_rules(module, {"tirx.for": functools.partial(_vectorize, vector_bits)})
