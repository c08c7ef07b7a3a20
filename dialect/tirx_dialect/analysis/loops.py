"""What is known about a `tirx.for` or an `scf.for` before it runs."""

import math

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import exit_target
from tirx_dialect.traversal import ancestors, constant_integer, find, name_of


def is_signed(loop: ir.OpView) -> bool:
    return "unsigned" not in loop.attributes and "unsignedCmp" not in loop.attributes


def constant_bounds(loop: ir.OpView) -> list[int | None]:
    """The begin, end and step that are constants, read with the loop's signedness."""
    operands = loop.operands
    bounds = [constant_integer(operands[position]) for position in range(3)]
    if is_signed(loop):
        return bounds
    modulus = 1 << types.bit_width(loop.operands[0].type)
    return [None if bound is None else bound % modulus for bound in bounds]


def constant_range(loop: ir.OpView) -> range | None:
    """The values that the variable takes, if the bounds are constants and the step is positive."""
    begin, end, step = constant_bounds(loop)
    if begin is None or end is None or step is None or step <= 0:
        return None
    return range(begin, end, step)


def length(values: range) -> int:
    """`len`, for ranges of any size."""
    return max(0, -((values.start - values.stop) // values.step))


def count_of(loop: ir.OpView) -> float:
    """How many iterations a loop has, or infinity if that is not known."""
    values = constant_range(loop)
    return math.inf if values is None else length(values)


def is_left_early(op: ir.OpView) -> bool:
    """Whether a `break`, `continue` or `return` inside `op` ends it before its own end."""
    outside = set(ancestors(op))
    for exit_op in find(op, "tirx.break", "tirx.continue", "tirx.return"):
        target = exit_target(exit_op)
        if target in outside or (target == op and name_of(exit_op) == "tirx.break"):
            return True
    return False
