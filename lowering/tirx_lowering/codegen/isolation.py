"""Running LLVM in a child process, for input that it may answer by aborting."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

Result = TypeVar("Result")


class ChildFailedError(Exception):
    """The child died or complained. The message is the start of what it printed."""


def call_isolated(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a module-level function in a new interpreter. Any text on its stderr is a failure."""
    # The parent's import path travels first, since the function may only be found through it.
    child = (
        "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
        "function, arguments = pickle.load(sys.stdin.buffer);"
        "sys.tracebacklimit = 0; pickle.dump(function(*arguments), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-I", "-W", "ignore", "-c", child],
        input=pickle.dumps(sys.path) + pickle.dumps((function, arguments)),
        capture_output=True,
        check=False,
    )
    if done.returncode or done.stderr:
        printed = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise ChildFailedError(printed or f"LLVM died with status {done.returncode}")
    return cast(Result, pickle.loads(done.stdout))
