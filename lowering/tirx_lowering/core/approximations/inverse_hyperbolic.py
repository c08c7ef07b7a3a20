"""The inverse hyperbolic functions. float32 goes through float64, and float64 through pairs."""

import math

from tirx_lowering.core.approximations.logarithms import corrected_log, log2_of_float64
from tirx_lowering.core.approximations.number import (
    Number,
    exact_product,
    exact_sum,
    multiply_add,
    remainder,
    remainder_of_pairs,
    select,
)

# Beyond this, sqrt(x^2 + 1) and sqrt(x^2 - 1) are as good as x.
_HUGE = 2.0**26


def _is_not_tiny(x: Number) -> Number:
    """Whether asinh(x) and atanh(x) may round to anything but x."""
    return abs(x) > 2.0 ** (-27 if x.is_wide else -13)


def _log_of_sum_with_root(size: Number, offset: int) -> Number:
    """log(size + sqrt(size^2 + offset)), for an offset of 1 or -1."""
    if not size.is_wide:
        wide = size.widened()
        root = multiply_add(wide, wide, offset).square_root()
        return (log2_of_float64(wide + root) * math.log(2)).narrowed()
    square, square_low = exact_product(size, size)
    radicand, radicand_low = exact_sum(size.constant(offset), square)
    root = radicand.square_root()
    root_low = (remainder(radicand, root, root) + (radicand_low + square_low)) / (root + root)
    total, low = exact_sum(root, size) if offset > 0 else exact_sum(size, root)
    is_huge = size > _HUGE
    lost = select(is_huge, 0, (low + root_low) / total)
    return corrected_log(select(is_huge, size, total), lost, select(is_huge, 1, size.constant(0)))


def asinh(x: Number) -> Number:
    result = _log_of_sum_with_root(abs(x), 1).with_sign_of(x)
    return select(_is_not_tiny(x) & (abs(x) < math.inf), result, x)


def acosh(x: Number) -> Number:
    special = select(x < 1, math.nan, x - 1)
    return select((x > 1) & (x < math.inf), _log_of_sum_with_root(x, -1), special)


def atanh(x: Number) -> Number:
    if x.is_wide:
        above, below = exact_sum(x.constant(1), x), exact_sum(x.constant(1), -x)
        ratio = above[0] / below[0]
        result = corrected_log(ratio, remainder_of_pairs(above, ratio, below) / above[0]) * 0.5
    else:
        wide = x.widened()
        result = (log2_of_float64((1 + wide) / (1 - wide)) * (math.log(2) / 2)).narrowed()
    beyond = select(abs(x) > 1, math.nan, x * math.inf)
    return select(_is_not_tiny(x), select(abs(x) < 1, result, beyond), x)
