"""`T.inline` and `T.macro`: functions whose statements go where they are called."""

import contextvars
import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from types import FrameType, FunctionType
from typing import Any, TypeVar, overload

from tirx_mlir.script.evaluation import HELPERS, Namespace
from tirx_mlir.script.interpreter import Interpreter
from tirx_mlir.script.nodes import error, here
from tirx_mlir.script.source_text import definition_of

MAX_MACRO_DEPTH = 200

_Function = TypeVar("_Function", bound=Callable[..., Any])
_depth = contextvars.ContextVar("macro_depth", default=0)


def picked(names: Iterable[str], *scopes: Namespace) -> Namespace:
    """What the scopes give to these names. A later scope hides an earlier one."""
    wanted = (*names, "__name__")
    return {name: scope[name] for scope in scopes for name in wanted if name in scope}


def locals_of(function: FunctionType) -> set[str]:
    return {*function.__code__.co_varnames, *function.__code__.co_cellvars}


def closure_of(function: FunctionType) -> Namespace:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # It is not assigned yet, like the name of a class being defined.
            continue
    return found


class MacroDecorator:
    """Makes a function whose body is script, and is expanded at each call.

    An argument is passed as an expression, so it is evaluated wherever the body uses it. With
    `hygienic=False`, the body sees its caller's variables.
    """

    def __init__(self, *, is_inline: bool) -> None:
        self._is_inline = is_inline

    @overload
    def __call__(self, function: _Function, /) -> _Function: ...

    @overload
    def __call__(self, /, *, hygienic: bool = True) -> Callable[[_Function], _Function]: ...

    def __call__(self, function: Any = None, /, *, hygienic: bool = True) -> Any:
        decorate = functools.partial(self._decorate, frame=sys._getframe(1), hygienic=hygienic)
        return decorate if function is None else decorate(function)

    def _decorate(self, function: FunctionType, frame: FrameType, hygienic: bool) -> Any:
        definition, signature = definition_of(function, frame), inspect.signature(function)
        names = definition.names - (locals_of(function) if hygienic else set())
        around = picked(names, frame.f_locals)
        captured = picked(names, function.__globals__, closure_of(function))
        is_nested = HELPERS.keys() <= function.__globals__.keys()

        @functools.wraps(function)
        def expand(*arguments: object, **named: object) -> Any:
            given = signature.bind(*arguments, **named)
            given.apply_defaults()
            scopes = [around, function.__globals__, closure_of(function), captured]
            if not hygienic:
                scopes.append(sys._getframe(1).f_locals)
            elif self._is_inline:
                # It sees the variables of the function around it as they are at the call.
                scopes += [function.__globals__] * is_nested + [closure_of(function)]
            if _depth.get() >= MAX_MACRO_DEPTH:
                raise error(f"macros nest more than {MAX_MACRO_DEPTH} deep")
            namespace = picked(names, *scopes) | given.arguments
            token = _depth.set(_depth.get() + 1)
            try:
                return Interpreter(definition, namespace, here(), is_inline=self._is_inline).run()
            finally:
                _depth.reset(token)

        return expand
