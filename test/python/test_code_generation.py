"""Programs that LLVM gets wrong, or dies on, when it is handed the obvious IR."""

import platform

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run_at_all_levels
from tirx_lowering.codegen import objects
from tirx_mlir.compiler import lower


def test_the_sign_bit_of_a_chosen_bfloat16_can_be_read():
    @T.function
    def main(X: T.Tensor((3,), "bfloat16"), Y: T.Tensor((1,), "uint16"), k: T.int32):
        v = T.if_then_else(k > 0, X[1], X[2])
        X[0] = v
        Y[0] = T.reinterpret(v, ty="uint16") & T.uint16(0x8000)

    x, y = np.array([0, -2, 3], ml_dtypes.bfloat16), np.zeros(1, np.uint16)
    run_at_all_levels(main, x, y, 1)
    assert (float(x[0]), y[0]) == (-2, 0x8000)


def test_a_view_of_an_inner_element_takes_negative_indices():
    @T.function
    def main(X: T.Tensor((8,), "int32"), k: T.int32) -> T.int32:
        middle = T.decl_tensor(X.ptr_to([4]), ty_args=[T.Tensor((4,), "int32")])
        return middle[-2] * 10 + middle[k]

    assert run_at_all_levels(main, np.arange(8, dtype=np.int32), -3) == 21


def test_an_upstream_assert_raises():
    text = 'func.func @main(%ok: i1) { cf.assert %ok, "no good"\n return }'
    main = tirx_mlir.compile(tirx_mlir.parse(text))["main"]
    assert main(True) is None
    with pytest.raises(RuntimeError, match="no good"):
        main(False)


def test_bfloat16_arithmetic_keeps_every_nan():
    @T.function
    def main(X: T.Tensor((65536,), "bfloat16"), Y: T.Tensor((3, 65536), "bfloat16")):
        for i in T.vectorized(65536):
            Y[0, i] = X[i] + T.bfloat16(1)
            Y[1, i] = X[i] - X[i]
            Y[2, i] = T.max(X[i], X[65535 - i])

    x = np.arange(65536, dtype=np.uint16).view(ml_dtypes.bfloat16)
    y = np.zeros((3, 65536), x.dtype)
    tirx_mlir.compile(main)["main"](x, y)
    with np.errstate(invalid="ignore"):
        expected = np.stack([x + x.dtype.type(1), x - x, np.maximum(x, x[::-1])])
        np.testing.assert_array_equal(y.astype(np.float32), expected.astype(np.float32))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_scalar_loads_do_not_become_gathers_on_amd():
    @T.function
    def main(X: T.Tensor((64, 768), "float32"), Y: T.Tensor((64,), "float32")):
        T.func_attr({"tirx.noalias": True})
        for i, j in T.grid(64, 768):
            Y[i] += X[i, j] * X[i, j]

    lowered = lower(main, "cpu:znver5")
    assembly = objects.emit_code(lowered.module, lowered.target.machine, 3, assembly=True)
    assert b"vfmadd" in assembly
    assert b"gather" not in assembly
