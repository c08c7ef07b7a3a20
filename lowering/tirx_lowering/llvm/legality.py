"""Refusing what is left over, before it reaches code that would crash on it."""

from collections.abc import Callable

from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.tirx import Tirx
from tirx_dialect.traversal import find
from tirx_lowering.registry import register_pass


def refuse_ops(module: ir.OpView, is_refused: Callable[[str], bool], reason: str) -> None:
    """Raise a located error for the first op whose name is refused."""
    refused: list[ir.Operation] = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if is_refused(op.name) and op != module.operation:
            refused.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    if refused:
        # A cast is only the trace that the real culprit left on its neighbours.
        op = min(refused, key=lambda op: op.name == "builtin.unrealized_conversion_cast")
        # A yield is the first to be refused only in a plugin's region op that nothing lowered.
        op = op.parent if op.name == "tirx.yield" else op
        raise CompileError.at(op.location, f"'{op.name}' {reason}")


@register_pass("tirx-check-core", nestable=True)
def check_core(module: ir.OpView) -> None:
    """Fail, at its location, on any tirx op or nested module that is still present."""
    names = {"builtin.module", *(op.OPERATION_NAME for op in Tirx.operations)}
    if find(module, *names):
        refuse_ops(module, names.__contains__, "has no lowering to upstream dialects")
