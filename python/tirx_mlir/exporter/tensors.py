"""Tensors: their types, and the ops that make and describe them."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tvm_tirx import ir as tvm
from tvm_tirx import tirx
from tvm_tirx.tirx.layout import Iter, TileLayout

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import HANDLE, INT32, INT64, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.tirx import logical_type
from tirx_dialect.traversal import attribute_value, constant_integer, name_of, producer, users
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.attributes import plain
from tirx_mlir.exporter.cells import declare
from tirx_mlir.exporter.terms import Term, cast, dtype_for, integer, no_counterpart
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import MEMORY_AXIS, Node, kind


def _product(left: Term, right: Term) -> Term:
    if left.known is not None and right.known is not None:
        return integer(int(left.known * right.known))
    if 1 in (left.known, right.known):
        return right if left.known == 1 else left
    return terms.binary("mul", cast(left, INT64), cast(right, INT64))


@dataclass
class Placement:
    """Where a tensor's elements are. All of it counts whole elements."""

    sizes: list[Term]
    strides: list[Term] | None = None
    offset: Term | None = None

    def in_scalars(self, lanes: int) -> list[Term]:
        """The offset, sizes and strides of the memref, whose last dimension holds any lanes."""
        strides = self.strides
        if strides is None:
            reaches = itertools.accumulate(self.sizes[:0:-1], _product, initial=integer(1))
            strides = list(reaches)[: len(self.sizes)][::-1]
        offset, *strides = (
            _product(n, integer(lanes)) for n in (self.offset or integer(0), *strides)
        )
        within = lanes > 1
        return [offset, *self.sizes, *[integer(lanes)] * within, *strides, *[integer(1)] * within]

    def layout(self) -> Node:
        return None if self.strides is None else _tiles(self.sizes, self.strides, self.offset)


@dataclass
class Tensor:
    variable: Node
    dtype: DType
    placement: Placement

    def data(self) -> Term:
        return self._pointer("tirx.tensor_data_ptr", self.variable)

    def address(self, indices: Sequence[Node]) -> Term:
        return self._pointer("tirx.address_of", tvm.TensorLoad(self.variable, indices))

    def _pointer(self, operator: str, argument: Node) -> Term:
        return Term(tvm.Call(operator, [argument]), HANDLE)


def _tiles(extents: Sequence[Term], strides: Sequence[Term], offset: Term | None) -> Node:
    shard = [Iter(e.node, s.node, MEMORY_AXIS) for e, s in zip(extents, strides, strict=True)]
    return TileLayout.from_iters(
        shard, [], {MEMORY_AXIS: offset.node} if offset and offset.known != 0 else {}
    )


def _distribution(described: dict[str, Node]) -> Node:
    shard, replica = ([Iter(*tile) for tile in described[part]] for part in ("shard", "replica"))
    return _swizzled(
        TileLayout.from_iters(shard, replica, described["offset"]), described.get("swizzle")
    )


def _swizzled(layout: Node, swizzle: Sequence[int] | None) -> Node:
    if swizzle is None:
        return layout
    *bits, inner = swizzle
    return tirx.ComposeLayout(*bits, layout, bool(inner))


def element_dtype(tensor: ir.Value, declared: str | None) -> DType:
    """A tensor's dtype: the declared one, or else what its type and its accesses say."""
    memref = logical_type(tensor.type)
    if not types.is_strided(memref):
        raise no_counterpart(f"the type {tensor.type}")
    held = dtype_for(memref.element_type)
    if declared is None:
        has_lanes = any("vector_element" in user.attributes for user in users(tensor))
        return held.with_lanes(memref.shape[-1]) if has_lanes else held
    dtype = DType.parse(declared)
    scalar = dtype if dtype.is_scalable else dtype.with_lanes(1)
    has_lanes = dtype.trailing_extent == 1 or memref.shape[-1:] == [dtype.lanes]
    if terms.with_sign(scalar.stored, True) != held or not has_lanes:
        raise CompileError.here(f"the dtype '{dtype}' is not held as {memref}")
    return dtype


def placement_of(memref: ir.Type, dtype: DType, unknown: Callable[[str], Term]) -> Placement:
    """`unknown` gives each `?` of the type in turn, and is told what it stands for."""
    geometry, lanes = types.geometry(memref), dtype.trailing_extent
    rank = len(geometry.sizes) - (lanes > 1)

    def filled(extent: int | None, role: str, scale: int = 1) -> Term:
        return integer(extent // scale) if extent is not None else _divided(unknown(role), scale)

    sizes = [filled(size, f"size{axis}") for axis, size in enumerate(geometry.sizes[:rank])]
    if geometry.row_major:
        return Placement(sizes)
    strides = [filled(s, f"stride{axis}", lanes) for axis, s in enumerate(geometry.strides[:rank])]
    return Placement(sizes, strides, filled(geometry.offset, "offset", lanes))


def _divided(scalars: Term, lanes: int) -> Term:
    if lanes == 1:
        return scalars
    node = scalars.node
    if kind(node) == "prim.Mul" and kind(node.b) == "ir.IntImm" and node.b.value == lanes:
        return Term(node.a, scalars.dtype)
    return terms.binary("floordiv", scalars, lanes)


def tensor_type(dtype: DType, sizes: Sequence[Term], scope: str, align: int, layout: Node) -> Node:
    return tirx.TensorType([size.node for size in sizes], str(dtype), scope, align, layout)


def tensor_of(writer: Writer, value: ir.Value) -> Tensor:
    if not isinstance(tensor := writer.others.get(value), Tensor):
        raise no_counterpart("a tensor that is chosen at run time")
    return tensor


def as_index(term: Term) -> Term:
    """TVM multiplies an index by its stride in the index's own dtype."""
    dtype = term.dtype
    return cast(
        term,
        (INT32 if dtype.bits < 32 or dtype.scalar == "int32" else INT64).with_lanes(dtype.lanes),
    )


def extents_of(writer: Writer, values: Sequence[ir.Value]) -> list[Term]:
    return [as_index(writer.term(value, reused=True)) for value in values]


def _make(
    writer: Writer,
    op: ir.OpView,
    dtype: DType,
    placement: Placement,
    layout: Node,
    data: Term | None,
) -> None:
    attributes = op.attributes
    scope = attribute_value(
        attributes, "scope", "local" if name_of(op) == "memref.alloca" else "global"
    )
    align = attribute_value(attributes, "alignment", 0)
    if data is not None:
        whole = producer(op.operands[0], "tirx.data_pointer")
        inherited = whole and tensor_of(writer, whole.operands[0]).variable.ty.data_alignment
        align = inherited or dtype.bits // 8
    if "distribution" in attributes:
        layout = _distribution(plain(attributes["distribution"]))
    name = attribute_value(attributes, "name") or writer.fresh_name("view" if data else "buffer")
    type_ = tensor_type(dtype, placement.sizes, scope, align, layout)
    writer.others[op.result] = Tensor(declare(writer, name, type_, data), dtype, placement)


def _declared_dtype(op: ir.OpView) -> DType:
    return element_dtype(op.result, attribute_value(op.attributes, "dtype"))


@exports("tirx.alloc", "tirx.view", "memref.alloc", "memref.alloca", pure=True)
def _allocate_or_view(writer: Writer, op: ir.OpView) -> None:
    is_view, dtype = name_of(op) == "tirx.view", _declared_dtype(op)
    dynamic = iter(extents_of(writer, op.operands[is_view:]))
    placement = placement_of(op.result.type, dtype, lambda _role: next(dynamic))
    if not is_view and placement.strides is not None:
        raise no_counterpart("an allocation with strides")
    _make(writer, op, dtype, placement, placement.layout(), _data(writer, op) if is_view else None)


def _data(writer: Writer, view: ir.OpView) -> Term:
    pointer = writer.value(view.operands[0])
    return pointer if kind(pointer.node.ty) == "ir.PtrType" else terms.pointer_to(pointer)


@exports("tirx.layout", pure=True)
def _tiled_view(writer: Writer, op: ir.OpView) -> None:
    rank = logical_type(op.result.type).rank - ("vector_element" in op.attributes)
    *geometry, offset = extents_of(writer, op.operands[1:])
    sizes, tiles = geometry[:rank], geometry[rank:]
    layout = _tiles(tiles[: len(tiles) // 2], tiles[len(tiles) // 2 :], offset)
    swizzle = list(op.attributes["swizzle"]) if "swizzle" in op.attributes else None
    _make(
        writer,
        op,
        _declared_dtype(op),
        Placement(sizes),
        _swizzled(layout, swizzle),
        _data(writer, op),
    )


@exports("memref.cast", "memref.assume_alignment", pure=True)
def _same_tensor(writer: Writer, op: ir.OpView) -> None:
    writer.others[op.result] = tensor_of(writer, op.operands[0])


@exports("memref.dealloc")
def _free(writer: Writer, op: ir.OpView) -> None:
    """A TIRx tensor is freed with its scope."""


def size_along(tensor: Tensor, axis: ir.Value) -> Term:
    sizes, known = [*tensor.placement.sizes, integer(tensor.dtype.lanes)], constant_integer(axis)
    if known is None or not 0 <= known < len(sizes):
        raise no_counterpart("the size of an axis that is chosen at run time")
    return sizes[known]


@exports("memref.dim", cheap=True)
def _size(writer: Writer, op: ir.OpView) -> Term:
    return size_along(tensor_of(writer, op.operands[0]), op.operands[1])


@exports("memref.extract_strided_metadata", pure=True)
def _describe(writer: Writer, op: ir.OpView) -> None:
    tensor, (base, *numbers) = tensor_of(writer, op.operands[0]), op.results
    # Its only use is as the source of a `memref.reinterpret_cast`, which reads the data pointer.
    writer.others[base] = tensor
    for number, term in zip(
        numbers, tensor.placement.in_scalars(tensor.dtype.trailing_extent), strict=True
    ):
        writer.define(number, term)


@exports("memref.reinterpret_cast", pure=True)
def _reshape(writer: Writer, op: ir.OpView) -> None:
    source, dynamic = tensor_of(writer, op.operands[0]), iter(extents_of(writer, op.operands[1:]))
    (offset,), sizes, strides = (
        [
            next(dynamic) if n == types.encode([None])[0] else integer(n)
            for n in op.attributes[f"static_{part}"]
        ]
        for part in ("offsets", "sizes", "strides")
    )
    dtype, placement, have = (
        source.dtype.with_lanes(1),
        Placement(sizes, strides, offset),
        source.variable.ty,
    )
    type_ = tensor_type(dtype, sizes, have.scope, have.data_alignment, placement.layout())
    variable = declare(writer, writer.fresh_name("view"), type_, source.data())
    writer.others[op.result] = Tensor(variable, dtype, placement)
