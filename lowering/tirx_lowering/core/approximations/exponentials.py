"""Exponentials, and the hyperbolic and S-shaped functions that are built on them."""

import math

from tirx_lowering.core.approximations.number import (
    Number,
    multiply_add,
    nearest_integer,
    polynomial,
    select,
)

# The high part is so short that its product with any exponent is exact.
LN2_HIGH = 22713 / 2**15
LN2_LOW = math.log(2) - LN2_HIGH
_WIDE_LN2_LOW = 1.4286068203094173e-06

# (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2
_EXP = (0.49999994, 0.16666521, 0.041668262, 0.008368673, 0.0013820995)
# The same in float64, as a Taylor series
_WIDE_EXP = tuple(1 / math.factorial(power) for power in range(2, 14))
# (sinh(x) - x) / x^3 in powers of x^2, as a Taylor series for |x| <= 1
_SINH = tuple(1 / math.factorial(power) for power in range(3, 13, 2))
# (2^r - 1) / r, for |r| <= 1/2
_EXP2 = (0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326461)
# (tanh(x) - x) / x^3 in powers of x^2, for |x| <= 5/8
_TANH = (-0.3333328, 0.13331406, -0.053736515, 0.020628167, -0.005692296)
# (erf(x) - x) / x in powers of x^2, for |x| <= 1
_ERF = (0.12837917, -0.37612626, 0.11283579, -0.026853347, 0.005187162, -0.0007997853, 7.806903e-05)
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

# At this exponent `_scale` multiplies by zero, so exp(-inf) causes no slow underflow.
_VANISHING, _WIDE_VANISHING = -254, -2046


def _power_of_two(exponent: Number) -> Number:
    """For a normal result; one step below those it is zero."""
    bias, fraction_bits = (127, 23) if exponent.scalar.width == 32 else (1023, 52)
    return ((exponent + bias) << fraction_bits).from_bits()


def _scale(x: Number, exponent: Number) -> Number:
    """x * 2^exponent, in two steps so that the result may be subnormal or infinite."""
    half = exponent >> 1
    return x * _power_of_two(half) * _power_of_two(exponent - half)


def _split_by_ln2(x: Number) -> tuple[Number, Number]:
    """The integer k and the small r for which x = k ln(2) + r."""
    whole, exponent = nearest_integer(x, 1 / math.log(2))
    low = LN2_LOW if x.scalar.width == 32 else _WIDE_LN2_LOW
    return exponent, multiply_add(whole, -low, multiply_add(whole, -LN2_HIGH, x))


def _small_expm1(x: Number) -> Number:
    """exp(x) - 1, for |x| <= ln(2) / 2."""
    square = x * x
    if x.scalar.width == 32:
        return multiply_add(square, polynomial(x, _EXP), x)
    # Two short chains finish sooner than a long one.
    even, odd = (polynomial(square, _WIDE_EXP[first::2]) for first in (0, 1))
    return multiply_add(square, multiply_add(x, odd, even), x)


def _split_exp(x: Number) -> tuple[Number, Number]:
    """The m near 1 and the integer k for which exp(x) = m 2^k."""
    exponent, rest = _split_by_ln2(x)
    return polynomial(rest, (1, 1, *_EXP)), exponent


def _split_exp2(x: Number) -> tuple[Number, Number]:
    whole, exponent = nearest_integer(x)
    return polynomial(x - whole, (1, *_EXP2)), exponent


def _bounded_exp2(x: Number) -> Number:
    mantissa, exponent = _split_exp2(x)
    return mantissa * _power_of_two(exponent)


def exp(x: Number) -> Number:
    return _scale(*_split_exp(x.at_least(_VANISHING * math.log(2)).at_most(89)))


def exp2(x: Number) -> Number:
    return _scale(*_split_exp2(x.at_least(_VANISHING).at_most(129)))


def exp2_of_float64(x: Number) -> Number:
    """2^x as a float32, which is exact if a float32 can hold it."""
    return _bounded_exp2(x.at_least(_VANISHING).at_most(129)).narrowed()


def exp10(x: Number) -> Number:
    return exp2_of_float64(x.widened() * math.log2(10))


def sigmoid(x: Number) -> Number:
    """With x = k ln(2) + r, this is 2^k / (2^k + exp(-r))."""
    vanishing, saturated = (_VANISHING, 17.5) if x.scalar.width == 32 else (_WIDE_VANISHING, 38)
    exponent, rest = _split_by_ln2(x.at_least(vanishing * math.log(2)).at_most(saturated))
    power = _scale(x.constant(1), exponent)
    exp_minus_one = _small_expm1(-rest)
    # The denominator is summed so that it rounds only once.
    head = power + 1
    return power / (head + (exp_minus_one + (power - (head - 1))))


def tanh(x: Number) -> Number:
    size = abs(x).at_most(10)
    square = size * size
    near_zero = multiply_add(size * square, polynomial(square, _TANH), size)
    mantissa, exponent = _split_exp(size + size)
    near_one = 1 - 2 / multiply_add(mantissa, _power_of_two(exponent), 1)
    return select(size < 0.625, near_zero, near_one).with_sign_of(x)


def wide_tanh(x: Number) -> Number:
    """For float64: m / (m + 2), or 1 - 2 / (m + 2), where m = exp(2x) - 1."""
    exponent, rest = _split_by_ln2(abs(x).at_most(20) * 2)
    power = _power_of_two(exponent)
    grown = multiply_add(_small_expm1(rest), power, power - 1)
    total = grown + 2
    is_small = grown < 2
    quotient = select(is_small, grown, 2) / total
    # What the sum lost to rounding, over the sum, corrects the quotient.
    lost = (grown - (total - 2)) * (0.5 - 0.5 * quotient)
    return select(is_small, multiply_add(-quotient, lost, quotient), 1 - quotient).with_sign_of(x)


def _half_exp(size: Number) -> Number:
    mantissa, exponent = _split_exp(size.at_most(90))
    return _scale(mantissa, exponent - 1)


def sinh(x: Number) -> Number:
    size = abs(x)
    near_zero = multiply_add(size * size * size, polynomial(size * size, _SINH), size)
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
