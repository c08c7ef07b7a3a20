"""Logarithms, the inverse hyperbolic functions, and `pow`."""

import math

from tirx_lowering.core.approximations.exponentials import LN2_HIGH, LN2_LOW, exp2_of_float64
from tirx_lowering.core.approximations.number import (
    Number,
    multiply_add,
    polynomial,
    select,
    select_rarely,
)

# (log(1 + f) - f) / f^2, for sqrt(1/2) <= 1 + f <= sqrt(2)
_LOG = (
    -0.4999999,
    0.33333948,
    -0.25001782,
    0.19962151,
    -0.16570109,
    0.14916925,
    -0.1430936,
    0.087394305,
)
# (log2(1 + f) - f) / f, on the same range
_LOG2 = (
    0.44269505,
    -0.7213475,
    0.48089653,
    -0.3606827,
    0.28861755,
    -0.23994781,
    0.2041721,
    -0.18830322,
    0.18681064,
    -0.11622897,
)
# log2(1 + f) / s in powers of s^2, where s = f / (2 + f), on the same range and in float64
_WIDE_LOG2 = (
    2.8853900817901486,
    0.9617966732763232,
    0.577083596058396,
    0.4116721174685026,
    0.34074029967571334,
)
# Below this, asinh(x) and atanh(x) round to x.
_NEARLY_ZERO = 2.0**-13


def _split_normal(x: Number) -> tuple[Number, Number]:
    """The whole k and the small f for which a positive, normal x is 2^k (1 + f)."""
    bits = x.to_bits()
    exponent = (bits - x.constant(math.sqrt(0.5)).to_bits()) >> x.fraction_bits
    return exponent.to_float(), (bits - (exponent << x.fraction_bits)).from_bits() - 1


def _split(x: Number) -> tuple[Number, Number]:
    is_subnormal = x < 2.0**-126
    exponent, fraction = _split_normal(select(is_subnormal, x * 2.0**23, x))
    return select(is_subnormal, exponent - 23, exponent), fraction


def _with_special_values(x: Number, logarithm: Number) -> Number:
    """Mend a logarithm that is right only for a positive, finite x."""
    special = select(x.equals(0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), logarithm, special)


def _natural_log(exponent: Number, fraction: Number, low_part: Number) -> Number:
    tail = multiply_add(fraction * fraction, polynomial(fraction, _LOG), low_part)
    return multiply_add(exponent, LN2_HIGH, fraction + tail)


def _wide_log2(x: Number) -> Number:
    """Of a float64, to a few more bits than a float32 holds."""
    exponent, fraction = _split_normal(x)
    ratio = fraction / (fraction + 2)
    return multiply_add(ratio, polynomial(ratio * ratio, _WIDE_LOG2), exponent)


def log(x: Number) -> Number:
    exponent, fraction = _split(x)
    return _with_special_values(x, _natural_log(exponent, fraction, exponent * LN2_LOW))


def log1p(x: Number) -> Number:
    rounded = x + 1
    exponent, fraction = _split_normal(rounded)
    lost = (x - (rounded - 1)) / rounded
    result = _natural_log(exponent, fraction, multiply_add(exponent, LN2_LOW, lost))
    return _with_special_values(rounded, result).with_sign_of(x)


def log2(x: Number) -> Number:
    exponent, fraction = _split(x)
    result = multiply_add(fraction, polynomial(fraction, _LOG2), fraction) + exponent
    return _with_special_values(x, result)


def log10(x: Number) -> Number:
    """Through float64, so that powers of ten give whole numbers."""
    return _with_special_values(x, (_wide_log2(x.widened()) * math.log10(2)).narrowed())


def asinh(x: Number) -> Number:
    size = abs(x).widened()
    root = multiply_add(size, size, 1).square_root()
    result = (_wide_log2(size + root) * math.log(2)).narrowed().with_sign_of(x)
    return select((abs(x) > _NEARLY_ZERO) & (abs(x) < math.inf), result, x)


def acosh(x: Number) -> Number:
    wide = x.widened()
    root = multiply_add(wide, wide, -1).square_root()
    result = (_wide_log2(wide + root) * math.log(2)).narrowed()
    return select(x < 1, math.nan, select(x < math.inf, result, x))


def atanh(x: Number) -> Number:
    wide = x.widened()
    result = (_wide_log2((1 + wide) / (1 - wide)) * (math.log(2) / 2)).narrowed()
    beyond = select(abs(x) > 1, math.nan, x * math.inf)
    return select(abs(x) > _NEARLY_ZERO, select(abs(x) < 1, result, beyond), x)


def _is_whole(x: Number) -> Number:
    return x.truncated().equals(x)


def power(x: Number, y: Number) -> Number:
    size = abs(x)
    magnitude = exp2_of_float64(_wide_log2(size.widened()) * y.widened())

    def in_general() -> Number:
        at_limit = select(size.equals(0) ^ (y < 0), 0, size.constant(math.inf))
        result = select(size.equals(0) | size.equals(math.inf), at_limit, magnitude)
        is_whole = _is_whole(y)
        result = select(is_whole & ~_is_whole(y * 0.5), result.with_sign_of(x), result)
        has_no_root = (x < 0) & (x > -math.inf) & ~is_whole
        result = select(has_no_root | x.differs(x) | y.differs(y), math.nan, result)
        is_one = y.equals(0) | x.equals(1) | (x.equals(-1) & abs(y).equals(math.inf))
        return select(is_one, 1, result)

    is_ordinary = (x > 0) & (x < math.inf) & (abs(y) < math.inf)
    # The usual constant exponent then folds to one multiplication, with the same bits.
    return select(y.equals(2), x * x, select_rarely(~is_ordinary, in_general, magnitude))
