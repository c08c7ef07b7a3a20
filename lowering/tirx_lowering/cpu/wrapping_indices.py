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
    bottom_up,
    constant_integer,
    find,
    is_defined_in,
    name_of,
    producer,
    users,
)
from tirx_lowering.core.loops import NO_LLVM_VECTORS, are_loops_finished
from tirx_lowering.cpu.widening import QUOTIENTS, REMAINDERS
from tirx_lowering.registry import register_pass

_QUOTIENTS = (*QUOTIENTS, "arith.shrsi", "arith.shrui")
_WIDENINGS = ("arith.extsi", "arith.extui", "arith.index_cast", "arith.index_castui")


class _Flow:
    """Which integers may count, and which of those may wrap."""

    def __init__(self) -> None:
        self._ranges = RangeAnalysis()
        self._origins: dict[ir.Value, frozenset[ir.Value]] = {}

    def origins(self, value: ir.Value) -> frozenset[ir.Value]:
        """The variables that a value is made from. LLVM sees no counter in an argument's memory."""

        def inputs(each: ir.Value) -> list[ir.Value]:
            is_arithmetic = isinstance(each, ir.OpResult) and _is_arithmetic(each.owner)
            return list(each.owner.operands) if is_arithmetic else []

        def derive(each: ir.Value) -> frozenset[ir.Value]:
            load = producer(each, *LOADS)
            if constant_integer(each) is not None or (load and not _is_local(load.operands[0])):
                return frozenset()
            operands = inputs(each)
            return (
                frozenset().union(*(self._origins[v] for v in operands))
                if operands
                else frozenset([each])
            )

        return bottom_up(value, self._origins, inputs, derive)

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
        return wraps and bool(self.origins(op.result))


def _is_arithmetic(op: ir.OpView) -> bool:
    name = name_of(op)
    return name.startswith("arith.") or name == "tirx.floormod"


def _is_local(tensor: ir.Value) -> bool:
    return producer(tensor, *ALLOCATIONS) is not None


def _reaching_indices(sources: list[ir.Value]) -> list[ir.Value]:
    """The integers that go into an index, a pointer op or a call, also through local tensors."""
    pending, ends = list(sources), []
    feeders: dict[ir.Value, list[ir.Value]] = {value: [] for value in sources}
    while pending:
        for user in users(value := pending.pop()):
            name, onward = name_of(user), []
            if _is_arithmetic(user) or (name in LOADS and value == user.operands[0]):
                onward = list(user.results)
            elif name == "scf.yield":
                onward = list(user.parent.results)
            elif name in STORES and value not in Access.of(user).indices:
                onward = [user.operands[0]] * _is_local(user.operands[0])
            elif name not in ("scf.if", "tirx.assert", "vector.broadcast", *LOOPS):
                ends.append(value)
            for each in onward:
                if name in STORES or (
                    types.is_integer(each.type) and each.type != types.integer(1)
                ):
                    pending += [each] * (each not in feeders)
                    feeders.setdefault(each, []).append(value)
    while ends:
        ends += feeders.pop(ends.pop(), [])
    return [value for value in sources if value not in feeders]


@register_pass("tirx-protect-wrapping-indices", opt_level=2)
def protect_wrapping_indices(module: ir.OpView) -> None:
    """Tell LLVM not to vectorise a loop in which a scalar index may wrap at a power of two.

    LLVM 22 may treat such an index as contiguous, and read or write past the place where it wraps.
    """
    if are_loops_finished(module):
        return
    flow = _Flow()
    suspects = find(module, *REMAINDERS, *_QUOTIENTS, *_WIDENINGS, "arith.andi")
    marked, any_in_helper = [], False
    for value in _reaching_indices([op.result for op in suspects if flow.may_wrap(op)]):
        origins = flow.origins(value)
        loops = [outer for outer in ancestors(value.owner) if name_of(outer) in LOOPS]
        marked += [loop for loop in loops if any(is_defined_in(each, loop) for each in origins)]
        any_in_helper |= not symbols.is_entry(symbols.function_of(value.owner))
    # LLVM may inline the index into a caller's loop.
    for call in find(module, "func.call") if any_in_helper else []:
        marked += [outer for outer in ancestors(call) if name_of(outer) in LOOPS]
    for loop in marked:
        loop.attributes[NO_LLVM_VECTORS] = emit.attribute(True)
