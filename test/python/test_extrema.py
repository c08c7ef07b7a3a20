"""The running min or max of a long loop, which is taken on integer keys."""

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run

n = T.dynamic("n", "int32")
ROWS, COLUMNS = 40, 101


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
def test_any_nan_wins_and_the_rest_keep_their_order(dtype):
    @T.function
    def main(X: T.Tensor((ROWS, COLUMNS), dtype), Y: T.Tensor((ROWS, 2), dtype)):
        T.func_attr({"tirx.noalias": True})
        for i in range(ROWS):
            Y[i, 0] = X[i, 0]
            Y[i, 1] = X[i, 0]
            for j in range(1, COLUMNS):
                Y[i, 0] = T.min(Y[i, 0], X[i, j])
                Y[i, 1] = T.max(X[i, j], Y[i, 1])

    rng, unsigned = np.random.default_rng(0), f"u{np.dtype(dtype).itemsize}"
    x = (rng.normal(size=(ROWS, COLUMNS)) + rng.normal(0, 4, (ROWS, 1))).astype(dtype)
    tiniest = float(ml_dtypes.finfo(dtype).smallest_subnormal)
    x[:4] = np.array([[np.inf], [-np.inf], [0.0], [-0.0]])
    x[2:4, 50], x[4, 7], x[5, 100] = (-tiniest, tiniest), np.inf, -np.inf
    # The first and the last NaN of each sign, at the start of a row and inside it.
    infinities = np.array([np.inf, -np.inf], dtype).view(unsigned)
    nans = [*(infinities + 1), *(infinities | (infinities - 1))]
    x.view(unsigned)[6:10, 0] = x.view(unsigned)[10:14, 77] = nans
    with np.errstate(invalid="ignore"):
        wide = x.astype(np.float64)
        for opt_level in (0, 3):
            y = np.zeros((ROWS, 2), dtype)
            run(main, x, y, opt_level=opt_level)
            np.testing.assert_array_equal(y.astype(np.float64).T, [wide.min(1), wide.max(1)])


def test_a_loop_that_does_not_run_touches_nothing():
    @T.function
    def main(X: T.Tensor((n,), "float32"), Y: T.Tensor((1,), "float32"), at: T.int64):
        T.func_attr({"tirx.noalias": True})
        for j in range(n):
            Y[at] = T.max(Y[at], X[j])

    function, y = tirx_mlir.compile(main, opt_level=0)["main"], np.array([2], np.float32)
    function(np.zeros(0, np.float32), y, 1 << 50)
    assert y[0] == 2
    function(np.array([1, 3], np.float32), y, 0)
    assert y[0] == 3


def test_a_maximum_that_the_loop_reads_stays_up_to_date():
    @T.function
    def main(X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32")):
        T.func_attr({"tirx.noalias": True})
        peak: T.float32 = X[0]
        for j in range(n):
            peak = T.max(peak, X[j])
            Y[j] = peak

    x = np.random.default_rng(0).normal(size=200).astype(np.float32)
    y = np.empty_like(x)
    run(main, x, y)
    np.testing.assert_array_equal(y, np.maximum.accumulate(x))


def test_a_nest_takes_the_maximum_of_several_terms():
    @T.function
    def main(X: T.Tensor((3, 5, 40), "float32"), Y: T.Tensor((3,), "float32")):
        T.func_attr({"tirx.noalias": True})
        for c, i, j in T.grid(3, 5, 20):
            Y[c] = T.max(X[c, i, 2 * j], T.max(Y[c], X[c, i, 2 * j + 1]))

    x = np.random.default_rng(0).normal(size=(3, 5, 40)).astype(np.float32)
    y = np.array([-9, 9, 0], np.float32)
    expected = np.maximum(y, x.max(axis=(1, 2)))
    run(main, x, y)
    np.testing.assert_array_equal(y, expected)


def test_a_result_inside_the_input_is_read_as_it_changes():
    @T.function
    def main(X: T.Tensor((64,), "float32"), Y: T.Tensor((1,), "float32")):
        for j in range(64):
            Y[0] = T.max(Y[0], X[j] + 1.0)

    x, apart = np.zeros(64, np.float32), np.zeros(1, np.float32)
    run(main, x, apart)
    run(main, x, x[32:33])
    assert (apart[0], x[32]) == (1, 2)
