"""Checking diagnostics against the `expected-error` comments of an MLIR file."""

import re
from dataclasses import dataclass

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|note|remark)(?P<regex>-re)?"
    r" *(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)
_DIAGNOSTIC = re.compile(
    r"^(?:(?P<file>.*?)(?::(?P<line>\d+):(?P<column>\d+))?: )?(?P<severity>error|note): ", re.M
)


@dataclass(frozen=True)
class _Expectation:
    severity: str
    text: str
    pattern: re.Pattern[str]
    line: int | None
    comment_line: int


def _pattern(text: str, is_regex: bool) -> re.Pattern[str]:
    """With `-re`, what stands between inner double braces is a regular expression."""
    pieces = re.split(r"\{\{(.*?\}*)\}\}", text) if is_regex else [text]
    return re.compile("".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(pieces)))


def _target_line(where: str | None, line: int, comment_lines: set[int]) -> int | None:
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return line + int(where or 0)
    while line in comment_lines:
        line += 1 if where == "below" else -1
    return line


def _read(source: str, name: str) -> tuple[list[_Expectation], list[str]]:
    lines = enumerate(source.split("\n"), start=1)
    found = {number: match for number, line in lines if (match := _EXPECTATION.search(line))}
    expectations, problems = [], []
    for number, match in found.items():
        try:
            pattern = _pattern(match["text"], bool(match["regex"]))
        except re.error as error:
            problems.append(f"{name}:{number}:1: error: invalid regular expression: {error}")
            continue
        line = _target_line(match["where"], number, set(found))
        expectations.append(_Expectation(match["severity"], match["text"], pattern, line, number))
    return expectations, problems


def mismatches(source: str, name: str, diagnostics: str) -> list[str]:
    """An error for each diagnostic that `source` does not expect, and each one that is missing."""
    expectations, problems = _read(source, name)
    unmet = dict.fromkeys(expectations)
    heads = list(_DIAGNOSTIC.finditer(diagnostics))
    ends = [head.start() for head in heads[1:]] + [len(diagnostics)]
    for head, end in zip(heads, ends, strict=False):
        message = diagnostics[head.end() : end].rstrip()
        line = int(head["line"]) if head["line"] and head["file"] == name else None
        met = [
            expectation
            for expectation in expectations
            if (expectation.severity, expectation.line) == (head["severity"], line)
            and expectation.pattern.search(message)
        ]
        for expectation in met:
            unmet.pop(expectation, None)
        if not met:
            place = diagnostics[head.start() : head.start("severity")]
            problems.append(f"{place}error: unexpected {head['severity']}: {message}")
    return problems + [
        f'{name}:{missing.comment_line}:1: error: expected {missing.severity} "{missing.text}" '
        "was not produced"
        for missing in unmet
    ]
