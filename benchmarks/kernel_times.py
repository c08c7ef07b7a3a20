"""Folders of kernels beside TVM, and kernels beside themselves on fewer threads."""

import tempfile
from pathlib import Path

import numpy as np
import tvm_ffi

import harness
from tirx_mlir.trial.timing import duration_text, measure

COLUMNS = ("kernel", "run", "TVM", "speedup", "exported", "compile", "TVM", "speedup")
COMPUTE_BOUND = ("attention", "collatz", "conv2d_nchw", "linear_symbolic", "matmul", "nbody")


def exported_function(built):
    with tempfile.TemporaryDirectory() as folder:
        harness.export(built, library := Path(folder, "library.so"))
        return tvm_ffi.load_module(library)["main"]


def _time_kernel(compiler, path, options):
    case = harness.load_case(path)
    built = compiler(case.program, options.target)
    functions = built["main"], exported_function(built)
    runs = [harness.time_checked(case, function, options.seconds) for function in functions]
    build = measure(lambda: compiler(case.program, options.target)["main"], options.seconds, 1)
    return *runs, build.best


def _report_folder(title, paths, threads, options):
    harness.print_heading(title, *COLUMNS)
    speedups = []
    for path in paths:
        pairs = harness.side_by_side(options.rounds, threads, _time_kernel, path, options)
        run, exported, build = (harness.compared(*pair) for pair in pairs)
        harness.print_row(path.stem, *run, exported[-1], *build)
        speedups.append([theirs / ours for ours, theirs in pairs])
    runs, exports, builds = np.transpose(speedups)
    harness.print_summaries((), (), runs, exports, (), (), builds)


def report_kernels(options):
    for threads in options.threads:
        for kind in options.folders:
            if paths := harness.case_paths(kind, options.only):
                title = f"`{kind}` on {threads} thread{'s' * (threads > 1)}"
                _report_folder(title, paths, threads, options)


def report_scaling(options):
    paths = [p for p in harness.case_paths("plain", options.only) if p.stem in COMPUTE_BOUND]
    if not (paths := paths + harness.case_paths("large", options.only)):
        return
    harness.print_heading("Two threads against one", "kernel", "2 threads", "speedup")
    speedups = []
    for path in paths:
        job = harness.time_compiled, path, options.seconds, options.target
        one, two = (harness.best_of(options.rounds, threads, *job) for threads in (1, 2))
        speedups.append(one / two)
        harness.print_row(path.stem, duration_text(two), harness.ratio_text(one / two))
    harness.print_summaries((), speedups)
