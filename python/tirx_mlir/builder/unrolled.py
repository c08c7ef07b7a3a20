"""Values that become constants once the loops around them are unrolled."""

import itertools
import math

from tirx_dialect.analysis.evaluation import EVALUATED_OPS, Evaluation
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import constant_integer, name_of, scope_of

MAX_ITERATIONS = 1024
_MAX_OPS = 64


def _loop_variables(value: ir.Value) -> dict[ir.Value, range] | None:
    """The unrolled loops that `value` is computed from. None if anything else goes into it."""
    found, pending = {}, [value]
    for _ in range(_MAX_OPS):
        if isinstance(value := pending.pop(), ir.BlockArgument):
            loop = scope_of(value)
            if not is_loop_of_kind(loop, "unrolled") or (steps := constant_range(loop)) is None:
                return None
            found[value] = steps
        elif name_of(value.owner) in EVALUATED_OPS:
            pending += value.owner.operands
        elif constant_integer(value) is None:
            return None
        if not pending:
            return found
    return None


def possible_values(value: ir.Value) -> list[int] | None:
    """Every number that an integer can be, if it depends only on short unrolled loops."""
    loops = _loop_variables(value)
    if loops is None or math.prod(map(length, loops.values())) > MAX_ITERATIONS:
        return None
    cases = list(itertools.product(*loops.values()))
    variables = {variable: [case[at] for case in cases] for at, variable in enumerate(loops)}
    numbers = Evaluation(variables, len(cases)).of(value) if cases else []
    return None if numbers is None else sorted(set(numbers))
