"""Tensors: their types, making them, and reading and writing them."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, HANDLE, INT64, DType
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_dialect.ops.access import Access
from tirx_dialect.tirx import TiledType
from tirx_dialect.traversal import producer
from tirx_lowering.addressing import Number, Placement, add, element_bytes, multiply
from tirx_mlir.builder.expressions import Expr, as_index, broadcast, cast, constant

DEFAULT_ALIGNMENT = 64
MAX_ELEMENTS = 1 << 56


@dataclass(frozen=True)
class Tiling:
    """A layout that is more than one stride for each dimension. See `tirx.layout`."""

    extents: Sequence[Number]
    strides: Sequence[Number]
    offset: Number
    swizzle: Sequence[int] | None = None


@dataclass(frozen=True)
class TensorSpec:
    """A TIRx tensor type, with its run-time extents as index values. All count whole elements."""

    dtype: DType
    shape: Sequence[Number]
    strides: Sequence[Number] | None = None
    offset: Number = 0
    tiling: Tiling | None = None
    scope: str = "global"
    alignment: int = DEFAULT_ALIGNMENT
    distribution: emit.Attributes | None = None

    def _in_scalars(self) -> tuple[list[Number], list[Number] | None, Number]:
        """Sizes, strides and offset for a memref, where the lanes are a last dimension."""
        lanes = self.dtype.trailing_extent
        within = [lanes] * (lanes > 1)
        if self.strides is None:
            return [*self.shape, *within], None, 0
        strides = [multiply(stride, lanes) for stride in self.strides] + [1] * len(within)
        return [*self.shape, *within], strides, multiply(self.offset, lanes)

    def memref(self) -> tuple[ir.Type, list[ir.Value]]:
        """The memref type, and the values of its dynamic sizes, strides and offset."""
        sizes, strides, offset = self._in_scalars()
        return self.memref_type(), [
            n for n in (*sizes, *(strides or ()), offset) if not isinstance(n, int)
        ]

    def memref_type(self) -> ir.Type:
        if self.dtype.is_handle:
            raise UnsupportedError.here("a tensor cannot hold pointers")
        lanes, within = self.dtype.trailing_extent, self.dtype.trailing_extent > 1

        def known(number: Number, scale: int = 1) -> int | None:
            return number * scale if isinstance(number, int) else None

        sizes = [known(size) for size in self.shape] + [lanes] * within
        fixed = [size for size in sizes if size is not None]
        if min(fixed, default=0) < 0 or math.prod(filter(None, fixed)) > MAX_ELEMENTS:
            raise CompileError.here(f"a tensor has from 0 to 2**56 elements, not the sizes {fixed}")
        scalar = (self.dtype if self.dtype.is_scalable else self.dtype.with_lanes(1)).stored.type
        if self.strides is None:
            return types.memref(scalar, sizes)
        strides = [known(stride, lanes) for stride in self.strides] + [1] * within
        return types.memref(scalar, sizes, strides, known(self.offset, lanes))

    def span(self) -> Number:
        """How many elements lie from the data pointer to just past the highest one."""
        layout = self.tiling or Tiling(self.shape, self.strides or (), self.offset)
        total = add(layout.offset, 1)
        for extent, stride in zip(layout.extents, layout.strides, strict=True):
            reach = multiply(add(extent, -1), stride)
            total = add(
                total, max(reach, 0) if isinstance(reach, int) else emit.arith("maxsi", reach, 0)
            )
        if layout.swizzle is None:
            return total
        # A swizzle moves an element anywhere within its block.
        keep, width, distance, inner = layout.swizzle
        block = 1 << keep + width + (0 if inner else distance)
        total = add(total, block - 1)
        return total & -block if isinstance(total, int) else emit.arith("andi", total, -block)

    def labels(self, name: str) -> dict[str, object]:
        """The attributes that keep what the memref type does not say."""
        is_implied = self.dtype == DType.signed_for(self.dtype.stored.with_lanes(1).type)
        scope = None if self.scope == "global" else self.scope
        return {
            "name": name or None,
            "dtype": None if is_implied else str(self.dtype),
            "scope": scope,
            "distribution": self.distribution,
        }


@dataclass(frozen=True)
class Tensor:
    """A tensor value. One of no dimensions is held as one of a single element."""

    value: ir.Value
    dtype: DType
    rank: int

    def _access(self, indices: Sequence[Expr], mask: Expr | None = None) -> Access:
        if len(indices) != self.rank:
            raise CompileError.here(f"the tensor takes {self.rank} indices, got {len(indices)}")
        if any(index.dtype.lanes > 1 for index in indices[:-1]):
            raise CompileError.here("only the last index may be a vector")
        if self.dtype.is_scalable and any(index.dtype.is_scalable for index in indices):
            raise CompileError.here(f"a tensor of {self.dtype} cannot have a scalable index")
        positions = [as_index(index) for index in indices] or [emit.index(0)]
        access = Access(self.value, positions, vector_element=self.dtype.trailing_extent > 1)
        if mask is not None:
            access.mask = cast(mask, BOOL.with_lanes(types.lanes(access.value_type))).value
        return access

    def load(self, indices: Sequence[Expr], mask: Expr | None = None) -> Expr:
        (value,) = self._access(indices, mask).emit()
        dtype = self.dtype.with_lanes(types.lanes(value.type))
        return cast(Expr(value, dtype.stored), dtype)

    def store(self, indices: Sequence[Expr], stored: Expr, mask: Expr | None = None) -> None:
        access = self._access(indices, mask)
        dtype = self.dtype.with_lanes(types.lanes(access.value_type))
        if stored.dtype.lanes == 1:
            stored = broadcast(stored, dtype.lanes)
        if stored.dtype != dtype:
            raise CompileError.here(f"cannot store {stored.dtype} where the tensor holds {dtype}")
        access.stored = cast(stored, dtype.stored).value
        access.emit()

    def address(self, indices: Sequence[Expr]) -> Expr:
        """A pointer to an element; for a vector index, to its first lane's."""
        first_lanes = [Expr(emit.extract(i.value, 0), i.dtype.with_lanes(1)) for i in indices]
        return Expr(self._access(first_lanes).emit_address(), HANDLE)

    def data(self) -> Expr:
        return Expr(emit.value("tirx.data_pointer", [self.value], types.pointer()), HANDLE)


def _with_a_dimension(spec: TensorSpec) -> TensorSpec:
    if spec.shape:
        return spec
    return dataclasses.replace(spec, shape=[1], strides=None if spec.strides is None else [1])


def view(data: Expr, spec: TensorSpec, name: str = "") -> Tensor:
    if not data.dtype.is_handle:
        raise CompileError.here(f"a tensor is declared over a pointer, not over {data.dtype}")
    held = _with_a_dimension(spec)
    if (tiling := spec.tiling) is None:
        type_, dynamic = held.memref()
        value = emit.value("tirx.view", [data.value, *dynamic], type_, spec.labels(name))
    else:
        geometry = map(
            emit.to_index, (*held.shape, *tiling.extents, *tiling.strides, tiling.offset)
        )
        swizzle = tiling.swizzle and ir.DenseI64ArrayAttr.get(list(tiling.swizzle))
        attributes = {
            **spec.labels(name),
            "swizzle": swizzle,
            "vector_element": spec.dtype.trailing_extent > 1,
        }
        type_ = TiledType.get(held.memref_type())
        value = emit.value("tirx.layout", [data.value, *geometry], type_, attributes)
    return Tensor(value, spec.dtype, len(spec.shape))


def allocate(spec: TensorSpec, name: str = "", *, op_name: str = "tirx.alloc") -> Tensor:
    if spec.strides is not None or spec.tiling is not None:
        flat = TensorSpec(spec.dtype, [spec.span()], scope=spec.scope, alignment=spec.alignment)
        return view(allocate(flat, name, op_name=op_name).data(), spec, name)
    type_, dynamic = _with_a_dimension(spec).memref()
    alignment = spec.alignment if spec.alignment > DEFAULT_ALIGNMENT else None
    value = emit.value(op_name, dynamic, type_, {**spec.labels(name), "alignment": alignment})
    return Tensor(value, spec.dtype, len(spec.shape))


def from_argument(argument: ir.Value, spec: TensorSpec, name: str) -> Tensor:
    """The tensor that a function's memref argument stands for."""
    plain = Tensor(argument, spec.dtype, len(spec.shape))
    if spec.tiling is not None:
        count = functools.reduce(multiply, spec.shape, 1)
        problem = f"the tiled layout of '{name}' does not fit in its shape's elements"
        _require("sle", spec.span(), count, problem, unless_below=(count, 1))
    return plain if spec.shape and spec.tiling is None else view(plain.data(), spec, name)


def as_argument(tensor: Tensor, wanted: ir.Type, name: str) -> ir.Value:
    """A tensor as the memref that the parameter `name` takes, with the same elements.

    Sizes and strides that may differ from the parameter's are checked at run time.
    """
    if tensor.value.type == wanted:
        return tensor.value
    geometry = types.geometry(wanted)
    if layout := producer(tensor.value, "tirx.layout"):
        data, *shape = layout.operands
        sizes = [size for size, known in zip(shape, geometry.sizes, strict=False) if known is None]
        return emit.value("tirx.view", [data, *sizes], wanted)
    have = Placement.of(tensor.value)
    start = tensor.address([constant(INT64, 0)] * tensor.rank).value
    if geometry.offset:
        start = emit.offset_pointer(start, -geometry.offset * element_bytes(wanted))
    if not tensor.rank:
        return emit.value("tirx.view", [start], wanted)
    pairs = list(zip(geometry.sizes, have.sizes, strict=True))
    if not geometry.row_major:
        pairs += [*zip(geometry.strides, have.strides, strict=True), (geometry.offset, 0)]
    dynamic: list[Any] = [actual for known, actual in pairs if known is None]
    want, problem = Placement.filled(wanted, dynamic), f"'{name}' takes another shape or layout"
    for actual, needed in zip(have.sizes, want.sizes, strict=True):
        _require("eq", actual, needed, problem)
    if not (geometry.row_major and types.geometry(tensor.value.type).row_major):
        for actual, needed, size in zip(have.strides, want.strides, have.sizes, strict=True):
            _require("eq", actual, needed, problem, unless_below=(size, 2))
    return emit.value("tirx.view", [start, *map(emit.to_index, dynamic)], wanted)


def _require(
    relation: str,
    left: Number,
    right: Number,
    problem: str,
    unless_below: tuple[Number, int] = (0, 0),
) -> None:
    """Require `eq` or `sle` of two numbers: now if they are known, and else at run time.

    `unless_below` is a number of elements, and the least one at which the relation matters.
    """
    count, least = unless_below
    if left is right or (isinstance(count, int) and count < least):
        return
    if isinstance(left, int) and isinstance(right, int) and isinstance(count, int):
        if left > right or (left < right and relation == "eq"):
            raise CompileError.here(problem)
        return
    holds = emit.compare(relation, emit.to_index(left), emit.to_index(right))
    holds = emit.arith("ori", holds, emit.compare("slt", emit.to_index(count), least))
    emit.op("tirx.assert", [holds], (), {"kind": "ValueError", "message": [problem]})
