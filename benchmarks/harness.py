"""What the benchmarks share: the two compilers, the cases, isolation and tables."""

import importlib.util
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import tirx_mlir

FOLDER = Path(__file__).parent
TVM_ALIGNMENT = 64

# An environment holds one of the two TVMs, and each has its own folders of cases.
IS_STIR = importlib.util.find_spec("tvm_tirx") is None
peer = importlib.import_module("tvm" if IS_STIR else "tvm_tirx")
KINDS = ("stir",) if IS_STIR else ("tuned", "plain")


def compile_ours(program):
    return tirx_mlir.compile(program)


def tvm_target():
    """This CPU, with all its features."""
    if IS_STIR:
        return peer.target.Target(
            {"kind": "llvm", "mcpu": peer.target.codegen.llvm_get_system_cpu()}
        )
    return peer.target.Target.from_device("cpu")


def compile_tvm(program):
    return (peer.tirx.build if IS_STIR else peer.tirx.compile)(program, tvm_target())


COMPILERS = (compile_ours, compile_tvm)


def load_case(path):
    """A case has `program`, `arguments(rng)`, `expected(*arguments)` and maybe `TOLERANCE`."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = case = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(case)
    return case


def aligned(value):
    """TVM refuses other arrays, so both compilers get these."""
    if not isinstance(value, np.ndarray):
        return value
    storage = np.zeros(value.nbytes + TVM_ALIGNMENT, np.uint8)
    start = -storage.ctypes.data % TVM_ALIGNMENT
    copy = storage[start : start + value.nbytes].view(value.dtype).reshape(value.shape)
    copy[...] = value
    return copy


def checked_arguments(case, function):
    """The case's arguments, after a call on them has agreed with numpy."""
    arguments = [aligned(value) for value in case.arguments(np.random.default_rng(0))]
    references = {at: np.array(value) for at, value in case.expected(*arguments).items()}
    function(*arguments)
    for at, reference in references.items():
        if tolerance := getattr(case, "TOLERANCE", 0):
            # Not np.linalg.norm, whose BLAS threads would go on spinning while we time.
            error = np.sqrt(np.sum((arguments[at] - reference) ** 2) / np.sum(reference**2))
            np.testing.assert_array_less(error, tolerance)
        else:
            np.testing.assert_array_equal(arguments[at], reference)
    return arguments


def _use_threads(count):
    os.environ["TIRX_NUM_THREADS"] = os.environ["TVM_NUM_THREADS"] = str(count)


def isolated(threads, job, *arguments):
    """Run a job in a child, where no other compiler's threads compete with it."""
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, context, _use_threads, (threads,)) as pool:
        return pool.submit(job, *arguments).result()


def side_by_side(rounds, threads, job, *arguments):
    """The least of each time that `job(compiler, ...)` gives, as (ours, TVM's), taking turns."""
    times = [
        [isolated(threads, job, compiler, *arguments) for compiler in COMPILERS]
        for _ in range(rounds)
    ]
    return [tuple(pair) for pair in np.min(times, axis=0).T]


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row("---", *["---:"] * (len(columns) - 1))
