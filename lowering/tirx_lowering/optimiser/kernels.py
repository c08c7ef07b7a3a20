"""The reduction loops of a tile, run for all its lanes and several of its rows in registers.

What differs from lane to lane is first packed into buffers whose last index is the lane. Those are
padded, so the reduction itself has no masks and no remainder loops.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_range, count_of
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    descendants,
    is_defined_in,
    name_of,
    producer,
)
from tirx_lowering.copier import Copier, computation_of
from tirx_lowering.core.loops import SETTLED, WHOLE_STEPS
from tirx_lowering.core.math_functions import calls_library
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.cpu.widening import is_lanewise, may_trap
from tirx_lowering.gpu.cells import from_storage, storage_type, to_storage
from tirx_lowering.optimiser.nests import Nests, as_type, counting, is_cell, is_value, variable_of
from tirx_lowering.optimiser.tiles import (
    Band,
    Strip,
    Tile,
    clear_rows,
    from_begin,
    padded_scratch,
    scratch,
)

_MAX_PACK_BYTES = 4 << 20
_MAX_OPS = 300


class _UnfitError(Exception):
    pass


@dataclass
class Kernel:
    """What a reduction loop needs in order to run over the lanes, and any rows, of a tile."""

    loop: ir.OpView
    packed: dict[ir.Value, list[ir.OpView]] = field(default_factory=dict)
    """Each value that is packed, with the reduction's loops that it depends on."""
    staged: dict[ir.OpView, list[ir.OpView]] = field(default_factory=dict)
    """Each store that goes to a buffer first, likewise."""
    omitted: list[ir.OpView] = field(default_factory=list)
    """The ops that only the packing runs."""
    cells: dict[ir.Value, bool] = field(default_factory=dict)
    """The variables from outside the loop that it uses, and whether it changes each."""
    packed_loads: list[Touch] = field(default_factory=list)
    vector_ops: int = 0
    row_ops: int = 0
    bits: int = 8

    def bytes_per_step(self, lanes: int) -> int:
        """The room in the buffers that one iteration of the outermost loop takes."""
        held = [*self.packed.items(), *((op.operands[1], at) for op, at in self.staged.items())]
        return lanes * sum(
            types.bit_width(storage_type(value.type))
            // 8
            * math.prod(int(count_of(loop)) for loop in loops if loop != self.loop)
            for value, loops in held
        )


class _Inspector:
    def __init__(
        self,
        nests: Nests,
        band: Dependences,
        loop: ir.OpView,
        lanes: Sequence[ir.OpView],
        rows: Sequence[ir.OpView],
    ) -> None:
        self._nests, self._accesses, self._band = nests, nests.accesses, band
        self._lanes, self._rows = (frozenset(map(variable_of, loops)) for loops in (lanes, rows))
        self._inner = nests.of(loop)
        self._loops = [loop]
        self.kernel = Kernel(loop)

    def _has_lanes(self, value: ir.Value) -> bool:
        """Whether a value may differ from lane to lane."""
        sources = self._accesses.sources(value)
        return not self._lanes.isdisjoint(sources) or not self._band.is_recomputable(value)

    def _is_packed(self, value: ir.Value) -> bool:
        sources = self._accesses.sources(value)
        if isinstance(value.type, ir.MemRefType) or not self._has_lanes(value):
            return False
        if (widening := producer(value, "arith.extsi", "arith.extui")) and self._is_narrow(
            widening
        ):
            return False
        if self._rows:
            return self._rows.isdisjoint(sources) and self._band.is_recomputable(value)
        # With no rows to share it, a value is only worth packing to bring its lanes together.
        if not is_defined_in(value, self.kernel.loop):
            ops = computation_of(value, self._band.loop)
            is_unsafe_in_padding = any(map(is_memory, sources)) or any(map(may_trap, ops))
            return is_unsafe_in_padding and self._band.is_recomputable(value)
        if name_of(value.owner) == "tirx.load":
            touch = self._accesses.touch(value.owner)
            indices = list(value.owner.operands)[1:]
            return not is_cell(touch.tensor) and all(map(self._band.is_recomputable, indices))
        has_load = name_of(value.owner) == "scf.if" and self._accesses.touches(value.owner)
        return bool(has_load) and self._band.is_recomputable(value)

    def _is_narrow(self, widening: ir.OpView) -> bool:
        """Whether the reduction widens a loaded integer. Seeing that, LLVM multiplies faster."""
        source = widening.operands[0]
        return is_defined_in(source, self.kernel.loop) and producer(source, "tirx.load") is not None

    def inspect(self, block: ir.Block, guards: Sequence[ir.Value]) -> None:
        for op in block.operations:
            name = name_of(op)
            if is_value(op) and len(op.results) == 1 and self._is_packed(op.result):
                self.kernel.omitted.append(op)
                continue
            for operand in op.operands:
                if self._is_packed(operand):
                    self._pack(operand)
                elif self._rows and not is_defined_in(operand, self.kernel.loop):
                    # It would be computed again here, where the lanes' variables have no value.
                    self._require(
                        self._lanes.isdisjoint(self._accesses.sources(operand))
                        or not self._band.is_recomputable(operand)
                    )
            if name == "tirx.for":
                self._require(not guards and op in self._nests and bool(constant_range(op)))
                self._loops.insert(0, op)
                self.inspect(body_of(op), guards)
            elif name == "scf.if":
                self.kernel.row_ops += 1
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self.inspect(inner, [*guards, op.operands[0]])
            elif name in ("tirx.load", "tirx.store"):
                self._inspect_access(self._accesses.touch(op), guards)
            elif name == "tirx.alloc":
                self._require(is_cell(op.result))
            elif len(op.results):
                self._require(not (may_trap(op) and any(map(self._has_lanes, guards))))
                self._inspect_value(op, name)

    @staticmethod
    def _require(holds: bool) -> None:
        if not holds:
            raise _UnfitError

    def _inspect_value(self, op: ir.OpView, name: str) -> None:
        if self._has_lanes(op.results[0]):
            self._require(is_lanewise(name) and not may_trap(op) and not calls_library(op))
            if isinstance(type_ := op.results[0].type, ir.FloatType):
                self.kernel.bits = max(self.kernel.bits, type_.width)
            self.kernel.vector_ops += name not in ("arith.extsi", "arith.extui")
        elif not self._rows.isdisjoint(self._accesses.sources(op.results[0])):
            self.kernel.row_ops += name not in ("arith.index_cast", "arith.addi", "arith.muli")

    def _inspect_access(self, touch: Touch, guards: Sequence[ir.Value]) -> None:
        kernel, tensor = self.kernel, touch.tensor
        if is_cell(tensor) and is_defined_in(tensor, self._band.loop):
            kernel.bits = max(kernel.bits, touch.bits)
            if not is_defined_in(tensor, kernel.loop):
                kernel.cells[tensor] = kernel.cells.get(tensor, False) or touch.writes
        elif touch.writes:
            self._require(not self._rows and not guards and self._can_stage(touch))
            kernel.staged[touch.op] = self._loops_behind(list(touch.op.operands)[2:])
        else:
            # A lane of padding must not be what makes a guarded load run.
            is_safe = not any(map(self._has_lanes, guards)) or self._accesses.is_in_bounds(touch)
            self._require(is_safe and not self._has_lanes(touch.op.result))
            kernel.row_ops += 1

    def _can_stage(self, store: Touch) -> bool:
        """Whether a store can wait for the end of a block, since no later load needs it."""
        touches = self._inner.touches
        meeting = [t for t in touches if t.root == store.root]
        if (
            self._inner.is_private(store)
            or meeting[-1] is not store
            or sum(t.writes for t in meeting) > 1
        ):
            return False
        if not all(map(self._band.is_recomputable, list(store.op.operands)[2:])):
            return False
        return len(meeting) == 1 or (
            all(map(store.is_same_element, meeting))
            and all(
                self._nests.of(loop).distances(store, store) == (0, 0)
                for loop in self._around(store.op)
            )
        )

    def _around(self, op: ir.OpView) -> list[ir.OpView]:
        return [outer for outer in ancestors(op) if outer in self._loops]

    def _loops_behind(self, values: Sequence[ir.Value]) -> list[ir.OpView]:
        sources = frozenset().union(*map(self._accesses.sources, values))
        return [loop for loop in reversed(self._loops) if variable_of(loop) in sources]

    def _pack(self, value: ir.Value) -> None:
        kernel = self.kernel
        if value in kernel.packed:
            return
        self._require(isinstance(value.type, ir.IntegerType | ir.IndexType | ir.FloatType))
        for op in computation_of(value, self._band.loop):
            touches = self._accesses.touches(op)
            kernel.packed_loads += touches
            self._require(not any(map(self._inner.is_private, touches)))
            around = itertools.takewhile(lambda outer: outer != self._band.loop, ancestors(op))
            if any(name_of(outer) == "scf.if" for outer in around):
                inner = [op, *descendants(op)]
                self._require(
                    all(map(self._accesses.is_in_bounds, touches)) and not any(map(may_trap, inner))
                )
        kernel.packed[value] = self._loops_behind([value])
        kernel.bits = max(kernel.bits, min(32, types.bit_width(value.type)))


def inspect_kernel(
    nests: Nests,
    band: ir.OpView,
    loop: ir.OpView,
    lanes: Sequence[ir.OpView],
    rows: Sequence[ir.OpView] = (),
) -> Kernel | None:
    """How `loop` can run over a tile of the loops from `band` inward, if it can."""
    dependences = nests.of(band)
    if (
        loop not in nests
        or any(map(dependences.varies, loop.operands))
        or len(descendants(loop)) > _MAX_OPS
    ):
        return None
    inspector = _Inspector(nests, dependences, loop, lanes, rows)
    try:
        inspector.inspect(body_of(loop), [])
    except _UnfitError:
        return None
    return inspector.kernel if inspector.kernel.bytes_per_step(64) <= _MAX_PACK_BYTES else None


class _Emitter:
    """Builds one block of a kernel's outermost loop."""

    def __init__(self, tile: Tile, kernel: Kernel, copier: Copier, steps: Strip) -> None:
        self._tile, self._kernel, self._copier, self._steps = tile, kernel, copier, steps
        self._lanes = tile.strips[-1]
        self._buffers: dict[ir.Value | ir.OpView, ir.Value] = {}
        self._positions: dict[ir.OpView, ir.Value] = {}

    def _sizes(self, loops: Sequence[ir.OpView]) -> list[int]:
        outermost, block = self._kernel.loop, self._steps.band.padded
        counts = [block if loop == outermost else int(count_of(loop)) for loop in loops]
        return [*counts, self._lanes.band.padded]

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

    def _pack(self, value: ir.Value, loops: Sequence[ir.OpView]) -> None:
        band, sizes = self._lanes.band, self._sizes(loops)
        buffer = self._buffers[value] = padded_scratch(storage_type(value.type), sizes, [band])
        if band.has_unknown_padding:
            lanes = emit.to_word(self._lanes.point_count())
            used = self._steps.count if self._kernel.loop in loops else sizes[0]
            clear_rows(
                buffer, emit.select(emit.compare("slt", lanes, band.padded), emit.to_word(used), 0)
            )
        with self._over_buffer(loops) as (copier, place):
            Access(buffer, place, to_storage(copier.value(value))).emit()

    def emit(self, rows_at_once: int) -> None:
        kernel = self._kernel
        for value, loops in kernel.packed.items():
            self._pack(value, loops)
        for store, loops in kernel.staged.items():
            self._buffers[store] = scratch(store.operands[1].type, self._sizes(loops))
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
                if not row:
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
        with steps.blocks(tile.copier) as (copier, strip):
            _Emitter(tile, kernel, copier, strip).emit(rows_at_once)


def even_block(loop: ir.OpView, most: int, multiple: int) -> int:
    """A block of at most `most` iterations that divides a loop exactly, or else into like parts."""
    if (count := count_of(loop)) <= most:
        return max(1, int(count))
    if most < multiple or count == math.inf:
        return most if most < multiple else most - most % multiple
    candidates = range(most - most % multiple, most // 2, -multiple)
    alike = math.ceil(count / math.ceil(count / most) / multiple) * multiple
    return next((block for block in candidates if count % block == 0), alike)
