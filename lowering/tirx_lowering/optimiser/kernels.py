"""Whether a reduction can run for all the lanes of a tile at once, and what it then needs."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from tirx_dialect import types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_range, count_of
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    count_ops,
    descendants,
    is_defined_in,
    name_of,
    producer,
)
from tirx_lowering.copier import computation_of
from tirx_lowering.core.math_functions import calls_library
from tirx_lowering.cpu.widening import is_lanewise, may_trap
from tirx_lowering.gpu.cells import storage_type
from tirx_lowering.optimiser.nests import Nests, is_cell, is_value, variable_of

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
        or count_ops(loop) > _MAX_OPS
    ):
        return None
    inspector = _Inspector(nests, dependences, loop, lanes, rows)
    try:
        inspector.inspect(body_of(loop), [])
    except _UnfitError:
        return None
    return inspector.kernel if inspector.kernel.bytes_per_step(64) <= _MAX_PACK_BYTES else None
