"""Our IR travels as text through a stock MLIR 22, and the IRDL file describes it there."""

import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tirx_mlir
from stored_programs import CHECKS, STORED
from tirx_dialect.irdl import IRDL_FILE, irdl_text
from tirx_lowering.pass_manager import run_pipeline

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
UNREGISTERED = ["--allow-unregistered-dialect"]
UNVERIFIED = [
    "--mlir-very-unsafe-disable-verifier-on-parsing",
    "--verify-each=0",
    "--mlir-print-assume-verified",
]
IMPORTED = [
    "gpu_cases/bias_relu_float4",
    "gpu_cases/histogram_atomic",
    "gpu_cases/layernorm_allreduce",
    "gpu_cases/matmul_mma",
    "gpu_cases/scan_dynamic_shared",
    "plain/collatz",
    "plain/gelu",
    "tuned/jacobi_team",
    "tuned/transpose_shuffle",
]
needs_stock = pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-22-tools")


def stock_opt(text, *flags):
    done = subprocess.run(["mlir-opt-22", *flags], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def there_and_back(module, stage, *flags):
    if stage == "core":
        run_pipeline(module.operation.opview, "tirx-to-core")
    text = module.operation.get_asm(enable_debug_info=True)
    flags = [*flags, *UNREGISTERED * (stage == "tirx"), "--mlir-print-debuginfo"]
    return tirx_mlir.parse(stock_opt(text, *flags))


@needs_stock
@pytest.mark.parametrize("stage", ["tirx", "core"])
@pytest.mark.parametrize("name", CHECKS)
def test_every_op_runs_after_stock_passes(name, stage):
    flags = ["--cse", "--canonicalize", *UNVERIFIED * ((name, stage) == ("calls", "tirx"))]
    module = there_and_back(tirx_mlir.load(STORED / f"{name}.mlir"), stage, *flags)
    CHECKS[name](tirx_mlir.compile(module, opt_level=1))


@needs_stock
@pytest.mark.parametrize("stage", ["tirx", "core"])
@pytest.mark.parametrize("name", IMPORTED)
def test_an_imported_kernel_runs_after_the_trip(name, stage):
    case = runpy.run_path(str(BENCHMARKS / f"{name}.py"))
    module = there_and_back(tirx_mlir.from_tvm(case["program"]), stage)
    arguments = case["arguments"](np.random.default_rng(0))
    expected = {at: np.array(held) for at, held in case["expected"](*arguments).items()}
    tirx_mlir.compile(module, opt_level=0)["main"](*arguments)
    for at, reference in expected.items():
        error = np.linalg.norm(arguments[at].astype(float) - reference)
        assert error <= case.get("TOLERANCE", 0) * np.linalg.norm(reference)


def test_the_irdl_file_is_current():
    assert IRDL_FILE.read_text() == irdl_text(), "run `make docs`"
