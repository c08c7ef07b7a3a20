"""The shape and layout of a view: the same memory reshaped, retyped, permuted or sliced."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tirx_dialect.dtype import DType
from tirx_mlir.importer.nodes import MEMORY_AXIS
from tirx_mlir.script.expressions import Expr, Operand, as_expr, const, known
from tirx_mlir.script.layouts import (
    ComposeLayout,
    Iter,
    Layout,
    LayoutSpec,
    TileLayout,
    grouped,
    product,
    row_major,
)
from tirx_mlir.script.nodes import error
from tirx_mlir.script.symbolic import are_equal, constant_value


@dataclass(frozen=True)
class Geometry:
    shape: Sequence[Expr]
    layout: Layout | None
    """None is row-major."""

    @property
    def tiles(self) -> TileLayout:
        if self.layout is None:
            return TileLayout.from_iters(row_major(self.shape))
        return self.layout.tile_layout

    def groups(self) -> list[list[Iter]]:
        if (found := grouped(self.tiles.shard, self.shape)) is None:
            raise error("the tiles of this tensor's layout do not follow its dimensions")
        return found

    def regrouped(
        self, groups: Sequence[Sequence[Iter]], moved: LayoutSpec | None = None
    ) -> "Geometry":
        old = self.tiles
        spec = LayoutSpec([each for group in groups for each in group], old.replica, old.offset)
        tiles = TileLayout(spec + (moved or LayoutSpec()))
        shape = [product(each.extent for each in group) for group in groups]
        return Geometry(shape, tiles if self.layout is None else self.layout.with_tiles(tiles))


def reshaped(geometry: Geometry, sizes: Sequence[Operand]) -> Geometry:
    """The same elements in row-major order. One size may be -1."""
    shape, count = [as_expr(size) for size in sizes], product(geometry.shape)
    given = [size for size in shape if known(size) != -1]
    if len(given) == len(shape) - 1:
        shape = [size if known(size) != -1 else count // product(given) for size in shape]
    elif len(given) < len(shape):
        raise error("only one size of a view can be -1")
    if constant_value(count - product(shape)):
        raise error(f"a view has as many elements as its tensor, which has {count!r}")
    if geometry.layout is None:
        return Geometry(shape, None)
    groups = grouped(geometry.tiles.shard, shape)
    is_strided = groups is not None and all(len(group) == 1 for group in groups)
    return geometry.regrouped(groups or ()) if is_strided else Geometry(shape, geometry.layout)


def retyped(geometry: Geometry, source: DType, dtype: DType) -> Geometry:
    """The same bytes as another dtype, which changes the last dimension."""
    common = math.gcd(source.byte_size, dtype.byte_size)
    times, parts = source.byte_size // common, dtype.byte_size // common
    if times == parts:
        return geometry

    def scaled(count: Expr) -> Expr:
        if (known(count) or 0) * times % parts:
            raise error(f"the sizes, strides and offset must be whole numbers of {dtype}")
        return count * times // parts

    if not geometry.shape or not are_equal(geometry.tiles.shard[-1].stride, 1):
        raise error(f"a view as {dtype} needs a last dimension of stride 1")
    shape = [*geometry.shape[:-1], scaled(geometry.shape[-1])]
    if (layout := geometry.layout) is None:
        return Geometry(shape, None)
    old = geometry.tiles
    *outer, last = old.shard
    shard = [Iter(o.extent, scaled(o.stride)) if o.axis == MEMORY_AXIS else o for o in outer]
    offset = {axis: scaled(by) if axis == MEMORY_AXIS else by for axis, by in old.offset.items()}
    tiles = TileLayout.from_iters([*shard, Iter(scaled(last.extent), 1)], old.replica, offset)
    if isinstance(layout, ComposeLayout):
        return Geometry(shape, layout.with_tiles(tiles, times.bit_length() - parts.bit_length()))
    return Geometry(shape, tiles)


def permuted(geometry: Geometry, order: Sequence[int]) -> Geometry:
    if sorted(order) != list(range(len(geometry.shape))):
        raise error(f"{tuple(order)} is not an order of {len(geometry.shape)} dimensions")
    groups = geometry.groups()
    return geometry.regrouped([groups[dimension] for dimension in order])


def rearranged(geometry: Geometry, pattern: str, sizes: Mapping[str, int]) -> Geometry:
    """Split, reorder and merge dimensions by a pattern such as `(a b) c -> b (a c)`."""
    before, after = (
        [word.strip("()").split() for word in re.findall(r"\([^)]*\)|[^\s(]+", side)]
        for side in pattern.partition("->")[::2]
    )
    names, order = ([name for group in side for name in group] for side in (before, after))
    if len(before) != len(geometry.shape) or sorted(set(names)) != sorted(order):
        raise error(f"'{pattern}' must name each dimension's parts once on each side of '->'")
    extents = {name: const(size) for name, size in sizes.items()}
    for group, size in zip(before, geometry.shape, strict=True):
        if len(unknown := [name for name in group if name not in sizes]) > 1:
            raise error(f"give the size of all but one of {', '.join(unknown)}")
        rest = product(extents[name] for name in group if name in sizes)
        extents |= dict.fromkeys(unknown, size // rest)
    split = reshaped(geometry, [extents[name] for name in names])
    reordered = permuted(split, [names.index(name) for name in order])
    return reshaped(reordered, [product(extents[name] for name in group) for group in after])


def _position(group: Sequence[Iter], index: Expr) -> LayoutSpec:
    moved = LayoutSpec()
    for each in reversed(group):
        digit = index if each is group[0] else index % each.extent
        moved += LayoutSpec(offset={each.axis: digit * each.stride})
        index //= each.extent
    return moved


def _narrowed(group: list[Iter], size: Expr, part: slice) -> tuple[Expr, list[Iter]]:
    """The first index of a slice, and the digits that are left of its dimension."""
    start, step = as_expr(0 if part.start is None else part.start), known(part.step or 1)
    stop = size if part.stop is None else as_expr(part.stop)
    length = constant_value(stop - start)
    is_outside = (known(start) or 0) < 0 or (constant_value(size - stop) or 0) < 0
    if is_outside or (length is not None and length < 1) or not step or step < 1:
        raise error("a slice must go forwards by a constant step, and stay inside its dimension")
    count = stop - start if length is None else const(length)
    outer, *inner = group
    tile = product(each.extent for each in inner)
    if inner and (step > 1 or any(constant_value(end % tile) for end in (start, count))):
        raise error(f"a slice of a tiled dimension must take whole tiles of {tile!r}")
    extent = (count + (step - 1)) // step // tile
    return start, [Iter(extent, outer.stride * step, outer.axis), *inner]


def sliced(geometry: Geometry, parts: Sequence[Any]) -> Geometry:
    """An index drops its dimension, and a slice narrows it."""
    if len(parts) > len(geometry.shape):
        raise error(f"the tensor takes {len(geometry.shape)} indices, got {len(parts)}")
    groups, kept, moved = geometry.groups(), [], LayoutSpec()
    for group, size, part in zip(groups, geometry.shape, parts, strict=False):
        if isinstance(part, slice):
            start, narrowed = _narrowed(group, size, part)
            kept.append(narrowed)
        else:
            start = as_expr(part)
            left = constant_value(size - start)
            if (known(start) or 0) < 0 or (left is not None and left < 1):
                raise error(f"the index {start!r} is outside its dimension")
        moved += _position(group, start)
    return geometry.regrouped(kept + groups[len(parts) :], moved)
