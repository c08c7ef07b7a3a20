"""Expressions that have no Python operator: calls, choices, logic and vectors."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NoReturn

from tirx_dialect import types
from tirx_dialect.dtype import BOOL
from tirx_lowering.registry import suggestion
from tirx_mlir.importer.nodes import kind, operator_of
from tirx_mlir.importer.refusals import reason_for_refusing, refusal
from tirx_mlir.script import folding
from tirx_mlir.script.building import emit
from tirx_mlir.script.expressions import (
    Expr,
    Operand,
    PrimType,
    Var,
    as_expr,
    as_type,
    binary,
    cast,
    const,
    dtype_of,
    known,
    operation,
    promoted,
    spread,
    variable,
)
from tirx_mlir.script.nodes import Node, error
from tirx_mlir.script.python_values import parsed_dtype, plain_number

Result = str | int | Callable[..., object] | None
"""A dtype, the position of the operand whose type it is, or a function of the operands."""


class Emitted(Expr):
    """What a call without a result gives, so that using it as a value is an error."""


def call(callee: str | Node, operands: Sequence[object], ty: object) -> Expr:
    """A call to an operator or a function. One without a result is a statement, and is emitted."""
    op = Node.of("ir.Op", name=callee) if isinstance(callee, str) else callee
    arguments, type_ = [as_expr(operand) for operand in operands], as_type(ty)
    made = Expr.of("ir.Call", ty=type_, op=op, args=arguments, attrs=None)
    if str(type_) != "void":
        return made
    emit("ir.Evaluate", value=made)
    return Emitted(type_)


def call_node(op: Any, args: Sequence[object], *, ty: object = "void", **_hints: object) -> Any:
    """A call to a script function, or to an operator by its full name, such as `prim.exp`."""
    return op(*args) if callable(op) else call(op, args, ty)


def call_intrin(func_name: str, *args: object, ty: object) -> Any:
    return call(func_name, args, ty)


def _parameter(spelling: str) -> inspect.Parameter:
    """`name`, `*name` or `name=integer`."""
    name, _, default = spelling.partition("=")
    if name.startswith("*"):
        return inspect.Parameter(name[1:], inspect.Parameter.VAR_POSITIONAL)
    given = int(default) if default else inspect.Parameter.empty
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=given)


def signature_of(parameters: str) -> inspect.Signature:
    return inspect.Signature(list(map(_parameter, parameters.split())))


class Operator:
    """A TIRx operator. `ty=` sets the type of its result, and is needed where nothing else does."""

    def __init__(self, name: str, parameters: str = "", result: Result = "void") -> None:
        self.name, self._parameters, self._result = name, parameters, result

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        return signature_of(self._parameters)

    def __call__(self, *operands: object, ty: object = None, **named: object) -> Expr:
        try:
            bound = self.__signature__.bind(*operands, **named)
        except TypeError as mismatch:
            raise error(f"{self!r}: {mismatch}") from None
        bound.apply_defaults()
        given = [as_expr(operand) for operand in bound.args]
        return call(self.name, given, self._result_type(given) if ty is None else ty)

    def _result_type(self, operands: list[Expr]) -> object:
        if (result := self._result) is None:
            raise error(f"{self!r} needs the type of its result, as ty=...")
        if isinstance(result, int):
            return operands[result].ty
        return result(*operands) if callable(result) else result

    def __repr__(self) -> str:
        return f"T.{self.name.partition('.')[2]}{self.__signature__}"


class Refused:
    """A name of `tvm_tirx.script`, or a family of names, that cannot be used here."""

    def __init__(self, name: str, reason: str = "") -> None:
        self._name, self._reason = name, reason

    def __getattr__(self, part: str) -> "Refused":
        if part.startswith("__"):
            raise AttributeError(part)
        return self[part]

    def __getitem__(self, part: str) -> "Refused":
        return Refused(f"{self._name}.{part}", self._reason)

    def __call__(self, *_operands: object, **_named: object) -> NoReturn:
        raise error(refusal(self._name, self._reason or reason_for_refusing(self._name)))


def no_such_name(namespace: str, name: str, known: Mapping[str, object]) -> AttributeError:
    usable = [each for each, held in known.items() if not isinstance(held, Refused | ModuleType)]
    return AttributeError(f"'{namespace}' has no name '{name}'{suggestion(name, usable)}")


def _first_float(*operands: Expr) -> object:
    return next((each.ty for each in operands if dtype_of(each).is_float), operands[0].ty)


def math_function(name: str, parameters: str = "x") -> Operator:
    return Operator(f"prim.{name}", parameters, _first_float)


def as_lanes(scalar: str) -> Callable[[Expr], object]:
    """A result with the lanes of the operand."""
    return lambda operand: parsed_dtype(scalar).with_lanes(dtype_of(operand).lanes)


def with_lanes(factor: float) -> Callable[..., object]:
    return lambda first, *_: dtype_of(first).with_lanes(int(dtype_of(first).lanes * factor))


def promoting(name: str) -> Callable[[Operand, Operand], Expr]:
    return functools.partial(binary, name)


def exact(*names: str) -> list[Callable[[Operand, Operand], Expr]]:
    """The constructors of nodes, which neither promote nor fold."""

    def construct(name: str, a: Operand, b: Operand) -> Expr:
        return operation(name, as_expr(a), as_expr(b))

    return [functools.partial(construct, name) for name in names]


def immediate(dtype: object, value: float) -> Expr:
    return const(value, dtype)


def invert(x: Operand) -> Expr:
    return ~as_expr(x)


def ceildiv(lhs: Operand, rhs: Operand) -> Expr:
    """`(lhs + rhs - 1) // rhs`."""
    first, second = promoted(lhs, rhs)
    return (first + second - const(1, first.ty)) // second


def cast_node(dtype: object, value: Operand) -> Expr:
    """A value converted to `dtype`."""
    return Expr.of("prim.Cast", ty=as_type(dtype), value=as_expr(value))


def limit(position: int) -> Callable[..., Expr]:
    return lambda ty: const(folding.limits(parsed_dtype(ty))[position], ty)


def infinity(ty: object = "float32") -> Expr:
    return const(math.inf, ty)


isnan = Operator("prim.isnan", "x", as_lanes("bool"))
fabs = math_function("fabs")
float_power = math_function("pow", "x y")


def power(base: Expr, exponent: Operand) -> Expr:
    """`**`. A square is one product, as is any constant power of an integer, by squaring."""
    count = known(exponent)
    is_whole = dtype_of(base).is_integer and isinstance(count, int) and count >= 0
    if not is_whole:
        first, second = promoted(base, exponent)
        return first * first if count == 2 else float_power(first, second)
    if count == 0:
        return const(1, base.ty)
    half = power(base, count // 2)
    return half * half * base if count % 2 else half * half


def absolute(x: Operand) -> Expr:
    dtype = dtype_of(value := as_expr(x))
    if (number := known(value)) is not None and folding.fits(dtype, abs(number)):
        return const(abs(number), dtype)
    if not dtype.is_signed:
        return fabs(value) if dtype.is_float else value
    zero = const(0, dtype)
    return eager_select(value >= zero, value, zero - value)


def isinf(x: Operand) -> Expr:
    if not (dtype := dtype_of(value := as_expr(x))).is_float:
        return const(False, BOOL.with_lanes(dtype.lanes))
    return all_of(fabs(value) == infinity(dtype), logical_not(isnan(value)))


def isfinite(x: Operand) -> Expr:
    return all_of(logical_not(isinf(x)), logical_not(isnan(x)))


def _truth(value: object) -> Expr:
    if not dtype_of(truth := as_expr(value)).is_bool:
        raise error(f"expected a bool, got {truth.ty}; compare it with zero")
    return truth


def _joined(name: str, left: object, right: object) -> Expr:
    first, second = promoted(_truth(left), _truth(right))
    if (truth := known(first)) is not None:
        return second if truth == (name == "And") else first
    return operation(name, first, second)


def all_of(*conditions: Operand) -> Expr:
    """Whether all the conditions hold. Any of them may be evaluated, whatever the others are."""
    first, *others = conditions or [True]
    return functools.reduce(functools.partial(_joined, "And"), others, _truth(first))


def any_of(*conditions: Operand) -> Expr:
    """Whether any condition holds. Any of them may be evaluated, whatever the others are."""
    first, *others = conditions or [False]
    return functools.reduce(functools.partial(_joined, "Or"), others, _truth(first))


def logical_not(value: object) -> Any:
    if not isinstance(value, Expr):
        return not value
    if (truth := known(_truth(value))) is not None:
        return const(not truth)
    return Expr.of("prim.Not", ty=value.ty, a=value)


def eager_select(condition: Operand, true_value: Operand, false_value: Operand) -> Expr:
    """One of two values, or of two lanes. Both may be evaluated."""
    chosen, otherwise = promoted(true_value, false_value)
    truth = as_expr(condition)
    if (lanes := dtype_of(truth).lanes) != 1:
        chosen, otherwise = spread(chosen, lanes), spread(otherwise, lanes)
    sides = {"true_value": chosen, "false_value": otherwise}
    return Expr.of("prim.Select", ty=chosen.ty, condition=truth, **sides)


def if_then_else(
    condition: Operand, true_value: Operand, false_value: Operand, *, ty: object = None
) -> Expr:
    """One of two values. The other is not evaluated, so it may be out of bounds."""
    chosen, otherwise = as_expr(true_value), as_expr(false_value)
    # A literal on the false side leaves the dtype alone, as in `if_then_else(c, half, 0.0)`.
    if isinstance(true_value, Expr) and (filler := plain_number(false_value)) is not None:
        dtype = dtype_of(chosen)
        if (
            (dtype.is_float or isinstance(filler, int))
            and not dtype.is_handle
            and folding.fits(dtype, filler)
        ):
            ty = ty or chosen.ty
    ty = ty or promoted(chosen, otherwise)[0].ty
    return call("prim.if_then_else", [condition, chosen, otherwise], ty)


def select(condition: object, true_value: Any, false_value: Any) -> Any:
    """What `true_value if condition else false_value` means in a script."""
    if not isinstance(condition, Expr):
        return true_value if condition else false_value
    chosen, otherwise = promoted(true_value, false_value)
    if (number := known(condition)) is not None:
        return chosen if number else otherwise
    return if_then_else(condition, chosen, otherwise)


def let(expr: Operand, where: Mapping[Var, Operand]) -> Expr:
    """An expression in which each variable of `where` stands for its value, computed once."""
    body = as_expr(expr)
    for var, value in reversed(list(where.items())):
        body = Expr.of("prim.Let", ty=body.ty, var=var, value=cast(value, var.ty), body=body)
    return body


def _lane_count(lanes: Operand) -> int:
    """A constant, or `T.vscale() * constant`."""
    if kind(lanes) == "prim.Mul" and isinstance(lanes, Expr):
        for factor, other in ((lanes.a, lanes.b), (lanes.b, lanes.a)):
            if operator_of(other) == "prim.vscale" and known(factor):
                return types.Scalable(known(factor))
    if not isinstance(count := known(lanes), int) or count < 1:
        raise error("the number of lanes must be a positive constant")
    return count


def ramp(base: Operand, stride: Operand, lanes: Operand) -> Expr:
    """The vector `base, base + stride, ...`."""
    first, count = as_expr(base), _lane_count(lanes)
    if count == 1:
        return first
    ty = PrimType(dtype_of(first).with_lanes(count))
    return Expr.of("prim.Ramp", ty=ty, base=first, stride=cast(stride, first.ty))


def broadcast(value: Operand, lanes: Operand) -> Expr:
    """A vector with a scalar in each lane."""
    return spread(as_expr(value), _lane_count(lanes))


def shuffle(vectors: Sequence[Operand], indices: Sequence[Operand]) -> Expr:
    """Lanes picked from the concatenation of `vectors`."""
    parts, picks = [as_expr(part) for part in vectors], [as_expr(pick) for pick in indices]
    if not parts or not picks:
        raise error("a shuffle picks one or more lanes from one or more vectors")
    ty = PrimType(dtype_of(parts[0]).with_lanes(len(picks)))
    return Expr.of("prim.Shuffle", ty=ty, vectors=parts, indices=picks)


def lambda_(
    parameter_types: Sequence[object], function: Callable[..., object], *, ret_type: object = None
) -> Expr:
    """A function as an operand, such as the combiner of `gpu_thread_allreduce`."""
    parameters = [variable(f"arg{at}", ty) for at, ty in enumerate(parameter_types)]
    body = as_expr(function(*parameters))
    return Expr.of("ir.LambdaExpr", ty=body.ty, vars=parameters, body=body)


def dtype_value(dtype: object) -> Expr:
    """A dtype as an argument of a packed function."""
    return Expr.of("ir.DataTypeImm", ty=PrimType("void"), value=str(parsed_dtype(dtype)))
