"""The driver that our pattern rewrites share."""

from collections.abc import Callable, Collection, Mapping, Sequence

from tirx_dialect.bindings import ir, rewrite
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError

Rule = Callable[[ir.OpView], Sequence[ir.Value] | None]
"""Builds an op's replacement and returns its values, or builds nothing and returns None."""

_REWRITTEN, _NO_MATCH = False, True


def _check_count(op: ir.OpView, values: Sequence[ir.Value]) -> None:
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
        _check_count(op, replacement)
        if len(op.results):
            rewriter.replace_op(op, list(replacement))
        else:
            rewriter.erase_op(op)
        return _REWRITTEN

    patterns = rewrite.RewritePatternSet()
    for name in rules:
        patterns.add(name, pattern)
    rewrite.walk_and_apply_patterns(root, patterns.freeze())


def rewrite_ops(
    root: ir.Module | ir.OpView,
    *,
    before: Rule | None = None,
    after: Rule | None = None,
    only: str | Collection[str] | None = None,
) -> None:
    """Offer each op below `root` to `before`, then the ops inside it, then the op to `after`.

    `only` limits the ops offered to those with these names. Once `before` gives a replacement,
    neither the inside nor `after` follows; giving the op's own results keeps it and skips them.
    """
    names = {only} if isinstance(only, str) else only

    def is_settled_by(rule: Rule | None, op: ir.OpView) -> bool:
        if rule is None or (names is not None and op.operation.name not in names):
            return False
        with ir.InsertionPoint(op), op.location:
            replacement = rule(op)
        if replacement is None:
            return False
        _check_count(op, replacement)
        is_kept = isinstance(replacement, ir.OpResultList) and list(replacement) == list(op.results)
        if not is_kept:
            replace(op, replacement)
        return True

    def visit_inside(holder: ir.OpView) -> None:
        for op in [op for region in holder.regions for block in region for op in block]:
            if not is_settled_by(before, op):
                visit_inside(op)
                is_settled_by(after, op)

    with in_context():
        visit_inside(root.operation)


def replace(op: ir.OpView, values: Sequence[ir.Value]) -> None:
    """Replace an op outside the driver, for passes that must choose their own order."""
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def erase_if_unused(op: ir.OpView) -> None:
    if not any(True for result in op.results for _ in result.uses):
        op.erase()
