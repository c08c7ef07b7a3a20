"""The named passes and pipelines.

A pass is a function of the module; a pipeline is a function that lists passes. Keyword-only
parameters are the options, spelled with dashes, and the docstring is the reference text.
"""

import difflib
import inspect
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Option = bool | int | str
Function = TypeVar("Function", bound=Callable[..., Any])

IMPORTED_AT = time.time()
"""When this process read the passes' source. It does not run what was edited later."""

_MAX_DIGITS = 20
OPT_LEVELS = (0, 1, 2, 3)
ON_REQUEST = 4
"""The level of a pass that a pipeline runs only if the context requires it."""

# The bindings cannot list upstream's passes, so suggestions come from the best known.
_COMMON_UPSTREAM = (
    *("canonicalize", "convert-scf-to-cf", "convert-to-llvm", "cse", "inline", "lower-affine"),
    *("loop-invariant-code-motion", "mem2reg", "reconcile-unrealized-casts", "sccp"),
    *("strip-debuginfo", "symbol-dce", "transform-interpreter"),
)


class PipelineError(ValueError):
    """A pipeline string that names an unknown pass or option, or does not parse."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    spellings = {short: full for full in known for short in (full.removeprefix("tirx-"), full)}
    nearest = difflib.get_close_matches(name, spellings, n=1)
    return f"; did you mean '{spellings[nearest[0]]}'?" if nearest else ""


def known_names() -> list[str]:
    return [*REGISTERED, *_COMMON_UPSTREAM]


@dataclass(frozen=True)
class Registered:
    name: str
    function: Callable[..., Any]
    is_pipeline: bool
    opt_level: int = 0
    requires: tuple[str, ...] = ()
    nestable: bool = False
    automatic: bool = False

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def defaults(self) -> dict[str, Option]:
        defaults = getattr(self.function, "__kwdefaults__", None) or {}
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
        elif text.isdecimal() and len(text) <= _MAX_DIGITS:
            return int(text)
        wanted = "true or false" if isinstance(default, bool) else "a whole number"
        raise PipelineError(f"the option '{name}' of '{self.name}' takes {wanted}, not '{text}'")


REGISTERED: dict[str, Registered] = {}


def _register(name: str, **facts: Any) -> Callable[[Function], Function]:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(f"a pass needs a name of letters, digits and dashes, not {name!r}")

    def register(function: Function) -> Function:
        if name in REGISTERED:
            raise ValueError(f"'{name}' is already registered")
        REGISTERED[name] = Registered(name, function, **facts)
        return function

    return register


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def register_pass(
    name: str,
    *,
    opt_level: int = 0,
    requires: Sequence[str] = (),
    nestable: bool = False,
    automatic: bool = False,
) -> Callable[[Function], Function]:
    """Name a function that changes an op in place.

    A named pipeline skips it below `opt_level`. The passes that it `requires` run first, unless
    they already have. A `nestable` pass touches only what is inside the op that it is given, which
    may then be a function. An `automatic` pass runs at the start of the standard pipelines.
    """
    return _register(
        name,
        is_pipeline=False,
        opt_level=opt_level,
        requires=as_names(requires),
        nestable=nestable,
        automatic=automatic,
    )


def register_pipeline(name: str) -> Callable[[Function], Function]:
    """Name a function that returns a list of passes, each in the syntax of a pipeline string."""
    return _register(name, is_pipeline=True)


def automatic_passes() -> list[str]:
    return [name for name, entry in REGISTERED.items() if entry.automatic]
