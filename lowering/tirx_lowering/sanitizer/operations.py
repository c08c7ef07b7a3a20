"""The checks that need no memory of their own: indices, divisors and assumptions."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import ALLOCATIONS
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import find, is_used, name_of, producer, users
from tirx_lowering.addressing import Number, add, as_number
from tirx_lowering.conditions import any_of
from tirx_lowering.cpu.widening import DIVISIONS
from tirx_lowering.sanitizer.accesses import MemoryAccess, accesses_in, name_for
from tirx_lowering.sanitizer.origins import placement_of
from tirx_lowering.sanitizer.probes import WATCHED, Phrase, Prober

_SANITIZED = "tirx.sanitized"


def _shape(access: MemoryAccess) -> list[Number]:
    if layout := producer(access.memory, "tirx.layout"):
        return [as_number(size) for size in list(layout.operands)[1 : 1 + len(access.indices)]]
    return placement_of(access.memory).sizes[: len(access.indices)]


def _is_outside(index: Number, size: Number) -> ir.Value:
    """A negative size counts as zero."""
    size = max(size, 0) if isinstance(size, int) else emit.arith("maxsi", size, 0)
    return emit.compare("uge", emit.to_index(index), size)


def _check_bounds(access: MemoryAccess, prober: Prober, ranges: RangeAnalysis) -> None:
    shape, is_wide = _shape(access), types.lanes(access.moved) > access.element_lanes

    def is_proved(index: ir.Value, size: Number) -> bool:
        low, high = ranges.of(index)
        return isinstance(size, int) and low >= 0 and high < size

    proved = list(map(is_proved, access.indices, shape))
    proved[-1] &= not is_wide or isinstance(access.indices[-1].type, ir.VectorType)
    if all(proved):
        return
    with access.each_run() as run:
        *leading, last = run.indices
        if run.elements > 1:
            # Show the first index that is outside, if any is.
            ends_outside = _is_outside(add(last, run.elements - 1), shape[-1])
            later = emit.select(ends_outside, emit.to_index(shape[-1]), emit.to_index(last))
            last = emit.select(_is_outside(last, shape[-1]), emit.to_index(last), later)
        indices = [*leading, last]
        tests = [
            _is_outside(*axis[:2])
            for axis in zip(indices, shape, proved, strict=True)
            if not axis[2]
        ]
        is_outside = any_of(tests)
        if run.active is not None:
            is_outside = emit.select(run.active, is_outside, 0)
        subject = Phrase() + f"out of bounds: {access.action} {name_for(access.memory)}"
        subject += Phrase.listing(indices) + ", whose shape is " + Phrase.listing(shape)
        prober.fault_if(is_outside, subject)


def _check_division(op: ir.OpView, prober: Prober, ranges: RangeAnalysis) -> None:
    dividend, divisor = op.operands
    low, high = ranges.of(divisor)
    least = types.integer_limits(types.bit_width(types.element(divisor.type)), signed=True)[0]
    faults = {}
    if low <= 0 <= high:
        faults["integer division by zero"] = emit.compare("eq", divisor, 0)
    is_quotient = name_of(op).endswith("divsi")
    if is_quotient and low <= -1 <= high and ranges.of(dividend)[0] == least:
        overflows = emit.compare("eq", dividend, least), emit.compare("eq", divisor, -1)
        faults["integer division overflows: the least value by -1"] = emit.arith("andi", *overflows)
    for problem, condition in faults.items():
        prober.fault_if(emit.any_lane(condition), Phrase(problem), survivable=True)
        op.operands[1] = emit.select(condition, 1, op.operands[1])


def _locate_reads(alloc: ir.OpView) -> None:
    """TVM gives each read of a mutable scalar the place of its declaration; take its user's."""
    for load in users(alloc.result):
        user = load
        while user.location == alloc.location and len(user.results) and is_used(user.results[0]):
            user = users(user.results[0])[0]
        load.location = user.location


def probe_operations(module: ir.OpView) -> None:
    if _SANITIZED in module.attributes:
        raise CompileError.at(module.location, "the module has already been sanitized")
    module.attributes[_SANITIZED] = emit.attribute(True)
    for alloc in find(module, *ALLOCATIONS):
        alloc.attributes[WATCHED] = emit.attribute(True)
        _locate_reads(alloc)
    prober, ranges = Prober(module), RangeAnalysis()
    divisions = find(module, *DIVISIONS)
    for access in map(MemoryAccess.as_indexed, accesses_in(module)):
        if access.indices:
            with ir.InsertionPoint(access.op), access.op.location:
                _check_bounds(access, prober, ranges)
    for op in divisions:
        with ir.InsertionPoint(op), op.location:
            _check_division(op, prober, ranges)
    for op in find(module, "llvm.intr.assume"):
        with ir.InsertionPoint(op), op.location:
            subject = Phrase("the condition of this assume is false")
            prober.fault_if(emit.negate(op.operands[0]), subject, survivable=True)
        op.erase()
