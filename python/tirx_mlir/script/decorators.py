"""`T.function`, `T.jit` and `I.ir_module`."""

import ast
import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from types import FrameType, FunctionType
from typing import Any, NoReturn, overload

from tirx_dialect.errors import CompileError
from tirx_mlir.importer.nodes import kind
from tirx_mlir.importer.program import FUNCTION_KINDS
from tirx_mlir.script.interpreter import Interpreter
from tirx_mlir.script.macros import closure_of, locals_of, picked
from tirx_mlir.script.nodes import error
from tirx_mlir.script.programs import Function, Module
from tirx_mlir.script.signatures import read_signature
from tirx_mlir.script.source_text import definition_of
from tirx_mlir.script.statements import constexpr

_TVM_DECORATOR = re.compile(r"[\w.]+\.(function|prim_func)\b")


def _is_class_body(frame: FrameType) -> bool:
    return not frame.f_code.co_flags & inspect.CO_OPTIMIZED and "__qualname__" in frame.f_locals


class _Captured:
    """A Python function's `def`, and the values that its names had when it was decorated."""

    def __init__(self, python: FunctionType, frame: FrameType, private: bool) -> None:
        self._definition, self._private = definition_of(python, frame), private
        self.parameters = inspect.signature(python).parameters
        frames = [frame.f_back, frame] if _is_class_body(frame) else [frame]
        around, names = [each.f_locals for each in frames if each], self._definition.names
        self._for_annotations = picked(names, python.__globals__, *around)
        self._for_body = picked(
            names - locals_of(python), *around, python.__globals__, closure_of(python)
        )

    def function(self, fixed: Mapping[str, object]) -> Function:
        definition, node = self._definition, self._definition.node
        signature = functools.partial(read_signature, definition, self._for_annotations, fixed)
        made = Function(
            node.name, definition.span(node), signature, self._run, private=self._private
        )
        made.__doc__ = ast.get_docstring(node)
        free = [each for name, each in self.parameters.items() if name not in fixed]
        made.__signature__ = inspect.Signature(free)
        made.has_defaults = any(each.default is not each.empty for each in free)
        return made

    def _run(self, function: Function) -> None:
        interpreter = Interpreter(self._definition, self._for_body | function.siblings)
        for name, value in function.signature().names.items():
            interpreter.give_name(name, value, is_mutable=True)
        interpreter.run()


@overload
def function(python: Callable[..., Any], /) -> Function: ...


@overload
def function(
    *, private: bool = False, check_well_formed: bool = True, persistent: bool = False
) -> Callable[[Callable[..., Any]], Function]: ...


def function(
    python: Any = None,
    /,
    *,
    private: bool = False,
    check_well_formed: bool = True,
    persistent: bool = False,
) -> Any:
    """Turn a Python function into a kernel. A `private` one can be called only within its module.

    Its IR is built at once, or else, without `check_well_formed`, at its first use.
    """
    frame = sys._getframe(1)

    def decorate(python: FunctionType) -> Function:
        made = _Captured(python, frame, private).function({})
        made.attrs |= {"tirx.persistent_kernel": True} if persistent else {}
        if check_well_formed and not _is_class_body(frame):
            made.build()
        return made

    return decorate if python is None else decorate(python)


def _refuse_foreign_functions(holder: type, frame: FrameType) -> None:
    """In a module's class, TVM's decorator gives the Python function back unmarked."""
    for name, held in vars(holder).items():
        is_foreign = kind(held) in FUNCTION_KINDS and not isinstance(held, Function)
        if isinstance(held, FunctionType):
            with contextlib.suppress(CompileError):
                decorators = map(ast.unparse, definition_of(held, frame).node.decorator_list)
                is_foreign = any(map(_TVM_DECORATOR.match, decorators))
        if is_foreign:
            raise error(f"'{name}' is a function of TVM's script; a module cannot mix the two")


@overload
def ir_module(holder: type, /) -> Module: ...


@overload
def ir_module(*, check_well_formed: bool = True) -> Callable[[type], Module]: ...


def ir_module(holder: type | None = None, /, *, check_well_formed: bool = True) -> Any:
    """Turn a class of `T.function`s into a module."""
    if holder is None:
        return functools.partial(ir_module, check_well_formed=check_well_formed)
    _refuse_foreign_functions(holder, sys._getframe(1))
    made = Module(holder)
    if check_well_formed:
        Module.build(made)  # One of its functions may have this name.
    return made


def module_attrs(attrs: Mapping[str, object], allow_overwrite: bool = False) -> None:
    """Accepted and dropped, as the importer drops a TVM module's attributes."""


def _is_constexpr(annotation: object) -> bool:
    """Under `from __future__ import annotations` it is still text."""
    return annotation is constexpr or str(annotation).endswith("constexpr")


class Template:
    """Parameters annotated `T.constexpr` take any value, and `T.Optional(...)` ones take None."""

    def __init__(self, python: FunctionType, frame: FrameType, private: bool = False) -> None:
        self._captured = _Captured(python, frame, private)
        self._made: dict[object, Function] = {}

    def __call__(self, *_arguments: object, **_named: object) -> NoReturn:
        raise TypeError(
            "a template cannot be called; call the function that .specialize(...) gives"
        )

    def specialize(self, **values: object) -> Function:
        if unknown := sorted(values.keys() - self._captured.parameters.keys()):
            raise TypeError(f"there is no parameter '{unknown[0]}' to specialize")
        defaults = {
            name: parameter.default
            for name, parameter in self._captured.parameters.items()
            if parameter.default is not parameter.empty and _is_constexpr(parameter.annotation)
        }
        fixed = defaults | values
        key = frozenset((name, type(value), value) for name, value in fixed.items())
        if key not in self._made:
            made = self._captured.function(fixed)
            made.build()
            self._made[key] = made
        return self._made[key]


def jit(python: Any = None, /, *, private: bool = False, **_options: bool) -> Any:
    """Like `T.function`, but `.specialize(name=value)` gives the function."""
    decorate = functools.partial(Template, frame=sys._getframe(1), private=private)
    return decorate if python is None else decorate(python)
