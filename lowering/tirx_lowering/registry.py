"""The named passes and pipelines.

A pass is a function of the module; a pipeline is a function that lists passes. Keyword-only
parameters are the options, spelled with dashes, and the docstring is the reference text.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Option = bool | int | str
Function = TypeVar("Function", bound=Callable[..., Any])


class PipelineError(ValueError):
    """A pipeline string that names an unknown pass or option, or does not parse."""


@dataclass(frozen=True)
class Registered:
    name: str
    function: Callable[..., Any]
    is_pipeline: bool

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def defaults(self) -> dict[str, Option]:
        defaults = self.function.__kwdefaults__ or {}
        return {name.replace("_", "-"): value for name, value in defaults.items()}

    def keywords(self, options: Mapping[str, str]) -> dict[str, Option]:
        """Options from a pipeline string, as arguments for `function`."""
        return {name.replace("-", "_"): self._read(name, text) for name, text in options.items()}

    def _read(self, name: str, text: str) -> Option:
        if name not in self.defaults:
            known = ", ".join(self.defaults) or "none"
            raise PipelineError(f"'{self.name}' has no option '{name}' (its options: {known})")
        default = self.defaults[name]
        if isinstance(default, bool):
            if text.lower() in ("", "true", "1", "false", "0"):
                return text.lower() in ("", "true", "1")
        elif not isinstance(default, int):
            return text
        elif text.isdecimal():
            return int(text)
        wanted = "true or false" if isinstance(default, bool) else "a whole number"
        raise PipelineError(f"the option '{name}' of '{self.name}' takes {wanted}, not '{text}'")


REGISTERED: dict[str, Registered] = {}


def _register(name: str, is_pipeline: bool) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        if name in REGISTERED:
            raise ValueError(f"'{name}' is already registered")
        REGISTERED[name] = Registered(name, function, is_pipeline)
        return function

    return register


def register_pass(name: str) -> Callable[[Function], Function]:
    return _register(name, is_pipeline=False)


def register_pipeline(name: str) -> Callable[[Function], Function]:
    return _register(name, is_pipeline=True)
