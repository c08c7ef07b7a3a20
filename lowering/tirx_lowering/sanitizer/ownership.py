"""Proving that each thread or iteration has its elements of a tensor to itself."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from tirx_dialect import types
from tirx_dialect.analysis.affine import AffineAnalysis
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import body_of, constant_integer, is_defined_in, name_of, producer
from tirx_lowering.gpu.positions import axis_of
from tirx_lowering.sanitizer.accesses import MemoryAccess

_POSITIONS = ("gpu.block_id", "gpu.thread_id")


def _identity(term: ir.Value) -> Hashable:
    """A position along an axis is the same, whichever op reads it."""
    cast = producer(term, "arith.index_cast")
    is_exact = cast is not None and types.bit_width(term.type) >= 32
    position = producer(cast.operands[0] if cast and is_exact else term, *_POSITIONS)
    return term if position is None else (name_of(position), axis_of(position))


def _axes(region: ir.OpView) -> set[Hashable]:
    """What tells a kernel's threads, or a loop's iterations, apart."""
    if name_of(region) == "tirx.for":
        return {body_of(region).arguments[0]}
    extents = enumerate(list(region.operands)[:6])
    return {(_POSITIONS[at // 3], at % 3) for at, size in extents if constant_integer(size) != 1}


def _readable_from(index: ir.Value, region: ir.OpView) -> set[Hashable]:
    """The terms that an index's value determines, as a number does its digits."""
    reach = types.lanes(index.type) - 1
    if reach:
        if not (ramp := producer(index, "tirx.ramp")) or constant_integer(ramp.operands[1]) != 1:
            return set()
        index = ramp.operands[0]
    factors: dict[Hashable, int] = defaultdict(int)
    widths, ranges = {}, RangeAnalysis()
    for term, factor in AffineAnalysis().of(index).terms.items():
        if is_defined_in(term, region):
            low, high = ranges.of(term)
            factors[_identity(term)] += factor
            widths[_identity(term)] = high - low
    for digit in sorted(factors, key=lambda digit: abs(factors[digit])):
        if abs(factors[digit]) <= reach and widths[digit]:
            return set()
        reach += abs(factors[digit]) * widths[digit]
    return set(factors)


def owns_elements(region: ir.OpView, accesses: Sequence[MemoryAccess]) -> bool:
    """Whether no two parts of a region meet at an element, given all that may touch one tensor."""
    first, affine = accesses[0], AffineAnalysis()
    if name_of(region) == "tirx.parallel_launch" or not first.indices:
        return False
    for access in accesses:
        if access.memory != first.memory or name_of(access.op) not in LOADS + STORES:
            return False
        if list(map(affine.of, access.indices)) != list(map(affine.of, first.indices)):
            return False
    readable = (_readable_from(index, region) for index in first.indices)
    is_dense = types.geometry(first.memory.type).row_major
    return is_dense and _axes(region) <= set[Hashable]().union(*readable)
