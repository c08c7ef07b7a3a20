"""Doing arithmetic on bytes in 16 bits, which puts twice as many lanes in a register."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.ranges import RangeAnalysis, contains
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    constant_integer,
    enclosing,
    find,
    name_of,
    producer,
    users,
)
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.lanes import is_vectorizable
from tirx_lowering.optimiser.nests import Nests
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_BITS = 16
_SHORT = types.integer_limits(_BITS, signed=True)
_WIDENINGS = ("arith.extsi", "arith.extui")
_BY_CONSTANTS = (
    *("arith.shli", "arith.shrsi"),
    *("arith.divsi", "arith.floordivsi", "arith.remsi", "tirx.floormod"),
)
_ARITHMETIC = (
    *("arith.addi", "arith.subi", "arith.muli", "arith.andi", "arith.ori", "arith.xori"),
    *("arith.minsi", "arith.maxsi", "arith.select", "arith.cmpi", *_BY_CONSTANTS),
)


def _widens_a_byte(op: ir.OpView) -> bool:
    is_wide = isinstance(op.result.type, ir.IntegerType) and op.result.type.width > _BITS
    return (
        is_wide and op.operands[0].type.width == 8 and bool(producer(op.operands[0], "tirx.load"))
    )


def _numbers_of(op: ir.OpView) -> list[ir.Value]:
    return list(op.operands)[name_of(op) == "arith.select" :]


def _can_shorten(op: ir.OpView, short: set[ir.Value], ranges: RangeAnalysis) -> bool:
    name, last = name_of(op), constant_integer(op.operands[-1]) or 0
    if name in _BY_CONSTANTS and not 0 < last < (_BITS if "sh" in name else _SHORT[1]):
        return False
    constants = [value for value in _numbers_of(op) if value not in short]
    # A promise against unsigned overflow holds only at the width that it was made for.
    if "nuw" in str(op.attributes.get("overflowFlags")):
        return False
    return all(constant_integer(value) is not None for value in constants) and all(
        contains(_SHORT, ranges.of(value)) for value in (*constants, op.result)
    )


def _closed_computation(loop: ir.OpView, ranges: RangeAnalysis) -> list[ir.OpView]:
    """The ops from a loop's bytes to its narrow results, in order. Empty if any must stay wide."""
    ops: list[ir.OpView] = []
    short = set[ir.Value]()
    for op in find(loop, *_WIDENINGS, *_ARITHMETIC, "arith.trunci"):
        name = name_of(op)
        if name in _WIDENINGS:
            is_taken = _widens_a_byte(op)
        elif short.isdisjoint(_numbers_of(op)):
            continue
        elif name == "arith.trunci":
            is_taken = op.result.type.width <= _BITS
        else:
            is_taken = _can_shorten(op, short, ranges)
        if is_taken:
            ops.append(op)
            short.update(() if name in ("arith.cmpi", "arith.trunci") else op.results)
    is_closed = set(ops).issuperset(user for value in short for user in users(value))
    return ops if is_closed and any(name_of(op) in _ARITHMETIC for op in ops) else []


def _shorten(op: ir.OpView) -> None:
    short = types.integer(_BITS)
    if name_of(op) == "arith.trunci" and op.result.type == short:
        replace(op, list(op.operands))
    elif name_of(op) in _WIDENINGS:
        op.result.set_type(short)
    elif name_of(op) != "arith.trunci":
        numbers = _numbers_of(op)
        with ir.InsertionPoint(op), op.location:
            for back, number in enumerate(numbers, start=-len(numbers)):
                op.operands[len(op.operands) + back] = emit.resize(number, short)
        if name_of(op) != "arith.cmpi":
            op.result.set_type(short)


@register_pass("tirx-shorten-integers", opt_level=2, nestable=True)
def shorten_integers(root: ir.OpView) -> None:
    """In a loop that can run in lanes, compute in 16 bits what goes from bytes to narrow results.

    Every value on the way must be proved to fit, as in a small filter over an image.
    """
    preserve()
    holders = (enclosing(op, "tirx.for") for op in find(root, *_WIDENINGS) if _widens_a_byte(op))
    if not (loops := list(dict.fromkeys(filter(None, holders)))):
        return
    nests = Nests(root)
    innermost = [loop for loop in loops if loop in nests and not find(loop, "tirx.for")]
    found = {loop: _closed_computation(loop, nests.accesses.ranges) for loop in innermost}
    for loop in [loop for loop, ops in found.items() if ops and is_vectorizable(nests, loop)]:
        remark(loop, "computes in 16 bits")
        preserve(False)
        for op in found[loop]:
            _shorten(op)
