"""A script function's parameters and result, from its annotations."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tirx_mlir.script import evaluation
from tirx_mlir.script.expressions import PrimType, Type, Var, as_type, variable
from tirx_mlir.script.nodes import error, here, running
from tirx_mlir.script.source_text import Definition
from tirx_mlir.script.statements import constexpr


@dataclass
class Signature:
    parameters: list[Var]
    result: Type
    names: evaluation.Namespace
    """The parameters, fixed or not, and the type variables."""


def _reads(annotations: list[ast.expr | None], name: str) -> bool:
    nodes = (node for annotation in annotations if annotation for node in ast.walk(annotation))
    return any(isinstance(node, ast.Name) and node.id == name for node in nodes)


def read_signature(
    definition: Definition, scope: evaluation.Namespace, fixed: Mapping[str, object]
) -> Signature:
    """An annotation may name any scalar parameter. Those in `fixed` are constants instead."""
    node, names = definition.node, dict(fixed)
    namespace = scope | evaluation.HELPERS | names

    def value(annotation: ast.expr) -> Any:
        return evaluation.evaluate(annotation, definition.file, namespace)

    def declare(name: str, annotation: ast.expr | None) -> Var:
        if annotation is None:
            raise error(f"the parameter '{name}' needs a type, such as T.int32 or T.Tensor(...)")
        if (given := value(annotation)) is constexpr:
            raise error(f"'{name}' needs a value; use @T.jit and .specialize({name}=...)")
        made = given if isinstance(given, Var) else variable(name, given)
        vars(made).update(name=name, loc=here())
        return made

    with running(definition.span(node), None):
        if node.args.vararg or node.args.kwarg:
            raise error("a script function cannot take *arguments or **keywords")
        for symbol in getattr(node, "type_params", ()):
            ty = int if symbol.bound is None else value(symbol.bound)
            names[symbol.name] = variable(symbol.name, "int32" if ty is int else ty)
        namespace |= names
    listed = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    listed = [parameter for parameter in listed if parameter.arg not in fixed]
    annotations = [parameter.annotation for parameter in listed]
    for position, parameter in enumerate(listed):
        if (name := parameter.arg) not in names and _reads(annotations[:position], name):
            with running(definition.span(parameter), None):
                if name not in namespace:
                    namespace[name] = declare(name, parameter.annotation)
                if isinstance(namespace[name], Var):
                    names[name] = namespace[name]
    for parameter in listed:
        if (name := parameter.arg) not in names:
            with running(definition.span(parameter), None):
                names[name] = namespace[name] = declare(name, parameter.annotation)
    with running(definition.span(node.returns or node), None):
        result = None if node.returns is None else value(node.returns)
        result = PrimType("void") if result is None else as_type(result)
    return Signature([names[parameter.arg] for parameter in listed], result, names)  # type: ignore[misc]
