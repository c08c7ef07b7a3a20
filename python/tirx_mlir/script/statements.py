"""Loops, regions and the other statements that are written as calls."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from tirx_dialect.dtype import DType
from tirx_dialect.ops.control import LOOP_KINDS
from tirx_mlir.importer.statements import bind_body_parameters, open_loop, open_region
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
    parsed_dtype,
    variable,
)
from tirx_mlir.script.nodes import Node, error, statement
from tirx_mlir.script.operators import Emitted, signature_of

Attributes = Mapping[str, object] | None
_Value = TypeVar("_Value")


def _one_or_all(variables: Sequence[Var]) -> Any:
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
            yield _one_or_all([each.var for each in self.loops])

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


def region(
    op: str,
    operands: Sequence[object] = (),
    body_params: Sequence[Var] | None = None,
    attrs: Attributes = None,
) -> Frame[Any]:
    """Any registered region op. Entering it gives its body's parameters, or the only one."""
    node = statement(
        "ir.RegionStmt",
        op=Node.of("ir.Op", name=op),
        args=[as_expr(operand) for operand in operands],
        attrs=dict(attrs or {}),
        body_params=list(body_params or ()),
        result_vars=(),
        body=EMPTY,
    )

    @contextlib.contextmanager
    def open_() -> Iterator[Any]:
        with builder().opened(node, open_region) as values:
            if body_params is None and not node.body_params:
                node.body_params.extend(variable("", _dtype_for(value.type)) for value in values)
            bind_body_parameters(builder(), node, values)
            yield _one_or_all(node.body_params)

    return Frame(open_)


def _dtype_for(type_: Any) -> DType:
    if (dtype := DType.signed_for(type_)) is None:
        raise error(f"the body parameter's type, {type_}, is not a dtype")
    return dtype


def launch_thread(
    thread_tag: str,
    extent: Operand,
    *,
    attrs: Attributes = None,
    body_params: Sequence[Var] | None = None,
) -> Any:
    """Run the body on each thread along a tag such as `threadIdx.x`, given the thread's index."""
    index = [variable("", as_expr(extent).ty)] if body_params is None else body_params
    return region("tirx.launch_thread", [thread_tag, extent], index, attrs)


class RegionKind:
    """Makes one region op from its operands."""

    def __init__(self, op: str, parameters: str = "") -> None:
        self._op, self._signature = op, signature_of(parameters)

    def __call__(
        self,
        *operands: object,
        attrs: Attributes = None,
        body_params: Sequence[Var] | None = None,
        **named: object,
    ) -> Frame[Any]:
        return region(self._op, self._signature.bind(*operands, **named).args, body_params, attrs)


class LaunchConfig:
    """A kernel's `grid` and `block`, each of one to three extents, and CUDA's launch options."""

    _SHAPES = ("grid", "block", "cluster", "preferred_cluster")
    _ENUMS = {"default": 0, "spread": 1, "load_balancing": 2, "remote": 1}  # noqa: RUF012

    def __init__(self, *, grid: object, block: object, **options: object) -> None:
        self.options = {"grid": grid, "block": block, **options}

    def replace(self, **options: object) -> "LaunchConfig":
        return LaunchConfig(**self.options | options)

    def operands(self) -> dict[str, object]:
        named: dict[str, object] = {}
        for name, value in self.options.items():
            if name in self._SHAPES and value is not None:
                extents = list(value) if isinstance(value, tuple | list) else [value]
                if not 1 <= len(extents) <= 3:
                    raise error(f"'{name}' has one to three extents, not {len(extents)}")
                named |= {f"{name}.{a}": n for a, n in zip("xyz", [*extents, 1, 1], strict=False)}
            elif value is not None:
                named[name] = self._ENUMS.get(value, value) if isinstance(value, str) else value
        return named


def kernel_attributes(**attributes: int | None) -> dict[str, int]:
    """Hints for a kernel, such as `min_blocks_per_sm`."""
    given = {"required_block_size": 0, **attributes}
    return {name: int(value) for name, value in given.items() if value is not None}


def device_entry(
    *operands: object,
    launch: LaunchConfig | None = None,
    kernel_attrs: Mapping[str, int] | None = None,
    attrs: Attributes = None,
    body_params: Sequence[Var] | None = None,
) -> Frame[Any]:
    """A GPU kernel, whose threads ask `T.cuda` for their indices."""
    if launch is not None:
        named = launch.operands()
        operands = tuple(named.values())
        attrs = {"cuda.launch_fields": list(named), "cuda.kernel_attrs": dict(kernel_attrs or {})}
    return region("tirx.device_entry", operands, body_params, attrs)


def frame_scope(frames: Frame[Any] | Iterable[Frame[Any]]) -> Frame[Any]:
    """Several frames as one, nested in order."""

    @contextlib.contextmanager
    def open_() -> Iterator[Any]:
        with contextlib.ExitStack() as nest:
            listed = [frames] if isinstance(frames, Frame) else frames
            yield _one_or_all([nest.enter_context(frame) for frame in listed])

    return Frame(open_)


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
    if value is None:
        raise error("a return needs a value; `return 0` will do in a function with no result")
    emit("ir.Return", value=as_expr(value))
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
