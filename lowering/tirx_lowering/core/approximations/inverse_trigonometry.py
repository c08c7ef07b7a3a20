"""Angles from ratios. Each is a whole number of eighth turns, plus a series in a small ratio."""

from collections.abc import Sequence

from tirx_lowering.core.approximations.number import (
    Number,
    exact_sum,
    long_polynomial,
    multiply_add,
    select,
)

# (atan(t) - t) / t^3 in powers of t^2, for |t| <= 1/2
_ATAN = (-0.33333233, 0.19994165, -0.14174141, 0.10155304, -0.051239382)
_WIDE_ATAN = (
    *(-0.3333333333333298, 0.199999999999031, -0.1428571427638549),
    *(0.1111111065963737, -0.09090896245115007, 0.07692073922587697),
    *(-0.06663810750397305, 0.05858299973300633, -0.05122010997171051),
    *(0.04186519971393697, -0.027435213374946497, 0.010117038646654565),
)
# (asin(t) - t) / t^3, likewise
_ASIN = (0.16666752, 0.074953094, 0.045469146, 0.02418482, 0.042158205)
_WIDE_ASIN = (
    *(0.16666666666665408, 0.07500000000337159, 0.0446428568281846),
    *(0.030381959144082878, 0.022371757848064718, 0.017359708327365227),
    *(0.01388519498423256, 0.012169512966816409, 0.0065265165295074696),
    *(0.019532683490840766, -0.016231849733065493, 0.031917925358087115),
)

# pi / 4. The high part is so short that its multiples are exact.
_EIGHTH_TURN_HIGH, _EIGHTH_TURN_LOW = 823549 / 2**20, 6.337953975283657e-07


def _angle(eighths: Number, linear: Number, square: Number, series: Sequence[float]) -> Number:
    """eighths * pi / 4 + linear * (1 + square * series(square))"""
    head, lost = exact_sum(eighths * _EIGHTH_TURN_HIGH, linear)
    low = multiply_add(eighths, _EIGHTH_TURN_LOW, lost)
    return head + multiply_add(linear * square, long_polynomial(square, series), low)


def _split_slope(rise: Number, run: Number) -> tuple[Number, Number]:
    """The k and the |t| <= 1/2 for which atan(rise / run) = k pi / 4 + atan(t).

    Neither may be negative, and their sum must not overflow.
    """
    is_steep, is_beyond_flat = rise > run + run, rise + rise > run
    above = select(is_steep, -run, select(is_beyond_flat, rise - run, rise))
    below = select(is_steep, rise, select(is_beyond_flat, rise + run, run))
    return select(is_steep, 2, select(is_beyond_flat, 1, rise.constant(0))), above / below


def _arctangent(eighths: Number, ratio: Number) -> Number:
    return _angle(eighths, ratio, ratio * ratio, _WIDE_ATAN if ratio.is_wide else _ATAN)


def atan(x: Number) -> Number:
    return _arctangent(*_split_slope(abs(x), x.constant(1))).with_sign_of(x)


def atan2(y: Number, x: Number) -> Number:
    rise, run = abs(y), abs(x)
    # Large pairs are halved, so that their sum is finite.
    scale = select((rise > 1) & (run > 1), 0.5, x.constant(1))
    eighths, ratio = _split_slope(rise * scale, run * scale)
    # Two zeros or two infinities have no quotient.
    is_diagonal = rise.equals(run)
    eighths = select(is_diagonal & (rise > 0), 1, eighths)
    ratio = select(is_diagonal, 0, ratio)
    # On the left, the angle is what is left of half a turn.
    eighths = (eighths - 2).negated_by(x.sign_bit()) + 2
    return _arctangent(eighths, ratio.negated_by(x.sign_bit())).with_sign_of(y)


def _split_sine(size: Number) -> tuple[Number, Number, Number]:
    """Whether size > 1/2, when asin(size) is pi / 2 - 2 asin(t); the term linear in t; and t^2."""
    is_large = size > 0.5
    folded = multiply_add(size, -0.5, 0.5)
    linear = select(is_large, folded.square_root() * -2, size)
    return is_large, linear, select(is_large, folded, size * size)


def asin(x: Number) -> Number:
    is_large, linear, square = _split_sine(abs(x))
    eighths = select(is_large, 2, x.constant(0))
    return _angle(eighths, linear, square, _WIDE_ASIN if x.is_wide else _ASIN).with_sign_of(x)


def acos(x: Number) -> Number:
    is_large, linear, square = _split_sine(abs(x))
    eighths = select(is_large, 2 - x.constant(2).with_sign_of(x), 2)
    return _angle(
        eighths, -linear.negated_by(x.sign_bit()), square, _WIDE_ASIN if x.is_wide else _ASIN
    )
