"""Integer arithmetic. MLIR keeps signedness in the op, and TIRx in the dtype."""

from tvm_tirx.ir import prim

from tirx_dialect import emit, types
from tirx_dialect.analysis.ranges import promises_no_overflow
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT32, INT64, UINT64, DType
from tirx_dialect.traversal import constant_integer, enclosing, name_of, producer
from tirx_mlir.builder.expressions import BINARY_OPS, COMPARISONS
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.cells import opaque
from tirx_mlir.exporter.terms import Term, binary, cast, compare, constant, dtype_for, select
from tirx_mlir.exporter.writer import Writer, exports


def by_spelling(table: dict[str, tuple[str | None, ...]]) -> dict[str, tuple[str, bool | None]]:
    """A table of the builder's, inverted: each operation, and whether it is signed if it cares."""
    inverted: dict[str, tuple[str, bool | None]] = {}
    for operation, (signed, unsigned, _) in table.items():
        for spelling in filter(None, (signed, unsigned)):
            sign = None if signed == unsigned else spelling == signed
            inverted.setdefault(spelling, (operation, sign))
    return inverted


OPERATIONS = by_spelling(dict(BINARY_OPS))
_RELATIONS = by_spelling(dict(COMPARISONS))
_WRAPPING = ("add", "sub", "mul")
_DIVIDING = ("div", "mod", "floordiv", "floormod")


def _low_bit(term: Term) -> Term:
    return term if term.dtype.is_bool else compare("ne", binary("and", term, 1), 0)


def _wrapping_sum(writer: Writer, operation: str, left: Term, right: Term) -> Term:
    """A uint64 sum or difference: that of the low 63 bits, with the top bit put right."""
    left, right, top = writer.bound(left), writer.bound(right), 1 << 63
    tops, low = binary("and", binary("xor", left, right), top), binary("and", right, top - 1)
    if operation == "add":
        return binary("xor", binary("add", binary("and", left, top - 1), low), tops)
    return binary("xor", binary("sub", binary("or", left, top), low), binary("xor", tops, top))


def _wrapping_product(writer: Writer, left: Term, right: Term) -> Term:
    """A uint64 product, from those of the 32-bit halves."""
    left, right, half = writer.bound(left), writer.bound(right), (1 << 32) - 1
    lows = [writer.bound(binary("and", side, half)) for side in (left, right)]
    first, second = (
        binary("and", binary("mul", binary("shift_right", side, 32), low), half)
        for side, low in zip((right, left), lows, strict=True)
    )
    crossed = binary("shift_left", binary("add", first, second), 32)
    return _wrapping_sum(writer, "add", binary("mul", *lows), crossed)


def _sum_or_product(writer: Writer, op: ir.OpView, operation: str) -> Term:
    """TVM's compiler takes it that no integer of 32 or 64 bits overflows, even an unsigned one."""
    dtype = dtype_for(op.result.type, signed=writer.is_signed(*op.operands))
    if dtype.bits < 32:
        return binary(operation, *(writer.value(v, dtype.is_signed) for v in op.operands))
    intervals = [writer.ranges.of(value) for value in (op.result, *op.operands)]
    is_index = types.element(op.result.type) == types.index()
    if is_index or promises_no_overflow(op) or writer.ranges.cannot_wrap(op.result):
        signed = dtype.is_signed or promises_no_overflow(op) or min(intervals)[0] < 0
        return binary(operation, *(writer.value(operand, signed) for operand in op.operands))
    if dtype.bits == 32:
        wide = (UINT64 if operation == "mul" and not dtype.is_signed else INT64).with_lanes(
            dtype.lanes
        )
        sides = (cast(writer.value(operand, dtype.is_signed), wide) for operand in op.operands)
        return cast(binary(operation, *sides), dtype)
    left, right = (writer.value(operand, False) for operand in op.operands)
    if operation == "mul":
        return cast(_wrapping_product(writer, left, right), dtype)
    return cast(_wrapping_sum(writer, operation, left, right), dtype)


def _divisor(writer: Writer, op: ir.OpView, signed: bool | None) -> Term:
    """TVM's compiler lifts a repeated division out of its guards, unless the divisor is a load."""
    divisor = writer.value(op.operands[1], signed)
    if divisor.known is not None or enclosing(op, "scf.if") is None:
        return divisor
    least, greatest = writer.ranges.of(op.operands[1])
    may_trap = least <= 0 <= greatest and op.result not in writer.launch_inputs
    return opaque(writer, divisor, "divisor") if may_trap else divisor


def _on_bools(writer: Writer, op: ir.OpView, operation: str, signed: bool | None) -> Term:
    first, second = op.operands
    if operation == "xor" and producer(first, "arith.cmpi") and constant_integer(second):
        # Not for floats, whose comparison TVM would invert as if there were no NaN.
        truth = writer.value(first)
        return Term(prim.Not(truth.node), truth.dtype)
    if operation in ("and", "or", "xor"):
        return binary(operation, writer.value(first), writer.value(second))
    byte = DType("int8", types.lanes(first.type))
    return _low_bit(binary(operation, *(cast(writer.value(v, signed), byte) for v in op.operands)))


@exports(*OPERATIONS, pure=True)
def _binary(writer: Writer, op: ir.OpView) -> Term:
    operation, signed = OPERATIONS[name_of(op)]
    if dtype_for(op.result.type).is_bool:
        return _on_bools(writer, op, operation, signed)
    if operation in _WRAPPING:
        return _sum_or_product(writer, op, operation)
    signed = writer.is_signed(*op.operands) if signed is None else signed
    if operation in _DIVIDING:
        right = _divisor(writer, op, signed)
    else:
        right = writer.value(op.operands[1], signed)
    return binary(operation, writer.value(op.operands[0], signed), right)


@exports("arith.ceildivsi", "arith.ceildivui", pure=True)
def _quotient_rounded_up(writer: Writer, op: ir.OpView) -> Term:
    signed = name_of(op) == "arith.ceildivsi"
    divisor = writer.bound(_divisor(writer, op, signed))
    dividend = writer.value(op.operands[0], signed, reused=True)
    is_inexact = compare("ne", binary("floormod", dividend, divisor), 0)
    return binary("add", binary("floordiv", dividend, divisor), cast(is_inexact, divisor.dtype))


@exports("arith.cmpi", pure=True)
def _compare(writer: Writer, op: ir.OpView) -> Term:
    relation, signed = _RELATIONS[emit.INTEGER_PREDICATES[op.attributes["predicate"].value]]
    first, second = op.operands
    if relation == "ne" and constant_integer(second) == 0:
        term = writer.term(first)
        return term if term.dtype.is_bool else compare("ne", term, 0)
    dtype = dtype_for(
        first.type, signed=writer.is_signed(first, second) if signed is None else signed
    )
    if dtype.is_bool and signed is not None:
        dtype = DType("int8", dtype.lanes)
        return compare(relation, *(cast(writer.value(v, signed), dtype) for v in op.operands))
    return compare(relation, writer.value_as(first, dtype), writer.value_as(second, dtype))


@exports("arith.extsi", "arith.extui", "arith.trunci", pure=True)
@exports("arith.index_cast", "arith.index_castui", cheap=True)
def _resize(writer: Writer, op: ir.OpView) -> Term:
    name, (source,) = name_of(op), op.operands
    have, want = dtype_for(source.type), dtype_for(op.result.type)
    if want.is_bool:
        return _low_bit(writer.term(source))
    if want.bits < have.bits:
        return cast(writer.term(source), terms.with_sign(want, writer.is_signed(source)))
    term = writer.value(source, signed := not name.endswith("ui"))
    # An index keeps the dtype that the user gave it, and a bool on its way to memory stays one.
    is_index = types.element(op.result.type) == types.index()
    if (is_index and (signed or have.bits < 64)) or (have.is_bool and want.bits == 8):
        return term
    return cast(term, want if is_index or signed or want.bits > have.bits else term.dtype)


@exports("math.absi", pure=True)
def _absolute(writer: Writer, op: ir.OpView) -> Term:
    number = writer.value(op.operands[0], True, reused=True)
    negated = binary("sub", constant(number.dtype, 0), number)
    return select(compare("lt", number, 0), negated, number)


@exports("math.ctpop", pure=True)
def _count_ones(writer: Writer, op: ir.OpView) -> Term:
    word = writer.value(op.operands[0], False)
    return word if word.dtype.is_bool else terms.call("prim.popcount", word.dtype, word)


@exports("math.ctlz", pure=True)
def _count_leading_zeros(writer: Writer, op: ir.OpView) -> Term:
    """TVM's takes 32 or 64 bits, and no zero."""
    word = writer.value(op.operands[0], False, reused=True)
    lanes, bits = word.dtype.lanes, types.bit_width(types.element(op.result.type))
    wide = cast(word, DType(f"uint{max(bits, 32)}", lanes))
    count = terms.call("prim.clz", INT32.with_lanes(lanes), wide)
    count = binary("sub", count, 32 - bits) if bits < 32 else count
    count = select(cast(word, BOOL.with_lanes(lanes)), count, bits)
    return cast(count, dtype_for(op.result.type))
