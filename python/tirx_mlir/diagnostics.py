"""Diagnostics as records, and printed under their source line as `mlir-opt` prints them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tirx_dialect.errors import without_quoted_lines

_HEAD = re.compile(
    r"^(?:(?P<file>[^\n]*?)(?::(?P<line>\d+):(?P<column>\d+))?: )??"
    r"(?P<severity>error|warning|note|remark): ",
    re.M,
)
_TAB = 8


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    file: str | None = None
    line: int = 0
    column: int = 0
    width: int = 1

    def __str__(self) -> str:
        position = f":{self.line}:{self.column}" if self.line else ""
        place = "<unknown>:0" if self.file is None else self.file + position
        return f"{place}: {self.severity}: {self.message}"

    def with_source(self, sources: Mapping[str, bytes]) -> str:
        """The message, then its source line and a caret. Files not in `sources` are read."""
        if self.file is None or not self.line:
            return str(self)
        try:
            is_given = self.file in sources or not Path(self.file).is_file()
            source = sources.get(self.file, b"") if is_given else Path(self.file).read_bytes()
        except OSError:
            return str(self)
        lines = source.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        if not source or self.line > len(lines) or b"\0" in (line := lines[self.line - 1]):
            return str(self)
        shown, before = (
            part.decode(errors="replace").rstrip("\r").expandtabs(_TAB)
            for part in (line, line[: max(0, self.column - 1)])
        )
        return f"{self}\n{shown}\n{' ' * len(before)}^{'~' * (self.width - 1)}"


def read_diagnostics(text: str) -> list[Diagnostic]:
    """The diagnostics in the text of a `CompileError` or of a warning."""
    text = without_quoted_lines(text)
    heads = list(_HEAD.finditer(text))
    if not heads:
        return [Diagnostic("error", text)]
    ends = [head.start() for head in heads[1:]] + [len(text)]
    return [
        Diagnostic(
            head["severity"],
            text[head.end() : end].rstrip(),
            head["file"],
            int(head["line"] or 0),
            int(head["column"] or 0),
        )
        for head, end in zip(heads, ends, strict=True)
    ]
