"""What the tools share: flags, input, output and exit status."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import tirx_mlir
from tirx_dialect.bindings import ir

STANDARD_STREAM = "-"


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata  # Slow to import, so only when asked.

        print(parser.prog, metadata.version("tirx-mlir"))
        parser.exit()


class Parser(argparse.ArgumentParser):
    """Follows LLVM's tools: a long flag takes one dash or two, and a mistake exits with 1."""

    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(
            name,
            description=description,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        self.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.prog}: error: {message}; see {self.prog} --help\n")

    def add_compiler_flags(self) -> None:
        targets = "cpu (default), cpu:<LLVM CPU name>, cuda or cuda:sm_<number>"
        self.add_argument("--target", default="cpu", help=targets)
        self.add_argument(
            "-O", dest="opt_level", type=int, choices=range(4), default=3, help="default: 3"
        )

    def knows(self, argument: str) -> bool:
        return argument.partition("=")[0] in self._option_string_actions

    def with_two_dashes(self, arguments: Sequence[str]) -> list[str]:
        return [
            f"-{argument}" if self.knows(f"-{argument}") else argument for argument in arguments
        ]


@contextlib.contextmanager
def reporting_errors(tool: str) -> Iterator[None]:
    """Turn any failure into one message and exit status 1. TIRX_TRACEBACK=1 shows its origin."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A kernel that is running never returns to Python to see an interrupt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    except Exception as error:
        if os.environ.get("TIRX_TRACEBACK") == "1":
            raise
        if isinstance(error, tirx_mlir.CompileError):
            sys.exit(str(error))
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"{tool}: error: {error.filename}: {error.strerror}")
        if isinstance(error, OSError | ValueError | TypeError | RuntimeError):
            sys.exit(f"{tool}: error: {error}")
        sys.exit(f"{tool}: error: {type(error).__name__}: {error}")


def read_input(file: str) -> tuple[bytes, str]:
    """The content of a file or of standard input, and its name in diagnostics."""
    if file == STANDARD_STREAM:
        return sys.stdin.buffer.read(), "<stdin>"
    return Path(file).read_bytes(), file


def load_module(file: str) -> ir.Module:
    """The module in any kind of source file, or the MLIR on standard input."""
    if file == STANDARD_STREAM:
        return tirx_mlir.parse(*read_input(file))
    return tirx_mlir.load(file)


def prints_on_stderr() -> contextlib.AbstractContextManager[object]:
    """What a user's Python file prints must not end up in the tool's output."""
    return contextlib.redirect_stdout(sys.stderr)


def write_output(file: str | Path, content: bytes) -> None:
    """Write a file or standard output. A failure leaves an old file whole."""
    if file == STANDARD_STREAM:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    path = Path(file)
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".tirx-") as folder:
            draft = Path(folder, "output")
            draft.write_bytes(content)
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path.resolve())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
