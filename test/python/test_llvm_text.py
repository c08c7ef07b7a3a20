"""The text that MLIR's LLVM prints means the same to llvmlite's."""

import ctypes

import llvmlite.binding as llvm
import numpy as np
import pytest

import tirx_mlir
from tirx_lowering.codegen import objects, targets
from tirx_lowering.codegen.llvm_text import downgrade
from tirx_mlir import jit

MANTISSA_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


@pytest.mark.parametrize("name", MANTISSA_BITS)
def test_float_constants_keep_every_bit(name):
    bits, mantissa = int(name[-2:]), MANTISSA_BITS[name]
    sign, raw = 1 << bits - 1, f"<u{bits // 8}"
    infinity = sign - (1 << mantissa)
    special = [0, 1, 1 << mantissa, infinity - 1, infinity, infinity + 1, sign - 1]
    special += [infinity + (1 << mantissa - 1), infinity + (1 << mantissa - 1) + 5]
    random = np.random.default_rng(0).integers(0, 1 << bits, 300, raw).tolist()
    codes = [*special, *(sign + code for code in special), *random]
    stores = "".join(
        f"%c{at} = llvm.mlir.constant(0x{code:X} : {name}) : {name}\n"
        f"%p{at} = llvm.getelementptr %out[{at}] : (!llvm.ptr) -> !llvm.ptr, {name}\n"
        f"llvm.store %c{at}, %p{at} : {name}, !llvm.ptr\n"
        for at, code in enumerate(codes)
    )
    module = tirx_mlir.parse(f"llvm.func @fill(%out: !llvm.ptr) {{ {stores} llvm.return }}")
    code = objects.emit_code(module.operation.opview, targets.host().machine, 1)
    loaded, out = jit.LoadedCode(code, [], ["fill"]), np.zeros(len(codes), raw)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(loaded.addresses["fill"])(out.ctypes.data)
    assert out.tolist() == codes


def test_a_literal_takes_the_nearest_type_before_it():
    old = downgrade("call double @f(<2 x half> <half +inf, half 1.0e+00>, float -qnan)")
    assert (
        old == "call double @f(<2 x half> <half 0xH7C00, half 0xH3C00>, float 0xFFF8000000000000)"
    )


def test_strings_and_names_are_left_alone():
    text = '@float.1.5 = constant [10 x i8] c"float +inf"\n@"half 1.0" = global float 0x0\n'
    assert downgrade(text) == text
    assert len(list(llvm.parse_assembly(text).global_variables)) == 2


def test_loop_hints_take_an_operand():
    text = '!1 = !{!"llvm.loop.vectorize.disable"}'
    assert downgrade(text) == '!1 = !{!"llvm.loop.vectorize.enable", i1 false}'
