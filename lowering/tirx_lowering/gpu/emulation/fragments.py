"""The fragment ops on a CPU: a fragment is a plain matrix, on which one lane does all the work."""

import contextlib
import functools
from collections.abc import Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import body_of
from tirx_lowering.addressing import Number, add, as_number, multiply, unbounded_view
from tirx_lowering.core.loops import no_unrolling
from tirx_lowering.gpu import intrinsics
from tirx_lowering.gpu.emulation.matrices import multiply_add
from tirx_lowering.gpu.fragments import (
    Fragment,
    Fragments,
    launches_with_fragments,
    lower_fragments,
)
from tirx_lowering.gpu.positions import block_shape_of, thread_number
from tirx_lowering.registry import register_pass


def _summed_in(held: Fragments) -> ir.Type:
    bits = max(32, held.dtype.bits)
    return types.integer(bits) if held.dtype.is_integer else types.parse(f"f{bits}")


def _widened(value: ir.Value, held: Fragments) -> ir.Value:
    if held.dtype.is_integer:
        return emit.resize(value, _summed_in(held), signed=held.dtype.is_signed)
    return emit.convert("extf", value, _summed_in(held)) if held.dtype.bits < 32 else value


def _narrowed(value: ir.Value, held: Fragments) -> ir.Value:
    return emit.convert("truncf", value, held.dtype.type) if held.dtype.bits < 32 else value


def _ramp(first: Number, step: Number, count: int) -> ir.Value:
    lanes = types.with_lanes(types.integer(64), count)
    return emit.value("tirx.ramp", [emit.to_word(first), emit.to_word(step)], lanes)


class _Row:
    """The same row of any fragment of one warp."""

    def __init__(self, warp: ir.Value, row: ir.Value) -> None:
        self._warp, self.row = warp, row

    def access(self, fragment: Fragment, column: int | None = None) -> Access:
        last = _ramp(0, 1, fragment.of.sizes[1]) if column is None else emit.index(column)
        return Access(fragment.of.storage, [self._warp, fragment.number, self.row, last])

    def get(self, fragment: Fragment, column: int | None = None) -> ir.Value:
        return self.access(fragment, column).emit()[0]

    def set(self, fragment: Fragment, values: ir.Value) -> None:
        access = self.access(fragment)
        access.stored = values
        access.emit()

    def other(self, row: int) -> "_Row":
        return _Row(self._warp, emit.index(row))

    def in_memory(self, op: ir.OpView, held: Fragments, stored: ir.Value | None = None) -> Access:
        _, _, pointer, stride = op.operands
        down, across = (as_number(stride), 1)[:: 1 if _is_row_major(op) else -1]
        lanes = _ramp(multiply(self.row, down), across, held.sizes[1])
        return Access(unbounded_view(pointer, held.dtype.type), [lanes], stored)


def _is_row_major(op: ir.OpView) -> bool:
    return bool(op.attributes["layout"].value == "row_major")


def _join_lanes() -> None:
    emit.op("tirx.warp_sync", [emit.constant(types.integer(32), intrinsics.ALL_LANES)])


class _Emulation:
    def __init__(self, launch: ir.OpView) -> None:
        self._launch = launch

    def allocate(self, held: Fragments) -> ir.Value:
        with ir.InsertionPoint(self._launch):
            extents = map(as_number, list(self._launch.operands)[3:6])
            threads = add(functools.reduce(multiply, extents), WARP_SIZE - 1)
            if isinstance(threads, int):
                warps, dynamic = threads // WARP_SIZE, []
            else:
                warps, dynamic = None, [emit.arith("divui", threads, WARP_SIZE)]
        type_ = types.memref(_summed_in(held), [warps, held.count, *held.sizes])
        with ir.InsertionPoint.at_block_begin(body_of(self._launch)):
            return emit.value("tirx.alloc", dynamic, type_, {"scope": "shared"})

    @contextlib.contextmanager
    def _each_row(self, fragment: Fragment) -> Iterator[_Row]:
        with emit.if_then(emit.compare("eq", intrinsics.lane_id(), 0)):
            thread, _ = thread_number(block_shape_of(self._launch))
            warp = emit.to_index(emit.arith("divui", thread, WARP_SIZE))
            bounds = [emit.index(bound) for bound in (0, fragment.of.sizes[0], 1)]
            with emit.loop(bounds, {"kind": "serial", "annotations": no_unrolling()}) as row:
                yield _Row(warp, row)

    def fill(self, op: ir.OpView, named: Sequence[Fragment]) -> None:
        (target,) = named
        with self._each_row(target) as row:
            row.set(target, emit.broadcast(_widened(op.operands[2], target.of), target.of.sizes[1]))

    def load(self, op: ir.OpView, named: Sequence[Fragment]) -> None:
        (target,) = named
        _join_lanes()
        with self._each_row(target) as row:
            row.set(target, _widened(row.in_memory(op, target.of).emit()[0], target.of))

    def store(self, op: ir.OpView, named: Sequence[Fragment]) -> None:
        (source,) = named
        _join_lanes()
        with self._each_row(source) as row:
            row.in_memory(op, source.of, _narrowed(row.get(source), source.of)).emit()

    def multiply(self, _op: ir.OpView, named: Sequence[Fragment]) -> None:
        d, a, b, c = named
        _, columns, depth = d.of.shape
        with self._each_row(d) as row:
            sums = row.get(c)
            for k in range(depth):
                left = emit.broadcast(row.get(a, k), columns)
                sums = multiply_add(left, row.other(k).get(b), sums)
            row.set(d, _widened(_narrowed(sums, d.of), d.of))


@register_pass("tirx-emulate-fragments", nestable=True)
def emulate_fragments(module: ir.OpView) -> None:
    """Replace the fragment ops by vector code that the first lane of each warp runs.

    A wmma tensor becomes a shared one with a part for each warp. A product is summed along `k` in
    order, in at least 32 bits, and then rounded to the accumulator's dtype.
    """
    for launch in launches_with_fragments(module):
        each = _Emulation(launch)
        lower_fragments(launch, each.allocate, [each.fill, each.load, each.store, each.multiply])
