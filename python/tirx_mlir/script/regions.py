"""Region ops, such as the launches of threads, as context managers."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tirx_dialect.dtype import DType
from tirx_mlir.importer.statements import bind_body_parameters, open_region
from tirx_mlir.script.building import EMPTY, Frame, builder
from tirx_mlir.script.expressions import (
    Operand,
    Var,
    as_expr,
    variable,
)
from tirx_mlir.script.nodes import Node, error, statement
from tirx_mlir.script.operators import signature_of
from tirx_mlir.script.statements import Attributes, one_or_all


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
            yield one_or_all(node.body_params)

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
            yield one_or_all([nest.enter_context(frame) for frame in listed])

    return Frame(open_)
