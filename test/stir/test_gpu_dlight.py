"""Each of dlight's GPU rules, TVM's default GPU schedule, and TOPI's own GPU kernels."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tvm
from tvm import s_tir, te, topi
from tvm.s_tir.dlight import gpu

from beside_tvm import numbers
from both_targets import assemble
from scheduled_kernels import TARGET, check, function_of, under_dlight

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
n = te.var("n", "int64")


def dense(rule, rows, columns, depth, dtype="float32", total=None):
    """`n` stands for 37."""
    shapes = [(rows, depth), (columns, depth)]
    function = function_of(
        lambda x, w: topi.nn.dense(x, w, out_dtype=total), *((shape, dtype) for shape in shapes)
    )
    x, w = (numbers(*(37 if size is n else size for size in s), dtype=dtype) - 4 for s in shapes)
    return under_dlight(function, rule), [x, w], (x.astype(float) @ w.T).astype(total or dtype)


@pytest.mark.parametrize("shape", [(45, 67, 29), (n, 40, 32)], ids=str)
def test_matmul(shape):
    assert ".local" not in check(*dense(gpu.Matmul(), *shape))


@pytest.mark.parametrize(
    "case", [(n, 128, 128, "float16", "float32"), (128, 130, n, "int8", "int32")], ids=str
)
def test_matmul_on_tensor_cores(case):
    ptx = check(*dense(gpu.Matmul(), *case), sanitize=False)
    assert "wmma.mma" in ptx
    assert ".local" not in ptx


def test_tensor_cores_fit_the_smallest_shared_memory():
    assemble(dense(gpu.Matmul(), 128, 128, 128, "float16", "float32")[0], "sm_86")


@pytest.mark.parametrize(
    ("rule", "case"),
    [
        (gpu.GEMV(), (1, 50, 256, "float16")),
        (gpu.LowBatchGEMV(2), (n, 32, 256, "float16")),
        (gpu.Reduction(), (1, 5, n, "int32")),
    ],
    ids=lambda each: type(each).__name__,
)
def test_matrix_times_vector(rule, case):
    assert ".local" not in check(*dense(rule, *case))


def test_a_sum_down_columns():
    x = numbers(70, 50)
    function = function_of(lambda x: topi.sum(x, 0), (x.shape, "int32"))
    check(under_dlight(function, gpu.Reduction()), [x], x.sum(0, np.int32))


def test_argmax_reduces_a_pair():
    x = numbers(3, 700, dtype="float32")
    function = function_of(lambda x: topi.argmax(x, 1), ((3, n), "float32"))
    check(under_dlight(function, gpu.GeneralReduction()), [x], x.argmax(1))


def test_softmax_hands_each_reduction_back_to_the_threads():
    x = numbers(3, 300, dtype="float32")
    program = under_dlight(
        function_of(topi.nn.softmax, ((n, 300), "float32")), gpu.GeneralReduction()
    )
    check(program, [x], np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-6)


def test_rms_norm_fetches_whole_vectors_under_its_guard():
    x, gain = numbers(1, 3, 512, dtype="float32"), numbers(512, dtype="float32")
    shapes = ((1, n, 512), "float32"), ((512,), "float32")
    function = function_of(lambda x, gain: topi.nn.rms_norm(x, gain, [2], 0.0), *shapes)
    expected = x / np.sqrt((x * x).mean(2, keepdims=True)) * gain
    assert "ld.global.nc.v" in check(
        under_dlight(function, gpu.RMSNorm()), [x, gain], expected, 1e-5
    )


def test_transpose_needs_one_barrier():
    x = numbers(37, 53, dtype="int8")
    program = under_dlight(function_of(topi.transpose, ((n, 53), "int8")), gpu.Transpose())
    assert check(program, [x], x.T).count("bar.sync") == 1


def test_an_elementwise_fallback_divides_nothing():
    x = numbers(100, 3, 7)
    program = under_dlight(function_of(lambda x: x * x, ((n, 3, 7), "int32")), gpu.Fallback())
    ptx = check(program, [x], x * x)
    assert not any(name in ptx for name in ("div.", "rem.", "mul.hi"))


def test_the_default_schedule():
    x = numbers(5, 33, 7)
    function = function_of(lambda x: topi.max(x, 1), ((n, 33, 7), "int32"))
    with TARGET:
        program = s_tir.transform.DefaultGPUSchedule()(tvm.IRModule({"main": function}))
    check(program, [x], x.max(1))


@pytest.mark.parametrize(
    ("name", "reference"), [("cumsum", np.cumsum), ("sort", np.sort)], ids=["cumsum", "sort"]
)
def test_topis_own_kernels(name, reference):
    x = numbers(2, 300)
    function = function_of(
        lambda x: getattr(topi.gpu, name)(x, 1), (x.shape, "int32"), index_dtype=None
    )
    program = under_dlight(function, gpu.Fallback()) if name == "cumsum" else function
    check(program, [x], reference(x, 1).astype(np.int32), simulate=False, sanitize=False)


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("stir_gpu/*.py")), ids=lambda p: p.stem)
def test_the_bundles_runner_reads_each_case_without_tvm(path):
    case = runpy.run_path(str(BENCHMARKS / "gpu_bundle_run.py"))["load_case"](path)
    arguments = case.arguments(np.random.default_rng(0))
    assert not isinstance(case.program, tvm.IRModule)
    assert all(out.shape == arguments[at].shape for at, out in case.expected(*arguments).items())
    assemble(runpy.run_path(str(path))["program"])
