"""The syntax of `mlir-opt`'s pipeline strings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tirx_lowering.registry import PipelineError

_CLOSERS = {"(": ")", "{": "}"}
_QUOTED = r""""[^"]*"|'[^']*'"""


@dataclass(frozen=True)
class Element:
    """`name`, `name{options}` or `name(inner)`."""

    text: str
    name: str
    options: str = ""
    inner: str | None = None

    def option_values(self) -> dict[str, str]:
        pairs = (option.partition("=") for option in _split(self.options, r"\s"))
        return {name: _unwrap(value) for name, _, value in pairs}


def _unwrap(value: str) -> str:
    return value[1:-1] if re.fullmatch(rf"{_QUOTED}|\{{.*\}}", value, re.DOTALL) else value


def _split(text: str, separator: str) -> list[str]:
    """The parts between the separators that no bracket or quote encloses."""
    awaited: list[str] = []
    parts, start = [], 0
    for mark in re.finditer(rf"{_QUOTED}|[(){{}}]|({separator})", text):
        if mark[0] in _CLOSERS:
            awaited.append(_CLOSERS[mark[0]])
        elif mark[0] in _CLOSERS.values() and awaited[-1:] != [mark[0]]:
            raise PipelineError(f"unmatched '{mark[0]}' in the pipeline '{text}'")
        elif mark[0] in _CLOSERS.values():
            awaited.pop()
        elif mark[1] and not awaited:
            parts.append(text[start : mark.start()])
            start = mark.end()
    if awaited:
        raise PipelineError(f"missing '{awaited[-1]}' in the pipeline '{text}'")
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def elements(pipeline: str) -> Iterator[Element]:
    # Python holds the bytes of a command line that are not UTF-8 as surrogates.
    if re.search("[\ud800-\udfff]", pipeline):
        raise PipelineError(f"the pipeline {pipeline!a} is not UTF-8 text")
    for text in _split(pipeline, ","):
        parts = re.fullmatch(r"([\w.-]+)\s*(?:\{(.*)\}|\((.*)\))?", text, re.DOTALL)
        if parts is None:
            raise PipelineError(f"expected a pass, or an op with passes in brackets, not '{text}'")
        yield Element(text, parts[1], parts[2] or "", parts[3])


def anchor_of(pipeline: str) -> Element | None:
    """The `op(...)` that is the whole pipeline, if there is one."""
    found = list(elements(pipeline))
    return found[0] if len(found) == 1 and found[0].inner is not None else None
