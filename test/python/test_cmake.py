"""The installed CMake package compiles kernels into C and C++ programs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tvm_ffi
from tvm_tirx import ir as tvm_ir

import tirx_mlir
from scripts import define
from tirx_lowering.codegen.objects import link_shared_library
from tirx_lowering.codegen.targets import host
from tirx_mlir.c_library import build_c_library

ROOT = Path(__file__).parents[2]
needs_cmake = pytest.mark.skipif(
    not (shutil.which("cmake") and shutil.which("c++")), reason="needs CMake and a C++ compiler"
)

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(consumer C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Wconversion -Werror)
find_package(Tirx 0.1 REQUIRED)
tirx_add_library(kernels scale.py:scale "saved one.json" OPT_LEVEL 1)
tirx_add_library(lone scalars.mlir)
add_executable(in_c main.c)
add_executable(in_cxx main.cpp)
target_link_libraries(in_c kernels lone)
target_link_libraries(in_cxx kernels lone)
"""
SCALE = """
from tvm_tirx.script import tirx as T
from settings import SHIFT

n = T.dynamic("n")

@T.function
def scale(X: T.Tensor((n,), "float32"), factor: T.float32, Y: T.Tensor((n,), "float32")):
    for i in T.parallel(n):
        assert X[i] >= T.float32(0), "negative input"
        Y[i] = X[i] * factor + SHIFT
"""
SAVED = """
@T.function
def main(X: T.Tensor((4,), "float32"), at: T.int32) -> T.float32:
    return X[at]
"""
SCALARS = r"""
func.func @pick(%a: i64 {tirx.dtype = "uint64", tirx.name = "*/ \0A#error \\"},
                %b: i8 {tirx.name = "int"}, %c: i1 {tirx.name = "größe"},
                %d: !llvm.ptr {tirx.name = "status"}) -> (i64 {tirx.dtype = "uint64"}) {
  llvm.store %b, %d : i8, !llvm.ptr
  %zero = arith.constant 0 : i64
  %picked = arith.select %c, %a, %zero : i64
  return %picked : i64
}
"""
CONSUMER = r"""
#include <inttypes.h>
#include <stdio.h>
#include "kernels.h"
#include "lone.h"

int main(void) {
  float x[] = {1, 2, 3, 4}, y[4], third = 0;
  int64_t four = 4, three = 3;
  DLTensor X = tirx_tensor(x, kDLFloat, 32, 1, &four), Y = tirx_tensor(y, kDLFloat, 32, 1, &four);
  DLTensor shorter = tirx_tensor(y, kDLFloat, 32, 1, &three);
  uint64_t large = 0, small = 1;
  int8_t byte = 0;
  printf("[%s]\n", tirx_error_message());
  if (kernels_scale(&X, 2.5f, &Y) || kernels_saved_one(&Y, 2, &third)) return 1;
  if (lone_pick(UINT64_MAX, -7, true, &byte, &large)) return 2;
  if (lone_pick(5, -7, false, &byte, &small) || lone_pick(5, -7, true, &byte, NULL)) return 3;
  printf("%g %" PRIu64 " %" PRIu64 " %d\n", third, large, small, byte);
  if (kernels_scale(&X, 1, &shorter)) printf("%s %.43s\n", tirx_error_kind(), tirx_error_message());
  x[3] = -1;
  if (kernels_scale(&X, 1, &Y)) printf("%s %s\n", tirx_error_kind(), tirx_error_message());
  return 0;
}
"""


def run(*command, succeeds=True, **environment):
    done = subprocess.run(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with our own `build` tree, and the `prefix` that it installed to."""
    folder = tmp_path_factory.mktemp("tirx")
    run("cmake", "-S", ROOT, "-B", folder / "build", f"-DTIRX_PYTHON={sys.executable}")
    run("cmake", "--install", folder / "build", "--prefix", folder / "prefix")
    return folder


def configure(source, build, installed, *flags, **options):
    prefix = f"-DCMAKE_PREFIX_PATH={installed / 'prefix'}"
    return run("cmake", "-S", source, "-B", build, prefix, *flags, **options)


@needs_cmake
def test_c_and_cxx_programs_call_kernels_and_rebuild_when_those_change(installed, tmp_path):
    source, build = tmp_path / "my source", tmp_path / "my build"
    source.mkdir()
    files = {
        "CMakeLists.txt": PROJECT,
        "scale.py": SCALE,
        "settings.py": "SHIFT = 0",
        "saved one.json": tvm_ir.save_json(define(SAVED)),
        "scalars.mlir": SCALARS,
        "main.c": CONSUMER,
        "main.cpp": CONSUMER,
    }
    for name, text in files.items():
        (source / name).write_text(text, "utf-8")
    configure(source, build, installed)
    run("cmake", "--build", build)
    for program in ("in_c", "in_cxx"):
        assert run(build / program, TIRX_NUM_THREADS="3").splitlines() == [
            "[]",
            f"7.5 {2**64 - 1} 0 -7",
            "ValueError argument #2 (Y) has shape[0] = 3 instead of",
            "RuntimeError negative input",
        ]
    assert sorted(file.name for file in source.iterdir()) == sorted(files)

    (source / "settings.py").write_text("SHIFT = 100")
    log = run("cmake", "--build", build, "--target", "in_c")
    assert "kernels of kernels" in log
    assert "kernels of lone" not in log
    assert "\n107.5 " in run(build / "in_c")

    (source / "scalars.mlir").write_text(SCALARS.replace("%zero :", "%nothing :"), "utf-8")
    assert "scalars.mlir:7:" in run("cmake", "--build", build, "--target", "lone", succeeds=False)


@needs_cmake
def test_the_example_project_prints_its_product(installed, tmp_path):
    configure(ROOT / "examples" / "cmake", tmp_path, installed)
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "example").startswith("321 654\nValueError: argument #0 (X) has rank 2")


@needs_cmake
def test_a_python_without_the_compiler_is_refused_when_configuring(installed, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(p NONE)\nfind_package(Tirx REQUIRED)")
    log = configure(tmp_path, tmp_path / "build", installed, "-DTIRX_PYTHON=false", succeeds=False)
    assert "Set TIRX_PYTHON to a Python that has tirx-mlir" in log


@needs_cmake
def test_check_tirx_runs_lit_in_the_build_tree(installed):
    command = ["cmake", "--build", installed / "build", "--target", "check-tirx"]
    assert re.search(r"Passed *: +1 ", run(*command, LIT_FILTER="dialect/round-trip"))
    assert (installed / "build" / "test" / "dialect").is_dir()


def build_and_load(name, *sources):
    built = build_c_library(name, list(map(str, sources)))
    link_shared_library([built.object_file], host().machine.triple, sources[0].with_suffix(".so"))
    return built, tvm_ffi.load_module(sources[0].with_suffix(".so"))


def test_a_linked_packed_call_follows_its_callee_to_its_c_name(tmp_path):
    calls = (ROOT / "test" / "stored" / "calls.mlir").read_text()
    seven = "func.func @seven() -> i64 {\n %c = arith.constant 7 : i64\n return %c : i64\n}"
    (tmp_path / "k.mlir").write_text(calls.replace('"stored.seven"}', '"seven", linked}') + seven)
    assert build_and_load("k", tmp_path / "k.mlir")[1]["k_distance"](-1) == 8


def test_sources_keep_their_own_private_functions_and_python_modules(tmp_path):
    program = """
from tvm_tirx.script import ir as I, tirx as T
from amount import AMOUNT

@I.ir_module
class Module:
    @T.function(private=True)
    def helper(x: T.int64) -> T.int64:
        return T.call_extern("llabs", x, ty="int64") + AMOUNT

    @T.function
    def main(x: T.int64) -> T.int64:
        return Module.helper(x)
"""
    for name, amount in (("one", 10), ("two", 20)):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text(program)
        (tmp_path / name / "amount.py").write_text(f"AMOUNT = {amount}")
    built, loaded = build_and_load("both", tmp_path / "one/one.py", tmp_path / "two/two.py")
    assert (loaded["both_one"](-1), loaded["both_two"](-1)) == (11, 21)
    assert tmp_path / "two" / "amount.py" in built.inputs


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        (
            "k",
            'func.func @"a.b"() {return}\nfunc.func @"a-b"() {return}',
            "in.mlir:2:1: error: an earlier function of the library has the C name 'k_a_b' too",
        ),
        ("k", "func.func private @f() {return}", "'in' has no public function"),
        ("3d", "func.func @f() {return}", "must start with a letter"),
    ],
)
def test_a_library_that_c_could_not_call_is_refused(tmp_path, name, text, complaint):
    (tmp_path / "in.mlir").write_text(text)
    with pytest.raises((tirx_mlir.CompileError, ValueError), match=complaint):
        build_c_library(name, [str(tmp_path / "in.mlir")])
