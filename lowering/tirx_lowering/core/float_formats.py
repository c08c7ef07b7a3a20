"""Exact conversions between float32 and the formats that CPUs do not convert themselves."""

import enum
import struct
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir

_MANTISSA = 23
_BIAS = 127
_INFINITY = 0x7F800000
_QUIET_NAN = 0x7FC00000


class _Specials(enum.Enum):
    IEEE = enum.auto()
    """The highest exponent holds the infinities and NaNs."""
    FINITE = enum.auto()
    """No infinity; all ones is NaN."""
    UNSIGNED_ZERO = enum.auto()
    """No infinity; the pattern of -0 is NaN."""


@dataclass(frozen=True)
class _Float8:
    mantissa: int
    bias: int
    specials: _Specials

    @property
    def first_special(self) -> int:
        """The lowest code, sign aside, that is not a finite number."""
        ieee = 0x7F >> self.mantissa << self.mantissa
        return {_Specials.IEEE: ieee, _Specials.FINITE: 0x7F}.get(self.specials, 0x80)


_FLOAT8 = {
    "f8E3M4": _Float8(4, 3, _Specials.IEEE),
    "f8E4M3": _Float8(3, 7, _Specials.IEEE),
    "f8E5M2": _Float8(2, 15, _Specials.IEEE),
    "f8E4M3FN": _Float8(3, 7, _Specials.FINITE),
    "f8E4M3FNUZ": _Float8(3, 8, _Specials.UNSIGNED_ZERO),
    "f8E4M3B11FNUZ": _Float8(3, 11, _Specials.UNSIGNED_ZERO),
    "f8E5M2FNUZ": _Float8(2, 16, _Specials.UNSIGNED_ZERO),
}
EMULATED = frozenset((*_FLOAT8, "f8E8M0FNU", "bf16"))


def _bits(value: ir.Value) -> ir.Value:
    return emit.convert("bitcast", value, types.integer(types.element(value.type).width))


def _float32(bits: ir.Value) -> ir.Value:
    return emit.convert("bitcast", bits, types.parse("f32"))


def _shift_rounding_to_even(bits: ir.Value, shift: int) -> ir.Value:
    odd = emit.arith("andi", emit.arith("shrui", bits, shift), 1)
    nudged = emit.arith("addi", emit.arith("addi", bits, (1 << shift - 1) - 1), odd)
    return emit.arith("shrui", nudged, shift)


def _decode_float8(code: ir.Value, form: _Float8) -> ir.Value:
    magnitude = emit.arith("andi", code, 0x7F)
    placed = emit.arith("shli", magnitude, _MANTISSA - form.mantissa)
    bits = emit.arith("addi", placed, _BIAS - form.bias << _MANTISSA)
    count = emit.convert("sitofp", magnitude, types.parse("f32"))
    subnormal = _bits(emit.arith("mulf", count, 2.0 ** (1 - form.bias - form.mantissa)))
    bits = emit.select(emit.compare("ult", magnitude, 1 << form.mantissa), subnormal, bits)
    if form.specials is _Specials.UNSIGNED_ZERO:
        bits = emit.select(emit.compare("eq", code, 0x80), _QUIET_NAN, bits)
    else:
        is_special = emit.compare("uge", magnitude, form.first_special)
        bits = emit.select(is_special, emit.arith("ori", placed, _INFINITY), bits)
    return emit.arith("ori", bits, emit.arith("shli", emit.arith("andi", code, 0x80), 24))


def _encode_float8(value: ir.Value, form: _Float8) -> ir.Value:
    bits = _bits(value)
    magnitude = emit.arith("andi", bits, 0x7FFFFFFF)
    rebias = _BIAS - form.bias << _MANTISSA
    code = _shift_rounding_to_even(emit.arith("subi", magnitude, rebias), _MANTISSA - form.mantissa)
    # Adding this leaves a subnormal's code in the low bits, rounded by the hardware.
    magic = 2.0 ** (_MANTISSA + 1 - form.bias - form.mantissa)
    (magic_bits,) = struct.unpack("<I", struct.pack("<f", magic))
    subnormal = emit.arith(
        "subi", _bits(emit.arith("addf", _float32(magnitude), magic)), magic_bits
    )
    code = emit.select(emit.compare("ult", magnitude, rebias + (1 << _MANTISSA)), subnormal, code)
    code = emit.arith("minui", code, form.first_special)
    sign = emit.arith("andi", emit.arith("shrui", bits, 24), 0x80)
    if form.specials is _Specials.UNSIGNED_ZERO:
        sign = emit.select(emit.compare("eq", code, 0), 0, sign)
    elif form.specials is _Specials.IEEE:
        code = emit.select(emit.compare("ugt", magnitude, _INFINITY), 0x7F, code)
    return emit.arith("ori", code, sign)


def _decode_power_of_two(code: ir.Value) -> ir.Value:
    bits = emit.arith("maxui", emit.arith("shli", code, _MANTISSA), 1 << _MANTISSA - 1)
    return emit.select(emit.compare("eq", code, 0xFF), _QUIET_NAN, bits)


def _encode_power_of_two(value: ir.Value) -> ir.Value:
    bits, half = _bits(value), 1 << _MANTISSA - 1
    code = emit.arith("shrui", emit.arith("addi", bits, half), _MANTISSA)
    code = emit.select(emit.compare("ult", bits, half + half // 2), 0, code)
    is_positive = emit.compare("ogt", value, 0.0)
    return emit.select(is_positive, emit.arith("minui", code, 0xFF), 0xFF)


def to_float32(value: ir.Value) -> ir.Value:
    """A float16, bfloat16 or float8 value, widened exactly."""
    name = str(types.element(value.type))
    if name not in EMULATED:
        return emit.convert("extf", value, types.parse("f32"))
    code = emit.convert("extui", _bits(value), types.integer(32))
    if name == "bf16":
        return _float32(emit.arith("shli", code, 16))
    if name in _FLOAT8:
        return _float32(_decode_float8(code, _FLOAT8[name]))
    return _float32(_decode_power_of_two(code))


def _round_to_odd(value: ir.Value) -> ir.Value:
    """float64 to float32, so that a second rounding gives what a single one would have."""
    nearest = emit.convert("truncf", value, types.parse("f32"))
    back = emit.convert("extf", nearest, types.parse("f64"))
    grew = emit.compare("ogt", emit.math("absf", back), emit.math("absf", value))
    toward_zero = emit.arith("subi", _bits(nearest), emit.convert("extui", grew, types.integer(32)))
    inexact = emit.convert("extui", emit.compare("une", back, value), types.integer(32))
    return _float32(emit.arith("ori", toward_zero, inexact))


def narrow_result(value: ir.Value, scalar: ir.Type) -> ir.Value:
    """`narrow`, for the float32 result of one arithmetic op on values of the type `scalar`."""
    if str(scalar) != "bf16":
        return narrow(value, scalar)
    # A NaN here is an operand's or the default one. Its low half is zero, so rounding keeps it.
    code = emit.resize(_shift_rounding_to_even(_bits(value), 16), types.integer(16))
    return emit.convert("bitcast", code, scalar)


def narrow(value: ir.Value, scalar: ir.Type) -> ir.Value:
    """A float32 or float64 value rounded once, to even, to float16, bfloat16 or float8."""
    if isinstance(types.element(value.type), ir.F64Type):
        value = _round_to_odd(value)
    if (name := str(scalar)) not in EMULATED:
        return emit.convert("truncf", value, scalar)
    if name == "bf16":
        quiet = emit.arith("ori", emit.arith("shrui", _bits(value), 16), 0x40)
        is_nan = emit.compare("uno", value, value)
        code = emit.select(is_nan, quiet, _shift_rounding_to_even(_bits(value), 16))
    elif name in _FLOAT8:
        code = _encode_float8(value, _FLOAT8[name])
    else:
        code = _encode_power_of_two(value)
    return emit.convert("bitcast", emit.resize(code, types.integer(scalar.width)), scalar)


def integer_to_float64_odd(integer: ir.Value, signed: bool) -> ir.Value:
    """An integer as float64, with any lost bits kept as one, for a second rounding to see."""
    if types.bit_width(types.element(integer.type)) == 64:
        sticky = emit.arith("addi", emit.arith("andi", integer, 0x7FF), 0x7FF)
        coarse = emit.arith("andi", emit.arith("ori", integer, sticky), ~0x7FF)
        size = emit.math("absi", integer) if signed else integer
        integer = emit.select(emit.compare("uge", size, 1 << 53), coarse, integer)
    return emit.convert("sitofp" if signed else "uitofp", integer, types.parse("f64"))
