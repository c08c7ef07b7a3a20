"""The error for a refused program, and how it points at the user's source."""

import contextlib
import linecache
import re
from collections.abc import Iterator, Sequence

from tirx_dialect.bindings import ir

Note = tuple[ir.Location, str]

_quoted_files: set[str] = set()


def printable(file: str) -> str:
    """A file's name, with the bytes that are not UTF-8 as escapes."""
    return file.encode(errors="backslashreplace").decode()


def quote_lines_of(file: str) -> None:
    """From now on, diagnostics in this Python file show their line, with a caret."""
    _quoted_files.add(file)


def source_positions(location: ir.Location) -> list[str]:
    """`file:line:column` for a location: the place itself first, then each of its callers."""
    # A diagnostic's location comes as the base class; this gives it its own.
    location = ir.Location.from_attr(location.attr, context=location.context)
    if isinstance(location, ir.FileLineColLoc):
        return [f"{location.filename}:{location.start_line}:{location.start_col}"]
    if isinstance(location, ir.NameLoc):
        return source_positions(location.child_loc)
    if isinstance(location, ir.CallSiteLoc):
        return source_positions(location.callee) + source_positions(location.caller)
    if isinstance(location, ir.FusedLoc):
        return next(filter(None, map(source_positions, location.locations)), [])
    return []


def _quoted(position: str) -> str:
    file, line, column = position.rsplit(":", 2)
    if file not in _quoted_files or not (text := linecache.getline(file, int(line)).rstrip()):
        return ""
    before = text.encode()[: max(int(column) - 1, 0)].decode(errors="ignore")
    indent = "".join(character if character == "\t" else " " for character in before)
    return f"\n{text}\n{indent}^"


def without_quoted_lines(text: str) -> str:
    """An error's text for a reader that shows the source by itself."""
    return re.sub(r"\n.*\n[ \t]*\^$", "", text, flags=re.M)


def format_diagnostic(location: ir.Location | None, severity: str, message: str) -> str:
    """One diagnostic in the form that compilers print and editors follow."""
    positions = [] if location is None else list(dict.fromkeys(source_positions(location)))
    if not positions:
        return f"{severity}: {message}"
    texts = [f"{severity}: {message}"] + ["note: called from here"] * len(positions[1:])
    return "\n".join(
        f"{at}: {text}{_quoted(at)}" for at, text in zip(positions, texts, strict=True)
    )


class CompileError(Exception):
    """A program that cannot be compiled. The message starts with `file:line:column`."""

    @classmethod
    def at(
        cls, location: ir.Location | None, message: str, notes: Sequence[Note] = ()
    ) -> "CompileError":
        explained = [format_diagnostic(place, "note", text) for place, text in notes]
        return cls("\n".join([format_diagnostic(location, "error", message), *explained]))

    @classmethod
    def here(cls, message: str, notes: Sequence[Note] = ()) -> "CompileError":
        """The error at the location that new ops currently get."""
        return cls.at(ir.Location.current, message, notes)


class UnsupportedError(CompileError):
    """A TVM construct that the importer cannot take, though the program may well be valid."""


@contextlib.contextmanager
def mlir_errors_as_compile_errors() -> Iterator[None]:
    """Report what MLIR's parser, verifier or passes refuse as a `CompileError`."""
    try:
        yield
    except ir.MLIRError as error:
        lines = []
        for diagnostic in error.error_diagnostics:
            lines.append(format_diagnostic(diagnostic.location, "error", diagnostic.message))
            lines += [
                format_diagnostic(note.location, "note", note.message)
                for note in diagnostic.notes
                if not note.message.startswith("see current operation")
            ]
        raise CompileError("\n".join(lines) or f"error: {error.message}") from None
