"""Making tensors, and pointers into them."""

from collections.abc import Sequence
from typing import Any

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.tirx import (
    Allocates,
    InvalidOpError,
    TiledType,
    TirxOp,
    check_optional,
    check_text,
    logical_type,
)


def check_pointer(value: ir.Value) -> None:
    if value.type != types.pointer():
        raise InvalidOpError(f"expects a pointer, got {value.type}")


def check_memref(type_: ir.Type) -> None:
    if not types.is_strided(type_):
        raise InvalidOpError(f"expects a strided memref with no memory space, got {type_}")
    held = type_.element_type
    scalar = held.element_type if types.is_scalable(held) and held.rank == 1 else held
    is_number = types.is_integer(scalar) or isinstance(scalar, ir.FloatType)
    if not is_number or types.bit_width(scalar) not in (8, 16, 32, 64):
        raise InvalidOpError(f"expects elements that are 8- to 64-bit scalars, got {scalar}")


def check_count(what: str, values: Sequence[ir.Value], count: int) -> None:
    if len(values) != count:
        raise InvalidOpError(f"expects {count} {what}, got {len(values)}")


def check_integers(what: str, values: Sequence[ir.Value], count: int) -> None:
    check_count(what, values, count)
    for value in values:
        if not types.is_integer(value.type):
            raise InvalidOpError(f"expects {what} to be scalar integers, got {value.type}")


def check_geometry_operands(type_: ir.Type, operands: Sequence[ir.Value]) -> None:
    """One index for each `?` of a memref type: sizes, then strides, then the offset."""
    check_memref(type_)
    geometry = types.geometry(type_)
    listed = geometry.sizes
    if not geometry.row_major:
        listed += (*geometry.strides, geometry.offset)
    check_count("dynamic sizes, strides and offsets", operands, listed.count(None))


def _check_labels(op: ir.OpView) -> None:
    check_text(op, "name", "dtype", "scope")
    check_optional(op, "distribution", ir.DictAttr, "a dictionary")


class AllocOp(TirxOp, name="alloc", traits=[Allocates]):
    """An uninitialised row-major tensor that lives until its block is left, by any path.

    There is one operand for each dynamic size; a negative size counts as zero. Optional attributes:
    `name`, `dtype` (the TIRx spelling), `scope` (default `global`) and `alignment` in bytes.

    `distribution` records a layout over threads, which no pipeline lowers: `shard` and `replica`
    list `[extent, stride, axis]`, and `offset` maps axes to numbers.
    """

    sizes: Sequence[ext.Operand[ir.IndexType]]
    tensor: ext.Result[Any]

    def check(self) -> None:
        check_geometry_operands(self.result.type, self.operands)
        if not types.geometry(self.result.type).row_major:
            raise InvalidOpError("expects a row-major result; give it strides with 'tirx.view'")
        _check_labels(self)
        check_optional(self, "alignment", ir.IntegerAttr, "an integer")
        if "alignment" in self.attributes:
            alignment = self.attributes["alignment"].value
            if alignment <= 0 or alignment.bit_count() != 1:
                raise InvalidOpError(
                    f"expects an alignment that is a power of two, got {alignment}"
                )


class ViewOp(TirxOp, name="view", traits=[ext.Pure]):
    """A tensor of any element type over the memory at a pointer, which it aliases.

    After the pointer come the dynamic sizes, strides and offset, one for each `?` in the result
    type. Optional attributes: `name`, `dtype`, `scope` and `distribution`.
    """

    data: ext.Operand[Any]
    geometry: Sequence[ext.Operand[ir.IndexType]]
    tensor: ext.Result[Any]

    def check(self) -> None:
        check_pointer(self.operands[0])
        check_geometry_operands(self.result.type, self.operands[1:])
        _check_labels(self)


class LayoutOp(TirxOp, name="layout", traits=[ext.Pure]):
    """A tiled, and perhaps swizzled, tensor over the memory at a pointer.

    After the pointer come the logical shape, the tile extents, as many tile strides, and an offset.
    An element's row-major position in the shape is split into digits over the extents; its address
    is the offset plus each digit times its stride. With `vector_element`, the result's last extent
    holds the lanes of one element, and the operands count whole elements.

    `swizzle = array<i64: keep, width, distance, inner>` then exclusive-ors two groups of `width`
    address bits that lie `distance` apart above the low `keep` bits: the higher group into the
    lower if `inner` is 1, and the lower into the higher if it is 0.
    """

    data: ext.Operand[Any]
    geometry: Sequence[ext.Operand[ir.IndexType]]
    tensor: ext.Result[TiledType]

    def check(self) -> None:
        check_pointer(self.operands[0])
        logical = logical_type(self.result.type)
        check_memref(logical)
        rank = indexed_rank(self, logical)
        tiles = max(0, (len(self.operands) - 2 - rank) // 2)
        check_count("sizes, extents, strides and offsets", self.operands[1:], rank + 2 * tiles + 1)
        _check_labels(self)
        check_optional(self, "swizzle", ir.DenseI64ArrayAttr, "an array of i64")
        if "swizzle" in self.attributes:
            bits = list(self.attributes["swizzle"])
            if len(bits) != 4 or min(bits) < 0 or bits[1] > bits[2] or sum(bits[:3]) > 62:
                raise InvalidOpError(
                    "expects a swizzle [keep, width, distance, inner] with width <= distance"
                )


def indexed_rank(op: ir.OpView, logical: ir.Type) -> int:
    """How many indices a tensor takes: with `vector_element`, its last extent is the lanes."""
    if "vector_element" not in op.attributes:
        return int(logical.rank)
    geometry = types.geometry(logical)
    if not geometry.sizes or not geometry.sizes[-1] or geometry.strides[-1] != 1:
        raise InvalidOpError("expects vector elements to be a constant last extent of stride 1")
    return int(logical.rank) - 1


class DataPointerOp(TirxOp, name="data_pointer", traits=[ext.Pure]):
    """The pointer that a tensor is laid out from, before its offset is added."""

    tensor: ext.Operand[Any]
    pointer: ext.Result[Any]

    def check(self) -> None:
        check_memref(logical_type(self.operands[0].type))
        check_pointer(self.result)


class DisjointOp(TirxOp, name="disjoint", traits=[ext.Pure]):
    """Whether the address ranges that two memrefs span have no byte in common."""

    first: ext.Operand[Any]
    second: ext.Operand[Any]
    apart: ext.Result[ir.IntegerType[1]]

    def check(self) -> None:
        for operand in self.operands:
            check_memref(operand.type)


class ReleaseOp(TirxOp, name="release"):
    """Frees heap memory. It stands at the end of the block that allocated, and no exit skips it.

    The optional attribute `routine` names the C function that frees it, if not the CPU runtime's.
    """

    pointer: ext.Operand[Any]

    def check(self) -> None:
        check_text(self, "routine")
        check_pointer(self.operands[0])


class StringOp(TirxOp, name="string", traits=[ext.Pure]):
    """A pointer to constant text that ends with a zero byte."""

    text: ir.StringAttr
    pointer: ext.Result[Any]

    def check(self) -> None:
        check_pointer(self.result)


class StaticHandleOp(TirxOp, name="static_handle", traits=[Allocates]):
    """The address of a pointer-sized slot of this op's own, null at first and kept across calls."""

    pointer: ext.Result[Any]

    def check(self) -> None:
        check_pointer(self.result)
