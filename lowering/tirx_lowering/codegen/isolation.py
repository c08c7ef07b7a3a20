"""Running LLVM or MLIR in a child process, for input that they may answer by aborting."""

import contextlib
import faulthandler
import os
import pickle
import resource
import signal
import subprocess
import sys
import warnings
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


def survives(work: Callable[[], object], expected: type[Exception], seconds: float) -> bool:
    """Whether, in a silent copy of this process, `work` soon returns or raises what is expected."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] == 0
    status = 1
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        with contextlib.suppress(expected):
            work()
        status = 0
    finally:
        os._exit(status)
