"""Warnings where TIRx quietly does something other than Python would."""

import ast
from collections.abc import Mapping, Sequence

from tirx_mlir.script.nodes import warn
from tirx_mlir.script.source_text import Definition


def warn_of_lost_assignments(
    definition: Definition, block: Sequence[ast.stmt], hiding: Mapping[str, ast.stmt]
) -> None:
    """`hiding` has the statements of the block that bind a name from outside it anew."""
    if not hiding:
        return
    last_read: dict[str, tuple[int, int]] = {}
    for node in (node for statement in block for node in ast.walk(statement)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            place = node.lineno, node.col_offset
            last_read[node.id] = max(place, last_read.get(node.id, place))
    for name, statement in hiding.items():
        if last_read.get(name, (0, 0)) < (statement.end_lineno or 0, statement.end_col_offset or 0):
            warn(
                definition.span(statement),
                f"this makes a new '{name}', which ends unused with its block; "
                f"to change a value there, declare it first as `{name}: T.<dtype> = ...`",
            )
