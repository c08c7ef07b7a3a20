"""Tensor types: their extents, which are expressions, and their layouts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tirx_dialect import emit
from tirx_dialect.dtype import INT32, INT64, DType
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_dialect.ops.warps import FRAGMENT_SCOPES
from tirx_lowering.addressing import Number
from tirx_mlir.builder.expressions import Expr, binary, cast, constant
from tirx_mlir.builder.tensors import TensorSpec, Tiling
from tirx_mlir.importer.expressions import ARITHMETIC
from tirx_mlir.importer.nodes import (
    MEMORY_AXIS,
    Node,
    constant_of,
    dtype_of,
    enum_name,
    identity,
    kind,
)
from tirx_mlir.importer.reader import Reader

SCOPES = {"global", "local", "shared", "shared.dyn", "warp", *FRAGMENT_SCOPES}
"""The storage scopes that can be compiled. The importer of a vendor's operators adds its own."""
_SIGNS = {
    "prim.Add": "+",
    "prim.Sub": "-",
    "prim.Mul": "*",
    "prim.FloorDiv": "//",
    "prim.FloorMod": "%",
}
_SHOWN_DEPTH = 8


def widened(reader: Reader, node: Node) -> Expr:
    """An extent in 64 bits throughout, so that a product such as `m * n` cannot overflow."""
    wide: dict[int, Expr] = {}

    def evaluate(part: Node) -> Expr:
        if (key := identity(part)) not in wide:
            if kind(part) == "ir.IntImm":
                wide[key] = constant(INT64, part.value)
            elif kind(part) in _SIGNS and reader.dtype(part) in (INT32, INT64):
                wide[key] = binary(ARITHMETIC[kind(part)], evaluate(part.a), evaluate(part.b))
            else:
                wide[key] = cast(reader.value(part), INT64)
        return wide[key]

    return evaluate(node)


def extent_text(node: Node, depth: int = 0) -> str:
    """An extent as the signature in an error message shows it."""
    described = kind(node)
    if described in ("ir.Var", "ir.IntImm"):
        return str(node.name if described == "ir.Var" else node.value)
    if described == "prim.Cast":
        return extent_text(node.value, depth)
    if described not in _SIGNS or depth > _SHOWN_DEPTH:
        return "?"
    text = f"{extent_text(node.a, depth + 1)} {_SIGNS[described]} {extent_text(node.b, depth + 1)}"
    return f"({text})" if depth else text


def _same(first: Node, second: Node) -> bool:
    if identity(first) == identity(second):
        return True
    if (described := kind(first)) != kind(second):
        return False
    if described in ARITHMETIC:
        return _same(first.a, second.a) and _same(first.b, second.b)
    if described == "prim.Cast":
        return _same(first.value, second.value)
    return described == "ir.IntImm" and bool(first.value == second.value)


def _distribution(layout: Node, swizzle: Sequence[int] | None) -> emit.Attributes:
    """A layout that spreads a tensor over threads, as the attribute that `tirx.alloc` describes."""

    def known(number: Node) -> int:
        if (value := constant_of(number)) is None:
            raise UnsupportedError.here("a layout with axes other than memory must be constant")
        return value

    def tiles(listed: Sequence[Node]) -> list[object]:
        return [[known(tile.extent), known(tile.stride), enum_name(tile.axis)] for tile in listed]

    return {
        "shard": tiles(layout.shard),
        "replica": tiles(layout.replica),
        "offset": {enum_name(axis): known(offset) for axis, offset in layout.offset.items()},
        "swizzle": swizzle,
    }


@dataclass
class TensorType:
    """A TVM tensor type, taken apart. Extents are still nodes, and an absent offset is None."""

    dtype: DType
    shape: Sequence[Node]
    scope: str
    alignment: int
    strides: Sequence[Node] | None = None
    offset: Node = None
    tile_extents: Sequence[Node] | None = None
    swizzle: Sequence[int] | None = None
    distribution: emit.Attributes | None = None

    @staticmethod
    def of(node: Node) -> "TensorType":
        if (dtype := dtype_of(node.dtype)) is None:
            raise CompileError.here("a tensor needs a dtype")
        if (scope := enum_name(node.scope)) not in SCOPES:
            raise UnsupportedError.here(f"the storage scope '{scope}' is not supported")
        parsed = TensorType(dtype, list(node.shape), scope, int(node.data_alignment))
        if (layout := node.layout) is None:
            return parsed
        if kind(layout) == "tirx.ComposeLayout":
            if layout.swizzle_len:
                bits = layout.per_element, layout.swizzle_len, layout.atom_len, layout.swizzle_inner
                parsed.swizzle = [int(number) for number in bits]
            layout = layout.tile_layout
        shard, offsets = list(layout.shard), list(layout.offset.items())
        axes = {enum_name(axis) for axis in [*(t.axis for t in shard), *(a for a, _ in offsets)]}
        if len(layout.replica) or axes - {MEMORY_AXIS}:
            parsed.distribution = _distribution(layout, parsed.swizzle)
            return parsed
        parsed.strides = [tile.stride for tile in shard]
        parsed.offset = offsets[0][1] if offsets else None
        extents = [tile.extent for tile in shard]
        aligned = len(extents) == len(parsed.shape) and all(map(_same, extents, parsed.shape))
        if parsed.swizzle or not aligned:
            parsed.tile_extents = extents
        return parsed

    def spec(self, evaluate: Callable[[Node], Number]) -> TensorSpec:
        def number(node: Node) -> Number:
            known = 0 if node is None else constant_of(node)
            return evaluate(node) if known is None else known

        shape, offset = [number(size) for size in self.shape], number(self.offset)
        strides = None if self.strides is None else [number(stride) for stride in self.strides]
        if self.tile_extents is not None and strides is not None:
            tiling = Tiling([number(n) for n in self.tile_extents], strides, offset, self.swizzle)
            return TensorSpec(
                self.dtype, shape, tiling=tiling, scope=self.scope, alignment=self.alignment
            )
        if strides is not None and _is_row_major(shape, strides, offset):
            strides = None
        return TensorSpec(
            self.dtype, shape, strides, offset, None, self.scope, self.alignment, self.distribution
        )

    def evaluated(self, reader: Reader) -> TensorSpec:
        return self.spec(lambda node: emit.to_index(widened(reader, node).value))


def _is_row_major(shape: Sequence[Number], strides: Sequence[Number], offset: Number) -> bool:
    expected: int | None = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if not isinstance(stride, int) or stride != expected:
            return False
        expected = stride * size if isinstance(size, int) else None
    return isinstance(offset, int) and offset == 0
