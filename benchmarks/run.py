"""Time tirx-mlir beside TVM, and print Markdown tables. A speedup is TVM's time over ours."""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

os.environ |= {"TIRX_CACHE": "0", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import tvm_ffi

import harness
from tirx_lowering.codegen import targets
from tirx_mlir.trial.timing import duration_text, measure

SMALL_CASE = harness.FOLDER / "tuned" / "small_rmsnorm.py"
CALL_CASE = harness.FOLDER / "small_add.py"
COLUMNS = ("tirx-mlir", "TVM", "speedup")
SUMMARIES = {"geometric mean": statistics.geometric_mean, "median": statistics.median, "worst": min}


def compared(ours, theirs):
    return duration_text(ours), duration_text(theirs), f"{theirs / ours:.2f}x"


def time_kernel(compiler, path, seconds):
    case = harness.load_case(path)
    function = compiler(case.program)["main"]
    arguments = harness.checked_arguments(case, function)
    run = measure(lambda: function(*arguments), seconds)
    build = measure(lambda: compiler(case.program)["main"], seconds / 2, at_least=1)
    return run.best, build.best


def report_kernels(options):
    for threads in options.threads:
        for kind in harness.KINDS:
            paths = sorted(
                p for p in (harness.FOLDER / kind).glob("*.py") if options.only in p.stem
            )
            if not paths:
                continue
            title = f"{kind.capitalize()} kernels on {threads} thread{'s' * (threads > 1)}"
            harness.print_heading(title, "kernel", "run", *COLUMNS[1:], "compile", *COLUMNS[1:])
            speedups = []
            for path in paths:
                pairs = harness.side_by_side(
                    options.rounds, threads, time_kernel, path, options.seconds
                )
                harness.print_row(path.stem, *(cell for pair in pairs for cell in compared(*pair)))
                speedups.append([theirs / ours for ours, theirs in pairs])
            for label, summary in SUMMARIES.items():
                run, build = (f"**{summary(each):.2f}x**" for each in zip(*speedups, strict=True))
                harness.print_row(f"**{label}**", "", "", run, "", "", build)


def export(compiler, path, output):
    built = compiler(harness.load_case(path).program)
    (built.export if compiler is harness.compile_ours else built.export_library)(str(output))


def time_calls(compiler, seconds):
    case = harness.load_case(CALL_CASE)
    function = compiler(case.program)["main"]
    arrays = harness.checked_arguments(case, function)
    tensors = [tvm_ffi.from_dlpack(array) for array in arrays]
    with tempfile.TemporaryDirectory() as folder:
        export(compiler, CALL_CASE, library := Path(folder, "library.so"))
        module = tvm_ffi.load_module(library)
    exported = module["main"]
    harness.checked_arguments(case, exported)
    calls = (lambda: function(*arrays), lambda: function(*tensors), lambda: exported(*arrays))
    return [measure(call, seconds).best for call in calls]


def report_calls(options):
    harness.print_heading("One call on three arrays of 16 floats", "arguments", *COLUMNS)
    labels = ("numpy arrays", "`tvm_ffi.Tensor`s", "numpy arrays, exported library")
    pairs = harness.side_by_side(options.rounds, 1, time_calls, options.seconds)
    for label, pair in zip(labels, pairs, strict=True):
        harness.print_row(label, *compared(*pair))


def time_command(options, *command):
    def run():
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    return measure(run, seconds=0, at_least=options.rounds).best


def report_startup(options):
    def python(code):
        return time_command(options, sys.executable, "-c", code)

    harness.print_heading("A new process, from start to exit", "task", *COLUMNS)
    load = f"import runpy; program = runpy.run_path({str(SMALL_CASE)!r})['program']; "
    ours = python(load + "import tirx_mlir; tirx_mlir.compile(program)['main']")
    theirs = python(
        load + "from tvm_tirx import tirx, target; "
        "tirx.compile(program, target.Target.from_device('cpu'))['main']"
    )
    harness.print_row("read a TVM script, compile and load it", *compared(ours, theirs))

    with tempfile.TemporaryDirectory() as folder:
        loads = []
        # TVM's library calls into TVM's runtime, so that must be loaded first.
        for compiler, imported in zip(
            harness.COMPILERS, ("tvm_ffi", "tvm_ffi, tvm_tirx"), strict=True
        ):
            library = str(Path(folder, f"{compiler.__name__}.so"))
            harness.isolated(1, export, compiler, SMALL_CASE, library)
            loads.append(python(f"import {imported}; tvm_ffi.load_module({library!r})['main']"))
        harness.print_row("load an exported library", *compared(*loads))

        harness.print_heading(f"The tools, on {SMALL_CASE.stem}", "command", "time")
        module, output = Path(folder, "kernel.mlir"), Path(folder, "output")
        for tool, *arguments in (
            ("tirx-translate", "--import-tvm", SMALL_CASE, "-o", module),
            ("tirx-opt", "--tirx-to-llvm", module),
            ("tirx-translate", "--mlir-to-object", module),
            ("tirx-run", module, "-o", output),
        ):
            taken = time_command(options, Path(sysconfig.get_path("scripts"), tool), *arguments)
            shown = " ".join(getattr(word, "name", word) for word in (tool, *arguments))
            harness.print_row(f"`{shown}`", duration_text(taken))


SECTIONS = {"kernels": report_kernels, "calls": report_calls, "startup": report_startup}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"from {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1], help="for the kernels")
    parser.add_argument("--only", default="", help="the kernels whose names contain this")
    parser.add_argument("--rounds", type=int, default=3, help="the processes for each figure")
    parser.add_argument("--seconds", type=float, default=0.2, help="of calls in each process")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is named {', '.join(unknown)}")
    if min(options.rounds, *options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    print(
        f"CPU {targets.host().machine.cpu}, {os.cpu_count()} cores; "
        f"Python {sys.version.split()[0]}, numpy {np.__version__}, "
        f"TVM {harness.peer.__version__}."
    )
    for name in options.sections or SECTIONS:
        SECTIONS[name](options)


if __name__ == "__main__":
    main()
