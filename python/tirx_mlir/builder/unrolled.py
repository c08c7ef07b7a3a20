"""Values that become constants once the loops around them are unrolled."""

import contextlib
import itertools
import math
import operator
from collections.abc import Callable, Mapping

from tirx_dialect import types
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import constant_integer, name_of, scope_of

MAX_ITERATIONS = 1024
_MAX_OPS = 64
_FOLDS: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.floordivsi": operator.floordiv,
    "tirx.floormod": operator.mod,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.extsi": int,
    "arith.trunci": int,
    "arith.shli": lambda number, count: number << count % 64,
    "arith.shrsi": lambda number, count: number >> count % 64,
}


def _loop_variables(value: ir.Value) -> dict[ir.Value, range] | None:
    """The unrolled loops that `value` is computed from. None if anything else goes into it."""
    found, pending = {}, [value]
    for _ in range(_MAX_OPS):
        if isinstance(value := pending.pop(), ir.BlockArgument):
            loop = scope_of(value)
            if not is_loop_of_kind(loop, "unrolled") or (steps := constant_range(loop)) is None:
                return None
            found[value] = steps
        elif name_of(value.owner) in _FOLDS:
            pending += value.owner.operands
        elif constant_integer(value) is None:
            return None
        if not pending:
            return found
    return None


def _fold(value: ir.Value, variables: Mapping[ir.Value, int]) -> int:
    if value in variables:
        return variables[value]
    if (known := constant_integer(value)) is not None:
        return known
    number = _FOLDS[name_of(value.owner)](*(_fold(v, variables) for v in value.owner.operands))
    half = 1 << types.bit_width(value.type) - 1
    return (number + half) % (2 * half) - half


def possible_values(value: ir.Value) -> list[int] | None:
    """Every number that an integer can be, if it depends only on short unrolled loops."""
    loops = _loop_variables(value)
    if loops is None or math.prod(map(length, loops.values())) > MAX_ITERATIONS:
        return None
    numbers = set()
    for iteration in itertools.product(*loops.values()):
        with contextlib.suppress(ZeroDivisionError):
            numbers.add(_fold(value, dict(zip(loops, iteration, strict=True))))
    return sorted(numbers)
