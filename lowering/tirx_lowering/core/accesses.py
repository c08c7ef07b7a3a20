"""Loads and stores become the cheapest memref and vector ops that do the same."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import cannot_wrap
from tirx_dialect.analysis.memory import ALLOCATIONS
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import attributes_of, constant_integer, name_of, producer
from tirx_lowering.addressing import (
    Number,
    Placement,
    add,
    element_bytes,
    element_pointer,
    memref_at,
    multiply,
)
from tirx_lowering.core.pointers import memref_operand
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_MAX_SKIPPED_STRIDE = 4
_MAX_SKIPPED_BYTES = 16
_MIN_TESTED_LANES = 8
_CASTS = ("arith.extsi", "arith.extui", "arith.trunci")
_CLAMPS = ("arith.minsi", "arith.maxsi")
_QUOTIENTS = ("arith.divui", "arith.floordivsi")
_REMAINDERS = ("arith.remui", "tirx.floormod")
_INDEX_ARITHMETIC = (
    *("arith.addi", "arith.subi", "arith.muli"),
    *(*_CASTS, *_CLAMPS, *_QUOTIENTS, *_REMAINDERS),
)


def _number(integer: ir.Value) -> Number:
    known = constant_integer(integer)
    return emit.to_index(integer) if known is None else known


def as_ramp(vector: ir.Value, depth: int = 8) -> tuple[Number, Number] | None:
    """The first lane and the stride of a vector of indices, if it has them."""
    if (known := constant_integer(vector)) is not None:
        return known, 0
    if op := producer(vector, "tirx.ramp"):
        return _number(op.operands[0]), _number(op.operands[1])
    if (op := producer(vector, "vector.broadcast")) and types.is_integer(op.operands[0].type):
        return _number(op.operands[0]), 0
    op = producer(vector, "arith.extsi", "arith.addi", "arith.subi", "arith.muli")
    if op is None or depth == 0 or not cannot_wrap(op):
        return None
    ramps = [ramp for operand in op.operands if (ramp := as_ramp(operand, depth - 1))]
    if len(ramps) < len(op.operands):
        return None
    if name_of(op) == "arith.extsi":
        source = op.operands[0]
        return ramps[0] if types.bit_width(types.element(source.type)) >= 32 else None
    (base, stride), (other_base, other_stride) = ramps
    if name_of(op) != "arith.muli":
        sign = 1 if name_of(op) == "arith.addi" else -1
        return add(base, multiply(other_base, sign)), add(stride, multiply(other_stride, sign))
    for moving, (factor, factor_stride) in (ramps, ramps[::-1]):
        if isinstance(factor_stride, int) and factor_stride == 0:
            return multiply(moving[0], factor), multiply(moving[1], factor)
    return None


def _is_counted(vector: ir.Value, depth: int = 8) -> bool:
    """Whether a vector is computed from ramps and broadcasts alone, in a few steps."""
    if constant_integer(vector) is not None or producer(vector, "tirx.ramp", "vector.broadcast"):
        return True
    op = producer(vector, *_INDEX_ARITHMETIC)
    return op is not None and depth > 0 and all(_is_counted(v, depth - 1) for v in op.operands)


def _usual_stride(vector: ir.Value, depth: int = 12) -> int | None:
    """A guess at the stride of indices, in the vectors that meet no clamp and no wrap of a `%`."""
    if ramp := as_ramp(vector):
        return ramp[1] if isinstance(ramp[1], int) else None
    if (op := producer(vector, *_INDEX_ARITHMETIC)) is None or depth == 0:
        return None
    strides = [s for v in op.operands if (s := _usual_stride(v, depth - 1)) is not None]
    if len(strides) < len(op.operands):
        return None
    name, known = name_of(op), constant_integer(op.operands[-1])
    if name in (*_CASTS, *_CLAMPS, "arith.addi") or not any(strides):
        return sum(strides)
    if name == "arith.subi":
        return strides[0] - strides[1]
    if name == "arith.muli":
        return None if known is None else strides[0] * known
    if strides[1] or (known is not None and known < 2 * types.lanes(vector.type)):
        return None
    return strides[0] if name in _REMAINDERS else 0


def _compute_lane(vector: ir.Value, lane: int) -> ir.Value:
    """One lane of a vector that `_is_counted`, in scalars, which is cheaper than extracting it."""
    op, scalar = vector.owner, vector.type.element_type
    if (known := constant_integer(vector)) is not None:
        return emit.constant(scalar, known)
    if name_of(op) == "vector.broadcast":
        return emit.extract(op.operands[0], 0)
    if name_of(op) == "tirx.ramp":
        return emit.arith("addi", op.operands[0], emit.arith("muli", op.operands[1], lane))
    operands = [_compute_lane(operand, lane) for operand in op.operands]
    return emit.value(name_of(op), operands, scalar, attributes_of(op))


def _contiguous(access: Access, memref: ir.Value, indices: Sequence[Number]) -> list[ir.Value]:
    place, result = [memref, *map(emit.to_index, indices)], access.value_type
    if access.mask is None:
        if access.stored is None:
            return [emit.value("vector.load", place, result)]
        emit.op("vector.store", [access.stored, *place])
    elif access.stored is None:
        return [emit.value("vector.maskedload", [*place, access.mask, emit.zero(result)], result)]
    else:
        emit.op("vector.maskedstore", [*place, access.mask, access.stored])
    return []


def _memref_from(pointer: ir.Value, scalar: ir.Type, length: int) -> ir.Value:
    return memref_at(pointer, types.memref(scalar, [length]), Placement([length], [1], 0))


def _raw_type(type_: ir.Type) -> ir.Type:
    """The llvm dialect has no float8."""
    is_byte = types.bit_width(types.element(type_)) == 8
    return types.like(type_, types.integer(8)) if is_byte else type_


def _as_type(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else emit.value("arith.bitcast", [value], type_)


def load_at(pointer: ir.Value, type_: ir.Type, alignment: int = 0) -> ir.Value:
    aligned = {"alignment": alignment or types.bit_width(types.element(type_)) // 8}
    return _as_type(emit.value("llvm.load", [pointer], _raw_type(type_), aligned), type_)


def store_at(pointer: ir.Value, value: ir.Value, alignment: int = 0) -> None:
    aligned = {"alignment": alignment or types.bit_width(types.element(value.type)) // 8}
    emit.op("llvm.store", [_as_type(value, _raw_type(value.type)), pointer], (), aligned)


def _scalar(access: Access) -> list[ir.Value]:
    if (mask := access.mask) is not None:
        access.mask = None
        if access.stored is not None:
            return emit.if_else(mask, lambda: _scalar(access))
        result = access.value_type
        return emit.if_else(
            mask, lambda: _scalar(access), lambda: [emit.zero(result)], results=[result]
        )
    geometry = types.geometry(access.tensor.type)
    if geometry.row_major or all(stride is not None and stride >= 0 for stride in geometry.strides):
        place = [access.tensor, *access.indices]
        if access.stored is None:
            return [emit.value("memref.load", place, access.value_type)]
        emit.op("memref.store", [access.stored, *place])
        return []
    # The lowering of memref.load promises LLVM that no term of the address is negative.
    pointer = element_pointer(access.tensor, access.indices)
    if access.stored is None:
        return [load_at(pointer, access.value_type)]
    store_at(pointer, access.stored)
    return []


def _lane_by_lane(access: Access, start: ir.Value, offsets: Sequence[Number]) -> list[ir.Value]:
    """Scalar accesses, which beat the gather and scatter instructions of most CPUs."""
    size, scalar = element_bytes(access.tensor.type), access.tensor.type.element_type
    pointers = [
        emit.offset_pointer(start, multiply(add(offset, lane), size))
        for offset in offsets
        for lane in range(access.element_lanes)
    ]
    if access.stored is None:
        return [emit.from_lanes([load_at(pointer, scalar) for pointer in pointers])]
    for lane, pointer in enumerate(pointers):
        store_at(pointer, emit.extract(access.stored, lane))
    return []


def _masked_scattered(access: Access, start: ir.Value, offsets: ir.Value) -> list[ir.Value]:
    result, each = access.value_type, access.element_lanes
    if each > 1:
        lanes = range(types.lanes(result))
        offsets = emit.shuffle(offsets, offsets, [lane // each for lane in lanes])
        within = emit.constant_vector(offsets.type, [lane % each for lane in lanes])
        offsets = emit.arith("addi", offsets, within)
    if access.stored is None and access.mask is not None:
        # LLVM may give undefined offsets the result's register, which x86 refuses in a gather.
        offsets = emit.select(access.mask, offsets, 0)
    place = [_memref_from(start, types.element(result), 1), emit.index(0), offsets, access.mask]
    if access.stored is None:
        return [emit.value("vector.gather", [*place, emit.zero(result)], result)]
    emit.op("vector.scatter", [*place, access.stored])
    return []


def _load_skipping(access: Access, start: ir.Value, stride: int) -> list[ir.Value]:
    """Loads of all that lies between the first lane and the last, and a shuffle.

    LLVM takes a load of an odd length apart, so two of a power of two overlap to cover it.
    """
    result, size = access.value_type, element_bytes(access.tensor.type)
    offsets = [lane * stride for lane in range(types.lanes(result))]
    lowest, span = min(offsets), max(offsets) - min(offsets) + 1
    length = 1 << span.bit_length() - 1
    window = ir.VectorType.get([length], result.element_type)
    front = back = load_at(emit.offset_pointer(start, lowest * size), window)
    if span > length:
        back = load_at(emit.offset_pointer(start, (lowest + span - length) * size), window)
    places = [offset - lowest for offset in offsets]
    picks = [place if place < length else place + 2 * length - span for place in places]
    return [emit.shuffle(front, back, picks)]


def _has_whole_pairs(tensor: ir.Value) -> bool:
    """Whether each element has a partner in its row. A view's shape may promise too much."""
    geometry = types.geometry(tensor.type)
    is_real = isinstance(tensor, ir.BlockArgument) or producer(tensor, *ALLOCATIONS) is not None
    return is_real and geometry.row_major and (geometry.sizes[-1] or 1) % 2 == 0


def _load_of_pairs(access: Access, tensor: ir.Value, first: Number) -> list[ir.Value]:
    """Every other element, from a load of whole pairs that the load of the others can share."""
    lanes, index = types.lanes(access.value_type), emit.to_index(first)
    place = [tensor, *access.indices[:-1], emit.arith("andi", index, -2)]
    pairs = emit.value("vector.load", place, types.with_lanes(tensor.type.element_type, 2 * lanes))
    even, odd = (emit.shuffle(pairs, pairs, range(side, 2 * lanes, 2)) for side in (0, 1))
    return [emit.select(emit.compare("eq", emit.arith("andi", index, 1), 0), even, odd)]


def _load_skipping_masked(access: Access, start: ir.Value, stride: int) -> list[ir.Value]:
    """Loads whose masks have gaps, and a shuffle.

    They end with the last lane, since LLVM reads a register whose mask is all false unmasked.
    """
    result, mask = access.value_type, access.mask
    assert mask is not None
    lanes = types.lanes(result)
    places = range(0, lanes * stride, stride)
    memory = _memref_from(start, result.element_type, lanes * stride)
    parts = []
    for first in range(0, places[-1] + 1, lanes):
        picks = [n // stride if n in places else lanes for n in range(first, first + lanes)]
        part = emit.zero(result)
        if min(picks) < lanes:
            spread = emit.shuffle(mask, emit.zero(mask.type), picks)
            part = emit.value(
                "vector.maskedload", [memory, emit.index(first), spread, part], result
            )
        parts.append(part)
    loaded = emit.concatenate(parts)
    return [emit.shuffle(loaded, loaded, places)]


def _at_any_indices(access: Access, start: ir.Value, spacing: Number) -> list[ir.Value]:
    """An unmasked access whose last index is no ramp."""
    last = access.indices[-1]
    lanes = types.lanes(last.type)
    pick = _compute_lane if _is_counted(last) else emit.extract

    def separately() -> list[ir.Value]:
        picked = [emit.to_index(pick(last, lane)) for lane in range(lanes)]
        return _lane_by_lane(access, start, [multiply(index, spacing) for index in picked])

    is_dense = isinstance(spacing, int) and spacing == access.element_lanes == 1
    if not is_dense or lanes < _MIN_TESTED_LANES or _usual_stride(last) != 1:
        return separately()
    first = pick(last, 0)

    def together() -> list[ir.Value]:
        size, scalar = element_bytes(access.tensor.type), access.tensor.type.element_type
        pointer = emit.offset_pointer(start, multiply(emit.to_index(first), size))
        return _contiguous(access, _memref_from(pointer, scalar, lanes), [0])

    steps = emit.constant_vector(last.type, range(lanes))
    strays = emit.compare("ne", last, emit.arith("addi", emit.broadcast(first, lanes), steps))
    results = [access.value_type] if access.stored is None else []
    return emit.if_else(emit.any_lane(strays), separately, together, results=results)


def _lower_access(op: ir.OpView) -> list[ir.Value]:
    tensor, access = memref_operand(op), Access.of(op)
    *leading, last = access.indices
    lanes, each = types.lanes(last.type), access.element_lanes
    within = [0] * access.vector_element
    if lanes == 1 and each == 1:
        access.indices += [emit.index(0)] * access.vector_element
        return _scalar(access)
    if lanes == 1:
        return _contiguous(access, tensor, [*access.indices, *within])
    spacing = Placement.of(tensor).strides[len(leading)]
    if (ramp := as_ramp(last)) is None:
        start = element_pointer(tensor, leading)
        if access.mask is None:
            return _at_any_indices(access, start, spacing)
        offsets = last
        if not isinstance(spacing, int) or spacing != 1:
            offsets = emit.arith(
                "muli", emit.to_word(last), emit.broadcast(emit.to_word(spacing), lanes)
            )
        return _masked_scattered(access, start, offsets)

    stride = multiply(ramp[1], spacing)
    known = stride if isinstance(stride, int) else None
    if known == 1 and spacing == 1 and not access.vector_element:
        return _contiguous(access, tensor, [*leading, ramp[0]])
    start = element_pointer(tensor, [*leading, ramp[0]])
    if known == each:
        return _contiguous(access, _memref_from(start, tensor.type.element_type, lanes * each), [0])
    is_near = each == 1 and known is not None and 1 < known <= _MAX_SKIPPED_STRIDE
    if access.mask is not None and access.stored is None and is_near:
        return _load_skipping_masked(access, start, known or 0)
    if access.mask is not None:
        offsets_type = types.with_lanes(types.integer(64), lanes)
        offsets = emit.value("tirx.ramp", [emit.word(0), emit.to_word(stride)], offsets_type)
        return _masked_scattered(access, start, offsets)
    if access.stored is None and is_near and known == 2 and _has_whole_pairs(tensor):
        return _load_of_pairs(access, tensor, ramp[0])
    reach = max(_MAX_SKIPPED_STRIDE, _MAX_SKIPPED_BYTES // element_bytes(tensor.type))
    if access.stored is None and each == 1 and known is not None and abs(known) <= reach:
        return _load_skipping(access, start, known)
    if access.stored is not None and each == 1 and known == -1:
        lowest = emit.offset_pointer(start, (1 - lanes) * element_bytes(tensor.type))
        store_at(lowest, emit.shuffle(access.stored, access.stored, range(lanes)[::-1]))
        return []
    return _lane_by_lane(access, start, [multiply(stride, lane) for lane in range(lanes)])


@register_pass("tirx-lower-accesses", nestable=True)
def lower_accesses(module: ir.OpView) -> None:
    """Lower loads and stores, masked or not.

    Consecutive lanes become one vector access with element alignment. A load with a small constant
    stride becomes wide loads and a shuffle. If it is masked, the mask gets gaps. Other masked
    accesses gather or scatter, and the rest go lane by lane, unless a test finds that clamped or
    wrapped indices are consecutive.
    """
    apply_rules(module, dict.fromkeys(LOADS + STORES, _lower_access))
