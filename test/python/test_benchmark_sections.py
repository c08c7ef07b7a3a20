"""The benchmarks compare like with like, and each section prints its table."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
harness = runpy.run_path(str(BENCHMARKS / "harness.py"))
numpy_twins = runpy.run_path(str(BENCHMARKS / "numpy_twins.py"))


def run(*arguments):
    command = [sys.executable, BENCHMARKS / "run.py", "--rounds", "1", "--seconds", "0", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("path", harness["case_paths"]("plain"), ids=lambda path: path.stem)
def test_a_numpy_twin_gives_its_kernels_results(path):
    harness["checked_arguments"](harness["load_case"](path), numpy_twins[path.stem])


@pytest.mark.parametrize(
    ("section", "kernel"),
    [("rivals", "small_solve"), ("peak", "conv_nhwc_256"), ("scaling", "nbody")],
)
def test_a_section_prints_a_row_for_its_kernel(section, kernel):
    done = run(section, "--only", kernel)
    assert f"| {kernel} |" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--target", "cuda"], "must be a CPU"), (["--rounds", "0"], "at least 1")],
)
def test_a_bad_option_is_refused(flags, message):
    assert message in run(*flags).stderr
