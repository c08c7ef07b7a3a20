"""TIRx's rules for the dtype of mixed operands, and for arithmetic on constants."""

import math
import operator
from collections.abc import Callable
from typing import Any

from tirx_dialect.dtype import DType

_LARGEST_FLOATS = {
    "float16": 65504.0,
    "float32": 3.4028234663852886e38,
    "float64": 1.7976931348623157e308,
    "bfloat16": 3.3895313892515355e38,
    "float8_e3m4": 15.5,
    "float8_e4m3": 240.0,
    "float8_e4m3b11fnuz": 30.0,
    "float8_e4m3fn": 448.0,
    "float8_e4m3fnuz": 240.0,
    "float8_e5m2": 57344.0,
    "float8_e5m2fnuz": 57344.0,
    "float8_e8m0fnu": 2.0**127,
}
# The significant bits, and the exponent of the least subnormal.
_PRECISIONS = {
    "float16": (11, -24),
    "bfloat16": (8, -133),
    "float32": (24, -149),
    "float64": (53, -1074),
}


def _truncated(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_Fold = Callable[[Any, Any], Any]
COMPARISONS: dict[str, _Fold] = {
    name: getattr(operator, name.lower()) for name in ("EQ", "NE", "LT", "LE", "GT", "GE")
}
_ON_NUMBERS: dict[str, _Fold] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Min": min,
    "Max": max,
    **COMPARISONS,
}
_ON_FLOATS = {**_ON_NUMBERS, "Div": operator.truediv}
_ON_INTEGERS = {
    **_ON_NUMBERS,
    "Div": _truncated,
    "Mod": lambda left, right: left - right * _truncated(left, right),
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
}


def common_dtype(left: DType, right: DType) -> DType:
    """Floats win over integers, IEEE floats over others, then the wider, then the unsigned."""

    def rank(dtype: DType) -> tuple[int, ...]:
        is_ieee = dtype.scalar in ("float16", "float32", "float64")
        return dtype.is_float, is_ieee, not dtype.is_bool, dtype.bits, not dtype.is_signed

    return max(left, right, key=rank)


def limits(dtype: DType) -> tuple[float, float]:
    """The least and the greatest finite value."""
    if dtype.is_float:
        largest = _LARGEST_FLOATS[dtype.scalar]
        return 1 / largest if dtype.scalar == "float8_e8m0fnu" else -largest, largest
    return (0, 1) if dtype.is_bool else dtype.limits


def fits(dtype: DType, number: float) -> bool:
    if isinstance(number, float) and not math.isfinite(number):
        return dtype.is_float
    least, greatest = limits(dtype)
    is_near = dtype.scalar in _PRECISIONS and dtype.bits < 64 and abs(number) < 2 * greatest
    return least <= (_rounded(dtype, number) if is_near else number) <= greatest


def _rounded(dtype: DType, number: float) -> float:
    """To the nearest value of a float dtype, with ties to even."""
    digits, least_exponent = _PRECISIONS[dtype.scalar]
    if not math.isfinite(number) or number == 0:
        return number
    step = max(math.frexp(number)[1] - digits, least_exponent)
    return math.copysign(math.ldexp(round(math.ldexp(number, -step)), step), number)


def converted(number: float, source: DType, dtype: DType) -> float | None:
    """A constant in another dtype. None where TVM, too, leaves that to the compiled program."""
    if source.is_float:
        if source.scalar not in _PRECISIONS or not math.isfinite(number):
            return None
        number = _rounded(source, number)
    if not dtype.is_float:
        whole = int(number != 0) if dtype.is_bool else int(number)
        return whole if fits(dtype, whole) else None
    is_folded = dtype.scalar in _PRECISIONS and dtype.bits <= 32 and float(number) == number
    return _rounded(dtype, number) if is_folded and fits(dtype, number) else None


def folded(name: str, dtype: DType, left: float, right: float) -> float | None:
    """The result of an operation on two constants, if it is known and nothing overflows."""
    if dtype.is_float:
        is_ordinary = math.isfinite(left + right) and not (name == "Div" and right == 0)
        if dtype.bits < 32 or name not in _ON_FLOATS or not is_ordinary:
            return None
        left, right = _rounded(dtype, left), _rounded(dtype, right)
    if (fold := (_ON_FLOATS if dtype.is_float else _ON_INTEGERS).get(name)) is None:
        return None
    result: float = fold(left, right)
    if name in COMPARISONS:
        return int(result)
    if not fits(dtype, result):
        return None
    return _rounded(dtype, result) if dtype.is_float else result
