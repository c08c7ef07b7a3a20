"""The examples and the benchmarks still work."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BENCHMARKS = ROOT / "benchmarks"
harness = runpy.run_path(str(BENCHMARKS / "harness.py"))
CASES = [path for path in BENCHMARKS.glob("*/*.py") if "stir" not in path.parent.name]


def output_of(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_an_example_passes_its_own_checks_and_reports(example):
    assert output_of(example).strip()


@pytest.mark.parametrize("path", sorted(CASES), ids=lambda path: path.stem)
def test_a_benchmark_kernel_agrees_with_numpy(path):
    case = harness["load_case"](path)
    harness["checked_arguments"](case, harness["compile_ours"](case.program)["main"])


def test_the_benchmark_runner_prints_a_row_for_each_figure():
    flags = ["--only", "small_solve", "--rounds", "1", "--seconds", "0"]
    tables = output_of(BENCHMARKS / "run.py", "kernels", "calls", *flags)
    assert "| small_solve |" in tables
    assert "| numpy arrays, exported library |" in tables
