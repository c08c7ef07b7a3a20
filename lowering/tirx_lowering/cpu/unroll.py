"""Unrolling the loops that ask for it."""

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, count_ops, inline_body
from tirx_lowering.core.loops import UNROLL_MARK
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules


@register_pass("tirx-unroll", opt_level=1, nestable=True)
def unroll(module: ir.OpView, *, max_ops: int = 8192) -> None:
    """Replace each `scf.for` that was an unrolled loop by copies of its body.

    A loop stays as it is if its count is not constant, or if the copies would exceed `max-ops` ops.
    """

    def copy_body(loop: ir.OpView) -> list[ir.Value] | None:
        if UNROLL_MARK not in loop.attributes or len(loop.results):
            return None
        del loop.attributes[UNROLL_MARK]
        values = constant_range(loop)
        if values is None or length(values) * count_ops(loop) > max_ops:
            return None
        for value in values:
            copy = loop.clone()
            inline_body(body_of(copy), loop, emit.constant(loop.operands[0].type, value))
            copy.erase()
        return []

    apply_rules(module, {"scf.for": copy_body})
