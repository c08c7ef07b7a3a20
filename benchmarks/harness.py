"""What the benchmarks share: the two compilers, the cases, isolation and tables."""

import argparse
import importlib.util
import multiprocessing
import os
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import tirx_mlir
from tirx_mlir.trial.timing import duration_text, measure

FOLDER = Path(__file__).parent
TVM_ALIGNMENT = 64

# An environment holds one of the two TVMs, and each has its own folders of cases.
IS_STIR = importlib.util.find_spec("tvm_tirx") is None
peer = importlib.import_module("tvm" if IS_STIR else "tvm_tirx")
KINDS = ("stir", "unseen_stir") if IS_STIR else ("tuned", "plain", "unseen")
SUMMARIES = {"geometric mean": statistics.geometric_mean, "median": statistics.median, "worst": min}


def compile_ours(program, target="cpu"):
    return tirx_mlir.compile(program, target)


def tvm_target(target="cpu"):
    """TVM's name for one of our CPU targets. Plain `cpu` is this one, with all its features."""
    cpu = target.partition(":")[2]
    if not cpu and not IS_STIR:
        return peer.target.Target.from_device("cpu")
    cpu = cpu or peer.target.codegen.llvm_get_system_cpu()
    return peer.target.Target({"kind": "llvm", "mcpu": cpu})


def compile_tvm(program, target="cpu"):
    return (peer.tirx.build if IS_STIR else peer.tirx.compile)(program, tvm_target(target))


COMPILERS = (compile_ours, compile_tvm)


def export(built, output):
    """Write what either compiler built as a shared library."""
    (built.export if isinstance(built, tirx_mlir.Library) else built.export_library)(str(output))


def timing_parser(description):
    """A parser with the options of every benchmark that times folders of cases."""

    def count(text):
        if int(text) < 1:
            raise argparse.ArgumentTypeError("must be at least 1")
        return int(text)

    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--threads", type=count, nargs="+", default=[1], help="a table for each")
    parser.add_argument("--only", default="", help="the kernels whose names contain this")
    parser.add_argument("--rounds", type=count, default=2, help="the processes for each figure")
    parser.add_argument("--seconds", type=float, default=0.1, help="of calls in each process")
    return parser


def case_paths(kind, only=""):
    return sorted(path for path in (FOLDER / kind).glob("*.py") if only in path.stem)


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


def time_checked(case, function, seconds):
    """The best time of a function that gives the case's results."""
    arguments = checked_arguments(case, function)
    return measure(lambda: function(*arguments), seconds).best


def time_compiled(path, seconds, target="cpu", compiler=compile_ours):
    case = load_case(path)
    return time_checked(case, compiler(case.program, target)["main"], seconds)


def _use_threads(count):
    os.environ["TIRX_NUM_THREADS"] = os.environ["TVM_NUM_THREADS"] = str(count)


def isolated(threads, job, *arguments):
    """Run a job in a child, where no other compiler's threads compete with it."""
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, context, _use_threads, (threads,)) as pool:
        return pool.submit(job, *arguments).result()


def best_of(rounds, threads, job, *arguments):
    """The least of each time that a job gives, over several processes."""
    return np.min([isolated(threads, job, *arguments) for _ in range(rounds)], axis=0)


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


def ratio_text(ratio):
    return f"{ratio:.2f}x"


def compared(ours, theirs):
    """The cells for our time, a rival's, and our speedup."""
    return duration_text(ours), duration_text(theirs), ratio_text(theirs / ours)


def print_summaries(*columns):
    """Rows that sum up each column of speedups. An empty column stays blank."""
    for label, summary in SUMMARIES.items():
        cells = (f"**{ratio_text(summary(column))}**" if len(column) else "" for column in columns)
        print_row(f"**{label}**", *cells)


def is_installed(package, purpose):
    """Whether an optional package is there. If it is not, say what is left out."""
    if not (found := importlib.util.find_spec(package)):
        print(f"No {purpose} without {package}: pip install '.[bench]'", file=sys.stderr)
    return bool(found)
