"""A `gpu.launch` becomes a parallel loop over its blocks, with loops over each block's threads."""

import contextlib
import functools
from collections.abc import Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import WARP_OPS, WARP_SIZE
from tirx_dialect.traversal import (
    body_of,
    find,
    move_before,
    name_of,
    users,
)
from tirx_lowering.addressing import Number, as_number, multiply
from tirx_lowering.core.loops import no_unrolling
from tirx_lowering.cpu.atomics import mark_block_atomics
from tirx_lowering.gpu.cells import results_through_cells
from tirx_lowering.gpu.positions import (
    PER_BLOCK,
    PER_THREAD,
    as_int32,
    axis_of,
    is_shared,
    use_position_ops,
)
from tirx_lowering.gpu.splitting import Position, Splitter
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules, replace

BLOCKS = "tirx.blocks"
"""On the loop over a kernel's blocks."""
THREADS = "tirx.threads"
"""On a vectorized loop whose iterations are GPU threads, and so depend on no other."""


def _digits(number: ir.Value, extents: Sequence[Number]) -> list[ir.Value]:
    """`number`, below the product of the extents, as an index along each, fastest first."""
    digits = []
    for axis, extent in enumerate(extents):
        if _is(extent, 1):
            digits.append(emit.constant(number.type, 0))
        elif all(_is(later, 1) for later in extents[axis + 1 :]):
            digits.append(number)
        else:
            divisor = extent if isinstance(extent, int) else emit.resize(extent, number.type)
            digits.append(emit.arith("remui", number, divisor))
            number = emit.arith("divui", number, divisor)
    return digits


def _is(number: Number, wanted: int) -> bool:
    return isinstance(number, int) and number == wanted


def _product(numbers: Sequence[Number]) -> Number:
    return functools.reduce(multiply, numbers)


def _set_position(op: ir.OpView, value: ir.Value) -> None:
    """Replace a position op, casting straight to the types that its users want."""
    for user in users(op.result):
        if name_of(user) in ("arith.index_cast", "arith.index_castui"):
            with ir.InsertionPoint(user):
                replace(user, [emit.resize(value, user.result.type)])
    with ir.InsertionPoint(op):
        replace(op, [emit.to_index(value)])


class _BlockThreads:
    """A block's threads, in groups of lanes.

    A group is part of one row of the fastest axis, so that indices stay linear in the lane. Only
    warps over rows that are not whole warps run across rows.
    """

    keeps_barriers = False

    def __init__(self, extents: Sequence[Number], needs_warps: bool, native_lanes: int) -> None:
        self._extents = extents
        self._axis = next((axis for axis, size in enumerate(extents) if not _is(size, 1)), 0)
        row = extents[self._axis]
        self._lanes = WARP_SIZE if needs_warps else native_lanes
        if isinstance(row, int) and not needs_warps:
            self._lanes = min(native_lanes, 1 << (row - 1).bit_length())
        self._is_flat = needs_warps and not (isinstance(row, int) and row % WARP_SIZE == 0)
        self._row = _product(extents) if self._is_flat else row
        if isinstance(self._row, int):
            self._groups_in_row: Number = -(-self._row // self._lanes)
        else:
            self._groups_in_row = emit.arith("ceildivui", self._row, self._lanes)
        self._others = [] if self._is_flat else list(extents[self._axis + 1 :])
        self.outer_sizes: Sequence[Number] = [_product([self._groups_in_row, *self._others])]
        self.inner_sizes: Sequence[Number] = [self._lanes]
        self._loops: list[tuple[ir.Value, list[ir.Value]]] = []

    def is_position(self, op: ir.OpView) -> bool:
        return name_of(op) in PER_THREAD and not self.is_fixed(op)

    def is_fixed(self, op: ir.OpView) -> bool:
        return name_of(op) == "gpu.thread_id" and _is(self._extents[axis_of(op)], 1)

    @contextlib.contextmanager
    def loop(self) -> Iterator[Position]:
        groups = [as_int32(0), as_int32(self.outer_sizes[0]), as_int32(1)]
        lanes = [as_int32(0), as_int32(self._lanes), as_int32(1)]
        once = no_unrolling()
        with contextlib.ExitStack() as nest:
            group = nest.enter_context(emit.loop(groups, {"kind": "serial", "annotations": once}))
            in_row, *others = _digits(group, [self._groups_in_row, *self._others])
            first = emit.arith("muli", in_row, self._lanes, nsw=True)
            lane = nest.enter_context(emit.loop(lanes, {"kind": "vectorized", THREADS: True}))
            along = emit.arith("addi", first, lane, nsw=True)
            if not isinstance(self._row, int) or self._row % self._lanes:
                nest.enter_context(emit.if_then(emit.compare("slt", along, as_int32(self._row))))
            if self._is_flat:
                indices = _digits(along, self._extents)
            else:
                indices = [*[as_int32(0)] * self._axis, along, *others]
            self._loops.append((lane, indices))
            yield Position([emit.to_index(group)], [emit.to_index(lane)])

    def set_positions(self) -> None:
        for lane, indices in self._loops:
            for op in find(lane.owner.owner, *PER_THREAD):
                _set_position(op, lane if name_of(op) == "gpu.lane_id" else indices[axis_of(op)])


def _lower_launch(native_lanes: int, launch: ir.OpView) -> list[ir.Value]:
    body = body_of(launch)
    if len(launch.regions[0].blocks) > 1 or len(body.arguments) != 12 or len(launch.results):
        raise CompileError.here("a CPU runs only a plain 'gpu.launch' of one block")
    use_position_ops(launch)
    mark_block_atomics(launch)
    extents = [as_number(e) for e in list(launch.operands)[:6]]
    grid, block = extents[:3], extents[3:]
    if any(isinstance(extent, int) and extent <= 0 for extent in extents):
        return []
    needs_warps = bool(find(launch, *WARP_OPS, "gpu.lane_id"))
    threads = _BlockThreads(block, needs_warps, native_lanes)
    for branch in find(launch, "scf.if"):
        if any(isinstance(t, ir.VectorType) or t == types.pointer() for t in branch.results.types):
            results_through_cells(branch)

    bounds = [emit.word(0), emit.to_word(_product(grid)), emit.word(1)]
    blocks = emit.op("tirx.for", bounds, (), {"kind": "parallel", BLOCKS: True}, regions=1)
    with ir.InsertionPoint(emit.new_block(blocks.regions[0], [types.integer(64)])):
        indices = [as_int32(digit) for digit in _digits(body_of(blocks).arguments[0], grid)]
        holder = emit.op("tirx.function_body", regions=1)
        emit.op("tirx.yield")
    with ir.InsertionPoint(emit.new_block(holder.regions[0])):
        move_before(list(body.operations)[:-1], emit.op("tirx.yield"))

    per_block = {"gpu.block_id": indices, "gpu.grid_dim": grid, "gpu.block_dim": block}
    for op in find(holder, *PER_BLOCK, "gpu.thread_id"):
        with ir.InsertionPoint(holder):
            if threads.is_fixed(op):
                _set_position(op, as_int32(0))
            elif name_of(op) in per_block:
                _set_position(op, as_int32(per_block[name_of(op)][axis_of(op)]))
    for alloc in find(holder, "tirx.alloc"):
        if is_shared(alloc):
            alloc.move_before(holder)
    Splitter(holder, threads).run()
    holder.erase()
    threads.set_positions()
    return []


@register_pass("tirx-gpu-to-cpu", nestable=True)
def gpu_to_cpu(module: ir.OpView, *, vector_bits: int = 256) -> None:
    """Turn each `gpu.launch` into a parallel loop over its blocks.

    The body is cut at its barriers. Each piece becomes a loop over groups of threads around a
    vectorized loop over a group's lanes, for `tirx-vectorize-threads`. A group is a warp if the
    kernel has warp ops, and otherwise as many threads as `vector-bits` holds 32-bit values.
    """
    apply_rules(module, {"gpu.launch": functools.partial(_lower_launch, max(4, vector_bits // 32))})
