"""Checking diagnostics against the `expected-error` comments of a file."""

import collections
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tirx_mlir.diagnostics import Diagnostic

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|note|remark)(?P<regex>-re)?"
    r" *+(?:@(?P<where>[+-][0-9]+|above|below|unknown))? *\{\{(?P<text>.*)"
)
_MOST_DIGITS = 19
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
    regex = "".join(_group(p) if i % 2 else re.escape(p) for i, p in enumerate(pieces))
    # Python warns of sets such as `[[]`, which are plain in mlir-opt's expressions.
    with warnings.catch_warnings(action="ignore"):
        return re.compile(regex)


def _nearest_code(comment_lines: Sequence[int], step: int) -> dict[int, int]:
    """For each line of a comment, in order, the next line in one direction that has none."""
    nearest: dict[int, int] = {}
    for line in comment_lines[::-step]:
        nearest[line] = nearest.get(line + step, line + step)
    return nearest


def _target_line(where: str, line: int, code: Mapping[str, Mapping[int, int]]) -> int:
    if where in code:
        return code[where][line]
    if where == "unknown":
        return 0
    # No file has as many lines as these digits count, and Python refuses to read thousands.
    return line + int(where[:_MOST_DIGITS])


def _read(source: str, name: str) -> tuple[list[_Expectation], list[Diagnostic]]:
    lines = enumerate(map(str.rstrip, source.split("\n")), start=1)
    closed = ((number, line[:-2]) for number, line in lines if line.endswith("}}"))
    found = {number: match for number, line in closed if (match := _EXPECTATION.search(line))}
    code = {"above": _nearest_code(list(found), -1), "below": _nearest_code(list(found), 1)}
    expectations, problems = [], []
    for number, match in found.items():
        column = len(match.string[: match.start()].encode(errors="replace")) + 1
        comment = Diagnostic(
            match["severity"], match["text"], name, number, column, len(match["text"])
        )
        try:
            pattern = _pattern(match["text"], bool(match["regex"]))
        except (re.error, OverflowError, RecursionError) as error:
            problems.append(replace(comment, severity="error", message=f"invalid regex: {error}"))
            continue
        line = _target_line(match["where"] or "0", number, code)
        expectations.append(_Expectation(comment, pattern, line))
    return expectations, problems


def mismatches(
    source: str, name: str, diagnostics: Sequence[Diagnostic], *, only_expected: bool = False
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """An error for each diagnostic that `source` does not expect; and for each that is missing."""
    expectations, problems = _read(source, name)
    unmet = dict.fromkeys(expectations)
    by_line = collections.defaultdict(list)
    for expectation in expectations:
        by_line[expectation.line].append(expectation)
    for given in diagnostics:
        line = given.line if given.file == name else 0
        alike = [e for e in by_line[line] if e.pattern.search(given.message)]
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
