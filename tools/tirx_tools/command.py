"""What the tools share: flags, input, output and exit status."""

import argparse
import contextlib
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import tirx_mlir
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError, printable
from tirx_mlir.diagnostics import read_diagnostics

STANDARD_STREAM = "-"
_LOCATED = re.compile(r".*:\d+:\d+: error: ")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata  # Slow to import, so only when asked.

        print(parser.prog, metadata.version("tirx-mlir"))
        parser.exit()


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0"):
        raise argparse.ArgumentTypeError(f"'{text}' is not true, false, 1 or 0")
    return text.lower() in ("true", "1")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def _format_action_invocation(self, action: argparse.Action) -> str:
        if action.nargs != "?" or not action.option_strings:
            return super()._format_action_invocation(action)
        value = "" if action.type is _truth else f"[={self._metavar_formatter(action, '')(1)[0]}]"
        return action.option_strings[0] + value


class Parser(argparse.ArgumentParser):
    """Follows LLVM's tools: a long flag takes one dash or two, and a mistake exits with 1."""

    def __init__(self, name: str, description: str | None, add_help: bool = True) -> None:
        super().__init__(
            name,
            usage="%(prog)s [options] input",
            description=description,
            add_help=add_help,
            allow_abbrev=False,
            formatter_class=_Formatter,
        )
        self._implied: dict[str, str] = {}
        self.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.prog}: error: {message}; see {self.prog} --help\n")

    def add_optional_value(self, flag: str, implied: str, **keywords: Any) -> None:
        """A flag that takes a value only after `=`, and so never takes the next word."""
        self._implied[flag] = implied
        self.add_argument(flag, nargs="?", **keywords)

    def add_switch(self, flag: str, meaning: str, default: bool = False, **keywords: Any) -> None:
        self.add_optional_value(
            flag, "true", type=_truth, default=default, help=meaning, **keywords
        )

    def add_level_flag(self) -> None:
        self.add_argument(
            "-O", dest="opt_level", type=int, choices=range(4), default=3, help="default: 3"
        )

    def add_compiler_flags(self) -> None:
        targets = "cpu (default), cpu:<LLVM CPU name>, cuda or cuda:sm_<number>"
        self.add_argument("--target", default="cpu", help=targets)
        self.add_level_flag()

    def long_flags(self) -> list[str]:
        return [flag[2:] for flag in self._option_string_actions if flag.startswith("--")]

    def knows(self, argument: str) -> bool:
        flag = "-O" if argument[:2] == "-O" else argument.partition("=")[0]
        return flag in self._option_string_actions

    def spelled_out(self, arguments: Sequence[str]) -> list[str]:
        """The arguments as argparse needs them: with two dashes, and with implied values."""
        dashed = [
            f"-{word}" if word[:1] == "-" and word[1:] and self.knows(f"-{word}") else word
            for word in arguments
        ]
        dashed = [re.sub(r"^--o(?==|$)", "-o", word) for word in dashed]
        return [
            f"{word}={self._implied[word]}" if word in self._implied else word for word in dashed
        ]


def describe(error: Exception, tool: str) -> str:
    """A failure as a diagnostic."""
    if isinstance(error, CompileError) or _LOCATED.match(str(error)):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, OSError | ValueError | TypeError | RuntimeError):
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error}"
    notes = (f"{tool}: note: {note}" for note in getattr(error, "__notes__", ()))
    return "\n".join([f"{tool}: error: {message}", *notes])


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
        diagnostics = read_diagnostics(describe(error, tool))
        sys.exit("\n".join(diagnostic.with_source({}) for diagnostic in diagnostics))


def run_in_child(tool: str, work: Callable[[], None]) -> int | None:
    """The signal that killed `work`, in a forked process. If it fails otherwise, exit with 1."""
    import multiprocessing  # Slow to import, so only when asked.

    def reporting() -> None:
        with reporting_errors(tool):
            work()

    child = multiprocessing.get_context("fork").Process(target=reporting)
    child.start()
    child.join()
    if (status := child.exitcode or 0) > 0 or status == -signal.SIGPIPE:
        sys.exit(1)
    return -status or None


def input_name(file: str) -> str:
    return "<stdin>" if file == STANDARD_STREAM else printable(file)


def read_input(file: str) -> tuple[bytes, str]:
    """The content of a file or of standard input, and its name in diagnostics."""
    try:
        content = sys.stdin.buffer.read() if file == STANDARD_STREAM else Path(file).read_bytes()
    except OSError as error:
        raise OSError(f"cannot open input file '{file}': {error.strerror}") from None
    return content, input_name(file)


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
