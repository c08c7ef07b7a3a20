"""Checking diagnostics against the `expected-error` comments of a file."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from tirx_mlir.diagnostics import Diagnostic

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|note|remark)(?P<regex>-re)?"
    r" *(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)
# mlir-opt's regular expressions have these inside brackets, and Python's do not.
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


@dataclass(frozen=True)
class _Expectation:
    comment: Diagnostic
    """The severity and text that are expected, at the comment's own place."""
    pattern: re.Pattern[str]
    line: int
    """Zero for no location."""

    def error(self, message: str) -> Diagnostic:
        return replace(self.comment, severity="error", message=message)


def _group(regex: str) -> str:
    for name, characters in _POSIX_CLASSES.items():
        regex = regex.replace(f"[:{name}:]", characters)
    return f"(?:{regex})"


def _pattern(text: str, is_regex: bool) -> re.Pattern[str]:
    """With `-re`, what stands between inner double braces is a regular expression."""
    pieces = re.split(r"\{\{(.*?\}*)\}\}", text) if is_regex else [text]
    if is_regex and "{{" in pieces[-1]:
        raise re.error("found start of regex with no end '}}'")
    return re.compile("".join(_group(p) if i % 2 else re.escape(p) for i, p in enumerate(pieces)))


def _target_line(where: str | None, line: int, comment_lines: Container[int]) -> int:
    if where == "unknown":
        return 0
    if where not in ("above", "below"):
        return line + int(where or 0)
    while line in comment_lines:
        line += 1 if where == "below" else -1
    return line


def _read(source: str, name: str) -> tuple[list[_Expectation], list[Diagnostic]]:
    lines = enumerate(source.split("\n"), start=1)
    found = {number: match for number, line in lines if (match := _EXPECTATION.search(line))}
    expectations, problems = [], []
    for number, match in found.items():
        column = len(match.string[: match.start()].encode()) + 1
        comment = Diagnostic(
            match["severity"], match["text"], name, number, column, len(match["text"])
        )
        try:
            pattern = _pattern(match["text"], bool(match["regex"]))
        except re.error as error:
            problems.append(replace(comment, severity="error", message=f"invalid regex: {error}"))
            continue
        line = _target_line(match["where"], number, found)
        expectations.append(_Expectation(comment, pattern, line))
    return expectations, problems


def mismatches(
    source: str, name: str, diagnostics: Sequence[Diagnostic], *, only_expected: bool = False
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """An error for each diagnostic that `source` does not expect; and for each that is missing."""
    expectations, problems = _read(source, name)
    unmet = dict.fromkeys(expectations)
    for given in diagnostics:
        line = given.line if given.file == name else 0
        alike = [e for e in expectations if e.line == line and e.pattern.search(given.message)]
        if met := [e for e in alike if e.comment.severity == given.severity]:
            # A diagnostic meets one expectation only.
            unmet.pop(next((e for e in met if e in unmet), met[0]), None)
        elif only_expected or (given.severity, given.message) == ("note", "called from here"):
            continue
        elif alike:
            wanted = alike[-1].comment.severity
            message = f"'{given.severity}' diagnostic emitted when expecting a '{wanted}'"
            problems.append(replace(alike[-1].error(message), width=1))
        else:
            message = f"unexpected {given.severity}: {given.message}"
            problems.append(replace(given, severity="error", message=message))
    return problems, [
        e.error(f'expected {e.comment.severity} "{e.comment.message}" was not produced')
        for e in unmet
    ]
