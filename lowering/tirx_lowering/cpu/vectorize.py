"""Choosing how to run each vectorized loop. `widening` builds the vector body."""

import functools
from collections.abc import Callable, Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_bounds, constant_range, is_signed, length
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import descendants, find, is_defined_in, name_of, users
from tirx_lowering.core.loops import WHOLE_STEPS, no_unrolling
from tirx_lowering.cpu.parallel import trip_count
from tirx_lowering.cpu.thread_widening import ThreadWidener
from tirx_lowering.cpu.widening import Widener, can_widen
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_MAX_LANES = 64
MAX_OVERLAP_TESTS = 64
_MAX_OPS_FOR_A_SECOND_COPY = 12

LANES = "tirx.lanes"
"""On a vectorized loop whose iterations are known to be independent: the lanes of a vector."""
REPEATABLE = "tirx.repeatable"
"""On such a loop whose iterations give the same result if they run twice."""
PARTIAL_RESULTS = "tirx.partial_results"
"""On such a loop that also reduces into variables, with one of the `REORDERABLE` ops each."""
REORDERABLE = {
    **{f"arith.{name}i": name for name in ("add", "and", "or", "xor")},
    **{f"arith.{name}": name for name in ("maxsi", "maxui", "minsi", "minui")},
}
"""Each op's kind of `vector.reduction`."""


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


BodyEmitter = Callable[[ir.Value, ir.Value | None], None]
"""Builds one vector's worth of a loop's body, from the first lane's variable and any mask."""


def _first_lanes(count: ir.Value, lanes: int) -> ir.Value:
    """The mask of as many lanes as a count says, which is at most `lanes`."""
    numbers = emit.constant_vector(types.parse(f"vector<{lanes}xi32>"), range(lanes))
    return emit.compare(
        "slt", numbers, emit.broadcast(emit.resize(count, types.integer(32)), lanes)
    )


def _emit_strips(loop: ir.OpView, lanes: int, emit_body: BodyEmitter) -> None:
    """Whole vectors in a loop, then what remains as one vector under a mask."""
    begin, _, step = loop.operands
    values = constant_range(loop)
    if values is not None and length(values) == lanes:
        emit_body(begin, None)
        return
    count = trip_count(loop) if values is None else emit.word(length(values))
    rest = (
        emit.arith("remui", count, lanes) if values is None else emit.word(length(values) % lanes)
    )
    whole = (
        emit.arith("subi", count, rest)
        if values is None
        else emit.word(length(values) // lanes * lanes)
    )

    def variable_at(iteration: ir.Value) -> ir.Value:
        moved = emit.arith("muli", emit.resize(iteration, step.type), step)
        return emit.arith("addi", begin, moved)

    if constant_bounds(loop)[2] == 1 and types.bit_width(step.type) >= 32:
        serial = {**_strip_attributes(loop), "unsigned": not is_signed(loop), WHOLE_STEPS: True}
        with emit.loop(
            [begin, variable_at(whole), emit.constant(step.type, lanes)], serial
        ) as base:
            emit_body(base, None)
    else:
        with emit.loop([emit.word(0), whole, emit.word(lanes)], {"kind": "serial"}) as iteration:
            emit_body(variable_at(iteration), None)
    if values is None:
        with emit.if_then(emit.compare("ne", rest, 0)):
            emit_body(variable_at(whole), _first_lanes(rest, lanes))
    elif length(values) % lanes:
        emit_body(variable_at(whole), _first_lanes(rest, lanes))


def _strip_attributes(loop: ir.OpView) -> emit.Attributes:
    return {"kind": "serial", "annotations": no_unrolling() if LANES in loop.attributes else None}


def _emit_masked_strips(loop: ir.OpView, lanes: int, emit_body: BodyEmitter, most: int) -> None:
    """Every vector under a mask, which makes half the code."""
    begin, end, step = loop.operands
    if most <= lanes:
        with emit.if_then(emit.compare("slt", begin, end)):
            emit_body(begin, _first_lanes(emit.arith("subi", end, begin), lanes))
        return
    with emit.loop([begin, end, emit.constant(step.type, lanes)], _strip_attributes(loop)) as base:
        emit_body(
            base, _first_lanes(emit.arith("minui", emit.arith("subi", end, base), lanes), lanes)
        )


def _reducing_op(cell: ir.Value, loop: ir.OpView) -> str:
    """The op that a loop updates a variable with. In another order, its sums may wrap."""
    (op,) = (load for load in find(loop, *LOADS) if load.operands[0] == cell)
    while name_of(following := users(op.result)[0]) in REORDERABLE:
        op = following
        if "overflowFlags" in op.attributes:
            op.attributes["overflowFlags"] = emit.fixed_attribute("#arith.overflow<none>")
    return name_of(op)


def _emit_chosen(loop: ir.OpView, vector_bits: int) -> None:
    """Vectorise a loop that the optimiser marked."""
    lanes = int(loop.attributes[LANES].value)
    stored = (
        store.operands[0] for store in find(loop, *STORES) if PARTIAL_RESULTS in loop.attributes
    )
    cells = {
        t: _reducing_op(t, loop)
        for t in stored
        if list(t.type.shape) == [1] and not is_defined_in(t, loop)
    }
    partial = {cell: _start_partial(cell, name, lanes) for cell, name in cells.items()}

    def emit_body(first: ir.Value, mask: ir.Value | None) -> None:
        widener = (ThreadWidener if find(loop, "tirx.while") else Widener)(loop, lanes)
        for cell, row in partial.items():
            widener.give_each_lane(cell, row.tensor)
        widener.emit_body(first, mask)

    values, (low, high) = constant_range(loop), RangeAnalysis().of_counter(loop)
    most = high - low + 1
    # Only AVX-512 has masks that cost next to nothing.
    is_large = most <= 4 * lanes or len(descendants(loop)) > _MAX_OPS_FOR_A_SECOND_COPY
    is_uneven = values is None or length(values) % lanes
    if (
        is_uneven
        and values is not None
        and length(values) > lanes
        and REPEATABLE in loop.attributes
    ):
        with emit.loop(
            [*loop.operands[:2], emit.constant(loop.operands[2].type, lanes)],
            _strip_attributes(loop),
        ) as base:
            # The last vector moves back to end with the loop, and so needs no mask.
            emit_body(emit.arith("minsi", base, values.stop - lanes), None)
    elif is_uneven and (most < lanes or (vector_bits >= 512 and is_large)):
        _emit_masked_strips(loop, lanes, emit_body, most)
    else:
        _emit_strips(loop, lanes, emit_body)
    for cell, row in partial.items():
        kind = {"kind": emit.fixed_attribute(f"#vector.kind<{REORDERABLE[cells[cell]]}>")}
        operands = [*row.emit(), *Access(cell, [emit.index(0)]).emit()]
        total = emit.value("vector.reduction", operands, cell.type.element_type, kind)
        Access(cell, [emit.index(0)], total).emit()


def _start_partial(cell: ir.Value, name: str, lanes: int) -> Access:
    """A row of partial results, each of which leaves the variable's value as it is."""
    scalar, word = cell.type.element_type, types.integer(32)
    wide = emit.value("tirx.alloc", (), types.memref(scalar, [1, lanes]))
    row = emit.value(
        "tirx.ramp", [emit.constant(word, 0), emit.constant(word, 1)], types.with_lanes(word, lanes)
    )
    is_counted_twice = name in ("arith.addi", "arith.xori")
    start = emit.zero(scalar) if is_counted_twice else Access(cell, [emit.index(0)]).emit()[0]
    Access(wide, [emit.index(0), row], emit.broadcast(start, lanes)).emit()
    return Access(wide, [emit.index(0), row])


def _emit_scalar_copy(loop: ir.OpView) -> None:
    copy = loop.clone()
    copy.attributes["kind"] = emit.attribute("serial")
    copy.attributes["annotations"] = emit.attribute(no_unrolling())


def all_disjoint(pairs: Sequence[tuple[ir.Value, ir.Value]]) -> ir.Value:
    tests = [emit.value("tirx.disjoint", pair, types.integer(1)) for pair in pairs]
    return functools.reduce(functools.partial(emit.arith, "andi"), tests)


def _widen(loop: ir.OpView, lanes: int, first: ir.Value, mask: ir.Value | None) -> None:
    Widener(loop, lanes).emit_body(first, mask)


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
        strips = functools.partial(
            _emit_strips, loop, lanes, functools.partial(_widen, loop, lanes)
        )
        if not pairs:
            strips()
            return []
        emit.if_else(
            all_disjoint(pairs),
            strips,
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
