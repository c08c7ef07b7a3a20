"""Moving between memrefs and raw pointers, in upstream dialects."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.bindings import LLVMStructType, ir
from tirx_dialect.traversal import constant_integer
from tirx_dialect.types import Extent

Number: TypeAlias = ir.Value | int
"""An index, as a Python int where it is known."""

_UNBOUNDED = 1 << 48


def as_number(index: ir.Value) -> Number:
    known = constant_integer(index)
    return index if known is None else known


def add(left: Number, right: Number) -> Number:
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    if isinstance(left, int):
        left, right = right, left
    return left if isinstance(right, int) and right == 0 else emit.arith("addi", left, right)


def multiply(left: Number, right: Number) -> Number:
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    if isinstance(left, int):
        left, right = right, left
    return left if isinstance(right, int) and right == 1 else emit.arith("muli", left, right)


def sum_of(form: Affine, as_type: Callable[[Number], ir.Value]) -> ir.Value:
    """Build a form, at the type that `as_type` gives its terms."""
    products = (multiply(as_type(term), count) for term, count in form.terms.items())
    return as_type(add(functools.reduce(add, products, 0), form.constant))


def element_bytes(memref_type: ir.Type) -> int:
    return math.ceil(types.bit_width(memref_type.element_type) / 8)


@dataclass
class Placement:
    """The run-time counterpart of `types.Geometry`."""

    sizes: list[Number]
    strides: list[Number]
    offset: Number

    @staticmethod
    def of(memref: ir.Value) -> "Placement":
        geometry = types.geometry(memref.type)
        known = [geometry.offset, *geometry.sizes, *geometry.strides]
        actual: Sequence[Number] = [0] * len(known)
        if None in known:
            results = [types.memref(memref.type.element_type, [])] + [types.index()] * len(known)
            actual = list(emit.op("memref.extract_strided_metadata", [memref], results).results)[1:]
        merged = [at if value is None else value for value, at in zip(known, actual, strict=True)]
        rank = len(geometry.sizes)
        return Placement(merged[1 : 1 + rank], merged[1 + rank :], merged[0])

    @staticmethod
    def filled(memref_type: ir.Type, dynamic: Sequence[ir.Value]) -> "Placement":
        """A type's geometry, its `?` filled in order: sizes, then any strides and offset."""
        geometry, supply = types.geometry(memref_type), iter(dynamic)

        def fill(extents: Sequence[Extent]) -> list[Number]:
            return [next(supply) if extent is None else extent for extent in extents]

        sizes = fill(geometry.sizes)
        if not geometry.row_major:
            return Placement(sizes, fill(geometry.strides), fill([geometry.offset])[0])
        strides: list[Number] = [1] * len(sizes)
        for axis in reversed(range(len(sizes) - 1)):
            strides[axis] = multiply(strides[axis + 1], sizes[axis + 1])
        return Placement(sizes, strides, 0)

    def flatten(self, indices: Sequence[Number]) -> Number:
        """The distance of an element from the data pointer, in elements. Missing indices are 0."""
        flat = self.offset
        for index, stride in zip(indices, self.strides, strict=False):
            flat = add(flat, multiply(index, stride))
        return flat

    def extent(self) -> tuple[Number, Number]:
        """The distances of the lowest element and past the highest, unless there is none."""
        lowest, highest = self.offset, add(self.offset, 1)
        for size, stride in zip(self.sizes, self.strides, strict=True):
            reach = multiply(add(size, -1), stride)
            if isinstance(reach, int):
                lowest, highest = add(lowest, min(reach, 0)), add(highest, max(reach, 0))
            else:
                lowest = add(lowest, emit.arith("minsi", reach, 0))
                highest = add(highest, emit.arith("maxsi", reach, 0))
        return lowest, highest


def descriptor_type(memref_type: ir.Type) -> ir.Type:
    """The struct that the llvm dialect holds a ranked memref in."""
    fields = [types.pointer(), types.pointer(), types.integer(64)]
    if rank := memref_type.rank:
        fields += [types.parse(f"!llvm.array<{rank} x i64>")] * 2
    return LLVMStructType.get_literal(fields)


def cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    """A cast between two types that lower to the same LLVM type, where it vanishes."""
    if value.type == type_:
        return value
    return emit.value("builtin.unrealized_conversion_cast", [value], type_)


def _position(field: int) -> emit.Attributes:
    return {"position": ir.DenseI64ArrayAttr.get([field])}


def struct_field(struct: ir.Value, field: int, type_: ir.Type) -> ir.Value:
    return emit.value("llvm.extractvalue", [struct], type_, _position(field))


def data_pointer(memref: ir.Value) -> ir.Value:
    # A round trip through an integer would hide the pointer's origin from LLVM's alias analysis.
    return struct_field(cast(memref, descriptor_type(memref.type)), 1, types.pointer())


def memref_at(pointer: ir.Value, memref_type: ir.Type, placement: Placement) -> ir.Value:
    """A memref of the given type over the memory at `pointer`."""
    scalar_type = types.memref(memref_type.element_type, [])
    struct = descriptor_type(scalar_type)
    descriptor = emit.value("llvm.mlir.poison", (), struct)
    for field, held in enumerate((pointer, pointer, emit.word(0))):
        descriptor = emit.value("llvm.insertvalue", [descriptor, held], struct, _position(field))
    geometry = types.geometry(memref_type)
    groups = {
        "static_offsets": ([geometry.offset], [placement.offset]),
        "static_sizes": (geometry.sizes, placement.sizes),
        "static_strides": (geometry.strides, placement.strides),
    }
    operands, counts, attributes = [cast(descriptor, scalar_type)], [1], {}
    for name, (known, actual) in groups.items():
        attributes[name] = ir.DenseI64ArrayAttr.get(types.encode(known))
        operands += [emit.to_index(a) for k, a in zip(known, actual, strict=True) if k is None]
        counts.append(list(known).count(None))
    attributes |= emit.segments(*counts)
    return emit.value("memref.reinterpret_cast", operands, memref_type, attributes)


def unbounded_view(
    pointer: ir.Value, scalar: ir.Type, element_shape: Sequence[int] = ()
) -> ir.Value:
    """A `tirx.view` of all the memory from `pointer` on, with one index and no real end."""
    type_ = types.memref(scalar, [None, *element_shape])
    return emit.value("tirx.view", [pointer, emit.index(_UNBOUNDED)], type_)


def element_pointer(memref: ir.Value, indices: Sequence[Number]) -> ir.Value:
    flat = Placement.of(memref).flatten(indices)
    return emit.offset_pointer(data_pointer(memref), multiply(flat, element_bytes(memref.type)))
