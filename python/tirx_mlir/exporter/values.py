"""Constants, selections, casts of bits, and vectors."""

import itertools

from tvm_tirx import ir as tvm
from tvm_tirx.ir import prim

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import HANDLE, INT32, DType
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.terms import Term, constant, dtype_for, no_counterpart, shuffle
from tirx_mlir.exporter.writer import Writer, exports


def _lanes_of(attribute: ir.Attribute) -> list[float]:
    if not isinstance(attribute, ir.DenseElementsAttr):
        return [attribute.value]
    if attribute.is_splat:
        return [attribute.get_splat_value().value]
    scalar = attribute.type.element_type
    if isinstance(scalar, ir.FloatType) and scalar.width < 32:
        # The bindings read lanes of float32 and float64 only.
        spelled = str(attribute).partition("[")[2].partition("]")[0].split(", ")
        return [ir.Attribute.parse(f"{lane} : {scalar}").value for lane in spelled]
    return list(attribute)


@exports("arith.constant", pure=True)
def _constant(writer: Writer, op: ir.OpView) -> None:
    dtype, lanes = dtype_for(op.result.type), _lanes_of(op.attributes["value"])
    scalar, steps = dtype.with_lanes(1), {b - a for a, b in itertools.pairwise(lanes)}
    if op.result.type == types.index():
        term = terms.integer(int(lanes[0]))
    elif not steps:
        term = constant(dtype, lanes[0])
    elif dtype.is_integer and len(steps) == 1 and abs(min(steps)) <= dtype.limits[1]:
        term = _ramp_of(constant(scalar, lanes[0]), constant(scalar, min(steps)), dtype.lanes)
    else:
        term = shuffle([constant(scalar, lane) for lane in lanes], range(len(lanes)))
    writer.define(op.result, term)


@exports("ub.poison", "llvm.mlir.poison", "llvm.mlir.zero", cheap=True)
def _zero(_writer: Writer, op: ir.OpView) -> Term:
    return constant(dtype_for(op.result.type), 0)


def common_dtype(writer: Writer, *values: ir.Value) -> DType:
    return dtype_for(values[0].type, signed=writer.is_signed(*values))


def _alike(writer: Writer, *values: ir.Value) -> list[Term]:
    """Values of one scalar type, with one signedness."""
    scalar = common_dtype(writer, *values)
    return [writer.value_as(v, scalar.with_lanes(types.lanes(v.type))) for v in values]


@exports("arith.select", pure=True)
def _select(writer: Writer, op: ir.OpView) -> Term:
    choice, *sides = op.operands
    return terms.select(writer.value(choice), *_alike(writer, *sides))


@exports("arith.bitcast", "vector.bitcast", pure=True)
def _reinterpret(writer: Writer, op: ir.OpView) -> Term:
    return terms.reinterpret(writer.value(op.operands[0]), dtype_for(op.result.type))


def _ramp_of(base: Term, stride: Term, lanes: int) -> Term:
    node = prim.Ramp(base.node, stride.node, terms.lane_count(lanes))
    return Term(node, base.dtype.with_lanes(lanes))


@exports("tirx.ramp", cheap=True)
def _ramp(writer: Writer, op: ir.OpView) -> Term:
    base, stride = (writer.value(operand, True) for operand in op.operands)
    return _ramp_of(base, stride, types.lanes(op.result.type))


@exports("vector.step", cheap=True)
def _step(_writer: Writer, op: ir.OpView) -> Term:
    return _ramp_of(constant(INT32, 0), constant(INT32, 1), dtype_for(op.result.type).lanes)


@exports("vector.vscale", cheap=True)
def _scale(_writer: Writer, _op: ir.OpView) -> Term:
    return terms.call("prim.vscale", INT32)


@exports("vector.broadcast", "vector.shape_cast", cheap=True)
def _broadcast(writer: Writer, op: ir.OpView) -> Term:
    term, lanes = writer.value(op.operands[0]), dtype_for(op.result.type).lanes
    return term if term.dtype.lanes == lanes else terms.broadcast(term, lanes)


@exports("vector.from_elements", pure=True)
def _from_lanes(writer: Writer, op: ir.OpView) -> Term:
    return _picked(_alike(writer, *op.operands), list(range(dtype_for(op.result.type).lanes)))


def _picked(parts: list[Term], picks: list[int]) -> Term:
    if picks == [0] and parts[0].dtype.lanes == 1:
        return parts[0]
    if parts[0].dtype.is_scalable:
        raise no_counterpart("picking the lanes of a scalable vector")
    return shuffle(parts, picks)


@exports("vector.shuffle", pure=True)
def _shuffle(writer: Writer, op: ir.OpView) -> Term:
    picks, first = [max(pick, 0) for pick in op.attributes["mask"]], op.operands[0]
    is_of_one = max(picks) < types.lanes(first.type)
    return _picked(_alike(writer, *([first] if is_of_one else op.operands)), picks)


@exports("vector.interleave", pure=True)
def _interleave(writer: Writer, op: ir.OpView) -> Term:
    lanes = types.lanes(op.operands[0].type)
    picks = [side * lanes + lane for lane in range(lanes) for side in (0, 1)]
    return _picked(_alike(writer, *op.operands), picks)


@exports("vector.to_elements", "vector.deinterleave", pure=True)
def _split(writer: Writer, op: ir.OpView) -> None:
    vector, parts = writer.value(op.operands[0], reused=True), list(op.results)
    for first, part in enumerate(parts):
        writer.define(part, _picked([vector], list(range(first, vector.dtype.lanes, len(parts)))))


@exports("vector.extract_strided_slice", pure=True)
def _slice(writer: Writer, op: ir.OpView) -> Term:
    first, lanes = op.attributes["offsets"][0].value, dtype_for(op.result.type).lanes
    return _picked([writer.value(op.operands[0])], list(range(first, first + lanes)))


def _static_lane(op: ir.OpView) -> int:
    return max([0, *op.attributes["static_position"]])


@exports("vector.extract", pure=True)
def _extract(writer: Writer, op: ir.OpView) -> Term:
    if len(op.operands) == 1:
        return _picked([writer.value(op.operands[0])], [_static_lane(op)])
    vector, position = (writer.value(operand, reused=True) for operand in op.operands)
    # TVM's back ends take only constant picks.
    found = _picked([vector], [0])
    for lane in range(1, vector.dtype.lanes):
        is_wanted = terms.compare("eq", position, lane)
        found = writer.bound(terms.select(is_wanted, _picked([vector], [lane]), found))
    return found


@exports("vector.insert", pure=True)
def _insert(writer: Writer, op: ir.OpView) -> Term:
    scalar, vector = _alike(writer, *op.operands[:2])
    lanes = vector.dtype.lanes
    if len(op.operands) == 2 or lanes == 1:
        picks = [lanes if lane == _static_lane(op) else lane for lane in range(lanes)]
        return _picked([vector, scalar], picks)
    position = terms.broadcast(writer.value_as(op.operands[2], INT32), lanes)
    is_wanted = terms.compare(
        "eq", _ramp_of(constant(INT32, 0), constant(INT32, 1), lanes), position
    )
    return terms.select(is_wanted, terms.broadcast(scalar, lanes), vector)


@exports("tirx.string", cheap=True)
def _string(_writer: Writer, op: ir.OpView) -> Term:
    return Term(tvm.StringImm(op.attributes["text"].value), HANDLE)
