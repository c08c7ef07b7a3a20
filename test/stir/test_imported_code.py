"""The pragmas that bring the code of extern functions along."""

import numpy as np
import pytest
import tvm_ffi
from tvm.script import tirx as T

import tirx_mlir
from beside_tvm import assert_agrees_with_tvm, numbers

TRIPLE = """
target triple = "x86_64-unknown-linux-gnu"

define void @triple_in_place(ptr %place) {
  %old = load i32, ptr %place
  %new = mul i32 %old, 3
  store i32 %new, ptr %place
  ret void
}
"""


def annotating_a_loop(code, pragma="pragma_import_llvm"):
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((8,), "int32")):
        for i in T.serial(8, annotations={pragma: code}):
            T.call_extern("", "triple_in_place", T.address_of(x[i]))

    return main


def as_an_attribute(code):
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((8,), "int32")):
        T.attr(0, "pragma_import_llvm", code)
        for i in T.parallel(8):
            T.call_extern("", "triple_in_place", T.address_of(x[i]))

    return main


@pytest.mark.parametrize("program", [annotating_a_loop, as_an_attribute])
def test_imported_llvm_ir_defines_an_extern_function(program):
    assert_agrees_with_tvm(program(TRIPLE), numbers(8))


def test_the_code_travels_with_the_text_and_into_an_exported_library(tmp_path):
    module = tirx_mlir.run_passes(tirx_mlir.from_tvm(annotating_a_loop(TRIPLE)), "tirx-to-core")
    tirx_mlir.compile(tirx_mlir.parse(str(module))).export(tmp_path / "triple.so")
    tvm_ffi.load_module(tmp_path / "triple.so").main(values := numbers(8))
    np.testing.assert_array_equal(values, numbers(8) * 3)


@pytest.mark.parametrize(
    ("code", "complaint"),
    [(TRIPLE.replace("mul", "times"), "cannot be linked"), ("triple.ll", "not a file's name")],
    ids=["invalid", "file"],
)
def test_what_is_not_llvm_ir_is_refused(code, complaint):
    with pytest.raises(tirx_mlir.CompileError, match=rf"imported_code.py:\d+.*{complaint}"):
        tirx_mlir.compile(annotating_a_loop(code))


def test_c_code_gets_a_warning(capsys):
    tirx_mlir.from_tvm(annotating_a_loop("void triple_in_place(int*);", "pragma_import_c"))
    assert "warning: the C code of pragma_import_c is not compiled" in capsys.readouterr().err
