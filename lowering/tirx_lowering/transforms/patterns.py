"""The rewrite patterns that users register."""

import functools
from collections.abc import Callable, Sequence

from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules

_PATTERNS: dict[str, list[Rule]] = {}


def register_pattern(op_name: str) -> Callable[[Rule], Rule]:
    """Have `tirx-apply-patterns`, and so `compile()`, offer each op of this name to a rule."""

    def register(rule: Rule) -> Rule:
        _PATTERNS.setdefault(op_name, []).append(rule)
        return rule

    return register


def _first_match(rewritten: list[ir.Location], op: ir.OpView) -> Sequence[ir.Value] | None:
    for rule in _PATTERNS[op.operation.name]:
        if (replacement := rule(op)) is not None:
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
