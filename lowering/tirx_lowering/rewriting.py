"""The driver that our pattern rewrites share."""

from collections.abc import Callable, Mapping, Sequence

from tirx_dialect.bindings import ir, rewrite
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import is_used

Rule = Callable[[ir.OpView], Sequence[ir.Value] | None]
"""Builds an op's replacement and returns its values, or builds nothing and returns None."""

_REWRITTEN, _NO_MATCH = False, True


def check_count(op: ir.OpView, values: Sequence[ir.Value]) -> None:
    if len(values) != len(op.results):
        counts = f"gave {len(values)} values for its {len(op.results)} results"
        raise CompileError.at(op.location, f"the rewrite of '{op.operation.name}' {counts}")


def apply_rules(root: ir.OpView, rules: Mapping[str, Rule]) -> None:
    """Offer each op below `root`, inner ones first, to the rule for its name.

    A rule builds just before the op and at its location. What it builds is not visited.
    """

    def pattern(op: ir.OpView, rewriter: rewrite.PatternRewriter) -> bool:
        with ir.InsertionPoint(op), op.location:
            replacement = rules[op.operation.name](op)
        if replacement is None:
            return _NO_MATCH
        check_count(op, replacement)
        if len(op.results):
            rewriter.replace_op(op, list(replacement))
        else:
            rewriter.erase_op(op)
        return _REWRITTEN

    patterns = rewrite.RewritePatternSet()
    for name in rules:
        patterns.add(name, pattern)
    rewrite.walk_and_apply_patterns(root, patterns.freeze())


def replace(op: ir.OpView, values: Sequence[ir.Value]) -> None:
    """Replace an op outside the driver, for passes that must choose their own order."""
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def erase_if_unused(op: ir.OpView) -> None:
    if not any(map(is_used, op.results)):
        op.erase()
