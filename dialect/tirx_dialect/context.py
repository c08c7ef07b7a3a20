"""The one MLIR context that every module of this process lives in."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator

from tirx_dialect import ops as ops
from tirx_dialect.bindings import ir, mlir_globals
from tirx_dialect.stir import Stir
from tirx_dialect.tirx import Tirx

DIALECTS = (Tirx, Stir)
_BUILT_DIALECTS = ["irdl", "arith", "func", "gpu", "llvm", "math", "memref", "scf", "ub", "vector"]

# Diagnostic handlers belong to the context, so two threads at once would read each other's errors.
_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire,
    after_in_parent=_lock.release,
    after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
)


@functools.cache
def _create() -> ir.Context:
    # The bindings import `<prefix>.<dialect>` for each op handed to Python, and retry a failure.
    upstream = mlir_globals.dialect_search_modules
    mlir_globals.dialect_search_modules = ["tirx_dialect.unbound", *upstream, "tirx_dialect"]
    context = ir.Context(load_on_create_dialects=[])
    for name in _BUILT_DIALECTS:
        # This loads the dialect, and leaves its slow Python module until an op of it is seen.
        context.get_dialect_descriptor(name)
    with context:
        for dialect in DIALECTS:
            dialect.load()
    return context


def shared_context() -> ir.Context:
    """The context, with our dialects loaded. Sharing it saves several ms per compilation."""
    with _lock:
        return _create()


@contextlib.contextmanager
def in_context() -> Iterator[ir.Context]:
    """Make the shared context current, and keep other threads out of it meanwhile."""
    with _lock, _create() as context, ir.Location.unknown():
        yield context


@contextlib.contextmanager
def more_frames(count: int) -> Iterator[None]:
    """Let Python recurse further. Use it inside `in_context`, since the limit is the process's."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + count)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
