"""Tensors: their types, their elements, and making new ones."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

from tirx_dialect import emit as ops
from tirx_dialect.traversal import producer
from tirx_mlir.builder.tensors import DEFAULT_ALIGNMENT
from tirx_mlir.script import views
from tirx_mlir.script.building import bind, builder, emit
from tirx_mlir.script.expressions import (
    Expr,
    Operand,
    PrimType,
    Ptr,
    Type,
    Var,
    as_expr,
    as_type,
    cast,
    dtype_of,
    known,
)
from tirx_mlir.script.layouts import Layout, TileLayout, as_tuple, row_major
from tirx_mlir.script.nodes import error
from tirx_mlir.script.operators import call, ramp
from tirx_mlir.script.python_values import DTypeName, parsed_dtype
from tirx_mlir.script.symbolic import constant_value
from tirx_mlir.script.views import Geometry

Shape = Sequence[Operand] | Operand
_MAKERS = ("tirx.alloc", "tirx.view", "tirx.layout")


class Tensor(Type, kind="tirx.TensorType"):
    """The type of a tensor. Without a layout it is row-major."""

    shape: list[Expr]
    dtype: PrimType
    layout: Layout | None

    def __init__(
        self,
        shape: Shape,
        dtype: object = "float32",
        scope: str = "global",
        align: int = 0,
        layout: Layout | str | None = None,
        *,
        data: Expr | None = None,
        data_alignment: int = 0,
    ) -> None:
        sizes = [as_expr(size) for size in as_tuple(shape)]
        if not all(dtype_of(size).is_integer and dtype_of(size).lanes == 1 for size in sizes):
            raise error("the sizes of a tensor are scalar integers")
        if layout == "default":
            layout = TileLayout.from_iters(row_major(sizes))
        if not isinstance(layout, Layout | None):
            raise error(
                f"a layout is a T.TileLayout, a T.ComposeLayout or 'default', not {layout!r}"
            )
        alignment = max(align, data_alignment)
        super().__init__(
            shape=sizes,
            dtype=PrimType(dtype),
            scope=scope if data is None else data.ty.scope,
            data_alignment=alignment if alignment > 0 else DEFAULT_ALIGNMENT,
            layout=layout,
        )

    def variable(self, name: str) -> "TensorVar":
        return TensorVar(name, self)

    def __repr__(self) -> str:
        return f"{self.dtype} tensor"


class _Storage(Expr):
    is_new_scalar = False
    """Whether it was just allocated, so that the name which it is given can be assigned to."""

    @property
    def value(self) -> Self:
        """Itself. TVM's allocations give a wrapper, which plain functions open with `.value`."""
        self.is_new_scalar = False
        return self


class Element(_Storage, kind="ir.TensorLoad"):
    """An element of a tensor, or several as a vector. It is read where a statement uses it."""

    source: "TensorVar"
    indices: list[Expr]

    def __init__(self, source: "TensorVar", indices: Any) -> None:
        if not isinstance(source, TensorVar):
            raise error(f"expected a tensor, got {source!r}")
        parts, shape = as_tuple(indices), source.shape
        if len(parts) != len(shape):
            hint = "; .sub[...] makes a view" * (len(parts) < len(shape))
            raise error(f"'{source.name}' takes {len(shape)} indices, got {len(parts)}{hint}")
        positions = list(map(_index, parts, shape))
        dtype = parsed_dtype(source.dtype)
        lanes = dtype_of(positions[-1]).lanes if positions else 1
        wide = dtype if lanes == 1 else dtype.with_lanes(lanes * dtype.lanes)
        super().__init__(PrimType(wide), source=source, indices=positions)

    def store(self, value: object) -> None:
        emit("ir.TensorStore", dest=self.source, indices=self.indices, value=cast(value, self.ty))


def _index(part: Any, size: Expr) -> Expr:
    """A slice of constant length is a ramp."""
    if not isinstance(part, slice):
        return as_expr(part)
    start, step = as_expr(0 if part.start is None else part.start), part.step
    length = constant_value((size if part.stop is None else part.stop) - start)
    if length is None or not (stride := 1 if step is None else known(step)) or length * stride <= 0:
        raise error("a slice is a vector, so it needs a constant length and step")
    return ramp(start, stride, len(range(0, length, stride)))


class _Slicer:
    def __init__(self, slice_: Callable[[Sequence[Any]], "TensorVar"]) -> None:
        self._slice = slice_

    def __getitem__(self, parts: Any) -> "TensorVar":
        return self._slice(as_tuple(parts))


class TensorVar(Var, _Storage):
    """A tensor. Its views share its memory."""

    ty: Tensor

    def __getitem__(self, indices: Any) -> Element:
        return Element(self, indices)

    def __setitem__(self, indices: Any, value: Operand) -> None:
        Element(self, indices).store(value)

    def __iter__(self) -> NoReturn:
        raise error("a tensor cannot be iterated; loop over the range of its shape")

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return self is other

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return self is not other

    __hash__ = Var.__hash__

    @property
    def shape(self) -> list[Expr]:
        return list(self.ty.shape)

    @property
    def ndim(self) -> int:
        return len(self.ty.shape)

    @property
    def dtype(self) -> DTypeName:
        return self.ty.dtype.dtype

    @property
    def layout(self) -> Layout | None:
        return self.ty.layout

    @property
    def data_alignment(self) -> int:
        return int(self.ty.data_alignment)

    @property
    def data(self) -> Expr:
        """The pointer that the layout counts from."""
        return call("tirx.tensor_data_ptr", [self], Ptr(self.dtype, self.scope()))

    def scope(self) -> str:
        return str(self.ty.scope)

    def ptr_to(self, indices: Sequence[Operand]) -> Expr:
        return address_of(self[indices])

    def vload(self, begin: Shape, dtype: object = None, mask: Operand | None = None) -> Expr:
        """A vector of `dtype` from consecutive elements, but for lanes where `mask` is false."""
        indices = self._from(begin, parsed_dtype(dtype or self.dtype).lanes)
        return self[indices] if mask is None else masked_load(self, *indices, mask)

    def vstore(self, begin: Shape, value: Operand, mask: Operand | None = None) -> None:
        """Store a vector in consecutive elements, but for the lanes where `mask` is false."""
        indices = self._from(begin, dtype_of(as_expr(value)).lanes)
        if mask is None:
            self[indices] = value
        else:
            masked_store(self, value, *indices, mask)

    def _from(self, begin: Shape, lanes: int) -> list[Operand]:
        *outer, last = as_tuple(begin)
        return [*outer, ramp(last, 1, max(lanes // self.dtype.lanes, 1))]

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.shape, self.layout)

    def _viewed(self, geometry: Geometry, dtype: object = None) -> "TensorVar":
        described = dtype or self.dtype, self.scope(), self.data_alignment, geometry.layout
        return decl_tensor(self.data, ty_args=[Tensor(geometry.shape, *described)])

    def view(self, *shape: Any, layout: Layout | None = None) -> "TensorVar":
        """Another shape, in which one size may be -1; or the same bytes as another dtype."""
        if len(shape) == 1 and isinstance(dtype := shape[0], str | PrimType | type):
            dtypes = parsed_dtype(self.dtype), parsed_dtype(dtype)
            return self._viewed(views.retyped(self.geometry, *dtypes), dtype)
        sizes = as_tuple(shape[0]) if len(shape) == 1 else shape
        if layout is not None:
            return self._viewed(Geometry(sizes, layout))
        return self._viewed(views.reshaped(self.geometry, sizes))

    def permute(self, *order: int) -> "TensorVar":
        return self._viewed(views.permuted(self.geometry, order))

    def rearrange(self, pattern: str, /, **sizes: int) -> "TensorVar":
        """Split, reorder and merge dimensions, as in `A.rearrange("(a b) c -> b (a c)", a=2)`."""
        return self._viewed(views.rearranged(self.geometry, pattern, sizes))

    @property
    def sub(self) -> _Slicer:
        """`A.sub[i, 2:6]` is a view. An index drops its dimension, and a slice narrows it."""
        return _Slicer(lambda parts: self._viewed(views.sliced(self.geometry, parts)))

    def rename(self, name: str) -> None:
        """Name a new tensor, and what it is a view of if that has no name either."""
        if self.name or not builder().variables.is_bound(self):
            return
        self.name, value = name, builder().tensor(self).value
        while (maker := producer(value, *_MAKERS)) and "name" not in maker.attributes:
            maker.attributes["name"] = ops.attribute(name)
            if not maker.operands or not (data := producer(maker.operands[0], "tirx.data_pointer")):
                break
            value = data.operands[0]


def address_of(place: Expr, *, ty: object = None) -> Expr:
    """A pointer to an element, to a tensor's first element, or to a copy of a variable."""
    if isinstance(place, TensorVar):
        place = place[[0] * len(place.shape)]
    if isinstance(place, Element):
        pointer = Ptr(place.source.dtype, place.source.scope())
    elif isinstance(place, Var):
        pointer = Ptr(place.ty)
    else:
        raise error("only a tensor, one of its elements or a variable has an address")
    return call("tirx.address_of", [place], ty or pointer)


def tensor_data_ptr(tensor: TensorVar, *, ty: object = None) -> Expr:
    return tensor.data


def masked_load(tensor: TensorVar, *indices_and_mask: Operand, ty: object = None) -> Expr:
    """Load the lanes for which the last operand is true. The others touch no memory."""
    place = Element(tensor, indices_and_mask[:-1])
    return call("tirx.masked_load", [tensor, *place.indices, indices_and_mask[-1]], ty or place.ty)


def masked_store(
    tensor: TensorVar, value: Operand, *indices_and_mask: Operand, ty: object = None
) -> None:
    """Store the lanes for which the last operand is true. The others touch no memory."""
    place = Element(tensor, indices_and_mask[:-1])
    operands = [tensor, cast(value, place.ty), *place.indices, indices_and_mask[-1]]
    call("tirx.masked_store", operands, "void")


def tensor_store(dest: TensorVar, indices: Any, value: Operand) -> None:
    Element(dest, indices).store(value)


def is_scalar_storage(place: object) -> bool:
    tensor = place.source if isinstance(place, Element) else place
    return isinstance(tensor, TensorVar) and list(map(known, tensor.shape)) == [1]


def assign(place: Expr, value: object) -> None:
    """Store in an element, in a mutable scalar, or in a tensor of one element."""
    if isinstance(place, TensorVar) and is_scalar_storage(place):
        place = place[0]
    if not isinstance(place, Element):
        raise error(f"{place!r} cannot be assigned to; only an element or a mutable scalar can")
    place.store(value)


def _made(operator: str, operands: Sequence[Expr], ty_args: Sequence[Tensor]) -> TensorVar:
    if len(ty_args) != 1 or not isinstance(as_type(ty_args[0]), Tensor):
        raise error("ty_args must hold one T.Tensor(...)")
    made = bind(call(operator, operands, ty_args[0]))
    assert isinstance(made, TensorVar)
    return made


def alloc_tensor(*, ty_args: Sequence[Tensor], **_hints: object) -> TensorVar:
    """New, uninitialised memory: `T.alloc_tensor(ty_args=[T.Tensor(shape, dtype, scope)])`."""
    return _made("tirx.alloc_tensor", [], ty_args)


def decl_tensor(data: Expr, *, ty_args: Sequence[Tensor], **_hints: object) -> TensorVar:
    """A tensor over a pointer: `T.decl_tensor(A.data, ty_args=[T.Tensor(shape, dtype)])`."""
    return _made("tirx.decl_tensor", [as_expr(data)], ty_args)


class Allocator:
    """Allocates uninitialised tensors in one storage scope."""

    def __init__(self, scope: str) -> None:
        self._scope = scope

    def __call__(
        self,
        shape: Shape,
        dtype: object = "float32",
        *,
        scope: str | None = None,
        align: int = 0,
        layout: Layout | str | None = None,
        annotations: object = None,
    ) -> TensorVar:
        return alloc_tensor(ty_args=[Tensor(shape, dtype, scope or self._scope, align, layout)])


def _scalar(tensor: TensorVar) -> Element:
    element = tensor[0]
    element.is_new_scalar = True
    return element


def alloc_scalar(dtype: object = "float32", scope: str = "global", **_hints: object) -> Element:
    """A mutable scalar, uninitialised."""
    return _scalar(alloc_tensor(ty_args=[Tensor(1, dtype, scope)]))


def shared_scalar(dtype: object = "float32", **_hints: object) -> Element:
    return alloc_scalar(dtype, "shared")


def local_scalar(
    dtype: object = "float32", init: Operand | None = None, *, name: str = "", **_hints: object
) -> Element:
    scalar = alloc_scalar(dtype, "local")
    if name:
        scalar.source.rename(name)
    if init is not None:
        scalar.store(init)
    return scalar


def decl_scalar(dtype: object, data: Expr, scope: str, layout: Layout | None = None) -> Element:
    """A mutable scalar over a pointer."""
    return _scalar(decl_tensor(data, ty_args=[Tensor(1, dtype, scope, layout=layout)]))
