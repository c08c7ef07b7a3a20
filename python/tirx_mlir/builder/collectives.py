"""Reductions over the threads of a warp or a block."""

import math
from collections.abc import Callable, Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT32
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.gpu.intrinsics import ALL_LANES
from tirx_lowering.gpu.limits import MAX_THREADS
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder import statements, tensors, threads
from tirx_mlir.builder.expressions import Expr
from tirx_mlir.builder.threads import BlockShape, Number, as_int32, compare, integer

# Up to this many warps, reading every partial result costs no more than shuffling them.
_FEW_WARPS = 8

Values = list[Expr]
Combiner = Callable[[Values, Values], Values]


class Cells:
    """Shared memory with one tensor for each of the values being reduced."""

    def __init__(self, held: Sequence[tensors.Tensor]) -> None:
        self._tensors = held

    @staticmethod
    def allocate(values: Values, count: int) -> "Cells":
        specs = (tensors.TensorSpec(value.dtype, [count], scope="shared") for value in values)
        return Cells([tensors.allocate(spec, "partial") for spec in specs])

    def load(self, slot: Expr) -> Values:
        return [tensor.load([slot]) for tensor in self._tensors]

    def store(self, slot: Expr, values: Values) -> None:
        for tensor, value in zip(self._tensors, values, strict=True):
            tensor.store([slot], value)


def _steps(count: int) -> list[int]:
    return [1 << level for level in range((count - 1).bit_length())]


def butterfly(values: Values, combine: Combiner, width: int) -> Values:
    """Reduce each `width` lanes of a whole warp. All agree only if the combiner is commutative."""
    for step in reversed(_steps(width)):
        values = combine(values, [threads.shuffle("xor", value, step) for value in values])
    return values


def _combine_if(wanted: Expr, combine: Combiner, own: Values, other: Values) -> Values:
    def yielded(values: Values) -> list[ir.Value]:
        return [value.value for value in values]

    results = emit.if_else(
        wanted.value,
        lambda: yielded(combine(own, other)),
        lambda: yielded(own),
        results=[value.dtype.type for value in own],
    )
    return [Expr(result, value.dtype) for result, value in zip(results, own, strict=True)]


def _gather(
    values: Values, combine: Combiner, count: int, members: Number, remaining: Expr | None
) -> Values:
    """Reduce runs of `count` lanes, in order, into the first lane of each.

    `remaining` counts the lanes from this one to the end of its run. It is needed unless the runs
    are whole and `count` is a power of two: then nothing from beyond reaches a first lane.
    """
    for step in _steps(count):
        above = [threads.shuffle("down", value, step, members) for value in values]
        if remaining is None:
            values = combine(values, above)
        else:
            values = _combine_if(compare("lt", step, remaining), combine, values, above)
    return values


def _within_warp(values: Values, combine: Combiner, count: int) -> Values:
    """Reduce runs of `count` lanes, each by itself, so that other runs may be in another branch."""
    members: Number = ALL_LANES
    first: Number = 0
    remaining = None
    if count < WARP_SIZE:
        rank = integer("mod", lane := threads.lane_id(), count)
        first = integer("sub", lane, rank)
        members = integer("shift_left", (1 << count) - 1, first)
        remaining = None if count.bit_count() == 1 else integer("sub", count, rank)
    values = _gather(values, combine, count, members, remaining)
    return [threads.shuffle("index", value, first, members) for value in values]


def _publish(values: Values, cells: Cells, thread: Expr) -> None:
    with emit.if_then(compare("eq", integer("mod", thread, WARP_SIZE), 0).value):
        cells.store(integer("div", thread, WARP_SIZE), values)
    threads.barrier()


def across_warps(
    values: Values, combine: Combiner, cells: Cells, thread: Expr, warps: int, first: Number = 0
) -> Values:
    """Reduce what lane 0 holds in `warps` warps from warp `first`, for all their threads."""
    _publish(values, cells, thread)
    values = cells.load(as_int32(first))
    for warp in range(1, warps):
        values = combine(values, cells.load(integer("add", first, warp)))
    # The next round of a loop must not overwrite the cells under a slow reader.
    threads.barrier()
    return values


def _across_many_warps(
    values: Values, combine: Combiner, cells: Cells, thread: Expr, warps: int, first: Number
) -> Values:
    """As `across_warps` for whole warps, each of which reduces the partial results by shuffles."""
    lane = integer("mod", thread, WARP_SIZE)
    _publish(values, cells, thread)
    values = cells.load(integer("add", first, integer("min", lane, warps - 1)))
    threads.barrier()
    remaining = None if warps.bit_count() == 1 else integer("sub", warps, lane)
    values = _gather(values, combine, warps, ALL_LANES, remaining)
    return [threads.shuffle("index", value, 0) for value in values]


def _by_warps(
    values: Values, combine: Combiner, thread: Expr, count: int, block_size: int
) -> Values:
    """Reduce runs of `count` threads that each start a warp."""
    warps = math.ceil(count / WARP_SIZE)
    cells = Cells.allocate(values, math.ceil(block_size / WARP_SIZE))
    first = 0 if count == block_size else integer("mul", integer("div", thread, count), warps)
    if left_over := count % WARP_SIZE:
        in_last_warp = compare("ge", thread, count - left_over)
        members = build.select(in_last_warp, as_int32((1 << left_over) - 1), as_int32(ALL_LANES))
        values = _gather(values, combine, WARP_SIZE, members, integer("sub", count, thread))
    else:
        values = _gather(values, combine, WARP_SIZE, ALL_LANES, None)
    finish = across_warps if left_over or warps <= _FEW_WARPS else _across_many_warps
    return finish(values, combine, cells, thread, warps, first)


def _by_tree(values: Values, combine: Combiner, shape: BlockShape, axes: Sequence[int]) -> Values:
    """Reduce through one shared cell for each thread, whatever the axes and their extents."""
    rank, count = threads.position(shape, axes, of_nest=True)
    group, groups = threads.position(shape, [axis for axis in range(3) if axis not in axes])
    size = math.prod(MAX_THREADS if extent is None else extent for extent in shape)
    cells = Cells.allocate(values, min(size, MAX_THREADS))

    def slot(member: Number) -> Expr:
        # Neighbours along x get neighbouring cells, which lie in different banks.
        if 0 in axes:
            return integer("add", integer("mul", group, count), member)
        return integer("add", integer("mul", member, groups), group)

    cells.store(slot(rank), values)
    threads.barrier()
    if isinstance(count, int):
        levels = as_int32(len(_steps(count)))
    else:
        levels = integer("sub", 32, build.count_bits("ctlz", integer("sub", count, 1), INT32))
    with statements.for_loop(INT32, [as_int32(0), levels, as_int32(1)], "serial", "", {}) as level:
        step = integer("shift_left", 1, level)
        partner = integer("add", rank, step)
        leads = compare("eq", integer("and", rank, integer("sub", integer("mul", step, 2), 1)), 0)
        with emit.if_then(build.binary("and", leads, compare("lt", partner, count)).value):
            cells.store(slot(rank), combine(cells.load(slot(rank)), cells.load(slot(partner))))
        threads.barrier()
    values = cells.load(slot(0))
    threads.barrier()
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
            return _by_warps(values, combine, threads.position(shape)[0], count, block_size)
    return _by_tree(values, combine, shape, axes)


def any_in_block(predicate: Expr) -> Expr:
    """A barrier that tells whether the predicate holds in any thread that reaches it."""
    truth = build.condition(predicate, "a predicate")
    flag = tensors.allocate(tensors.TensorSpec(INT32, [], scope="shared"), "vote")
    # Every thread clears the flag, since any particular one may have returned.
    flag.store([], as_int32(0))
    threads.barrier()
    with emit.if_then(truth):
        flag.store([], as_int32(1))
    threads.barrier()
    outcome = build.cast(flag.load([]), BOOL)
    threads.barrier()
    return outcome
