"""What a call and a new process cost, beside TVM."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import tvm_ffi

import harness
from kernel_times import exported_function
from tirx_mlir.trial.timing import duration_text, measure

SMALL_CASE = harness.FOLDER / "tuned" / "small_rmsnorm.py"
CALL_CASE = harness.FOLDER / "small_add.py"
COLUMNS = ("tirx-mlir", "TVM", "speedup")
OUR_COMPILE = "import tirx_mlir; tirx_mlir.compile(program)['main']"
TVM_COMPILE = (
    "from tvm_tirx import tirx, target; "
    "tirx.compile(program, target.Target.from_device('cpu'))['main']"
)


def _time_calls(compiler, options):
    case = harness.load_case(CALL_CASE)
    built = compiler(case.program, options.target)
    function, exported = built["main"], exported_function(built)
    arrays = harness.checked_arguments(case, function)
    harness.checked_arguments(case, exported)
    tensors = [tvm_ffi.from_dlpack(array) for array in arrays]
    calls = (lambda: function(*arrays), lambda: function(*tensors), lambda: exported(*arrays))
    return [measure(call, options.seconds).best for call in calls]


def report_calls(options):
    harness.print_heading("One call on three arrays of 16 floats", "arguments", *COLUMNS)
    labels = ("numpy arrays", "`tvm_ffi.Tensor`s", "numpy arrays, exported library")
    pairs = harness.side_by_side(options.rounds, 1, _time_calls, options)
    for label, pair in zip(labels, pairs, strict=True):
        harness.print_row(label, *harness.compared(*pair))


def _time_command(options, *command):
    # An installed package has its bytecode, which the extra round writes.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

    def run():
        subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=True)

    return measure(run, seconds=0, at_least=options.rounds + 1).best


def _export_small_case(compiler, library):
    harness.export(compiler(harness.load_case(SMALL_CASE).program), library)


def _report_processes(options, folder):
    def python(code):
        return _time_command(options, sys.executable, "-c", code)

    def compiling(path, code):
        return python(f"import runpy; program = runpy.run_path({str(path)!r})['program']; {code}")

    harness.print_heading("A new process, from start to exit", "task", *COLUMNS)
    our_script = folder / SMALL_CASE.name
    our_script.write_text(SMALL_CASE.read_text().replace("tvm_tirx.script", "tirx_mlir.script"))
    theirs = compiling(SMALL_CASE, TVM_COMPILE)
    for label, path in (
        ("read a TVM script, compile and load it", SMALL_CASE),
        ("the same, written with `tirx_mlir.script`", our_script),
    ):
        harness.print_row(label, *harness.compared(compiling(path, OUR_COMPILE), theirs))

    loads = []
    # TVM's library calls into TVM's runtime, so that must be loaded first.
    for compiler, imported in zip(harness.COMPILERS, ("tvm_ffi", "tvm_ffi, tvm_tirx"), strict=True):
        library = str(folder / f"{compiler.__name__}.so")
        harness.isolated(1, _export_small_case, compiler, library)
        loads.append(python(f"import {imported}; tvm_ffi.load_module({library!r})['main']"))
    harness.print_row("load an exported library", *harness.compared(*loads))


def _report_tools(options, folder):
    harness.print_heading(f"The tools, on {SMALL_CASE.stem}", "command", "time")
    module, output = folder / "kernel.mlir", folder / "output"
    for tool, *arguments in (
        ("tirx-translate", "--import-tvm", SMALL_CASE, "-o", module),
        ("tirx-opt", "--tirx-to-llvm", module),
        ("tirx-translate", "--mlir-to-object", module),
        ("tirx-run", module, "-o", output),
    ):
        taken = _time_command(options, Path(sysconfig.get_path("scripts"), tool), *arguments)
        shown = " ".join(getattr(word, "name", word) for word in (tool, *arguments))
        harness.print_row(f"`{shown}`", duration_text(taken))


def report_startup(options):
    with tempfile.TemporaryDirectory() as folder:
        _report_processes(options, Path(folder))
        _report_tools(options, Path(folder))
