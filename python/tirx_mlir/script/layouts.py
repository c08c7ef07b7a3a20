"""Layouts: where in memory, or on which threads, each element of a tensor lies."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tirx_mlir.importer.nodes import MEMORY_AXIS
from tirx_mlir.script.expressions import Expr, Operand, as_expr, const, dtype_of, known
from tirx_mlir.script.nodes import Node, error
from tirx_mlir.script.symbolic import are_equal


class Axis(str):
    """What a stride steps along: `Axis.m` is memory. `4 @ axis` is four steps."""

    m: "Axis"

    @staticmethod
    def get(name: str) -> "Axis":
        return Axis(name)

    @property
    def name(self) -> str:
        return str(self)

    def __rmatmul__(self, steps: Operand) -> "LayoutSpec":
        return LayoutSpec(offset={self: as_expr(steps)})


Axis.m = Axis(MEMORY_AXIS)


class Iter(Node, kind="tirx.Iter"):
    """One digit of an element's row-major position, and the stride that it moves by."""

    extent: Expr
    stride: Expr

    def __init__(self, extent: Operand, stride: Operand, axis: str = MEMORY_AXIS) -> None:
        super().__init__(extent=as_expr(extent), stride=as_expr(stride), axis=Axis(axis))


@dataclass(frozen=True)
class LayoutSpec:
    """A sum of `S[...]`, `R[...]` and offsets."""

    shard: Sequence[Iter] = ()
    replica: Sequence[Iter] = ()
    offset: Mapping[str, Expr] = dataclasses.field(default_factory=dict)

    def __add__(self, other: "LayoutSpec | Operand") -> "LayoutSpec":
        if not isinstance(other, LayoutSpec):
            other = other @ Axis.m
        offset = dict(self.offset)
        for axis, steps in other.offset.items():
            offset[axis] = offset[axis] + steps if axis in offset else steps
        return LayoutSpec(self.shard or other.shard, other.replica or self.replica, offset)

    __radd__ = __add__


def as_tuple(value: Any) -> tuple[Any, ...]:
    return (
        tuple(value)
        if isinstance(value, Iterable) and not isinstance(value, Expr | str)
        else (value,)
    )


def row_major(shape: Sequence[Operand]) -> list[Iter]:
    extents = [as_expr(extent) for extent in shape]
    dtypes = [dtype_of(extent) for extent in extents]
    stride = const(1, next((dtype for dtype in dtypes if dtype.scalar != "int32"), "int32"))
    iters: list[Iter] = []
    for extent in reversed(extents):
        iters.insert(0, Iter(extent, stride))
        stride *= extent
    return iters


def _iter(extent: Operand, stride: Any) -> Iter:
    if isinstance(stride, LayoutSpec):
        ((axis, steps),) = stride.offset.items()
        return Iter(extent, steps, axis)
    return Iter(extent, 1, stride) if isinstance(stride, str) else Iter(extent, *as_tuple(stride))


@dataclass(frozen=True)
class SpecSyntax:
    """`[extents]` is row-major, and `[extents : strides]` is not."""

    part: str

    def __getitem__(self, key: Any) -> LayoutSpec:
        if not isinstance(key, slice):
            iters = row_major(as_tuple(key))
        elif len(extents := as_tuple(key.start)) == len(strides := as_tuple(key.stop)):
            iters = list(map(_iter, extents, strides))
        else:
            raise error(f"the layout has {len(extents)} extents, but {len(strides)} strides")
        return LayoutSpec(iters) if self.part == "shard" else LayoutSpec(replica=iters)


class Layout(Node):
    tile_layout: "TileLayout"

    def with_tiles(self, tiles: "TileLayout") -> "Layout":
        return tiles

    def size(self) -> Expr:
        """The number of elements."""
        return product(each.extent for each in self.tile_layout.shard)


class TileLayout(Layout, kind="tirx.TileLayout"):
    """Extents with strides, as in `T.TileLayout(T.S[(4, 8) : (16, 1)] + offset)`."""

    shard: list[Iter]
    offset: dict[str, Expr]

    def __init__(self, spec: LayoutSpec) -> None:
        super().__init__(
            shard=list(spec.shard), replica=list(spec.replica), offset=dict(spec.offset)
        )

    @property
    def tile_layout(self) -> "TileLayout":  # type: ignore[override]
        return self

    @staticmethod
    def from_iters(
        shard: Sequence[Iter] = (),
        replica: Sequence[Iter] = (),
        offset: Mapping[str, Operand] | None = None,
    ) -> "TileLayout":
        offsets = {axis: as_expr(steps) for axis, steps in (offset or {}).items()}
        return TileLayout(LayoutSpec(shard, replica, offsets))


class ComposeLayout(Layout, kind="tirx.ComposeLayout"):
    """A tile layout whose addresses are then swizzled."""

    def __init__(
        self,
        per_element: int,
        swizzle_len: int,
        atom_len: int,
        tile_layout: TileLayout,
        swizzle_inner: bool = True,
    ) -> None:
        bits = {"per_element": per_element, "swizzle_len": swizzle_len, "atom_len": atom_len}
        if min(bits.values()) < 0 or swizzle_len > atom_len:
            raise error("a swizzle counts bits, and swizzle_len cannot exceed atom_len")
        super().__init__(**bits, tile_layout=tile_layout, swizzle_inner=swizzle_inner)

    def with_tiles(self, tiles: TileLayout, shift: int = 0) -> Layout:
        bits = self.per_element + shift, self.swizzle_len, self.atom_len
        return ComposeLayout(*bits, tiles, self.swizzle_inner)


def product(factors: Iterable[Operand]) -> Expr:
    return functools.reduce(lambda total, factor: total * factor, factors, const(1))


def _merged(iters: Sequence[Iter]) -> list[Iter]:
    """The same layout in as few digits as can be."""
    merged: list[Iter] = []
    for each in (each for each in iters if known(each.extent) != 1):
        outer = merged[-1] if merged else None
        if outer and outer.axis == each.axis and are_equal(outer.stride, each.extent * each.stride):
            each = Iter(merged.pop().extent * each.extent, each.stride, each.axis)
        merged.append(each)
    return merged


def grouped(iters: Sequence[Iter], shape: Sequence[Expr]) -> list[list[Iter]] | None:
    """The digits of each dimension of `shape`. None if a digit would lie in two dimensions."""
    extents = [each.extent for each in iters]
    if len(extents) == len(shape) and all(map(are_equal, extents, shape)):
        return [[each] for each in iters]
    pending, groups = _merged(iters), list[list[Iter]]()
    for position in reversed(range(len(shape))):
        needed, group = shape[position], list[Iter]()
        while pending and known(needed) != 1:
            last = pending.pop()
            have, want = known(last.extent), known(needed)
            if are_equal(last.extent, needed):
                group.insert(0, last)
                needed = const(1)
            elif have and want and want % have == 0:
                group.insert(0, last)
                needed //= have
            elif have and want and have % want == 0:
                pending += [Iter(have // want, last.stride * want, last.axis)]
                pending += [Iter(want, last.stride, last.axis)]
            elif not pending and are_equal(last.extent, product([*shape[:position], needed])):
                pending += [Iter(product(shape[:position]), last.stride * needed, last.axis)]
                pending += [Iter(needed, last.stride, last.axis)]
            else:
                return None
        inner = groups[0][0] if groups else Iter(1, 1)
        groups.insert(0, group or [Iter(1, inner.extent * inner.stride)])
    return None if _merged(pending) else groups
