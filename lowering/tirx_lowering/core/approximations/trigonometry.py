"""Sine, cosine and tangent on float32. The angle is reduced in float64, to half turns: x / pi."""

import functools
import math
from collections.abc import Callable

from tirx_lowering.core.approximations.number import (
    Number,
    nearest_integer,
    polynomial,
    select_rarely,
    swapped_if_odd,
)

# sin(pi t) / t in powers of t^2, for |t| <= 0.502
_SINE = (
    3.141592636189254,
    -5.167709581620765,
    2.5500673983256337,
    -0.598225516455859,
    0.07752373807036686,
)
# The Padé approximant of order 5/4 to tan(a) / a, in powers of a^2
_TANGENT_ABOVE, _TANGENT_BELOW = (945, -105, 1), (945, -420, 15)

_INVERSE_PI = 0x517CC1B727220A94FE13ABE8FA9A6EE06DB14ACC9E21C820FF
_INVERSE_PI_BITS = 200
# A float32 times a piece of this many bits is exact in float64.
_PIECE_BITS = 29
# Below this, two pieces of 1 / pi are enough.
_LARGE = 2.0**20


def _pieces_of_inverse_pi(count: int) -> list[float]:
    """Positive numbers that sum to 1 / pi. All but the last have `_PIECE_BITS` bits."""
    pieces, rest = [], _INVERSE_PI
    for position in range(1, count):
        lower = rest % (1 << _INVERSE_PI_BITS - position * _PIECE_BITS)
        pieces.append(rest - lower)
        rest = lower
    return [piece / (1 << _INVERSE_PI_BITS) for piece in (*pieces, rest)]


def _sine_of_half_turns(head: Number, tail: Number, phase: float) -> Number:
    """sin(pi (head + tail + phase)), for an exact head and a tiny tail."""
    whole, count = nearest_integer(head + phase if phase else head)
    rest = head - (whole - phase) + tail
    sine = rest * polynomial(rest * rest, _SINE)
    return sine.negated_by(count << 63).narrowed()


def _tangent_of_half_turns(head: Number, tail: Number) -> Number:
    quarters, count = nearest_integer(head, 2)
    angle = (head - quarters * 0.5 + tail) * math.pi
    above = angle * polynomial(angle * angle, _TANGENT_ABOVE)
    # An odd quarter turn gives -1 / tan.
    above, below = swapped_if_odd(count, above, polynomial(angle * angle, _TANGENT_BELOW))
    return (above.negated_by(count << 63) / below).narrowed()


def _large_half_turns(x: Number) -> tuple[Number, Number]:
    """x / pi less whole turns, as a head and a tail that hold about 90 bits after the point."""
    head = tail = x.constant(0)
    for piece in _pieces_of_inverse_pi(6):
        turns = x * (piece / 2)
        fraction = turns - turns.truncated()
        # Multiples of 2^-44 this small sum exactly.
        coarse = fraction + 384 - 384
        head, tail = head + coarse, tail + (fraction - coarse)
    return head * 2, tail * 2


def _in_half_turns(function: Callable[[Number, Number], Number], x: Number) -> Number:
    wide = x.widened()
    high, low = _pieces_of_inverse_pi(2)
    return select_rarely(
        abs(x) >= _LARGE,
        lambda: function(*_large_half_turns(wide)),
        function(wide * high, wide * low),
    )


def sin(x: Number) -> Number:
    return _in_half_turns(functools.partial(_sine_of_half_turns, phase=0), x)


def cos(x: Number) -> Number:
    return _in_half_turns(functools.partial(_sine_of_half_turns, phase=0.5), x)


def tan(x: Number) -> Number:
    return _in_half_turns(_tangent_of_half_turns, x)
