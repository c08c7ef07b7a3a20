"""Sums of math functions keep their bits when the terms are computed a strip ahead."""

import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run_at_all_levels

LARGEST = 2**31 - 1


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_every_length_and_start_gives_the_serial_sum(dtype):
    @T.function
    def main(X: T.Tensor((200,), dtype), Y: T.Tensor((200,), dtype), first: T.int32, end: T.int32):
        T.func_attr({"tirx.noalias": True})
        total = T.alloc_scalar(dtype)
        total = X[0]
        for j in range(first, end):
            total += T.log(T.exp(X[j - first]) + T.cosh(X[0]))
            Y[j - first] = total

    functions = [tirx_mlir.compile(main, opt_level=level)["main"] for level in (0, 3)]
    x = np.random.default_rng(0).normal(size=200).astype(dtype)
    for first, end in [(5, 2), (0, 1), (0, 64), (-70, 59), (3, 203), (LARGEST - 70, LARGEST)]:
        results = np.zeros((2, 200), dtype)
        for function, y in zip(functions, results, strict=True):
            function(x, y, first, end)
        assert np.count_nonzero(results[0]) == max(end - first, 0)
        np.testing.assert_array_equal(*results)


def test_a_term_sees_what_an_earlier_iteration_stored():
    @T.function
    def main(X: T.Tensor((101,), "float32")):
        total: T.float32 = 0.0
        for j in range(100):
            total += T.cos(X[j])
            X[j + 1] = total

    x = np.zeros(101, np.float32)
    run_at_all_levels(main, x)
    assert x[-1] == pytest.approx(np.pi / 2)
