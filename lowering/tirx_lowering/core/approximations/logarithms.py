"""Logarithms."""

import math

from tirx_lowering.core.approximations.exponentials import (
    LN2_HIGH,
    LN2_LOW,
    WIDE_LN2_LOW,
)
from tirx_lowering.core.approximations.number import (
    Number,
    Pair,
    exact_product,
    exact_sum,
    long_polynomial,
    multiply_add,
    polynomial,
    remainder,
    select,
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
_LOG2_BY_RATIO = (
    2.8853900817901486,
    0.9617966732763232,
    0.577083596058396,
    0.4116721174685026,
    0.34074029967571334,
)
# (log(1 + f) - 2 s) / s^3 in powers of s^2, on the same range
_WIDE_LOG = (
    *(0.6666666666666735, 0.3999999999940933, 0.28571428743694866),
    *(0.22222198427827425, 0.18183572427509287, 0.15313830025966282),
    0.14798282669017318,
)
# (log(1 + f) - 2 s - 2 s^3 / 3) / s^5 in powers of s^2, to 72 bits of the logarithm
_PAIR_LOG = (
    *(0.3999999999999998, 0.28571428571443863, 0.22222222217780885),
    *(0.1818181884537583, 0.15384558319144598, 0.13336269159203681),
    *(0.11675678709112598, 0.11982654104985287),
)
_TWO_THIRDS_LOW = 2.0**-53 / 3
# As with ln(2), the high part's product with any exponent is exact.
_LOG10_2_HIGH, _LOG10_2_LOW = 1233 / 2**12, 4.605038981195214e-06
# What log2(e) and log10(e) differ by from a power of two
_LOG2_E_LESS_ONE, _LOG10_E_LESS_HALF = 0.4426950408889634, -0.06570551809674817


def _split_normal(x: Number) -> tuple[Number, Number]:
    """The whole k and the small f for which a positive, normal x is 2^k (1 + f)."""
    bits = x.to_bits()
    exponent = (bits - x.constant(math.sqrt(0.5)).to_bits()) >> x.fraction_bits
    return exponent.to_float(), (bits - (exponent << x.fraction_bits)).from_bits() - 1


def _split(x: Number) -> tuple[Number, Number]:
    is_subnormal = x < 2.0 ** (-1022 if x.is_wide else -126)
    exponent, fraction = _split_normal(select(is_subnormal, x * 2.0**x.fraction_bits, x))
    return select(is_subnormal, exponent - x.fraction_bits, exponent), fraction


def _with_special_values(x: Number, logarithm: Number) -> Number:
    """Mend a logarithm that is right only for a positive, finite x."""
    special = select(x.equals(0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), logarithm, special)


def _curvature(fraction: Number) -> tuple[Number, Number]:
    """Two factors of log(1 + f) - f."""
    if not fraction.is_wide:
        return fraction * fraction, polynomial(fraction, _LOG)
    # As 2 s is f - s f, the rounding of s touches only the smaller part of the logarithm.
    ratio = fraction / (fraction + 2)
    square = ratio * ratio
    return ratio, multiply_add(square, long_polynomial(square, _WIDE_LOG), -fraction)


def _natural_log(exponent: Number, fraction: Number, lost: Number | None = None) -> Number:
    """k ln(2) + log(1 + f) + lost."""
    ln2_low = WIDE_LN2_LOW if fraction.is_wide else LN2_LOW
    low = exponent * ln2_low if lost is None else multiply_add(exponent, ln2_low, lost)
    return multiply_add(exponent, LN2_HIGH, fraction + multiply_add(*_curvature(fraction), low))


def wide_log_as_pair(x: Number) -> Pair:
    """To about 64 bits, which `pow` needs for its largest and smallest results."""
    exponent, fraction = _split(x)
    ratio = fraction / (fraction + 2)
    linear = ratio + ratio
    # What the rounding of s took from the logarithm
    low = remainder(fraction - linear, ratio, fraction) / (ratio + 1)
    square, square_low = exact_product(ratio, ratio)
    cube, cube_low = exact_product(square, ratio)
    cubic, cubic_low = exact_product(cube, x.constant(2 / 3))
    cubic_low = multiply_add(multiply_add(square_low, ratio, cube_low), 2 / 3, cubic_low)
    head, linear_lost = exact_sum(exponent * LN2_HIGH, linear)
    head, cubic_lost = exact_sum(head, cubic)
    low = multiply_add(exponent, WIDE_LN2_LOW, linear_lost) + low + (cubic_low + cubic_lost)
    higher = multiply_add(square, long_polynomial(square, _PAIR_LOG), _TWO_THIRDS_LOW)
    return exact_sum(head, multiply_add(cube, higher, low))


def log2_of_float64(x: Number) -> Number:
    """To a few more bits than a float32 holds."""
    exponent, fraction = _split_normal(x)
    ratio = fraction / (fraction + 2)
    return multiply_add(ratio, polynomial(ratio * ratio, _LOG2_BY_RATIO), exponent)


def corrected_log(x: Number, lost: Number, doublings: Number | None = None) -> Number:
    """log(x * 2^doublings) + lost, for a positive, normal x and a tiny `lost`."""
    exponent, fraction = _split_normal(x)
    return _natural_log(exponent if doublings is None else exponent + doublings, fraction, lost)


def log(x: Number) -> Number:
    exponent, fraction = _split(x)
    return _with_special_values(x, _natural_log(exponent, fraction))


def log1p(x: Number) -> Number:
    rounded = x + 1
    result = corrected_log(rounded, (x - (rounded - 1)) / rounded)
    return _with_special_values(rounded, result).with_sign_of(x)


def log2(x: Number) -> Number:
    exponent, fraction = _split(x)
    result = multiply_add(fraction, polynomial(fraction, _LOG2), fraction) + exponent
    return _with_special_values(x, result)


def wide_log2(x: Number) -> Number:
    exponent, fraction = _split(x)
    first, second = _curvature(fraction)
    tail = multiply_add(first * math.log2(math.e), second, fraction * _LOG2_E_LESS_ONE)
    return _with_special_values(x, fraction + tail + exponent)


def log10(x: Number) -> Number:
    """Through float64, so that powers of ten give whole numbers."""
    return _with_special_values(x, (log2_of_float64(x.widened()) * math.log10(2)).narrowed())


def wide_log10(x: Number) -> Number:
    exponent, fraction = _split(x)
    first, second = _curvature(fraction)
    low = multiply_add(fraction, _LOG10_E_LESS_HALF, exponent * _LOG10_2_LOW)
    tail = multiply_add(first * math.log10(math.e), second, low)
    result = multiply_add(exponent, _LOG10_2_HIGH, multiply_add(fraction, 0.5, tail))
    return _with_special_values(x, result)
