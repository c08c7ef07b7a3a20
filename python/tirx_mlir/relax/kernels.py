"""Compiling the kernels of a model, several at a time."""

import contextlib
import functools
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from tirx_dialect import emit
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.llvm.entries import NO_DEFAULT_ENTRY
from tirx_mlir.compiler import Options, compile
from tirx_mlir.importer.nodes import functions_of, kind
from tirx_mlir.importer.program import import_kernel
from tirx_mlir.library import Library

_MIN_KERNELS_PER_WORKER = 2
"""With fewer, starting the worker costs more than it saves."""

_job: Callable[[str], Library]
"""What this process does, if it is a worker."""


def kernels_of(model: Any) -> dict[str, Any]:
    return {name: f for name, f in functions_of(model).items() if kind(f) == "tirx.PrimFunc"}


def symbol_of(kernel: Any, name: str) -> str:
    return str(kernel.attrs.get("global_symbol", name))


def _start_worker(job: Callable[[str], Library]) -> None:
    global _job
    _job = job


def _run_job(name: str) -> Library:
    return _job(name)


@contextlib.contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A line that counts up on a terminal, and is wiped at the end."""
    is_shown = total > 0 and sys.stderr is not None and sys.stderr.isatty()

    def write(text: str) -> None:
        if is_shown:
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    write(f"{label}: 0/{total}")
    try:
        yield lambda done: write(f"{label}: {done}/{total}")
    finally:
        write("")


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class KernelCompiler:
    def __init__(
        self, target: str, opt_level: int | None, sanitize: bool, workers: int | None
    ) -> None:
        if workers is not None and (not isinstance(workers, int) or workers < 1):
            raise ValueError(f"workers must be a positive number, not {workers!r}")
        options = Options.checked(target, opt_level, sanitize)
        self.target, self._opt_level, self._sanitize = options.target, options.opt_level, sanitize
        self._target_name, self._workers = target, workers or _core_count()

    def for_this_machine(self) -> "KernelCompiler":
        return KernelCompiler("cpu", self._opt_level, self._sanitize, self._workers)

    def _compile(self, kernels: Mapping[str, Any], name: str) -> Library:
        # What computes shapes for the virtual machine stays on the host.
        is_host = self.target.gpu is not None and kernels[name].attrs.get("tirx.is_host_func")
        any_host = "cpu:x86-64" if self.target.is_x86 else "cpu"
        target = any_host if is_host else self._target_name
        try:
            with in_context():
                module = import_kernel(kernels, name, symbol_of(kernels[name], name))
                module.operation.attributes[NO_DEFAULT_ENTRY] = emit.attribute(True)
            return compile(module, target, self._opt_level, self._sanitize)
        except CompileError as error:
            raise type(error)(f"{error}\nnote: in the kernel '{name}'") from None

    def _each(self, model: Any, names: Sequence[str]) -> Iterator[Library]:
        job = functools.partial(self._compile, kernels_of(model))
        workers = min(self._workers, len(names) // _MIN_KERNELS_PER_WORKER)
        if workers < 2 or multiprocessing.current_process().daemon:
            yield from map(job, names)
            return
        # A forked worker has the model, and the user's passes, with nothing to pickle or import.
        pool = ProcessPoolExecutor(
            workers, multiprocessing.get_context("fork"), _start_worker, (job,)
        )
        try:
            yield from pool.map(_run_job, names)
        finally:
            pool.shutdown(cancel_futures=True)

    def compile_all(self, model: Any, names: Sequence[str], label: str) -> dict[str, Library]:
        """A library for each of these kernels, whose entry has the kernel's symbol."""
        libraries = {}
        with _progress(label, len(names)) as show:
            for name, library in zip(names, self._each(model, names), strict=True):
                libraries[name] = library
                show(len(libraries))
        return libraries
