"""The least and the greatest value that an integer can take."""

import operator
from collections.abc import Callable, Iterable

from tirx_dialect import types
from tirx_dialect.analysis.loops import constant_range, is_signed
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import bottom_up, constant_integer, enclosing, name_of

Interval = tuple[int, int]
"""Both ends are included."""

# Where the x extent of each stands among the six of a `gpu.launch`.
_POSITIONS = {"gpu.block_id": 0, "gpu.thread_id": 3}
_EXTENTS = {"gpu.grid_dim": 0, "gpu.block_dim": 3}
_UNSIGNED_CASTS = ("arith.extui", "arith.index_castui")
_UNSIGNED = (*_UNSIGNED_CASTS, "arith.divui", "arith.minui", "arith.remui", "arith.shrui")
_COPIES = ("arith.extsi", "arith.index_cast", "arith.trunci", "vector.broadcast")


def limits(value: ir.Value, signed: bool = True) -> Interval:
    """All that a value's type can hold."""
    return types.integer_limits(types.bit_width(types.element(value.type)), signed=signed)


def contains(outer: Interval, inner: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def promises_no_overflow(op: ir.OpView) -> bool:
    return name_of(op) != "arith.trunci" and "nsw" in str(op.attributes.get("overflowFlags"))


def _hull(numbers: Iterable[int]) -> Interval:
    ordered = sorted(numbers)
    return ordered[0], ordered[-1]


def _at_corners(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    """The rule for a function that is monotonic in each operand while the other is fixed."""
    return lambda left, right: _hull(function(a, b) for a in left for b in right)


def _quotient(dividend: Interval, divisor: Interval) -> Interval:
    """Holds whether it rounds down or toward zero."""
    if divisor[0] < 0:
        reach = max(map(abs, dividend))
        return -reach, reach
    corners = [(a, max(b, 1)) for a in dividend for b in divisor]
    return _hull(
        rounded for a, b in corners for rounded in (a // b, -(-a // b) if a < 0 else a // b)
    )


def _remainder(dividend: Interval, divisor: Interval) -> Interval:
    reach = max(1, *map(abs, divisor)) - 1
    return max(-reach, min(dividend[0], 0)), min(reach, max(dividend[1], 0))


def _floor_remainder(dividend: Interval, divisor: Interval) -> Interval:
    if dividend[0] >= 0 and divisor[0] >= 0:
        return _remainder(dividend, divisor)
    return min(divisor[0] + 1, 0), max(divisor[1] - 1, 0)


def _bitwise(left: Interval, right: Interval) -> Interval:
    size = 1 << max(end.bit_length() for end in (*left, *right))
    return (0 if min(left[0], right[0]) >= 0 else -size), size - 1


def _masked(left: Interval, right: Interval) -> Interval:
    masks = [high for low, high in (left, right) if low >= 0]
    return (0, min(masks)) if masks else _bitwise(left, right)


def _shift(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    """A count outside the width is undefined."""
    return _at_corners(lambda shifted, count: function(shifted, min(max(count, 0), 63)))


_BINARY: dict[str, Callable[[Interval, Interval], Interval]] = {
    "arith.addi": _at_corners(operator.add),
    "arith.subi": _at_corners(operator.sub),
    "arith.muli": _at_corners(operator.mul),
    "arith.minsi": _at_corners(min),
    "arith.minui": _at_corners(min),
    "arith.maxsi": _at_corners(max),
    "arith.divsi": _quotient,
    "arith.floordivsi": _quotient,
    "arith.remsi": _remainder,
    "tirx.floormod": _floor_remainder,
    "arith.divui": _quotient,
    "arith.remui": _remainder,
    "arith.shrui": _shift(operator.rshift),
    "arith.andi": _masked,
    "arith.ori": _bitwise,
    "arith.xori": _bitwise,
    "arith.shli": _shift(operator.lshift),
    "arith.shrsi": _shift(operator.rshift),
    "arith.select": lambda chosen, otherwise: _hull((*chosen, *otherwise)),
}


def _launch_extent(op: ir.OpView) -> list[ir.Value]:
    """The extent that a GPU position op reads, or that bounds it."""
    if (launch := enclosing(op, "gpu.launch")) is None:
        return []
    tokens = launch.attributes["operandSegmentSizes"][0]
    axis = "xyz".index(str(op.attributes["dimension"])[-2])
    return [launch.operands[tokens + (_POSITIONS | _EXTENTS)[name_of(op)] + axis]]


def _inputs(value: ir.Value) -> list[ir.Value]:
    if isinstance(value, ir.BlockArgument):
        holder = value.owner.owner
        is_counter = name_of(holder) in ("tirx.for", "tirx.launch_thread")
        return list(holder.operands)[:2] if is_counter else []
    op, name = value.owner, name_of(value.owner)
    if name in _BINARY or name in (*_COPIES, *_UNSIGNED_CASTS, "tirx.ramp"):
        return list(op.operands)[-2:]
    return _launch_extent(op) if name in _POSITIONS or name in _EXTENTS else []


class RangeAnalysis:
    """Intervals from constants, loop bounds and launch extents. A vector's holds every lane."""

    def __init__(self) -> None:
        self._intervals: dict[ir.Value, Interval] = {}

    def of(self, value: ir.Value, signed: bool = True) -> Interval:
        low, high = bottom_up(value, self._intervals, _inputs, self._wrapped)
        if signed or low >= 0:
            return low, high
        size = limits(value, signed=False)[1] + 1
        return (low + size, high + size) if high < 0 else (0, size - 1)

    def of_counter(self, loop: ir.OpView) -> Interval:
        """The interval of a loop's variable, read with the loop's signedness."""
        if values := constant_range(loop):
            return values[0], values[-1]
        begin, end = (self.of(bound, is_signed(loop)) for bound in loop.operands[:2])
        return begin[0], max(begin[0], end[1] - 1)

    def cannot_wrap(self, value: ir.Value) -> bool:
        """Whether the op that gives a value is proved to give its mathematical result."""
        exact = self._exact(value)
        return exact is not None and contains(limits(value), exact)

    def _wrapped(self, value: ir.Value) -> Interval:
        (least, greatest), exact = limits(value), self._exact(value)
        if exact is None or contains((least, greatest), exact):
            return exact or (least, greatest)
        if isinstance(value, ir.OpResult) and promises_no_overflow(value.owner):
            return _hull(min(max(end, least), greatest) for end in exact)
        return least, greatest

    def _exact(self, value: ir.Value) -> Interval | None:
        """The interval before any wrapping, if one is known."""
        if not types.is_integer(types.element(value.type)):
            return None
        if (known := constant_integer(value)) is not None:
            return known, known
        if not (inputs := _inputs(value)):
            return None
        name = name_of(value.owner.owner if isinstance(value, ir.BlockArgument) else value.owner)
        if name == "tirx.for":
            return self.of_counter(value.owner.owner)
        first = self.of(inputs[0], signed=name not in _UNSIGNED)
        if name in _POSITIONS or name == "tirx.launch_thread":
            return (0, max(first[1] - 1, 0)) if first[0] >= 0 else None
        if name == "tirx.ramp" and not types.is_scalable(value.type):
            reach = _BINARY["arith.muli"](self.of(inputs[1]), (0, types.lanes(value.type) - 1))
            return _BINARY["arith.addi"](first, reach)
        if name in _BINARY:
            return _BINARY[name](first, self.of(inputs[1], signed=name not in _UNSIGNED))
        return None if name == "tirx.ramp" else first
