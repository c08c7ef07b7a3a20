"""Making and taking apart the builtin types that tirx IR uses."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect.bindings import ir

Extent = int | None
"""A size, stride or offset in a type. None stands for one known only at run time."""

_DYNAMIC = -(1 << 63)


@functools.cache
def parse(spelling: str) -> ir.Type:
    """A type of the shared context, by its fixed spelling."""
    from tirx_dialect.context import shared_context

    return ir.Type.parse(spelling, shared_context())


def integer(bits: int) -> ir.Type:
    return parse(f"i{bits}")


def index() -> ir.Type:
    return parse("index")


def pointer() -> ir.Type:
    return parse("!llvm.ptr")


def element(type_: ir.Type) -> ir.Type:
    """A vector's lane type; any other type unchanged."""
    return type_.element_type if isinstance(type_, ir.VectorType) else type_


class Scalable(int):
    """A number of lanes that the machine multiplies by its `vscale`. It equals no fixed number."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scalable) and int(self) == int(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return ~int(self)

    def __mul__(self, factor: int) -> "Scalable":
        return Scalable(int(self) * int(factor))

    __rmul__ = __mul__


def is_scalable(type_: ir.Type) -> bool:
    return isinstance(type_, ir.VectorType) and type_.scalable


def lanes(type_: ir.Type) -> int:
    if not isinstance(type_, ir.VectorType) or not type_.rank:
        return 1
    return Scalable(type_.shape[-1]) if type_.scalable else int(type_.shape[-1])


@functools.cache
def with_lanes(scalar: ir.Type, count: int) -> ir.Type:
    extent = f"[{count}]" if isinstance(count, Scalable) else count
    return scalar if count == 1 else parse(f"vector<{extent}x{scalar}>")


def like(model: ir.Type, scalar: ir.Type) -> ir.Type:
    """`scalar` in the shape of `model`."""
    if not isinstance(model, ir.VectorType):
        return scalar
    return ir.VectorType.get(model.shape, scalar, scalable=model.scalable_dims)


def is_integer(type_: ir.Type) -> bool:
    """Whether this is `index` or a signless scalar integer wider than one bit."""
    if isinstance(type_, ir.IntegerType):
        return bool(type_.is_signless and 1 < type_.width <= 64)
    return isinstance(type_, ir.IndexType)


def bit_width(scalar: ir.Type) -> int:
    return int(scalar.width) if isinstance(scalar, ir.IntegerType | ir.FloatType) else 64


def integer_limits(bits: int, *, signed: bool) -> tuple[int, int]:
    """The least and the greatest integer of a width."""
    least = -(1 << bits - 1) if signed else 0
    return least, least + (1 << bits) - 1


def _known(values: Sequence[int]) -> tuple[Extent, ...]:
    return tuple(None if value == _DYNAMIC else value for value in values)


def encode(extents: Sequence[Extent]) -> list[int]:
    """Extents as MLIR's attributes and types spell them."""
    return [_DYNAMIC if extent is None else extent for extent in extents]


@dataclass(frozen=True)
class Geometry:
    """What a memref type says about where its elements are. Strides and offset count elements."""

    sizes: tuple[Extent, ...]
    strides: tuple[Extent, ...]
    offset: Extent
    row_major: bool


def is_strided(type_: ir.Type) -> bool:
    """Whether this is a ranked memref in the default memory space with strides for a layout."""
    if not isinstance(type_, ir.MemRefType) or type_.memory_space is not None:
        return False
    return isinstance(type_.layout, ir.StridedLayoutAttr) or bool(
        type_.affine_map == ir.AffineMap.get_identity(type_.rank, type_.context)
    )


@functools.cache
def geometry(memref_type: ir.Type) -> Geometry:
    strides, offset = memref_type.get_strides_and_offset()
    row_major = not isinstance(memref_type.layout, ir.StridedLayoutAttr)
    return Geometry(_known(memref_type.shape), _known(strides), _known([offset])[0], row_major)


def memref(
    scalar: ir.Type,
    sizes: Sequence[Extent],
    strides: Sequence[Extent] | None = None,
    offset: Extent = 0,
) -> ir.Type:
    """A memref type, row-major unless strides are given."""
    layout = None
    if strides is not None:
        layout = ir.StridedLayoutAttr.get(encode([offset])[0], encode(strides))
    return ir.MemRefType.get(encode(sizes), scalar, layout)
