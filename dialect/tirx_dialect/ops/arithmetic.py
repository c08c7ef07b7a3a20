"""The arithmetic that TIRx has and `arith`, `math` and `vector` lack."""

from collections.abc import Sequence
from typing import Any, TypeVar

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.tirx import InvalidOpError, TirxOp, check_choice, check_types

Same = TypeVar("Same")

MATH_ARITY = {"exp10": 1, "sigmoid": 1, "hypot": 2, "ldexp": 2, "nextafter": 2}


class FloorModOp(TirxOp, name="floormod", traits=[ext.Pure.NoMemoryEffect]):
    """The remainder of signed division rounded down. It takes the divisor's sign: -7 mod 4 is 1.

    A zero divisor may trap, so the op is never speculated.
    """

    dividend: ext.Operand[Same]
    divisor: ext.Operand[Same]
    remainder: ext.Result[Same]

    def check(self) -> None:
        if not types.is_integer(types.element(self.result.type)):
            raise InvalidOpError(f"expects integers wider than one bit, got {self.result.type}")


class RampOp(TirxOp, name="ramp", traits=[ext.Pure]):
    """The vector whose lane `k` is `base + k * stride`. The stride may be zero or negative."""

    base: ext.Operand[Same]
    stride: ext.Operand[Same]
    lanes: ext.Result[ir.VectorType]

    def check(self) -> None:
        scalar, vector = self.operands[0].type, self.result.type
        if not types.is_integer(scalar):
            raise InvalidOpError(f"expects a scalar integer base, got {scalar}")
        if vector != types.with_lanes(scalar, types.lanes(vector)):
            raise InvalidOpError(f"expects a result of two or more lanes of {scalar}, got {vector}")


class MathOp(TirxOp, name="math", traits=[ext.Pure]):
    """A float function, lane by lane: `exp10`, `hypot`, `ldexp`, `nextafter` or `sigmoid`.

    Operands have the result's type, except that the exponent of `ldexp` is i32.
    """

    first: ext.Operand[Any]
    second: Sequence[ext.Operand[Any]]
    function: ir.StringAttr
    value: ext.Result[Any]

    def check(self) -> None:
        check_choice(self, "function", MATH_ARITY)
        function, result = self.attributes["function"].value, self.result.type
        if not isinstance(types.element(result), ir.FloatType):
            raise InvalidOpError(f"expects a float result, got {result}")
        expected = [result] * MATH_ARITY[function]
        if function == "ldexp":
            expected[1] = types.with_lanes(types.integer(32), types.lanes(result))
        check_types("operands", [operand.type for operand in self.operands], expected)
