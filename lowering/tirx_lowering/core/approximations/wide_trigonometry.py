"""Sine, cosine and tangent on float64, for angles up to `LARGEST_ANGLE`."""

import math

from tirx_lowering.core.approximations.number import (
    Number,
    Pair,
    exact_sum,
    long_polynomial,
    multiply_add,
    nearest_integer,
    remainder_of_pairs,
    swapped_if_odd,
)

# (sin(r) - r) / r^3 in powers of r^2, for |r| <= pi / 4
_SINE = (
    *(-0.1666666666666663, 0.00833333333332184, -0.00019841269829358525),
    *(2.755731353850598e-06, -2.5050734385918046e-08, 1.5895432924969208e-10),
)
# (cos(r) - 1 + r^2 / 2) / r^4, likewise
_COSINE = (
    *(0.041666666666666595, -0.0013888888888873331, 2.4801587288989404e-05),
    *(-2.7557314211919293e-07, 2.0875704529800304e-09, -1.1358696711045485e-11),
)

# These sum to pi / 2. The product of any but the last with a whole number below 2^23 is exact.
_HALF_PI = (
    1.5707963276654482,
    -8.705515197604541e-10,
    -4.978996252159425e-17,
    1.6446256936324258e-26,
)
LARGEST_ANGLE = 1.3e7


def _reduce(size: Number) -> tuple[Number, Pair]:
    """The integer k and the small r for which size = k pi / 2 + r."""
    whole, quarters = nearest_integer(size, 2 / math.pi)
    first, second, third, last = _HALF_PI
    exact = multiply_add(whole, -second, multiply_add(whole, -first, size))
    head, tail = exact_sum(exact, whole * -third)
    return quarters, (head, multiply_add(whole, -last, tail))


def _small_sine_and_cosine(angle: Number, tail: Number) -> tuple[Pair, Pair]:
    square = angle * angle
    cosine, lost = exact_sum(angle.constant(1), square * -0.5)
    sine_tail = multiply_add(angle * square, long_polynomial(square, _SINE), tail * cosine)
    lost = multiply_add(-angle, tail, lost)
    cosine_tail = multiply_add(square * square, long_polynomial(square, _COSINE), lost)
    return (angle, sine_tail), (cosine, cosine_tail)


def _sine_in_quadrant(quarters: Number, rest: Pair) -> Number:
    sine, cosine = (head + tail for head, tail in _small_sine_and_cosine(*rest))
    chosen, _ = swapped_if_odd(quarters, sine, cosine)
    return chosen.negated_by((quarters >> 1) << 63)


def sin(x: Number) -> Number:
    return _sine_in_quadrant(*_reduce(abs(x))).negated_by(x.sign_bit())


def cos(x: Number) -> Number:
    quarters, rest = _reduce(abs(x))
    return _sine_in_quadrant(quarters + 1, rest)


def tan(x: Number) -> Number:
    quarters, rest = _reduce(abs(x))
    (sine, sine_tail), (cosine, cosine_tail) = (
        exact_sum(*pair) for pair in _small_sine_and_cosine(*rest)
    )
    # An odd quarter turn gives -cos / sin.
    above, below = swapped_if_odd(quarters, sine, cosine)
    above_tail, below_tail = swapped_if_odd(quarters, sine_tail, cosine_tail)
    inverse = 1 / below
    quotient = above * inverse
    lost = remainder_of_pairs((above, above_tail), quotient, (below, below_tail))
    return multiply_add(lost, inverse, quotient).negated_by((quarters << 63) ^ x.sign_bit())
