"""Analyses that one pass leaves for the next, if it has changed nothing."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tirx_dialect.bindings import ir

Analysis = TypeVar("Analysis")


@dataclass
class _Cache:
    analyses: dict[tuple[object, ir.OpView], Any] = field(default_factory=dict)
    is_preserved: bool = False


_open: list[_Cache] = []
"""One for each running pipeline. The context's lock keeps other threads out."""


@contextlib.contextmanager
def for_pipeline() -> Iterator[None]:
    _open.append(_Cache())
    try:
        yield
    finally:
        _open.pop()


def end_pass(may_keep: bool) -> None:
    cache = _open[-1]
    if not (may_keep and cache.is_preserved):
        cache.analyses.clear()
    cache.is_preserved = False


def preserve(is_unchanged: bool = True) -> None:
    """Say, as a pass ends, that it has edited nothing."""
    if _open:
        _open[-1].is_preserved = is_unchanged


def analysis_of(root: ir.OpView, analyse: Callable[[ir.OpView], Analysis]) -> Analysis:
    """An analysis of an op as it was when the running pass began. Ask before editing anything."""
    analyses = _open[-1].analyses if _open else {}
    if (analyse, root) not in analyses:
        analyses[analyse, root] = analyse(root)
    found: Analysis = analyses[analyse, root]
    return found
