"""Erasing the computations that nothing uses any longer."""

from tirx_dialect.bindings import ir
from tirx_dialect.traversal import is_used, name_of


def is_computation(op: ir.OpView) -> bool:
    """Whether an op is arithmetic or a load, which can go if nothing uses its result."""
    return name_of(op).startswith("arith.") or name_of(op) in ("tirx.floormod", "tirx.load")


def erase_unused(values: list[ir.Value]) -> None:
    """Erase the computations of these values, and of their inputs, that nothing uses."""
    pending = dict.fromkeys(values)
    while pending:
        value, _ = pending.popitem()
        if isinstance(value, ir.OpResult) and not is_used(value):
            op = value.owner
            if is_computation(op) and len(op.results) == 1:
                pending |= dict.fromkeys(op.operands)
                op.erase()


def erase_with_inputs(op: ir.OpView) -> None:
    """Erase an op, and the computations that only it needed."""
    inputs = list(op.operands)
    op.erase()
    erase_unused(inputs)
