"""`T.jit`: a function with parameters that are fixed before it is built."""

import functools
import inspect
import sys
from types import FrameType, FunctionType
from typing import Any

from tirx_mlir.script.programs import Captured, Function
from tirx_mlir.script.statements import constexpr


def _is_constexpr(annotation: object) -> bool:
    """Under `from __future__ import annotations` it is still text."""
    return annotation is constexpr or str(annotation).endswith("constexpr")


class Template:
    """Parameters annotated `T.constexpr` take any value, and `T.Optional(...)` ones take None."""

    def __init__(self, python: FunctionType, frame: FrameType, private: bool = False) -> None:
        self._captured, self._private = Captured(python, frame), private
        self._parameters = inspect.signature(python).parameters
        self._made: dict[object, Function] = {}

    def specialize(self, **values: object) -> Function:
        if unknown := sorted(values.keys() - self._parameters.keys()):
            raise TypeError(f"there is no parameter '{unknown[0]}' to specialize")
        defaults = {
            name: parameter.default
            for name, parameter in self._parameters.items()
            if parameter.default is not parameter.empty and _is_constexpr(parameter.annotation)
        }
        fixed = defaults | values
        key = frozenset((name, type(value), value) for name, value in fixed.items())
        if key not in self._made:
            made = Function(self._captured, private=self._private, fixed=fixed)
            made.build()
            self._made[key] = made
        return self._made[key]


def jit(python: Any = None, /, *, private: bool = False, **_options: bool) -> Any:
    """Like `T.function`, but `.specialize(name=value)` gives the function."""
    decorate = functools.partial(Template, frame=sys._getframe(1), private=private)
    return decorate if python is None else decorate(python)
