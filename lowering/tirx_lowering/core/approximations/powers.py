"""`pow` and `hypot`."""

import math

from tirx_lowering.core.approximations.exponentials import exp2_of_float64, wide_exp_of_pair
from tirx_lowering.core.approximations.logarithms import log2_of_float64, wide_log_as_pair
from tirx_lowering.core.approximations.number import (
    Number,
    exact_product,
    multiply_add,
    select,
    select_rarely,
)


def _is_whole(x: Number) -> Number:
    return x.truncated().equals(x)


def _positive_power(x: Number, y: Number) -> Number:
    if not x.is_wide:
        return exp2_of_float64(log2_of_float64(x.widened()) * y.widened())
    logarithm, low = wide_log_as_pair(x)
    head, tail = exact_product(logarithm, y)
    return wide_exp_of_pair(head, multiply_add(low, y, tail))


def power(x: Number, y: Number) -> Number:
    size = abs(x)
    magnitude = _positive_power(size, y)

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


def hypot(x: Number, y: Number) -> Number:
    def length(first: Number, second: Number) -> Number:
        # A fused sum would not be symmetric.
        return (first * first + second * second).square_root()

    if x.is_wide:
        # Squares of very large or small numbers are out of range.
        size = abs(x) + abs(y)
        scale = select(
            size > 2.0**500, 2.0**-600, select(size < 2.0**-450, 2.0**600, x.constant(1))
        )
        result = length(x * scale, y * scale) * (1 / scale)
    else:
        result = length(x.widened(), y.widened()).narrowed()
    return select(abs(x).equals(math.inf) | abs(y).equals(math.inf), math.inf, result)
