"""Exported libraries, and code for named CPUs."""

import platform

import numpy as np
import pytest
import tvm_ffi
from tvm_tirx.script import tirx as T

import tirx_mlir
from processes import run_python

n = T.dynamic("n", "int32")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")


@T.function
def roots(x: T.Tensor((n,), "float32"), out: T.Tensor((n,), "float16")):
    staged = T.alloc_tensor(ty_args=[T.Tensor((n,), "float32")])
    for i in T.parallel(n):
        assert x[i] >= T.float32(0), "negative"
        staged[i] = T.floor(T.sqrt(x[i]))
    for i in T.vectorized(n):
        out[i] = T.Cast("float16", staged[i])


@pytest.fixture(scope="module")
def library():
    return tirx_mlir.compile(roots)


def check_roots(function):
    out = np.zeros(50, np.float16)
    function(np.arange(50, dtype=np.float32), out)
    np.testing.assert_array_equal(out, np.floor(np.sqrt(np.arange(50))))


def test_an_exported_library_needs_only_tvm_ffi_and_numpy(library, tmp_path):
    library.export(tmp_path / "-roots 100%.so")
    script = """
        import gc, os, sys
        absent = "tirx_mlir tirx_lowering tirx_dialect torch_mlir llvmlite tvm_tirx ml_dtypes torch"
        sys.modules.update(dict.fromkeys(absent.split()))
        import numpy as np, tvm_ffi
        main = tvm_ffi.load_module(sys.argv[1], keep_module_alive=False)["roots"]
        x, out = np.arange(50, dtype=np.float32), np.zeros(50, np.float16)
        main(x, out)
        print(out.sum(), flush=True)
        for arguments in [(-x, out), (x, x)]:
            try:
                main(*arguments)
            except Exception as error:
                print(type(error).__name__, str(error)[:39], flush=True)
        if not os.fork():
            main(4 * x, out)
            os._exit(int(out[49]))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        del main
        gc.collect()
    """
    assert run_python(script, tmp_path / "-roots 100%.so").splitlines() == [
        "210.0",
        "RuntimeError negative",
        "TypeError argument #1 (out) has the dtype float32",
        "14",
    ]


@pytest.mark.parametrize(
    ("compiler", "problem"), [("false", "could not link"), ("no-such-cc", "was not found; set CC")]
)
def test_a_failed_export_leaves_the_old_file(library, tmp_path, monkeypatch, compiler, problem):
    path = tmp_path / "roots.so"
    path.write_bytes(b"old")
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(OSError, match=problem):
        library.export(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_exporting_over_a_loaded_library_leaves_it_working(library, tmp_path):
    library.export(tmp_path / "roots.so")
    loaded = tvm_ffi.load_module(tmp_path / "roots.so")
    tirx_mlir.compile(roots, opt_level=0).export(tmp_path / "roots.so")
    check_roots(loaded["main"])


def test_an_export_into_a_missing_folder_names_that_folder(library, tmp_path):
    with pytest.raises(FileNotFoundError) as raised:
        library.export(tmp_path / "missing" / "roots.so")
    assert raised.value.filename == str(tmp_path / "missing")


def test_a_library_is_a_mapping_of_its_functions(library):
    assert list(library) == ["roots", "main"]
    assert library["main"].__doc__ == "roots(x: Tensor([n], float32), out: Tensor([n], float16))"
    with pytest.raises(KeyError, match="no function 'other'; the library has roots, main"):
        library["other"]


@on_x86
@pytest.mark.parametrize("cpu", ["x86-64", "haswell"])
def test_code_for_an_older_cpu_runs_here_and_exported(cpu, tmp_path):
    library = tirx_mlir.compile(roots, target=f"cpu:{cpu}")
    check_roots(library["main"])
    library.export(tmp_path / "roots.so")
    check_roots(tvm_ffi.load_module(tmp_path / "roots.so")["main"])


@on_x86
def test_code_for_arm_compiles_but_refuses_to_run_or_to_link_for_x86(tmp_path, monkeypatch):
    library = tirx_mlir.compile(roots, target="cpu:neoverse-n1")
    with pytest.raises(RuntimeError, match="cannot run on this CPU, which lacks aarch64"):
        library["main"]
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(OSError, match="set CC to a C compiler for aarch64"):
        library.export(tmp_path / "roots.so")


@pytest.mark.parametrize(
    "target", ["cpu:pentium9", "cpu:i386", "cpu:help", "cpu:", "cpu:a b", "x", None]
)
def test_an_unknown_target_is_refused_quietly(target, capfd):
    with pytest.raises(ValueError, match=r"unknown target|knows no 64-bit"):
        tirx_mlir.compile(roots, target=target)
    assert capfd.readouterr() == ("", "")
