"""Float arithmetic, comparisons, conversions and math functions."""

from tvm_tirx import ir as tvm

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, FLOAT32, INT32
from tirx_dialect.traversal import attributes_of, name_of, producer
from tirx_mlir.builder.expressions import BINARY_OPS, UPSTREAM_MATH
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.cells import opaque
from tirx_mlir.exporter.terms import Term, binary, cast, compare, constant, dtype_for, select
from tirx_mlir.exporter.writer import Writer, exports

_OPERATIONS = {spelling: name for name, (*_, spelling) in BINARY_OPS.items() if spelling}
_FUNCTIONS = {f"math.{upstream}": name for name, upstream in UPSTREAM_MATH.items()}
# By MLIR's number. Eight more follow, each true also for a NaN, and in the order of these.
_ORDERED = ("never", "eq", "gt", "ge", "lt", "le", "ne", "always")
_OPPOSITES = {"eq": "ne", "gt": "le", "ge": "lt", "lt": "ge", "le": "gt", "ne": "eq"}
_SUMS = ("arith.addf", "arith.subf")
_CANCELLING_DEPTH, _ALIKE_DEPTH = 3, 6


def _is_alike(first: ir.Value, second: ir.Value, depth: int = _ALIKE_DEPTH) -> bool:
    """Whether two values may be written as one expression."""
    if first == second or depth == 0:
        return True
    if not (isinstance(first, ir.OpResult) and isinstance(second, ir.OpResult)):
        return False
    one, other = first.owner, second.owner
    if name_of(one) != name_of(other) or name_of(one) == "tirx.alloc":
        return False
    return attributes_of(one) == attributes_of(other) and all(
        _is_alike(a, b, depth - 1) for a, b in zip(one.operands, other.operands, strict=False)
    )


def _summands(value: ir.Value, sign: int, depth: int) -> list[tuple[ir.Value, int]]:
    """A value and the parts that it is a sum of, each with its sign."""
    if depth == 0 or (op := producer(value, *_SUMS)) is None:
        return [(value, sign)]
    signs = sign, -sign if name_of(op) == "arith.subf" else sign
    parts = (_summands(v, s, depth - 1) for v, s in zip(op.operands, signs, strict=True))
    return [(value, sign), *(summand for part in parts for summand in part)]


def _would_cancel(op: ir.OpView) -> bool:
    """TVM's compiler takes `x - x` for 0, and `(x + y) - y` for `x`."""
    first, second = op.operands
    right = _summands(second, -1 if name_of(op) == "arith.subf" else 1, _CANCELLING_DEPTH)
    return any(
        sign != other_sign and _is_alike(summand, other)
        for summand, sign in _summands(first, 1, _CANCELLING_DEPTH)
        for other, other_sign in right
    )


def _hidden_operands(writer: Writer, op: ir.OpView) -> list[Term]:
    return [opaque(writer, writer.value(operand), "exact") for operand in op.operands]


@exports(*_OPERATIONS, pure=True)
def _binary(writer: Writer, op: ir.OpView) -> Term:
    operation = _OPERATIONS[name_of(op)]
    if name_of(op) in _SUMS and _would_cancel(op):
        return binary(operation, *_hidden_operands(writer, op))
    return binary(operation, *map(writer.value, op.operands))


@exports("arith.negf", pure=True)
def _negate(writer: Writer, op: ir.OpView) -> Term:
    return binary("mul", writer.value(op.operands[0]), -1.0)


def _widened(number: Term) -> Term:
    return (
        cast(number, FLOAT32.with_lanes(number.dtype.lanes)) if number.dtype.bits < 32 else number
    )


def _is_nan(number: Term) -> Term:
    return terms.call("prim.isnan", BOOL.with_lanes(number.dtype.lanes), _widened(number))


def _negated(truth: Term) -> Term:
    """TVM would turn `not a < b` into `a >= b`, and its `!=` is false for a NaN."""
    return binary("xor", truth, True)


@exports("arith.minnumf", "arith.maxnumf", pure=True)
def _extremum_of_numbers(writer: Writer, op: ir.OpView) -> Term:
    first, second = (writer.value(operand, reused=True) for operand in op.operands)
    extremum = binary(name_of(op).removeprefix("arith.")[:3], first, second)
    return select(_is_nan(first), second, select(_is_nan(second), first, extremum))


def _ordered(writer: Writer, op: ir.OpView, relation: str) -> Term:
    if relation == "never":
        return constant(dtype_for(op.result.type), False)
    if relation not in ("ne", "always"):
        if _is_alike(*op.operands):
            return compare(relation, *_hidden_operands(writer, op))
        return compare(relation, *map(writer.value, op.operands))
    first, second = (writer.value(operand, reused=True) for operand in op.operands)
    numbers = _negated(binary("or", _is_nan(first), _is_nan(second)))
    if relation == "always":
        return numbers
    return binary("and", numbers, _negated(compare("eq", first, second)))


@exports("arith.cmpf", pure=True)
def _compare(writer: Writer, op: ir.OpView) -> Term:
    is_unordered, number = divmod(op.attributes["predicate"].value, len(_ORDERED))
    if not is_unordered:
        return _ordered(writer, op, _ORDERED[number])
    relation = (*_ORDERED[1:-1], "nan", "true")[number]
    if relation in ("ne", "nan") and op.operands[0] == op.operands[1]:
        return _is_nan(writer.value(op.operands[0]))
    opposite = {**_OPPOSITES, "nan": "always", "true": "never"}[relation]
    return _negated(_ordered(writer, op, opposite))


@exports("math.isnan", pure=True)
def _nan_test(writer: Writer, op: ir.OpView) -> Term:
    return _is_nan(writer.value(op.operands[0]))


@exports("arith.sitofp", "arith.uitofp", "arith.extf", "arith.truncf", pure=True)
def _to_float(writer: Writer, op: ir.OpView) -> Term:
    signed = {"arith.sitofp": True, "arith.uitofp": False}.get(name_of(op))
    return cast(writer.value(op.operands[0], signed), dtype_for(op.result.type))


@exports("arith.fptosi", "arith.fptoui", pure=True)
def _to_integer(writer: Writer, op: ir.OpView) -> Term:
    number, dtype = (
        writer.value(op.operands[0]),
        dtype_for(op.result.type, signed=name_of(op) == "arith.fptosi"),
    )
    return cast(cast(number, INT32.with_lanes(dtype.lanes)) if dtype.is_bool else number, dtype)


def _function_of(name: str, operands: list[Term]) -> Term:
    """Narrow floats go through float32, since TVM has few functions of them."""
    dtype = operands[0].dtype
    if name != "fma":
        operands = [_widened(operand) for operand in operands]
    return cast(terms.call(tvm.Op.get(f"prim.{name}"), operands[0].dtype, *operands), dtype)


@exports(*_FUNCTIONS, pure=True)
def _upstream_function(writer: Writer, op: ir.OpView) -> Term:
    return _function_of(_FUNCTIONS[name_of(op)], list(map(writer.value, op.operands)))


@exports("tirx.math", pure=True)
def _own_function(writer: Writer, op: ir.OpView) -> Term:
    name, operands = op.attributes["function"].value, [writer.value(v, True) for v in op.operands]
    if name == "nextafter" and types.bit_width(types.element(op.result.type)) < 32:
        return terms.call("prim.nextafter", operands[0].dtype, *operands)
    return _function_of(name, operands)
