"""Keeping LLVM 22's loop vectoriser from indices that wrap, such as `(i + 1) % 256`.

It reads such an index as a narrow counter, assumes that the counter does not wrap, and may then
drop the run-time test of that assumption (llvm-project issue 191382).
"""

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.memory import ALLOCATIONS
from tirx_dialect.analysis.ranges import RangeAnalysis, contains
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    bottom_up,
    constant_integer,
    find,
    name_of,
    producer,
    users,
)
from tirx_lowering.codegen import FINISHED_LOOPS
from tirx_lowering.core.loops import NO_LLVM_VECTORS
from tirx_lowering.cpu.widening import QUOTIENTS, REMAINDERS
from tirx_lowering.registry import register_pass

_QUOTIENTS = (*QUOTIENTS, "arith.shrsi", "arith.shrui")
_WIDENINGS = ("arith.extsi", "arith.extui", "arith.index_cast", "arith.index_castui")


class _Flow:
    """Which integers may count, and which of those may wrap. Both pass through local tensors."""

    def __init__(self) -> None:
        self._ranges = RangeAnalysis()
        self._counts: dict[ir.Value, bool] = {}

    def _may_count(self, value: ir.Value) -> bool:
        """LLVM sees no counter in what comes from an argument's memory."""

        def inputs(each: ir.Value) -> list[ir.Value]:
            is_arithmetic = isinstance(each, ir.OpResult) and _is_arithmetic(each.owner)
            return list(each.owner.operands) if is_arithmetic else []

        def derive(each: ir.Value) -> bool:
            if load := producer(each, *LOADS):
                return producer(load.operands[0], *ALLOCATIONS) is not None
            if operands := inputs(each):
                return any(self._counts[operand] for operand in operands)
            return constant_integer(each) is None

        return bottom_up(value, self._counts, inputs, derive)

    def may_wrap(self, op: ir.OpView) -> bool:
        name, first = name_of(op), op.operands[0]
        if isinstance(first.type, ir.VectorType):
            return False
        if name in _WIDENINGS:
            is_narrow = types.bit_width(first.type) < 32 or name.endswith("ui")
            wraps = is_narrow and types.bit_width(first.type) > 1
        elif name in _QUOTIENTS:
            # LLVM finds the remainder in `x - x // 8 * 8`, and the mask in `x << 24 >> 24`.
            ends = (end for user in users(op.result) for r in user.results for end in users(r))
            wraps = bool(producer(first, "arith.shli")) or "arith.subi" in map(name_of, ends)
        else:
            size = constant_integer(op.operands[1])
            if name in REMAINDERS and (size is None or size.bit_count() != 1):
                return False
            wraps = types.bit_width(first.type) > 1 and not (
                name in REMAINDERS and contains((0, (size or 0) - 1), self._ranges.of(first))
            )
        return wraps and self._may_count(op.result)


def _is_arithmetic(op: ir.OpView) -> bool:
    name = name_of(op)
    return name.startswith("arith.") or name == "tirx.floormod"


def _index_users(sources: list[ir.Value]) -> list[ir.OpView]:
    """The accesses, pointer ops and calls that some integers go into."""
    pending, seen, found = list(sources), set(sources), []
    while pending:
        value = pending.pop()
        for user in users(value):
            name, onward = name_of(user), []
            if _is_arithmetic(user) or (name in LOADS and value == user.operands[0]):
                onward = list(user.results)
            elif name == "scf.yield":
                onward = list(user.parent.results)
            elif name in STORES and value not in Access.of(user).indices:
                onward = [user.operands[0]] * bool(producer(user.operands[0], *ALLOCATIONS))
            elif name not in ("scf.if", "tirx.assert", "vector.broadcast", *LOOPS):
                found.append(user)
            for each in onward:
                is_integer = types.is_integer(each.type) and types.bit_width(each.type) > 1
                if each not in seen and (is_integer or name in STORES):
                    seen.add(each)
                    pending.append(each)
    return found


@register_pass("tirx-protect-wrapping-indices", opt_level=2)
def protect_wrapping_indices(module: ir.OpView) -> None:
    """Tell LLVM not to vectorise a loop in which a scalar index may wrap at a power of two.

    LLVM 22 may treat such an index as contiguous, and read or write past the place where it wraps.
    """
    if attribute_value(module.attributes, "llvm.ident") == FINISHED_LOOPS:
        return
    flow = _Flow()
    suspects = find(module, *REMAINDERS, *_QUOTIENTS, *_WIDENINGS, "arith.andi")
    found = _index_users([op.result for op in suspects if flow.may_wrap(op)])
    if not all(symbols.is_entry(symbols.function_of(op)) for op in found):
        found += find(module, "func.call")  # LLVM may inline the index into a caller's loop.
    seen = set[ir.OpView]()
    for op in found:
        for outer in ancestors(op):
            if outer in seen:
                break
            if name_of(outer) in LOOPS:
                outer.attributes[NO_LLVM_VECTORS] = emit.attribute(True)
            seen.add(outer)
