"""Building reductions over the threads of a warp or a block."""

import math
from collections.abc import Callable, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.addressing import Number, add, multiply
from tirx_lowering.gpu.cells import from_storage, storage_type, to_storage
from tirx_lowering.gpu.intrinsics import ALL_LANES, lane_id, shuffle_any
from tirx_lowering.gpu.limits import MAX_THREADS
from tirx_lowering.gpu.positions import BlockShape, as_int32, thread_number

SYNCHRONIZED = "tirx.synchronized"
"""On a shared tensor all of whose accesses already have the barriers that they need."""

# Up to this many warps, reading every partial result costs no more than shuffling them.
_FEW_WARPS = 8

Values = list[ir.Value]
Combiner = Callable[[Values, Values], Values]


class Cells:
    """Shared memory with one tensor for each of the values being reduced."""

    def __init__(self, tensors: Values, held: Sequence[ir.Type]) -> None:
        self._tensors = list(zip(tensors, held, strict=True))

    @staticmethod
    def allocate(values: Values, count: int) -> "Cells":
        def tensor(type_: ir.Type) -> ir.Value:
            lanes = [types.lanes(type_)] * isinstance(type_, ir.VectorType)
            labels = {"name": "partial", "scope": "shared", SYNCHRONIZED: True}
            return emit.value(
                "tirx.alloc", (), types.memref(storage_type(type_), [count, *lanes]), labels
            )

        held = [value.type for value in values]
        return Cells(list(map(tensor, held)), held)

    def _accesses(self, slot: Number) -> list[tuple[Access, ir.Type]]:
        at = emit.to_index(slot)
        return [
            (Access(tensor, [at], vector_element=isinstance(held, ir.VectorType)), held)
            for tensor, held in self._tensors
        ]

    def load(self, slot: Number) -> Values:
        return [
            from_storage(access.emit()[0], types.element(held))
            for access, held in self._accesses(slot)
        ]

    def store(self, slot: Number, values: Values) -> None:
        for (access, _), value in zip(self._accesses(slot), values, strict=True):
            access.stored = to_storage(value)
            access.emit()


def _barrier() -> None:
    emit.op("gpu.barrier")


def _steps(count: int) -> list[int]:
    return [1 << level for level in range((count - 1).bit_length())]


def _minus(left: Number, right: Number) -> ir.Value:
    return emit.arith("subi", as_int32(left), right)


def butterfly(values: Values, combine: Combiner, width: int) -> Values:
    """Reduce each `width` lanes of a whole warp. All agree only if the combiner is commutative."""
    for step in reversed(_steps(width)):
        values = combine(values, [shuffle_any("xor", value, step) for value in values])
    return values


def _combine_if(wanted: ir.Value, combine: Combiner, own: Values, other: Values) -> Values:
    results = [value.type for value in own]
    return emit.if_else(wanted, lambda: combine(own, other), lambda: own, results=results)


def _gather(
    values: Values, combine: Combiner, count: int, members: Number, remaining: ir.Value | None
) -> Values:
    """Reduce runs of `count` lanes, in order, into the first lane of each.

    `remaining` counts the lanes from this one to the end of its run. It is needed unless the runs
    are whole and `count` is a power of two: then nothing from beyond reaches a first lane.
    """
    for step in _steps(count):
        above = [shuffle_any("down", value, step, members) for value in values]
        if remaining is None:
            values = combine(values, above)
        else:
            values = _combine_if(emit.compare("sgt", remaining, step), combine, values, above)
    return values


def _within_warp(values: Values, combine: Combiner, count: int) -> Values:
    """Reduce runs of `count` lanes, each by itself, so that other runs may be in another branch."""
    members: Number = ALL_LANES
    first: Number = 0
    remaining = None
    if count < WARP_SIZE:
        rank = emit.arith("remui", lane := lane_id(), count)
        first = _minus(lane, rank)
        members = emit.arith("shli", as_int32((1 << count) - 1), first)
        remaining = None if count.bit_count() == 1 else _minus(count, rank)
    values = _gather(values, combine, count, members, remaining)
    return [shuffle_any("index", value, first, members) for value in values]


def _publish(values: Values, cells: Cells, thread: ir.Value) -> None:
    with emit.if_then(emit.compare("eq", emit.arith("remui", thread, WARP_SIZE), 0)):
        cells.store(emit.arith("divui", thread, WARP_SIZE), values)
    _barrier()


def across_warps(
    values: Values, combine: Combiner, cells: Cells, thread: ir.Value, warps: int, first: Number = 0
) -> Values:
    """Reduce what lane 0 holds in `warps` warps from warp `first`, for all their threads."""
    _publish(values, cells, thread)
    values = cells.load(first)
    for warp in range(1, warps):
        values = combine(values, cells.load(add(first, warp)))
    # The next round of a loop must not overwrite the cells under a slow reader.
    _barrier()
    return values


def _across_many_warps(
    values: Values, combine: Combiner, cells: Cells, thread: ir.Value, warps: int, first: Number
) -> Values:
    """As `across_warps` for whole warps, each of which reduces the partial results by shuffles."""
    lane = emit.arith("remui", thread, WARP_SIZE)
    _publish(values, cells, thread)
    values = cells.load(add(first, emit.arith("minui", lane, warps - 1)))
    _barrier()
    remaining = None if warps.bit_count() == 1 else _minus(warps, lane)
    values = _gather(values, combine, warps, ALL_LANES, remaining)
    return [shuffle_any("index", value, 0) for value in values]


def _by_warps(
    values: Values, combine: Combiner, thread: ir.Value, count: int, block_size: int
) -> Values:
    """Reduce runs of `count` threads that each start a warp."""
    warps = math.ceil(count / WARP_SIZE)
    cells = Cells.allocate(values, math.ceil(block_size / WARP_SIZE))
    first = 0 if count == block_size else multiply(emit.arith("divui", thread, count), warps)
    if left_over := count % WARP_SIZE:
        in_last_warp = emit.compare("sge", thread, count - left_over)
        members = emit.select(in_last_warp, as_int32((1 << left_over) - 1), ALL_LANES)
        values = _gather(values, combine, WARP_SIZE, members, _minus(count, thread))
    else:
        values = _gather(values, combine, WARP_SIZE, ALL_LANES, None)
    finish = across_warps if left_over or warps <= _FEW_WARPS else _across_many_warps
    return finish(values, combine, cells, thread, warps, first)


def _by_tree(values: Values, combine: Combiner, shape: BlockShape, axes: Sequence[int]) -> Values:
    """Reduce through one shared cell for each thread, whatever the axes and their extents."""
    rank, count = thread_number(shape, axes, of_nest=True)
    group, groups = thread_number(shape, [axis for axis in range(3) if axis not in axes])
    size = math.prod(MAX_THREADS if extent is None else extent for extent in shape)
    cells = Cells.allocate(values, min(size, MAX_THREADS))

    def slot(member: Number) -> Number:
        # Neighbours along x get neighbouring cells, which lie in different banks.
        if 0 in axes:
            return add(multiply(group, count), member)
        return add(multiply(as_int32(member), groups), group)

    cells.store(slot(rank), values)
    _barrier()
    if isinstance(count, int):
        levels = as_int32(len(_steps(count)))
    else:
        levels = _minus(32, emit.math("ctlz", _minus(count, 1)))
    with emit.loop([as_int32(0), levels, as_int32(1)], {"kind": "serial"}) as level:
        step = emit.arith("shli", as_int32(1), level)
        partner = add(rank, step)
        leads = emit.compare("eq", emit.arith("andi", rank, _minus(multiply(step, 2), 1)), 0)
        with emit.if_then(emit.arith("andi", leads, emit.compare("slt", partner, count))):
            cells.store(slot(rank), combine(cells.load(slot(rank)), cells.load(slot(partner))))
        _barrier()
    values = cells.load(slot(0))
    _barrier()
    return values


def all_reduce(values: Values, combine: Combiner, shape: BlockShape, axes: Sequence[int]) -> Values:
    """Reduce over the threads of a block that differ only along `axes`; each gets the same bits.

    Values are combined in thread order, so the combiner need only be associative.
    """
    wide = [axis for axis in range(3) if shape[axis] != 1]
    axes = [axis for axis in wide if axis in axes]
    if not axes:
        return values
    known = [extent for extent in shape if extent is not None]
    if len(known) == len(shape) and axes == wide[: len(axes)]:
        count, block_size = math.prod(known[axis] for axis in axes), math.prod(known)
        if WARP_SIZE % count == 0 or block_size <= WARP_SIZE:
            return _within_warp(values, combine, count)
        if count % WARP_SIZE == 0 or count == block_size:
            return _by_warps(values, combine, thread_number(shape)[0], count, block_size)
    return _by_tree(values, combine, shape, axes)
