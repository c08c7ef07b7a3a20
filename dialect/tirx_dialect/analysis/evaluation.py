"""Computing integer expressions for each of a few values of their variables."""

import operator
from collections.abc import Callable, Mapping, Sequence

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, name_of

_ON_ANY_SIGN: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.floordivsi": operator.floordiv,
    "tirx.floormod": operator.mod,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.shli": lambda number, count: number << count % 64,
    "arith.shrsi": lambda number, count: number >> count % 64,
    **dict.fromkeys(("arith.extsi", "arith.trunci", "arith.index_cast"), int),
}
_ON_NATURAL_NUMBERS: dict[str, Callable[..., int]] = {
    "arith.shrui": operator.rshift,
    **dict.fromkeys(("arith.divsi", "arith.divui"), operator.floordiv),
    **dict.fromkeys(("arith.remsi", "arith.remui"), operator.mod),
    **dict.fromkeys(("arith.extui", "arith.index_castui"), int),
}
EVALUATED_OPS = {**_ON_ANY_SIGN, **_ON_NATURAL_NUMBERS}
_MAX_DEPTH = 64


class Evaluation:
    """The signed value of an integer in each of several cases, given that of its variables."""

    def __init__(self, variables: Mapping[ir.Value, Sequence[int]], cases: int) -> None:
        self._known: dict[ir.Value, Sequence[int] | None] = dict(variables)
        self._cases = cases

    def of(self, value: ir.Value, depth: int = 0) -> Sequence[int] | None:
        """None if anything else goes into the value, or if a case divides by zero."""
        if value not in self._known:
            is_computed = isinstance(value, ir.OpResult) and depth < _MAX_DEPTH
            self._known[value] = self._compute(value, depth + 1) if is_computed else None
        return self._known[value]

    def _compute(self, value: ir.Value, depth: int) -> Sequence[int] | None:
        if (known := constant_integer(value)) is not None:
            return [known] * self._cases
        if (name := name_of(value.owner)) not in EVALUATED_OPS:
            return None
        operands = [numbers for v in value.owner.operands if (numbers := self.of(v, depth))]
        if len(operands) < len(value.owner.operands):
            return None
        if name in _ON_NATURAL_NUMBERS and min(map(min, operands)) < 0:
            return None
        half = 1 << types.bit_width(value.type) - 1
        try:
            return [(n + half) % (2 * half) - half for n in map(EVALUATED_OPS[name], *operands)]
        except ZeroDivisionError:
            return None
