"""Scalar and vector expressions. TIRx keeps signedness in the dtype, and MLIR in the op."""

from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, FLOAT32, HANDLE, INT32, INT64, UINT64, DType
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_dialect.ops.arithmetic import MATH_ARITY
from tirx_dialect.traversal import constant_integer
from tirx_dialect.widths import legalize_widths


@dataclass(frozen=True)
class Expr:
    """An SSA value with its TIRx dtype."""

    value: ir.Value
    dtype: DType

    @property
    def known(self) -> int | None:
        """The value of an integer or bool constant."""
        number = None if self.dtype.is_float else constant_integer(self.value)
        if number is None or self.dtype.is_signed:
            return number
        return number % (2 if self.dtype.is_bool else 1 << self.dtype.bits)


# For signed integers, for unsigned ones and bool, and for floats.
BINARY_OPS = {
    "add": ("arith.addi", "arith.addi", "arith.addf"),
    "sub": ("arith.subi", "arith.subi", "arith.subf"),
    "mul": ("arith.muli", "arith.muli", "arith.mulf"),
    "div": ("arith.divsi", "arith.divui", "arith.divf"),
    "mod": ("arith.remsi", "arith.remui", "arith.remf"),
    "floordiv": ("arith.floordivsi", "arith.divui", None),
    "floormod": ("tirx.floormod", "arith.remui", None),
    "min": ("arith.minsi", "arith.minui", "arith.minimumf"),
    "max": ("arith.maxsi", "arith.maxui", "arith.maximumf"),
    "and": ("arith.andi", "arith.andi", None),
    "or": ("arith.ori", "arith.ori", None),
    "xor": ("arith.xori", "arith.xori", None),
    "shift_left": ("arith.shli", "arith.shli", None),
    "shift_right": ("arith.shrsi", "arith.shrui", None),
}
COMPARISONS = {
    "eq": ("eq", "eq", "oeq"),
    "ne": ("ne", "ne", "une"),
    **{name: (f"s{name}", f"u{name}", f"o{name}") for name in ("lt", "le", "gt", "ge")},
}
_ROUNDINGS = {
    **{name: name for name in ("ceil", "floor", "trunc")},
    **dict.fromkeys(("nearbyint", "round"), "roundeven"),
}
UPSTREAM_MATH = {
    **_ROUNDINGS,
    "fabs": "absf",
    "pow": "powf",
    **{
        name: name
        for name in (
            *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "copysign", "cos"),
            *("cosh", "erf", "exp", "exp2", "fma", "log", "log10", "log1p", "log2", "rsqrt"),
            *("sin", "sinh", "sqrt", "tan", "tanh"),
        )
    },
}
MATH_FUNCTIONS = (*UPSTREAM_MATH, *MATH_ARITY, "fmod")
_ARITY = {**MATH_ARITY, "atan2": 2, "copysign": 2, "fmod": 2, "pow": 2, "fma": 3}


def _column(dtype: DType) -> int:
    return 2 if dtype.is_float else 0 if dtype.is_signed else 1


def constant(dtype: DType, number: float) -> Expr:
    if dtype.is_handle:
        return reinterpret(constant(UINT64, number), HANDLE)
    return Expr(emit.constant(dtype.type, number), dtype)


def _check_same(what: str, left: Expr, right: Expr) -> None:
    if left.dtype != right.dtype:
        raise CompileError.here(f"{what} needs equal dtypes, got {left.dtype} and {right.dtype}")


def matched(operands: Sequence[Expr], dtype: DType | None = None) -> list[Expr]:
    """Integers at one scalar dtype: that of `dtype`, or else the widest, unsigned on a tie.

    If any is not an integer, all come back unchanged.
    """
    dtypes = [operand.dtype for operand in operands] + ([] if dtype is None else [dtype])
    if len(set(dtypes)) == 1 or not all(each.is_integer for each in dtypes):
        return list(operands)
    common = dtype or max(dtypes, key=lambda each: (each.bits, not each.is_signed))
    signs = [operand.dtype.is_signed for operand in operands]
    values = legalize_widths([operand.value for operand in operands], common, signs)
    return [Expr(value, common.with_lanes(types.lanes(value.type))) for value in values]


def binary(operation: str, left: Expr, right: Expr) -> Expr:
    if operation.startswith("shift") and right.dtype.is_integer:
        right = cast(right, left.dtype)
    left, right = matched([left, right])
    _check_same(operation, left, right)
    dtype = left.dtype
    if (name := BINARY_OPS[operation][_column(dtype)]) is None or dtype.is_handle:
        raise CompileError.here(f"{operation} is not defined on {dtype}")
    # Only these may not overflow. Narrower and unsigned integers wrap.
    if operation in ("add", "sub", "mul") and dtype.is_signed and dtype.bits >= 32:
        return Expr(
            emit.arith(name.removeprefix("arith."), left.value, right.value, nsw=True), dtype
        )
    return Expr(emit.value(name, [left.value, right.value], left.value.type), dtype)


def compare(relation: str, left: Expr, right: Expr) -> Expr:
    left, right = matched([left, right])
    _check_same("a comparison", left, right)
    if left.dtype.is_handle:
        left, right = reinterpret(left, UINT64), reinterpret(right, UINT64)
    truth = emit.compare(COMPARISONS[relation][_column(left.dtype)], left.value, right.value)
    return Expr(truth, BOOL.with_lanes(left.dtype.lanes))


def is_null(operand: Expr) -> Expr:
    """A pointer is tested as a pointer: made an integer, it could be written through unseen."""
    if not operand.dtype.is_handle:
        return compare("eq", operand, constant(HANDLE, 0))
    pointers, equal = [operand.value, emit.zero(HANDLE.type)], {"predicate": 0}
    return Expr(emit.value("llvm.icmp", pointers, BOOL.type, equal), BOOL)


def invert(operand: Expr) -> Expr:
    """Bitwise not, which on a bool is logical not."""
    return binary("xor", operand, constant(operand.dtype, -1))


def condition(operand: Expr, what: str) -> ir.Value:
    """A scalar as the i1 that a branch takes. Any number counts as true unless it is zero."""
    if operand.dtype.lanes > 1:
        raise CompileError.here(f"{what} must be a scalar, not {operand.dtype}")
    return cast(operand, BOOL).value


def select(choice: Expr, chosen: Expr, otherwise: Expr) -> Expr:
    chosen, otherwise = matched([chosen, otherwise])
    _check_same("a selection", chosen, otherwise)
    lanes = 1 if choice.dtype.lanes == 1 else chosen.dtype.lanes
    truth = cast(choice, BOOL.with_lanes(lanes))
    return Expr(emit.select(truth.value, chosen.value, otherwise.value), chosen.dtype)


def cast(operand: Expr, dtype: DType) -> Expr:
    source, value = operand.dtype, operand.value
    if source == dtype:
        return operand
    if source.lanes == 1 and dtype.lanes > 1:
        return broadcast(cast(operand, dtype.with_lanes(1)), dtype.lanes)
    if source.lanes != dtype.lanes:
        raise CompileError.here(f"cannot cast {source} to {dtype}")
    if source.is_handle or dtype.is_handle:
        address = reinterpret(operand, UINT64) if source.is_handle else cast(operand, UINT64)
        return reinterpret(address, dtype) if dtype.is_handle else cast(address, dtype)
    if dtype.is_bool:
        if source.scalar == "float8_e8m0fnu":
            return constant(dtype, True)  # This format has no zero.
        return compare("ne", operand, constant(source, 0))
    scalar = types.element(dtype.type)
    if not source.is_float and not dtype.is_float:
        return Expr(emit.resize(value, scalar, signed=source.is_signed), dtype)
    if not source.is_float:
        name = "sitofp" if source.is_signed else "uitofp"
    elif not dtype.is_float:
        name = "fptosi" if dtype.is_signed else "fptoui"
    elif max(source.bits, dtype.bits) < 32:
        return cast(cast(operand, FLOAT32.with_lanes(dtype.lanes)), dtype)
    else:
        name = "extf" if dtype.bits > source.bits else "truncf"
    return Expr(emit.convert(name, value, scalar), dtype)


def reinterpret(operand: Expr, dtype: DType) -> Expr:
    """The same bits as another dtype. A bool counts as one bit if that fits, or else as a byte."""
    source = operand.dtype
    if source == dtype:
        return operand
    bools, packed = (source, dtype) if source.is_bool else (dtype, source)
    if bools.is_bool and packed.is_integer and bools.lanes == 8 * packed.byte_size:
        return _regroup(operand, dtype)
    if source.byte_size != dtype.byte_size:
        raise CompileError.here(f"cannot reinterpret {source} as {dtype}, which has another size")
    if source.is_bool:
        return reinterpret(cast(operand, source.stored), dtype)
    if dtype.is_bool:
        return cast(reinterpret(operand, dtype.stored), dtype)
    if source.is_handle:
        return reinterpret(Expr(emit.pointer_to_word(operand.value), UINT64), dtype)
    if dtype.is_handle:
        return Expr(emit.word_to_pointer(reinterpret(operand, UINT64).value), dtype)
    if source.type == dtype.type:
        return Expr(operand.value, dtype)
    if source.lanes == dtype.lanes:
        return Expr(emit.value("arith.bitcast", [operand.value], dtype.type), dtype)
    return _regroup(operand, dtype)


def _regroup(operand: Expr, dtype: DType) -> Expr:
    vector_type = dtype.type if dtype.lanes > 1 else ir.VectorType.get([1], dtype.type)
    vector = emit.value("vector.bitcast", [emit.as_vector(operand.value)], vector_type)
    return Expr(vector if dtype.lanes > 1 else emit.extract(vector, 0), dtype)


def _check_can_be_lanes(*operands: Expr) -> None:
    if any(operand.dtype.is_handle for operand in operands):
        raise CompileError.here("a vector cannot hold pointers")


def _check_fixed(parts: Sequence[Expr]) -> None:
    if any(part.dtype.is_scalable for part in parts):
        raise UnsupportedError.here("the lanes of scalable vectors cannot be picked or joined")


def broadcast(operand: Expr, count: int) -> Expr:
    """`count` copies of a scalar or a vector, side by side."""
    _check_can_be_lanes(operand)
    if operand.dtype.lanes > 1:
        return concatenate([operand] * count)
    return Expr(emit.broadcast(operand.value, count), operand.dtype.with_lanes(count))


def ramp(base: Expr, stride: Expr, lanes: int) -> Expr:
    if not base.dtype.is_integer or base.dtype.lanes > 1:
        raise CompileError.here(f"a ramp starts at a scalar integer, not {base.dtype}")
    if lanes == 1:
        return base
    base, stride = matched([base, stride])
    dtype = base.dtype.with_lanes(lanes)
    return Expr(
        emit.value("tirx.ramp", [base.value, cast(stride, base.dtype).value], dtype.type), dtype
    )


def concatenate(parts: Sequence[Expr]) -> Expr:
    _check_can_be_lanes(*parts)
    _check_fixed(parts)
    if len({part.dtype.scalar for part in parts}) != 1:
        raise CompileError.here("only vectors of one scalar dtype can be joined")
    if len(parts) == 1:
        return parts[0]
    values, lanes = [part.value for part in parts], sum(part.dtype.lanes for part in parts)
    joined = emit.from_lanes(values) if lanes == len(parts) else emit.concatenate(values)
    return Expr(joined, parts[0].dtype.with_lanes(lanes))


def shuffle(parts: Sequence[Expr], picks: Sequence[Expr | int]) -> Expr:
    """Lanes picked from the concatenation of `parts`."""
    _check_fixed(parts)
    total = sum(part.dtype.lanes for part in parts)
    known = [pick for pick in picks if isinstance(pick, int)]
    if not picks or any(not 0 <= pick < total for pick in known):
        raise CompileError.here(f"a shuffle picks one or more lanes from 0 to {total - 1}")
    dtype = parts[0].dtype.with_lanes(len(picks))
    if len(known) == len(picks) > 1:
        first, second = parts if len(parts) == 2 else [concatenate(parts)] * 2
        _check_same("a shuffle", *(Expr(p.value, p.dtype.with_lanes(1)) for p in (first, second)))
        return Expr(
            emit.shuffle(emit.as_vector(first.value), emit.as_vector(second.value), known), dtype
        )
    joined = concatenate(parts).value
    lanes = [emit.extract(joined, p if isinstance(p, int) else as_index(p)) for p in picks]
    return Expr(emit.from_lanes(lanes), dtype)


def as_index(operand: Expr) -> ir.Value:
    """A scalar integer as an `index`; a vector of them as one whose lanes read right as signed."""
    dtype = operand.dtype
    if dtype.is_float or dtype.is_handle:
        raise CompileError.here(f"an index or a size must be an integer, not {dtype}")
    if dtype.lanes == 1:
        return emit.resize(operand.value, types.index(), signed=dtype.is_signed)
    if dtype.is_signed and dtype.bits >= 32:
        return operand.value
    return cast(operand, (INT32 if dtype.bits < 32 else INT64).with_lanes(dtype.lanes)).value


def _integer_function(name: str, operands: Sequence[Expr]) -> Expr:
    first = operands[0]
    if name in _ROUNDINGS or (name == "fabs" and not first.dtype.is_signed):
        return first
    if name == "fabs":
        return Expr(emit.math("absi", first.value), first.dtype)
    if name == "fma":
        return binary("add", binary("mul", first, operands[1]), operands[2])
    raise CompileError.here(f"{name} is defined on floats, not on {first.dtype}")


def math_function(name: str, operands: Sequence[Expr], dtype: DType) -> Expr:
    """One of `MATH_FUNCTIONS`, computed in `dtype`."""
    if len(operands) != (arity := _ARITY.get(name, 1)):
        raise CompileError.here(f"{name} takes {arity} operands, got {len(operands)}")
    if name == "ldexp":
        operands = [cast(operands[0], dtype), _exponent(operands[1], dtype.lanes)]
    else:
        operands = [cast(operand, dtype) for operand in operands]
    if name == "fmod":
        return binary("mod", *operands)
    if not dtype.is_float:
        return _integer_function(name, operands)
    values = [operand.value for operand in operands]
    if name in MATH_ARITY:
        return Expr(emit.value("tirx.math", values, dtype.type, {"function": name}), dtype)
    return Expr(emit.math(UPSTREAM_MATH[name], *values), dtype)


def _exponent(operand: Expr, lanes: int) -> Expr:
    """An exponent as int32. Far below int32's limits every result is already zero or infinite."""
    dtype = operand.dtype
    if dtype.bits >= 32 and dtype.scalar != "int32":
        operand = binary("min", operand, constant(dtype, 1 << 20))
        if dtype.is_signed or dtype.is_float:
            operand = binary("max", operand, constant(dtype, -(1 << 20)))
    return cast(operand, INT32.with_lanes(lanes))


def is_nan(operand: Expr) -> Expr:
    return compare("ne", operand, operand)


def count_bits(name: str, operand: Expr, dtype: DType) -> Expr:
    """`ctlz` or `ctpop`, at the operand's own width."""
    if not operand.dtype.is_integer:
        raise CompileError.here(f"bits are counted on integers, not on {operand.dtype}")
    return cast(Expr(emit.math(name, operand.value), operand.dtype), dtype)
