"""Loops, and the other statements that are written as calls."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from tirx_dialect.ops.control import LOOP_KINDS
from tirx_mlir.importer.statements import open_loop
from tirx_mlir.script import folding
from tirx_mlir.script.building import EMPTY, Frame, builder, emit
from tirx_mlir.script.expressions import (
    Expr,
    Operand,
    PrimType,
    Var,
    as_expr,
    cast,
    const,
    dtype_of,
    known,
    variable,
)
from tirx_mlir.script.nodes import Node, error, here, statement, warn
from tirx_mlir.script.operators import Emitted
from tirx_mlir.script.python_values import parsed_dtype

Attributes = Mapping[str, object] | None
_Value = TypeVar("_Value")


def one_or_all(variables: Sequence[Var]) -> Any:
    return variables[0] if len(variables) == 1 else list(variables)


class Loops(Frame[Any]):
    """One loop, or several nested ones. Use it in `for`, or in a plain function in `with`."""

    def __init__(self, loops: Sequence[Node]) -> None:
        super().__init__(self._nested)
        self.loops = loops

    @contextlib.contextmanager
    def _nested(self) -> Iterator[Any]:
        with contextlib.ExitStack() as nest:
            for each in self.loops:
                nest.enter_context(builder().opened(each, open_loop))
            yield one_or_all([each.var for each in self.loops])

    def __iter__(self) -> Iterator[Any]:
        raise error("only a `for` statement of a T.function or a T.inline can run this loop")


def loop(
    kind: str, bounds: Sequence[Operand], dtype: object = None, annotations: Attributes = None
) -> Node:
    begin, end, step = map(as_expr, bounds)
    if not all(dtype_of(bound).is_integer for bound in (begin, end, step)):
        raise error("the bounds and the step of a loop are integers")
    if known(step) == 0:
        raise error("the step of a loop cannot be zero")
    if (known(step) or 0) < 0:
        warn(here(), "a loop runs only while `i < end`, so it cannot count down; index by `n - i`")
    ty = folding.common_dtype(dtype_of(begin), dtype_of(end)) if dtype is None else dtype
    return statement(
        "ir.For",
        var=variable("", parsed_dtype(ty)),
        begin=cast(begin, ty),
        end=cast(end, ty),
        step=cast(step, ty),
        kind=LOOP_KINDS.index(kind),
        annotations=dict(annotations or {}),
        body=EMPTY,
    )


class LoopKind:
    """Makes loops from `start`, or from zero, up to `stop`."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __call__(
        self,
        start: Operand,
        stop: Operand | None = None,
        step: Operand | None = None,
        *,
        annotations: Attributes = None,
        unroll: int | None = None,
        dtype: object = None,
    ) -> Loops:
        if stop is None:
            start, stop = const(0, dtype_of(as_expr(start))), start
        if unroll is not None:
            hint = {"tirx.pragma_unroll": unroll} if unroll else {"tirx.disable_unroll": True}
            annotations = {**(annotations or {}), **hint}
        bounds = start, stop, 1 if step is None else step
        return Loops([loop(self._kind, bounds, dtype, annotations)])


serial = LoopKind("serial")


def grid(*extents: Operand | tuple[Operand, Operand], dtype: object = None) -> Loops:
    """Nested serial loops. Each is given by its extent, or by its start and its extent."""
    nest = [
        serial(given[0], as_expr(given[0]) + given[1], dtype=dtype)
        if isinstance(given, tuple)
        else serial(given, dtype=dtype)
        for given in extents
    ]
    return Loops([each.loops[0] for each in nest])


def evaluate(value: object) -> None:
    """Evaluate an expression for its effects."""
    if not isinstance(value, Emitted | None):
        emit("ir.Evaluate", value=as_expr(value))


def bind_variable(var: Var, value: Operand) -> None:
    """Give a variable its value, for the rest of the block."""
    emit(
        "ir.Bind",
        var=var,
        value=cast(value, var.ty) if isinstance(var.ty, PrimType) else as_expr(value),
    )


def assert_(condition: Operand, message: Any = "") -> None:
    """Raise a RuntimeError, or the error of `(error_kind, message)`, unless a condition holds."""
    kind, text = message if isinstance(message, tuple) else ("RuntimeError", message)
    parts = [as_expr(str(part)) for part in (text if isinstance(text, list | tuple) else [text])]
    fields = {"error_kind": as_expr(kind), "message_parts": parts}
    emit("ir.AssertStmt", condition=as_expr(condition), **fields)


def return_(value: Operand | None = None) -> None:
    emit("ir.Return", value=None if value is None else as_expr(value))
    builder().has_returned = True


def break_() -> None:
    emit("ir.Break")


def continue_() -> None:
    emit("ir.Continue")


def func_attr(attrs: Mapping[str, object]) -> None:
    """Set attributes of the function, such as `tirx.noalias`."""
    builder().function.attrs.update(attrs)


def target(config: str | Mapping[str, object], host: object = None) -> dict[str, object]:
    """A target as the value of an attribute. It is only kept; `compile` is told the real one."""
    return {"kind": config} if isinstance(config, str) else dict(config)


def static_assert(condition: object, message: str = "") -> None:
    if not condition:
        raise error(f"static assertion failed: {message}".rstrip(": "))


class LetAnnotation:
    """`x: T.let = value`, or `T.let[dtype]`, is a binding that cannot be assigned to."""

    def __init__(self, ty: object = None) -> None:
        self.ty = ty

    def __getitem__(self, ty: object) -> "LetAnnotation":
        return LetAnnotation(ty)


def meta_var(value: _Value) -> _Value:
    """The value itself. It marks a Python value, such as a list of expressions, for the reader."""
    return value


def constexpr(value: object) -> Any:
    """A value that is known while the function is built. `if T.constexpr(...)` is Python's `if`."""
    if isinstance(value, Expr) and known(value) is None:
        raise error("this value is not known until the function runs")
    return known(value) if isinstance(value, Expr) else value
