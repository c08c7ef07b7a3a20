"""Exponentials, and the hyperbolic and S-shaped functions that are built on them."""

import math
from collections.abc import Sequence

from tirx_lowering.core.approximations.number import (
    Number,
    exact_product,
    exact_sum,
    long_polynomial,
    multiply_add,
    nearest_integer,
    polynomial,
    select,
)

# The high part is so short that its product with any exponent is exact.
LN2_HIGH = 22713 / 2**15
LN2_LOW = math.log(2) - LN2_HIGH
WIDE_LN2_LOW = 1.4286068203094173e-06
_LN10_LOW = -2.1707562233822494e-16

# (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2
_EXP = (0.49999994, 0.16666521, 0.041668262, 0.008368673, 0.0013820995)
_WIDE_EXP = (
    *(0.5000000000000011, 0.16666666666666768, 0.0416666666665364),
    *(0.00833333333333434, 0.0013888888941208596, 0.0001984126976428109),
    *(2.4801495759143243e-05, 2.75574083649226e-06, 2.762933567542597e-07),
    2.5044987710644224e-08,
)
# (sinh(x) - x) / x^3 in powers of x^2, as a Taylor series for |x| <= 1
_WIDE_SINH = tuple(1 / math.factorial(power) for power in range(3, 19, 2))
_SINH = _WIDE_SINH[:5]
# (2^r - 1) / r, for |r| <= 1/2
_EXP2 = (0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326461)
# (tanh(x) - x) / x^3 in powers of x^2, for |x| <= 5/8
_TANH = (-0.3333328, 0.13331406, -0.053736515, 0.020628167, -0.005692296)
_WIDE_TANH = (
    *(-0.33333333333332854, 0.13333333333261937, -0.05396825393119738),
    *(0.021869487574500183, -0.00886322098189502, 0.0035919890074858143),
    *(-0.001454958027716103, 0.0005863137647467585, -0.0002285586121926817),
    *(7.713800994904446e-05, -1.6069463979989078e-05),
)
# (erf(x) - x) / x in powers of x^2, for |x| <= 1
_ERF = (0.12837917, -0.37612626, 0.11283579, -0.026853347, 0.005187162, -0.0007997853, 7.806903e-05)
_WIDE_ERF = (
    *(0.12837916709551256, -0.37612638903183343, 0.1128379167093694),
    *(-0.026866170641955827, 0.005223977596692517, -0.0008548325482106083),
    *(0.00012055280385026281, -1.4924463009700477e-05, 1.6444112106089585e-06),
    *(-1.618365101335951e-07, 1.3615034645398644e-08, -7.604354457262934e-10),
)
# log2(1 - erf(x)) in powers of x - 1, for 1 <= x <= 4
_LOG2_ERFC = (
    -2.6684167,
    -3.8072214,
    -1.2164017,
    -0.059698775,
    0.013946053,
    -0.0023767466,
    0.00019549408,
)
# log(1 - erf(x)) in powers of x - 1, for 1 <= x <= 6
_WIDE_LOG_ERFC = (
    *(-1.8496055099332485, -2.638967514234719, -0.8431072563625062),
    *(-0.041561097960493974, 0.010033824489606885, -0.0019778968713641443),
    *(0.00023729885496798133, 2.6344545034373157e-05, -2.729185715768598e-05),
    *(9.799961259479559e-06, -2.2615813917404546e-06, 3.0047721580300477e-07),
    *(6.533003732052754e-09, -1.3472222695315042e-08, 3.134283559743627e-09),
    *(-3.5601161232071495e-10, 1.711041985551807e-11),
)

# At this exponent `_scale` multiplies by zero, so exp(-inf) causes no slow underflow.
_VANISHING, _WIDE_VANISHING = -254, -2046


def _series(x: Number, coefficients: Sequence[float], wide: Sequence[float]) -> Number:
    return long_polynomial(x, wide) if x.is_wide else polynomial(x, coefficients)


def _power_of_two(exponent: Number) -> Number:
    """For a normal result; one step below those it is zero."""
    return ((exponent + (1023 if exponent.is_wide else 127)) << exponent.fraction_bits).from_bits()


def _scale(x: Number, exponent: Number) -> Number:
    """x * 2^exponent, in two steps so that the result may be subnormal or infinite."""
    half = exponent >> 1
    return x * _power_of_two(half) * _power_of_two(exponent - half)


def _split_by_ln2(x: Number) -> tuple[Number, Number]:
    """The integer k and the small r for which x = k ln(2) + r."""
    whole, exponent = nearest_integer(x, 1 / math.log(2))
    low = WIDE_LN2_LOW if x.is_wide else LN2_LOW
    return exponent, multiply_add(whole, -low, multiply_add(whole, -LN2_HIGH, x))


def _small_expm1(x: Number) -> Number:
    """exp(x) - 1, for |x| <= ln(2) / 2."""
    return multiply_add(x * x, _series(x, _EXP, _WIDE_EXP), x)


def _split_exp(x: Number) -> tuple[Number, Number]:
    """The m near 1 and the integer k for which exp(x) = m 2^k."""
    exponent, rest = _split_by_ln2(x)
    return _small_expm1(rest) + 1 if x.is_wide else polynomial(rest, (1, 1, *_EXP)), exponent


def _split_exp2(x: Number) -> tuple[Number, Number]:
    whole, exponent = nearest_integer(x)
    return polynomial(x - whole, (1, *_EXP2)), exponent


def _bounded_exp2(x: Number) -> Number:
    mantissa, exponent = _split_exp2(x)
    return mantissa * _power_of_two(exponent)


def _within_range_of_exp(x: Number) -> Number:
    vanishing, overflowing = (_WIDE_VANISHING, 710) if x.is_wide else (_VANISHING, 89)
    return x.at_least(vanishing * math.log(2)).at_most(overflowing)


def exp(x: Number) -> Number:
    return _scale(*_split_exp(_within_range_of_exp(x)))


def wide_exp_of_pair(head: Number, tail: Number) -> Number:
    """exp(head + tail), which is exact if a float64 can hold it."""
    bounded = _within_range_of_exp(head)
    whole, exponent = nearest_integer(bounded, 1 / math.log(2))
    high = multiply_add(whole, -LN2_HIGH, bounded)
    low = multiply_add(whole, -WIDE_LN2_LOW, select(bounded.equals(head), tail, 0))
    rest = high + low
    linear, lost = exact_sum(high.constant(1), high)
    curved = multiply_add(rest * rest, long_polynomial(rest, _WIDE_EXP), lost + low)
    return _scale(linear + curved, exponent)


def exp2(x: Number) -> Number:
    return _scale(*_split_exp2(x.at_least(_VANISHING).at_most(129)))


def wide_exp2(x: Number) -> Number:
    bounded = x.at_least(_WIDE_VANISHING).at_most(1025)
    whole, exponent = nearest_integer(bounded)
    return _scale(_small_expm1((bounded - whole) * math.log(2)) + 1, exponent)


def exp2_of_float64(x: Number) -> Number:
    """2^x as a float32, which is exact if a float32 can hold it."""
    return _bounded_exp2(x.at_least(_VANISHING).at_most(129)).narrowed()


def exp10(x: Number) -> Number:
    return exp2_of_float64(x.widened() * math.log2(10))


def wide_exp10(x: Number) -> Number:
    head, tail = exact_product(x, x.constant(math.log(10)))
    return wide_exp_of_pair(head, multiply_add(x, _LN10_LOW, tail))


def sigmoid(x: Number) -> Number:
    """With x = k ln(2) + r, this is 2^k / (2^k + exp(-r))."""
    vanishing, saturated = (_WIDE_VANISHING, 38) if x.is_wide else (_VANISHING, 17.5)
    exponent, rest = _split_by_ln2(x.at_least(vanishing * math.log(2)).at_most(saturated))
    power = _scale(x.constant(1), exponent)
    exp_minus_one = _small_expm1(-rest)
    # The denominator is summed so that it rounds only once.
    head = power + 1
    return power / (head + (exp_minus_one + (power - (head - 1))))


def tanh(x: Number) -> Number:
    size = abs(x).at_most(20 if x.is_wide else 10)
    square = size * size
    near_zero = multiply_add(size * square, _series(square, _TANH, _WIDE_TANH), size)
    mantissa, exponent = _split_exp(size + size)
    near_one = 1 - 2 / multiply_add(mantissa, _power_of_two(exponent), 1)
    return select(size < 0.625, near_zero, near_one).with_sign_of(x)


def _half_exp(size: Number) -> Number:
    mantissa, exponent = _split_exp(size.at_most(711 if size.is_wide else 90))
    return _scale(mantissa, exponent - 1)


def sinh(x: Number) -> Number:
    size = abs(x)
    square = size * size
    near_zero = multiply_add(square * size, _series(square, _SINH, _WIDE_SINH), size)
    half = _half_exp(size)
    return select(size < 1, near_zero, half - 0.25 / half).with_sign_of(x)


def cosh(x: Number) -> Number:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def erf(x: Number) -> Number:
    size = abs(x).at_most(4)
    near_zero = multiply_add(size, polynomial(size * size, _ERF), size)
    near_one = 1 - _bounded_exp2(polynomial(size - 1, _LOG2_ERFC))
    return select(size < 1, near_zero, near_one).with_sign_of(x)


def _careful_polynomial(x: Number, coefficients: Sequence[float]) -> Number:
    """The two largest terms are added last, so that fewer sums round at their size."""
    return polynomial(x, [*coefficients[:2], long_polynomial(x, coefficients[2:])])


def wide_erf(x: Number) -> Number:
    size = abs(x).at_most(6)
    near_zero = multiply_add(size, _careful_polynomial(size * size, _WIDE_ERF), size)
    mantissa, exponent = _split_exp(_careful_polynomial(size - 1, _WIDE_LOG_ERFC))
    near_one = multiply_add(-mantissa, _power_of_two(exponent), 1)
    return select(size < 1, near_zero, near_one).with_sign_of(x)
