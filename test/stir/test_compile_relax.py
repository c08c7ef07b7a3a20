"""Whole models."""

import io
import subprocess
import sys

import numpy as np
import pytest
import tvm
from tvm import relax, te
from tvm.relax import op
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

import tirx_mlir
from beside_tvm import numbers
from relax_models import model_of, run_model

WEIGHT = numbers(5, 8, dtype="float32")
X = numbers(3, 8, dtype="float32")


def classifier():
    def build(x):
        hidden = op.nn.relu(op.linear(x, relax.const(WEIGHT)) - relax.const(100.0))
        return relax.Tuple([op.nn.softmax(hidden), op.sort(hidden), op.concat([hidden, hidden])])

    return model_of(build, ((te.var("n", "int64"), 8), "float32"))


def assert_classifies(executable, x=X):
    hidden = np.maximum(x @ WEIGHT.T - 100, 0)
    powers = np.exp(hidden - hidden.max(1, keepdims=True))
    expected = powers / powers.sum(1, keepdims=True), np.sort(hidden), np.vstack([hidden] * 2)
    for got, wanted in zip(run_model(executable, x), expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-30)


@pytest.fixture(scope="module")
def executable():
    return tirx_mlir.compile_relax(classifier(), workers=2)


@pytest.mark.parametrize("rows", [1, 3, 40])
def test_one_executable_serves_every_size(executable, rows):
    assert_classifies(executable, numbers(rows, 8, dtype="float32"))


def test_constants_are_folded_and_operators_fused(executable):
    assert "fused_matmul_subtract_relu" in executable.kernels
    assert not any("transpose" in name for name in executable.kernels)


def test_tvm_compiles_nothing_and_no_linker_is_needed(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("TVM generated code")

    monkeypatch.setenv("PATH", "")
    generator = tvm.get_global_func("target.build.llvm")
    tvm.register_global_func("target.build.llvm", refuse, override=True)
    try:
        assert_classifies(tirx_mlir.compile_relax(classifier(), workers=1))
    finally:
        tvm.register_global_func("target.build.llvm", generator, override=True)


def test_the_exported_library_runs_without_tirx_mlir(executable, tmp_path):
    executable.export_library(tmp_path / "model.so")
    np.save(tmp_path / "x.npy", X)
    script = (
        "import sys, numpy, tvm; from tvm import relax;"
        "machine = relax.VirtualMachine(tvm.runtime.load_module('./model.so'), tvm.cpu());"
        "numpy.save('y', machine['main'](tvm.runtime.tensor(numpy.load('x.npy')))[1].numpy());"
        "assert 'tirx_mlir' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), run_model(executable, X)[1])


def test_for_cuda_each_kernel_is_ptx_and_shapes_stay_on_the_host(tmp_path):
    model = model_of(
        lambda x: op.nn.softmax(op.concat([x, x])), ((te.var("n", "int64"), 8), "float32")
    )
    executable = tirx_mlir.compile_relax(
        model, tvm.target.Target({"kind": "cuda", "arch": "sm_90"})
    )
    on_device = {name: ".target sm_90" in each.ptx for name, each in executable.kernels.items()}
    assert on_device == {"concatenate": True, "shape_func": False, "softmax": True}
    executable.export_library(tmp_path / "model.so")
    assert tvm.runtime.load_module(str(tmp_path / "model.so")).implements_function(
        "vm_load_executable"
    )


def test_progress_shows_only_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    model = model_of(op.exp, ((4,), "float32"))
    for stream, is_shown in ((Terminal(), True), (io.StringIO(), False)):
        monkeypatch.setattr(sys, "stderr", stream)
        tirx_mlir.compile_relax(model)
        assert ("Compiling kernels: 1/1" in stream.getvalue()) == is_shown


def test_kernels_may_call_each_other_take_scalars_and_inspect_tensors():
    def inspect(field, *arguments):
        return relax.Call(tvm.ir.Op.get(f"relax.inspect.tensor_{field}"), arguments)

    @I.ir_module(s_tir=True)
    class Model:
        @T.prim_func(s_tir=True, private=True)
        def triple(x: T.int64) -> T.int64:
            return x * 3

        @T.prim_func(s_tir=True, private=True)
        def fill(y: T.Buffer((2,), "int64")):
            for i in range(2):
                y[i] = Model.triple(T.int64(5))

        @R.function
        def main(x: R.Tensor(("n", 3), "float32")):
            filled = R.call_tir(Model.fill, (), R.Tensor((2,), "int64"))
            return filled, inspect("ndim", x), inspect("shape_i", x, R.prim_value(0))

    machine = relax.VirtualMachine(tirx_mlir.compile_relax(Model), tvm.cpu())
    filled, rank, rows = machine["main"](tvm.runtime.tensor(numbers(7, 3, dtype="float32")))
    assert (filled.numpy().tolist(), rank, rows) == ([15, 15], 2, 7)


def test_a_packed_call_is_kept_though_its_result_is_unused():
    seen = []
    tvm.register_global_func("test.note", lambda x: seen.append(1) or x, override=True)

    @I.ir_module
    class Model:
        @R.function
        def main(x: R.Tensor((2,), "float32")):
            with R.dataflow():
                unused = R.call_pure_packed("test.note", x, ty_args=R.Tensor((2,), "float32"))
                y = R.exp(x) + x
                R.output(y)
            return y

    run_model(tirx_mlir.compile_relax(Model), np.zeros(2, np.float32))
    assert seen == [1]


def test_a_refusal_in_a_worker_names_its_line_and_its_kernel():
    @T.prim_func(s_tir=True)
    def broken(x: T.Buffer((1,), "int32")):
        x[0] = T.call_extern("int32", "no_such_function")

    model = classifier()
    model["broken"] = broken
    with pytest.raises(tirx_mlir.CompileError, match=r"(?s)relax.py:\d+.*in the kernel 'broken'"):
        tirx_mlir.compile_relax(model, workers=2)


def test_the_sanitizer_watches_a_models_kernels():
    model = model_of(lambda x, i: op.take(x, i, 0), ((3,), "float32"), ((1,), "int64"))
    executable = tirx_mlir.compile_relax(model, sanitize=True)
    assert run_model(executable, np.float32([4, 5, 6]), np.int64([2]))[0] == [6]
    with pytest.raises(RuntimeError, match="out of bounds"):
        run_model(executable, np.float32([4, 5, 6]), np.int64([3]))


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("llvm", "cpu"),
        ({"kind": "llvm", "mcpu": "skylake"}, "cpu:skylake"),
        ({"kind": "llvm", "mtriple": "aarch64-linux-gnu"}, "cpu:cortex-a53"),
        ("nvidia/nvidia-a100", "cuda:sm_80"),
    ],
)
def test_a_target_may_be_given_as_tvm_takes_it(target, name):
    executable = tirx_mlir.compile_relax(model_of(op.exp, ((4,), "float32")), target)
    assert [library.target.name for library in executable.kernels.values()] == [name]


def test_an_exported_archive_loads(executable, tmp_path):
    executable.export_library(tmp_path / "model.tar")
    assert_classifies(tvm.runtime.load_module(str(tmp_path / "model.tar")))


@pytest.mark.parametrize("pipeline", [relax.get_pipeline("default"), "default_build"])
def test_the_callers_pipeline_takes_the_place_of_ours(pipeline):
    executable = tirx_mlir.compile_relax(classifier(), pipeline=pipeline)
    assert "relu" in executable.kernels
    assert_classifies(executable)


def test_wrong_arguments_are_refused():
    with pytest.raises(TypeError, match="must be an IRModule of apache-tvm"):
        tirx_mlir.compile_relax("model.py")
    with pytest.raises(ValueError, match="cannot compile for 'metal'"):
        tirx_mlir.compile_relax(classifier(), tvm.target.Target("metal"))
    with pytest.raises(ValueError, match="cannot compile for 'riscv64'"):
        tirx_mlir.compile_relax(classifier(), {"kind": "llvm", "mtriple": "riscv64-linux-gnu"})
    with pytest.raises(ValueError, match="unknown target 'gpu'"):
        tirx_mlir.compile_relax(classifier(), "gpu")
    with pytest.raises(ValueError, match="workers must be a positive number"):
        tirx_mlir.compile_relax(classifier(), workers=0)
    with pytest.raises(tirx_mlir.CompileError, match="compile a model with compile_relax"):
        tirx_mlir.compile(classifier())
