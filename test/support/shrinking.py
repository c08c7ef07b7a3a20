"""Making a failing case's script smaller while it still fails."""

import ast
import copy


def _is_call_description(node):
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "call"


def _places(holder):
    """Each node below `holder`, with its parent, field and position in it.

    Outer and later ones come first, so that a definition is tried once its uses have gone.
    """
    for field, held in reversed(list(ast.iter_fields(holder))):
        for position, node in (
            list(enumerate(held))[::-1] if isinstance(held, list) else [(None, held)]
        ):
            if isinstance(node, ast.AST) and not _is_call_description(node):
                yield holder, field, position, node
                yield from _places(node)


def _fewer_statements(node):
    """Lists that may stand in a list in place of a statement or a parameter."""
    if isinstance(node, ast.stmt | ast.arg):
        yield []
    if isinstance(node, ast.If | ast.With | ast.While):
        yield from filter(None, (getattr(node, field, None) for field in ("body", "orelse")))
    if isinstance(node, ast.For):
        first = ast.parse(f"{ast.unparse(node.target)} = T.int32(0)").body
        yield from (node.body, first + node.body)


def _simpler_expressions(node):
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.IfExp):
        yield from (node.body, node.orelse)
    elif isinstance(node, ast.BoolOp):
        yield from node.values
    elif isinstance(node, ast.Call):
        yield from (part for part in node.args if not isinstance(part, ast.Constant))


def _smaller_numbers(node):
    if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 2:
        lower = {1, 2, node.value // 4, node.value // 2, node.value * 3 // 4, node.value - 1}
        yield from map(ast.Constant, sorted(lower - {0}))


def _edited(tree, number, replacement):
    tree = copy.deepcopy(tree)
    holder, field, position, _ = list(_places(tree))[number]
    if position is None:
        setattr(holder, field, replacement)
    else:
        getattr(holder, field)[position : position + 1] = (
            replacement if isinstance(replacement, list) else [replacement]
        )
    return ast.unparse(tree) + "\n"


def _sweep(source, replacements_of, still_fails):
    tree, number = ast.parse(source), 0
    while number < len(places := list(_places(tree))):
        edits = (_edited(tree, number, each) for each in replacements_of(places[number][-1]))
        if (smaller := next(filter(still_fails, edits), None)) is None:
            number += 1
        else:
            tree = ast.parse(source := smaller)
    return source


def shrunk(source, still_fails):
    """A script in which no one statement, operand or number can go or get smaller.

    `still_fails` is given many scripts that are not valid, and must refuse them.
    """
    tried = set()

    def is_progress(candidate):
        is_new = candidate not in tried
        tried.add(candidate)
        return is_new and still_fails(candidate)

    while True:
        before = source
        for replacements_of in (_fewer_statements, _simpler_expressions, _smaller_numbers):
            source = _sweep(source, replacements_of, is_progress)
        if source == before:
            return source
