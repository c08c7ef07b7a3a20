"""Warp shuffles and votes on a vector whose lanes are the warp's."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import constant_integer

_LANES = range(WARP_SIZE)


def _wanted_lane(mode: str, lane: int, selector: int, width: int) -> int:
    first, selector = lane & -width, selector % WARP_SIZE
    if mode == "index":
        return first | selector & width - 1
    source = {"up": lane - selector, "down": lane + selector}.get(mode, lane ^ selector)
    return source if (0 if mode == "xor" else first) <= source < first + width else lane


def shuffle_by_constants(
    mode: str, vector: ir.Value, selectors: Sequence[int], widths: Sequence[int]
) -> ir.Value:
    picks = map(_wanted_lane, [mode] * WARP_SIZE, _LANES, selectors, widths)
    return emit.shuffle(vector, vector, [pick % WARP_SIZE for pick in picks])


def _moved_lane(mode: str, lane: int, distance: int) -> int:
    return {"up": lane - distance, "down": lane + distance}.get(mode, lane ^ distance) % WARP_SIZE


def shuffle(mode: str, vector: ir.Value, selector: ir.Value, width: ir.Value) -> ir.Value:
    """The general case. `selector` is a scalar where all lanes agree, and `width` is a vector."""
    is_uniform = not isinstance(selector.type, ir.VectorType)
    if is_uniform and mode == "index" and constant_integer(width) == WARP_SIZE:
        lane = emit.arith("andi", selector, WARP_SIZE - 1)
        return emit.broadcast(emit.extract(vector, lane), WARP_SIZE)
    lanes = emit.constant_vector(width.type, _LANES)
    amount = emit.arith(
        "andi", emit.broadcast(selector, WARP_SIZE) if is_uniform else selector, WARP_SIZE - 1
    )
    last = emit.arith("subi", width, 1)
    first = emit.arith("andi", lanes, emit.arith("xori", last, -1))
    if mode == "index":
        return _pick(vector, emit.arith("ori", first, emit.arith("andi", amount, last)))
    source = emit.arith({"up": "subi", "down": "addi"}.get(mode, "xori"), lanes, amount)
    if mode == "up":
        is_inside = emit.compare("sge", source, first)
    else:
        is_inside = emit.compare("sle", source, emit.arith("addi", first, last))
    if not is_uniform:
        return _pick(vector, emit.select(is_inside, source, lanes))
    # One fixed permutation for each bit of the distance. All but one fold away if it is a constant.
    moved = vector
    for distance in (1, 2, 4, 8, 16):
        step = emit.shuffle(moved, moved, [_moved_lane(mode, lane, distance) for lane in _LANES])
        moved = emit.select(
            emit.compare("ne", emit.arith("andi", selector, distance), 0), step, moved
        )
    return emit.select(is_inside, moved, vector)


def _pick(vector: ir.Value, sources: ir.Value) -> ir.Value:
    sources = emit.arith("andi", sources, WARP_SIZE - 1)
    return emit.from_lanes([emit.extract(vector, emit.extract(sources, lane)) for lane in _LANES])


def lane_bits(mask: ir.Value | None) -> ir.Value:
    """An i32 with one bit for each true lane."""
    if mask is None:
        return emit.constant(types.integer(32), -1)
    return emit.extract(emit.value("vector.bitcast", [mask], types.parse("vector<1xi32>")), 0)
