"""Cutting independent loops into tiles, and running a body over a tile one part at a time."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import attribute_value, constant_integer, name_of, producer
from tirx_lowering.addressing import Number, element_bytes, multiply
from tirx_lowering.copier import Copier, free_values
from tirx_lowering.core.allocations import SCRATCH, ZEROED, clear
from tirx_lowering.core.loops import WHOLE_STEPS
from tirx_lowering.gpu.cells import from_storage, storage_type, to_storage
from tirx_lowering.optimiser.nests import (
    as_type,
    counting,
    is_cell,
    is_only_indexed,
    is_value,
    variable_of,
)

Part = Sequence[ir.OpView]
"""Consecutive ops of a loop's body."""


def scratch(scalar: ir.Type, sizes: Sequence[Number], zeroed: bool = False) -> ir.Value:
    type_ = types.memref(scalar, [size if isinstance(size, int) else None for size in sizes])
    dynamic = [size for size in sizes if not isinstance(size, int)]
    return emit.value("tirx.alloc", dynamic, type_, {SCRATCH: True, ZEROED: zeroed})


def padded_scratch(scalar: ir.Type, sizes: Sequence[int], bands: Sequence["Band"]) -> ir.Value:
    """A buffer whose padding is computed on, and so must hold no denormals or undefined values.

    If its padding is unknown, a small problem should not pay to clear it all: the caller does.
    """
    is_padded = any(band.multiple > 1 and band.has_padding for band in bands)
    return scratch(scalar, sizes, is_padded and not any(b.has_unknown_padding for b in bands))


def clear_rows(buffer: ir.Value, count: Number) -> None:
    row_bytes = math.prod(buffer.type.shape[1:]) * element_bytes(buffer.type)
    clear(
        buffer,
        emit.to_word(multiply(count if isinstance(count, int) else emit.to_word(count), row_bytes)),
    )


def offset_from(begin: ir.Value, offset: ir.Value) -> ir.Value:
    return offset if constant_integer(begin) == 0 else emit.arith("addi", begin, offset, nsw=True)


@dataclass(frozen=True)
class Band:
    """Loops that one side of a tile runs over: `block` iterations of the first, all of the rest."""

    loops: Sequence[ir.OpView]
    block: int
    multiple: int = 1
    """Buffers round the side's length up to a multiple of this."""

    @functools.cached_property
    def counts(self) -> list[int]:
        return [
            int(min(self.block, count_of(self.loops[0]))),
            *(int(count_of(loop)) for loop in self.loops[1:]),
        ]

    @property
    def padded(self) -> int:
        return -(-math.prod(self.counts) // self.multiple) * self.multiple

    @property
    def is_even(self) -> bool:
        """Whether the last block is as long as the others."""
        count = count_of(self.loops[0])
        return count != math.inf and count % self.counts[0] == 0

    @property
    def has_padding(self) -> bool:
        return not self.is_even or self.padded != math.prod(self.counts)

    @property
    def has_unknown_padding(self) -> bool:
        return self.multiple > 1 and count_of(self.loops[0]) == math.inf

    @contextlib.contextmanager
    def blocks(self, copier: Copier) -> Iterator[tuple[Copier, "Strip"]]:
        loop = self.loops[0]
        begin, end, _ = (copier.value(bound) for bound in loop.operands)
        if count_of(loop) <= self.block:
            yield copier, Strip(self, begin, self.counts[0])
            return
        name = attribute_value(loop.attributes, "name")
        attributes = {"kind": "serial", "name": name, WHOLE_STEPS: self.is_even}
        with emit.loop([begin, end, emit.constant(begin.type, self.block)], attributes) as first:
            count: Number = self.block
            if not self.is_even:
                count = emit.arith("minui", emit.arith("subi", end, first), self.block)
            yield copier.fork(), Strip(self, first, count)


@dataclass(frozen=True)
class Strip:
    """One block of a band. Its points are numbered from zero, in the loops' order."""

    band: Band
    first: ir.Value
    count: Number

    def point_count(self) -> Number:
        each = math.prod(self.band.counts[1:])
        if isinstance(self.count, int):
            return self.count * each
        return self.count if each == 1 else emit.arith("muli", self.count, each, nsw=True)

    def padded_count(self) -> Number:
        if isinstance(count := self.point_count(), int):
            return self.band.padded
        reach = emit.arith("addi", count, self.band.multiple - 1)
        return emit.arith("minsi", reach, self.band.padded)

    @contextlib.contextmanager
    def points(self, copier: Copier) -> Iterator[tuple[Copier, ir.Value]]:
        """Open loops over the points, and give a copier for there and the point's number."""
        outer, *rest = self.band.loops
        named = {"name": attribute_value(outer.attributes, "name")}
        with counting(self.count, self.first.type, attributes=named) as offset:
            copier = copier.fork()
            copier.values[variable_of(outer)] = offset_from(self.first, offset)
            with copier.loops(rest, {"kind": "serial"}) as inner:
                number = emit.to_index(offset)
                for loop, count in zip(rest, self.band.counts[1:], strict=True):
                    within = from_begin(inner.values[variable_of(loop)], loop)
                    number = emit.arith("addi", emit.arith("muli", number, count), within)
                yield inner, number

    def bind(self, copier: Copier, number: ir.Value) -> None:
        """Give the band's variables the values that they have at one point."""
        for loop, count in reversed(list(zip(self.band.loops, self.band.counts, strict=True))[1:]):
            digit, number = (emit.arith(name, number, count) for name in ("remui", "divui"))
            begin = copier.value(loop.operands[0])
            copier.values[variable_of(loop)] = offset_from(begin, as_type(digit, begin.type))
        offset = as_type(number, self.first.type)
        copier.values[variable_of(self.band.loops[0])] = offset_from(self.first, offset)


def from_begin(value: ir.Value, loop: ir.OpView) -> ir.Value:
    """How far a value is from the constant begin of a loop, as an index."""
    begin, index = constant_integer(loop.operands[0]) or 0, emit.to_index(value)
    return emit.arith("subi", index, begin) if begin else index


def crossing(parts: Sequence[Part], dependences: Dependences) -> list[ir.Value] | None:
    """The allocations and values that one part of a body hands to another, and that need a buffer.

    None if there is something that no buffer can hold.
    """
    found: dict[ir.Value, None] = {}
    defined: set[ir.Value] = set()
    for part in parts:
        for value in (value for op in part for value in free_values(op)):
            if value in defined and not dependences.is_recomputable(value):
                found[value] = None
        defined.update(result for op in part for result in op.results)
    for value in found:
        if name_of(value.owner) == "tirx.alloc":
            if not is_only_indexed(value) or any(map(dependences.varies, value.owner.operands)):
                return None
        elif not isinstance(value.type, ir.IntegerType | ir.IndexType | ir.FloatType):
            return None
    return list(found)


class Tile:
    """A tile being built. What crosses between parts of the body gets a place for each point."""

    def __init__(self, copier: Copier, strips: Sequence[Strip], shared: Sequence[ir.Value]) -> None:
        self.copier, self.strips = copier, strips
        self.sizes = [strip.band.padded for strip in strips]
        self.buffers: dict[ir.Value, ir.Value] = {}
        self._cleared: set[ir.Value] = set()
        for value in shared:
            if name_of(value.owner) != "tirx.alloc" or is_cell(value):
                scalar = value.type.element_type if is_cell(value) else storage_type(value.type)
                self.buffers[value] = padded_scratch(scalar, self.sizes, [s.band for s in strips])
                if any(strip.band.has_unknown_padding for strip in strips):
                    self._clear(value)
            else:
                given = iter(value.owner.operands)
                own = types.geometry(value.type).sizes
                sizes = [copier.value(next(given)) if size is None else size for size in own]
                self.buffers[value] = scratch(value.type.element_type, [*self.sizes, *sizes])

    def _clear(self, value: ir.Value) -> None:
        if value not in self._cleared:
            self._cleared.add(value)
            clear_rows(self.buffers[value], self.strips[0].padded_count())

    def place(self, copier: Copier, point: Sequence[ir.Value]) -> None:
        """Make a copier use the buffers' elements for one point."""

        def relocate(tensor: ir.Value, indices: list[ir.Value]) -> tuple[ir.Value, list[ir.Value]]:
            buffer = self.buffers[tensor]
            return buffer, [*point, *indices][: buffer.type.rank]

        def fetch(value: ir.Value, _copier: Copier) -> ir.Value:
            return from_storage(Access(self.buffers[value], list(point)).emit()[0], value.type)

        for value in self.buffers:
            if name_of(value.owner) == "tirx.alloc":
                copier.relocations[value] = functools.partial(relocate, value)
                copier.diverted[value.owner] = lambda _copier: None
            else:
                copier.suppliers[value] = functools.partial(fetch, value)

    @contextlib.contextmanager
    def points(self, copier: Copier) -> Iterator[tuple[Copier, list[ir.Value]]]:
        with contextlib.ExitStack() as opened:
            point = []
            for strip in self.strips:
                copier, number = opened.enter_context(strip.points(copier))
                point.append(number)
            self.place(copier, point)
            yield copier, point

    def _starts_at_zero(self, op: ir.OpView, part: Part) -> bool:
        """Whether an op stores zero into a variable that its part has just allocated."""
        if name_of(op) != "tirx.store" or (cell := op.operands[0]) not in self.buffers:
            return False
        stored = op.operands[1]
        if cast := producer(stored, "arith.extf", "arith.truncf", "arith.sitofp"):
            stored = cast.operands[0]
        constant = producer(stored, "arith.constant")
        is_zero = constant is not None and repr(constant.attributes["value"].value) in ("0", "0.0")
        return is_zero and is_cell(cell) and cell.owner in part

    def run(self, part: Part) -> None:
        """Build loops that run one part of the body for every point."""
        handed_on = [r for op in part for r in op.results if r in self.buffers]
        spilled = [value for value in handed_on if name_of(value.owner) != "tirx.alloc"]
        effects = [op for op in part if not is_value(op) and name_of(op) != "tirx.alloc"]
        if not spilled and all(self._starts_at_zero(op, part) for op in effects):
            for store in effects:
                self._clear(store.operands[0])
            return
        with self.points(self.copier) as (copier, point):
            copier.copy_all(part)
            for value in spilled:
                Access(self.buffers[value], point, to_storage(copier.value(value))).emit()


@contextlib.contextmanager
def tiled(
    loops: Sequence[ir.OpView], bands: Sequence[Band], shared: Sequence[ir.Value]
) -> Iterator[Tile]:
    """Replace perfectly nested loops by loops over tiles. Those in no band stay outermost."""
    in_bands = {loop for band in bands for loop in band.loops}
    with ir.InsertionPoint(loops[0]), loops[0].location, contextlib.ExitStack() as opened:
        others = [loop for loop in loops if loop not in in_bands]
        copier, strips = opened.enter_context(Copier.of(loops[0]).loops(others)), []
        for band in bands:
            copier, strip = opened.enter_context(band.blocks(copier))
            strips.append(strip)
        yield Tile(copier, strips, shared)
    loops[0].erase()


def even_block(loop: ir.OpView, most: int, multiple: int) -> int:
    """A block of at most `most` iterations that divides a loop exactly, or else into like parts."""
    if (count := count_of(loop)) <= most:
        return max(1, int(count))
    if most < multiple or count == math.inf:
        return most if most < multiple else most - most % multiple
    candidates = range(most - most % multiple, most // 2, -multiple)
    alike = math.ceil(count / math.ceil(count / most) / multiple) * multiple
    return next((block for block in candidates if count % block == 0), alike)
