"""Building a kernel: packing, the reduction in registers, and the stores that waited.

What differs from lane to lane is first packed into buffers whose last index is the lane. Those are
padded, so the reduction itself has no masks and no remainder loops.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence

from tirx_dialect import emit
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    body_of,
    name_of,
)
from tirx_lowering.copier import Copier
from tirx_lowering.core.loops import SETTLED, WHOLE_STEPS
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.gpu.cells import from_storage, storage_type, to_storage
from tirx_lowering.optimiser.kernels import Kernel
from tirx_lowering.optimiser.nests import as_type, counting, variable_of
from tirx_lowering.optimiser.tiles import (
    Band,
    Strip,
    Tile,
    clear_rows,
    even_block,
    from_begin,
    padded_scratch,
    scratch,
)

Buffers = dict[ir.Value | ir.OpView, ir.Value]
"""For each packed value and each staged store."""


def _allocate(tile: Tile, kernel: Kernel, steps: Band) -> Buffers:
    lanes, buffers = tile.strips[-1], Buffers()

    def sizes(loops: Sequence[ir.OpView]) -> list[int]:
        counts = [steps.padded if loop == kernel.loop else int(count_of(loop)) for loop in loops]
        return [*counts, lanes.band.padded]

    for value, loops in kernel.packed.items():
        buffers[value] = padded_scratch(storage_type(value.type), sizes(loops), [lanes.band])
        if lanes.band.has_unknown_padding:
            used = emit.word(sizes(loops)[0])
            if kernel.loop in loops:
                begin, end = (emit.to_word(tile.copier.value(b)) for b in kernel.loop.operands[:2])
                used = emit.arith("minui", emit.arith("subi", end, begin), used)
            is_short = emit.compare("slt", emit.to_word(lanes.point_count()), lanes.band.padded)
            clear_rows(buffers[value], emit.select(is_short, used, 0))
    for store, loops in kernel.staged.items():
        buffers[store] = scratch(store.operands[1].type, sizes(loops))
    return buffers


class _Emitter:
    """Builds one block of a kernel's outermost loop."""

    def __init__(
        self, tile: Tile, kernel: Kernel, buffers: Buffers, copier: Copier, steps: Strip
    ) -> None:
        self._tile, self._kernel, self._copier, self._steps = tile, kernel, copier, steps
        self._lanes, self._buffers = tile.strips[-1], buffers
        self._positions: dict[ir.OpView, ir.Value] = {}

    @contextlib.contextmanager
    def _over_buffer(self, loops: Sequence[ir.OpView]) -> Iterator[tuple[Copier, list[ir.Value]]]:
        """Open loops over the elements of a buffer that stand for real lanes."""
        copier, place = self._copier, []
        with contextlib.ExitStack() as opened:
            if self._kernel.loop in loops:
                copier, step = opened.enter_context(self._steps.points(copier))
                loops, place = loops[1:], [step]
            copier = opened.enter_context(copier.loops(loops, {"kind": "serial"}))
            place += [from_begin(copier.values[variable_of(loop)], loop) for loop in loops]
            copier, lane = opened.enter_context(self._lanes.points(copier))
            if len(self._tile.strips) == 1:
                self._tile.place(copier, [lane])
            yield copier, [*place, lane]

    def emit(self, rows_at_once: int) -> None:
        kernel = self._kernel
        for value, loops in kernel.packed.items():
            with self._over_buffer(loops) as (copier, place):
                Access(self._buffers[value], place, to_storage(copier.value(value))).emit()
        if len(self._tile.strips) == 1:
            self._reduce([(self._copier, [])])
        else:
            self._over_rows(self._tile.strips[0], rows_at_once)
        for store, loops in kernel.staged.items():
            with self._over_buffer(loops) as (copier, place):
                copier.access(store, *Access(self._buffers[store], place).emit()).emit()

    def _over_rows(self, strip: Strip, at_once: int) -> None:
        count, type_ = strip.point_count(), strip.first.type
        attributes = {SETTLED: True, WHOLE_STEPS: True}
        with counting(count, type_, at_once, attributes) as first:
            rows = []
            for offset in range(at_once):
                number = real = emit.arith("addi", first, offset, nsw=True) if offset else first
                if offset and strip.band.has_padding:
                    # A row past the end repeats the last one, into padding that nothing reads.
                    real = emit.arith("minsi", number, emit.arith("subi", as_type(count, type_), 1))
                copier = self._copier.fork()
                strip.bind(copier, real)
                rows.append((copier, [emit.to_index(number)]))
            self._reduce(rows)

    def _reduce(self, rows: Sequence[tuple[Copier, list[ir.Value]]]) -> None:
        kernel, width = self._kernel, self._lanes.band.padded
        attributes = {"kind": "vectorized", LANES: width}
        with counting(width, self._lanes.first.type, attributes=attributes) as number:
            lane, copiers, results = emit.to_index(number), [], []
            for outer, row in rows:
                copiers.append(copier := outer.fork())
                self._tile.place(copier, [*row, lane])
                self._redirect(copier, lane)
                if not row or not kernel.packed:
                    self._lanes.bind(copier, number)
                for cell in kernel.cells:
                    place = Access(self._tile.buffers[cell], [*row, lane])
                    register = Access(emit.value("tirx.alloc", (), cell.type), [emit.index(0)])
                    Access(register.tensor, register.indices, *place.emit()).emit()
                    del copier.relocations[cell]
                    copier.values[cell] = register.tensor
                    results += [(register, place)] * kernel.cells[cell]
            with self._steps.points(copiers[0]) as (first, step):
                self._positions[kernel.loop] = step
                self._jam(kernel.loop, first.values[variable_of(kernel.loop)], copiers)
            for register, place in results:
                Access(place.tensor, place.indices, *register.emit()).emit()

    def _redirect(self, copier: Copier, lane: ir.Value) -> None:
        def element(key: ir.Value | ir.OpView, loops: Sequence[ir.OpView]) -> Access:
            return Access(self._buffers[key], [*(self._positions[loop] for loop in loops), lane])

        def fetch(value: ir.Value, _copier: Copier) -> ir.Value:
            return from_storage(element(value, self._kernel.packed[value]).emit()[0], value.type)

        def stage(store: ir.OpView, current: Copier) -> None:
            place = element(store, self._kernel.staged[store])
            Access(place.tensor, place.indices, current.value(store.operands[1])).emit()

        copier.diverted |= dict.fromkeys(self._kernel.omitted, lambda _copier: None)
        copier.diverted |= {op: functools.partial(stage, op) for op in self._kernel.staged}
        copier.suppliers |= {v: functools.partial(fetch, v) for v in self._kernel.packed}

    def _jam(self, loop: ir.OpView, variable: ir.Value, copiers: Sequence[Copier]) -> None:
        """Copy a loop's body for each row, all of them sharing its inner loops."""
        copiers = [copier.fork() for copier in copiers]
        for copier in copiers:
            copier.values[variable_of(loop)] = variable
        *ops, _ = body_of(loop).operations
        for is_loop, run in itertools.groupby(ops, lambda op: name_of(op) == "tirx.for"):
            if not is_loop:
                self._copy_for_rows(list(run), copiers)
                continue
            for inner in run:
                with copiers[0].loops([inner]) as opened:
                    inner_variable = opened.values[variable_of(inner)]
                    self._positions[inner] = from_begin(inner_variable, inner)
                    self._jam(inner, inner_variable, copiers)

    def _copy_for_rows(self, ops: Sequence[ir.OpView], copiers: Sequence[Copier]) -> None:
        """Row after row, so that few values are live at once. Packed values are loaded once."""
        first, *others = copiers
        first.copy_all(ops)
        for copier in others:
            copier.values |= {v: first.values[v] for v in self._kernel.packed if v in first.values}
            copier.copy_all(ops)


def emit_kernel(tile: Tile, kernel: Kernel, rows_at_once: int, pack_bytes: int) -> None:
    """Run a reduction over a tile, in blocks whose buffers take about `pack_bytes`."""
    most = max(1, pack_bytes // max(1, kernel.bytes_per_step(tile.sizes[-1])))
    with kernel.loop.location:
        steps = Band([kernel.loop], even_block(kernel.loop, most, 4))
        buffers = _allocate(tile, kernel, steps)
        with steps.blocks(tile.copier) as (copier, strip):
            _Emitter(tile, kernel, buffers, copier, strip).emit(rows_at_once)
