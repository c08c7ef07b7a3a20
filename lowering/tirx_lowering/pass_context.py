"""What decides which passes run, and who watches them."""

import contextlib
import contextvars
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.context import in_context
from tirx_lowering.registry import (
    OPT_LEVELS,
    REGISTERED,
    PipelineError,
    as_names,
    known_names,
    suggestion,
)

if TYPE_CHECKING:
    from tirx_lowering.pass_manager import Pass

SANITIZER = "tirx-sanitize"
"""The one pipeline that can be required. That makes `tirx-to-core` give a sanitized build."""


class Instrument:
    """Watches passes run. Override either method."""

    def around(self, step: "Pass", op: ir.OpView) -> contextlib.AbstractContextManager[object]:
        """Entered before `step` runs on `op`, and left after it."""
        return contextlib.nullcontext()

    def configure(self, step: "Pass", manager: PassManager) -> None:
        """Called with the upstream pass manager that is about to run `step` alone."""


def unknown_pass(name: str) -> PipelineError:
    return PipelineError(
        f"'{name}' does not refer to a registered pass or pass pipeline"
        + suggestion(name, known_names())
    )


def is_pass_name(name: str) -> bool:
    """Whether a pass or a pipeline, ours or upstream's, has this name."""
    if name in REGISTERED:
        return True
    try:
        with in_context():
            PassManager().add(name)
    except ValueError:
        return False
    return re.fullmatch(r"[\w-]+", name) is not None


def check_pass_name(name: str) -> None:
    if not is_pass_name(name):
        raise unknown_pass(name)
    if name in REGISTERED and REGISTERED[name].is_pipeline:
        raise PipelineError(f"'{name}' is a pipeline; name the passes in it instead")


def checked_level(opt_level: int) -> int:
    if opt_level not in OPT_LEVELS:
        raise ValueError(f"opt_level must be 0, 1, 2 or 3, not {opt_level!r}")
    return int(opt_level)


class PassContext:
    """Inside `with PassContext(...)`, this governs the thread's pipelines and `compile()`.

    A named pipeline runs its passes up to `opt_level`, and those in `required` at any level.
    A pass in `disabled` never runs. The innermost context alone counts.
    """

    def __init__(
        self,
        opt_level: int = 3,
        required: Iterable[str] = (),
        disabled: Iterable[str] = (),
        instruments: Sequence[Instrument] = (),
    ) -> None:
        self.opt_level = checked_level(opt_level)
        self.required, self.disabled = as_names(required), as_names(disabled)
        self.instruments = tuple(instruments)
        for name in self.required + self.disabled:
            if name != SANITIZER or name in self.disabled:
                check_pass_name(name)
            if name in self.required and name in self.disabled:
                raise PipelineError(f"'{name}' is both required and disabled")

    @staticmethod
    def current() -> "PassContext":
        return _entered.get()[-1]

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])


_DEFAULT = (PassContext(),)
_entered: contextvars.ContextVar[tuple[PassContext, ...]] = contextvars.ContextVar(
    "pass contexts", default=_DEFAULT
)
