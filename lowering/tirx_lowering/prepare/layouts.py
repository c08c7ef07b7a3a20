"""Tiled and swizzled tensors become flat ones with computed addresses."""

import dataclasses
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import AffineAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.tensors import indexed_rank
from tirx_dialect.tirx import TiledType, logical_type
from tirx_dialect.traversal import constant_integer, find, name_of, producer, users
from tirx_lowering.addressing import unbounded_view
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules


def _swizzled(address: ir.Value, swizzle: Sequence[int]) -> ir.Value:
    keep, width, distance, inner = swizzle
    low_group = ((1 << width) - 1) << keep
    if inner:
        moved = emit.arith("andi", emit.arith("shrui", address, distance), low_group)
    else:
        moved = emit.arith("shli", emit.arith("andi", address, low_group), distance)
    return emit.arith("xori", address, moved)


def _group(shape: Sequence[ir.Value], extents: Sequence[ir.Value]) -> list[int] | None:
    """How many tile extents make up each dimension, if they can be seen to line up."""
    counts, remaining, affine = [], list(extents), AffineAnalysis()
    for size in shape:
        if remaining and affine.of(remaining[0]) == affine.of(size):
            count = 1
        else:
            count, product, wanted = 0, 1, constant_integer(size) or 0
            while product < wanted and count < len(remaining):
                product *= constant_integer(remaining[count]) or wanted + 1
                count += 1
            if product != wanted:
                return None
        counts.append(count)
        del remaining[:count]
    return None if remaining else counts


def _address(layout: ir.OpView, indices: Sequence[ir.Value]) -> ir.Value:
    rank = indexed_rank(layout, logical_type(layout.result.type))
    _, *geometry, offset = layout.operands
    shape, tiles = geometry[:rank], geometry[rank:]
    extents, strides = tiles[: len(tiles) // 2], tiles[len(tiles) // 2 :]
    lanes = types.lanes(indices[-1].type)

    def combine(name: str, left: ir.Value, right: ir.Value) -> ir.Value:
        wide = max(types.lanes(left.type), types.lanes(right.type))
        left, right = (
            emit.to_word(v)
            if types.lanes(v.type) == wide
            else emit.broadcast(emit.to_word(v), wide)
            for v in (left, right)
        )
        return emit.arith(name, left, right)

    counts = _group(shape, extents)
    if counts is None:
        position = indices[0]
        for index, size in zip(indices[1:], shape[1:], strict=True):
            position = combine("addi", combine("muli", position, size), index)
        indices, counts = [position], [len(extents)]
    address, first = offset, 0
    for index, count in zip(indices, counts, strict=True):
        for tile in reversed(range(first, first + count)):
            digit = index
            if tile > first:
                digit, index = (combine(n, index, extents[tile]) for n in ("remui", "divui"))
            address = combine("addi", address, combine("muli", digit, strides[tile]))
        first += count
    if "swizzle" in layout.attributes:
        address = _swizzled(emit.to_word(address), list(layout.attributes["swizzle"]))
    if lanes == 1:
        return emit.to_index(address)
    return address if types.lanes(address.type) > 1 else emit.broadcast(address, lanes)


@register_pass("tirx-lower-layouts", nestable=True)
def lower_layouts(module: ir.OpView) -> None:
    """Replace each `tirx.layout` by a flat `tirx.view`, and its indices by their address."""
    flat: dict[ir.Value, ir.Value] = {}
    layouts = find(module, "tirx.layout")
    for layout in layouts:
        logical = logical_type(layout.result.type)
        lanes = logical.shape[indexed_rank(layout, logical) :]
        with ir.InsertionPoint(layout), layout.location:
            flat[layout.result] = unbounded_view(layout.operands[0], logical.element_type, lanes)

    def flatten(op: ir.OpView) -> list[ir.Value] | None:
        if not isinstance(op.operands[0].type, TiledType):
            return None
        if (layout := producer(op.operands[0], "tirx.layout")) is None:
            raise CompileError.here("a tiled tensor must come straight from 'tirx.layout'")
        if name_of(op) == "tirx.data_pointer":
            return [layout.operands[0]]
        access = Access.of(op)
        indices = [_address(layout, access.indices)]
        access = dataclasses.replace(access, tensor=flat[access.tensor], indices=indices)
        return [access.emit_address()] if name_of(op) == "tirx.address_of" else access.emit()

    names = (*LOADS, *STORES, "tirx.address_of", "tirx.data_pointer")
    apply_rules(module, dict.fromkeys(names, flatten))
    for layout in layouts:
        for user in users(layout.result):
            raise CompileError.at(user.location, f"'{name_of(user)}' cannot take a tiled tensor")
        layout.erase()
