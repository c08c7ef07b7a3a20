"""The loops and tails that run a vectorized loop's iterations, a vector at a time."""

from collections.abc import Callable

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import constant_bounds, constant_range, is_signed, length
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, count_ops, name_of
from tirx_lowering.addressing import element_bytes
from tirx_lowering.copier import Copier
from tirx_lowering.core.loops import WHOLE_STEPS, no_unrolling
from tirx_lowering.cpu.parallel import trip_count

LANES = "tirx.lanes"
"""On a vectorized loop whose iterations are known to be independent: the lanes of a vector."""
REPEATABLE = "tirx.repeatable"
"""On such a loop whose iterations give the same result if they run twice."""
STRIDED = "tirx.strided"
"""On such a loop with a load that skips elements, for which a mask is dear."""
ALIGNS = "tirx.aligns"
"""On a contiguous store directly in a repeatable loop, whose vectors should be aligned."""
UNMASKED = "tirx.unmasked"
"""On such a loop with elements so narrow that the CPU has no masked accesses for them."""

_MAX_OPS_FOR_A_SECOND_COPY = 24

BodyEmitter = Callable[[ir.Value, ir.Value | None], None]
"""Builds one vector's worth of a loop's body, from the first lane's variable and any mask."""


def _first_lanes(count: ir.Value, lanes: int) -> ir.Value:
    """The mask of as many lanes as a count says, which is at most `lanes`."""
    numbers = emit.constant_vector(types.parse(f"vector<{lanes}xi32>"), range(lanes))
    return emit.compare(
        "slt", numbers, emit.broadcast(emit.resize(count, types.integer(32)), lanes)
    )


def emit_scalar_copy(loop: ir.OpView, begin: ir.Value | None = None) -> None:
    copy = loop.clone()
    copy.attributes["kind"] = emit.attribute("serial")
    copy.attributes["annotations"] = emit.attribute(no_unrolling())
    copy.operands[0] = begin or loop.operands[0]


def emit_strips(
    loop: ir.OpView, lanes: int, emit_body: BodyEmitter, emit_tail: BodyEmitter | None = None
) -> None:
    """Whole vectors in a loop, then what remains as one vector under a mask.

    If what remains is a constant, `emit_tail` may build a vector of just that many lanes.
    """
    begin, _, step = loop.operands
    values = constant_range(loop)
    if values is not None and length(values) == lanes:
        emit_body(begin, None)
        return
    if values is not None and length(values) < lanes and emit_tail is not None:
        emit_tail(begin, None)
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
    if values is not None and length(values) % lanes == 0:
        return
    if emit_tail is not None:
        emit_tail(variable_at(whole), None)
    elif UNMASKED in loop.attributes:
        emit_scalar_copy(loop, variable_at(whole))
    elif values is None:
        with emit.if_then(emit.compare("ne", rest, 0)):
            emit_body(variable_at(whole), _first_lanes(rest, lanes))
    else:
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


def _emit_overlapping_strips(loop: ir.OpView, lanes: int, emit_body: BodyEmitter) -> None:
    """No masks: a vector that would pass an end of the loop moves inside, over its neighbour."""
    begin, end, step = loop.operands
    first, ops = begin, body_of(loop).operations
    store = next(
        (op for op in ops if name_of(op) == "tirx.store" and ALIGNS in op.attributes), None
    )
    # Stepping back from a negative start could pass the least value of the type.
    if store is not None and (constant_bounds(loop)[0] or 0) >= 0:
        copier = Copier.of(loop)
        copier.values[body_of(loop).arguments[0]] = begin
        address = emit.pointer_to_word(copier.access(store, stored=begin).emit_address())
        element = emit.arith("divui", address, element_bytes(store.operands[0].type))
        first = emit.arith(
            "subi", begin, emit.resize(emit.arith("remui", element, lanes), step.type)
        )
    last = emit.arith("subi", end, lanes)
    with emit.loop([first, end, emit.constant(step.type, lanes)], _strip_attributes(loop)) as base:
        inside = base if first is begin else emit.arith("maxsi", base, begin)
        emit_body(emit.arith("minsi", inside, last), None)


def emit_chosen_strips(
    loop: ir.OpView, emit_body: BodyEmitter, emit_tail: BodyEmitter | None, has_free_masks: bool
) -> None:
    """Run a loop that has `LANES` in whichever way suits its length and its body."""
    lanes, values = int(loop.attributes[LANES].value), constant_range(loop)
    is_uneven = values is None or length(values) % lanes != 0
    is_ragged = is_uneven or any(ALIGNS in op.attributes for op in body_of(loop).operations)
    if values and length(values) > lanes and REPEATABLE in loop.attributes and is_ragged:
        _emit_overlapping_strips(loop, lanes, emit_body)
        return
    if values is None and UNMASKED in loop.attributes and REPEATABLE in loop.attributes:
        emit.if_else(
            emit.compare("uge", trip_count(loop), lanes),
            lambda: _emit_overlapping_strips(loop, lanes, emit_body),
            lambda: emit_scalar_copy(loop),
        )
        return
    is_small = count_ops(loop) <= _MAX_OPS_FOR_A_SECOND_COPY
    has_tail = values and emit_tail is not None and (is_small or length(values) < lanes)
    if has_tail or UNMASKED in loop.attributes:
        emit_strips(loop, lanes, emit_body, emit_tail)
        return
    low, high = RangeAnalysis().of_counter(loop)
    most = high - low + 1
    spares_code = most <= 4 * lanes or not is_small
    has_free_masks &= STRIDED not in loop.attributes
    if is_uneven and (most < lanes or (has_free_masks and spares_code)):
        _emit_masked_strips(loop, lanes, emit_body, most)
    else:
        emit_strips(loop, lanes, emit_body)
