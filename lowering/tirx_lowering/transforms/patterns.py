"""Users' rewrites: the patterns that they register, and a walk for their own passes."""

import functools
from collections.abc import Callable, Collection, Sequence

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules, check_count, replace
from tirx_lowering.transforms.callees import call_directly

_PATTERNS: dict[str, list[Rule]] = {}


def register_pattern(op_name: str) -> Callable[[Rule], Rule]:
    """Have `tirx-apply-patterns`, and so `compile()`, offer each op of this name to a rule."""

    def register(rule: Rule) -> Rule:
        _PATTERNS.setdefault(op_name, []).append(rule)
        return rule

    return register


def any_registered() -> bool:
    return bool(_PATTERNS)


def _check_not_own(op: ir.OpView, values: Sequence[ir.Value]) -> None:
    """MLIR would never finish replacing a value with itself."""
    if any(value == result for value in values for result in op.results):
        problem = "gave the op's own result; return None to leave an op as it is"
        raise CompileError.at(op.location, f"the rewrite of '{op.operation.name}' {problem}")


def operation_of(root: object) -> ir.OpView:
    """The op of a module, or an op itself."""
    if not isinstance(root, ir.Module | ir.Operation | ir.OpView):
        advice = "import a program first, with from_tvm or load"
        raise TypeError(f"expected an MLIR module or op, not {type(root).__name__}; {advice}")
    return root.operation.opview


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
    The rules see each call of a known function as a `func.call`, as a pass does.
    """
    root = operation_of(root)
    names = {only} if isinstance(only, str) else only

    def is_settled_by(rule: Rule | None, op: ir.OpView) -> bool:
        if rule is None or (names is not None and op.operation.name not in names):
            return False
        with ir.InsertionPoint(op), op.location:
            replacement = rule(op)
        if replacement is None:
            return False
        check_count(op, replacement)
        # An empty list erases an op that has no results; `op.results` itself keeps it.
        is_own = isinstance(replacement, ir.OpResultList) or len(replacement) > 0
        if not (is_own and list(replacement) == list(op.results)):
            _check_not_own(op, replacement)
            replace(op, replacement)
        return True

    def visit_inside(holder: ir.OpView) -> None:
        for op in [op for region in holder.regions for block in region for op in block]:
            if not is_settled_by(before, op):
                visit_inside(op)
                is_settled_by(after, op)

    with in_context():
        call_directly(root.operation.opview)
        visit_inside(root.operation)


def _first_match(rewritten: list[ir.Location], op: ir.OpView) -> Sequence[ir.Value] | None:
    for rule in _PATTERNS[op.operation.name]:
        if (replacement := rule(op)) is not None:
            _check_not_own(op, replacement)
            rewritten.append(op.location)
            return replacement
    return None


@register_pass("tirx-apply-patterns", nestable=True)
def apply_patterns(root: ir.OpView, *, max_rounds: int = 10) -> None:
    """Apply the patterns that plugins have registered, to what they build too, until none matches.

    It is an error if one still matches after `max-rounds` rounds.
    """
    if not _PATTERNS:
        return
    for _ in range(max_rounds + 1):
        rewritten: list[ir.Location] = []
        apply_rules(root, dict.fromkeys(_PATTERNS, functools.partial(_first_match, rewritten)))
        if not rewritten:
            root.operation.verify()
            return
    raise CompileError.at(rewritten[0], f"a pattern still matches here after {max_rounds} rounds")
