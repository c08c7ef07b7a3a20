"""Warnings and remarks, which do not stop a pass."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import format_diagnostic

_listeners: list[Callable[[str], None]] = [lambda text: print(text, file=sys.stderr)]


def emit_warning(location: ir.Location, message: str) -> None:
    """Print a warning on standard error, or hand it to `--verify-diagnostics`."""
    _listeners[-1](format_diagnostic(location, "warning", message))


def emit_remark(location: ir.Location, message: str) -> None:
    """As `emit_warning`, for what is only of interest."""
    _listeners[-1](format_diagnostic(location, "remark", message))


@contextlib.contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Hand over each diagnostic that is not raised, ours or MLIR's, as text."""

    def handle(diagnostic: ir.Diagnostic) -> bool:
        for part in (diagnostic, *diagnostic.notes):
            if not part.message.startswith("see current operation"):
                listener(format_diagnostic(part.location, part.severity.name.lower(), part.message))
        return True

    with in_context() as context, context.attach_diagnostic_handler(handle):
        _listeners.append(listener)
        try:
            yield
        finally:
            _listeners.pop()
