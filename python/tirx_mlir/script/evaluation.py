"""Evaluating a script's expressions. Python does it, but for the forms that it cannot overload."""

import ast
import copy
import operator
import weakref
from collections.abc import Callable
from types import CodeType
from typing import Any

from tirx_mlir.importer.program import deep_recursion
from tirx_mlir.script.expressions import Constant, Expr, Var
from tirx_mlir.script.nodes import error
from tirx_mlir.script.operators import all_of, any_of, logical_not, select
from tirx_mlir.script.source_text import LAZY_ANNOTATIONS
from tirx_mlir.script.statements import serial

Namespace = dict[str, Any]
_Lazy = Callable[[], Any]


def _and(value: Any, *others: _Lazy) -> Any:
    for other in others:
        value = all_of(value, other()) if isinstance(value, Expr) else value and other()
    return value


def _or(value: Any, *others: _Lazy) -> Any:
    for other in others:
        value = any_of(value, other()) if isinstance(value, Expr) else value or other()
    return value


def _choose(condition: Any, chosen: _Lazy, otherwise: _Lazy) -> Any:
    if isinstance(condition, Expr):
        return select(condition, chosen(), otherwise())
    return chosen() if condition else otherwise()


def _is_in(value: Any, choices: Any) -> Any:
    if isinstance(value, Expr) and isinstance(choices, tuple | list | range):
        return any_of(*(value == choice for choice in choices))
    return value in choices


_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": _is_in,
    "NotIn": lambda value, choices: logical_not(_is_in(value, choices)),
}


def _compare(relations: tuple[str, ...], left: Any, *others: _Lazy) -> Any:
    holds: Any = True
    for relation, other in zip(relations, others, strict=True):
        if not isinstance(holds, Expr) and not holds:
            break
        link, left = _RELATIONS[relation](left, right := other()), right
        holds = all_of(holds, link) if isinstance(holds, Expr) else link
    return holds


def _named(value: Any) -> Any:
    """`:=` would name the expression, so that each use of it read memory again."""
    if isinstance(value, Expr) and not isinstance(value, Var | Constant):
        raise error("`:=` cannot hold a value of the running program; assign it in a statement")
    return value


_FORMS: Namespace = {
    "and": _and,
    "or": _or,
    "not": logical_not,
    "if": _choose,
    "compare": _compare,
    "named": _named,
    "range": serial,
}
HELPERS: Namespace = {f"<{name}>": helper for name, helper in _FORMS.items()}
"""What rewritten expressions call, under names that no user's variable can have."""


def _call(form: str, at: ast.expr, eager: list[ast.expr], lazy: list[ast.expr]) -> ast.expr:
    no_parameters = ast.arguments([], [], None, [], [], None, [])
    arguments = [*eager, *(ast.Lambda(no_parameters, part) for part in lazy)]
    return ast.copy_location(ast.Call(ast.Name(f"<{form}>", ast.Load()), arguments, []), at)


class _Forms(ast.NodeTransformer):
    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        first, *others = map(self.visit, node.values)
        return _call("and" if isinstance(node.op, ast.And) else "or", node, [first], others)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call("not", node, [node.operand], []) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return _call("if", node, [node.test], [node.body, node.orelse])

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = _call("named", node, [self.visit(node.value)], [])
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) == 1 and not isinstance(node.ops[0], ast.In | ast.NotIn):
            return node
        relations = ast.Constant(tuple(type(each).__name__ for each in node.ops))  # type: ignore[arg-type]
        return _call("compare", node, [relations, node.left], node.comparators)


class _Nonlocals(ast.NodeTransformer):
    """The script function's variables are the globals of what is defined inside it."""

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.stmt:
        return ast.copy_location(ast.Global(node.names), node)


_compiled: weakref.WeakKeyDictionary[ast.AST, CodeType] = weakref.WeakKeyDictionary()


def evaluate(node: ast.expr, file: str, namespace: Namespace) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name) and node.id in namespace:
        return namespace[node.id]
    if (code := _compiled.get(node)) is None:
        with deep_recursion():
            rewritten = ast.fix_missing_locations(ast.Expression(_Forms().visit(node)))
            code = _compiled[node] = compile(rewritten, file, "eval", dont_inherit=True)
    return eval(code, namespace)


def evaluate_loops(node: ast.expr, file: str, namespace: Namespace) -> Any:
    """What a `for` runs over. A `range` there may have run-time bounds."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "range":
        node.func.id = "<range>"
    return evaluate(node, file, namespace)


def execute(node: ast.stmt, file: str, namespace: Namespace) -> None:
    """Run a statement, such as a `def`, as plain Python."""
    module = ast.Module([_Nonlocals().visit(copy.deepcopy(node))], [])
    exec(compile(module, file, "exec", LAZY_ANNOTATIONS, dont_inherit=True), namespace)
