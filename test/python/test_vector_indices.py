"""Vector accesses whose indices are strided, clamped or wrapped."""

import numpy as np
import pytest
from tvm_tirx.script import tirx as T

from kernels import run

COUNT = 240


@pytest.mark.parametrize("lanes", [3, 8, 16])
@pytest.mark.parametrize("stride", [-4, -3, -1, 2, 3, 4])
def test_a_strided_load_picks_the_right_elements(stride, lanes):
    span = (COUNT - 1) * abs(stride) + 1
    first = 0 if stride > 0 else span - 1

    @T.function
    def main(X: T.Tensor((span,), "int16"), Y: T.Tensor((COUNT,), "int16")):
        for block in range(COUNT // lanes):
            for v in T.vectorized(lanes):
                Y[block * lanes + v] = X[first + (block * lanes + v) * stride]

    x, y = np.arange(span, dtype=np.int16), np.zeros(COUNT, np.int16)
    run(main, x, y)
    np.testing.assert_array_equal(y, x[::stride])


@pytest.mark.parametrize(
    "place",
    [
        lambda k, m: (k - 5) % 100,
        lambda k, m: (k + 3) % m,
        lambda k, m: k // m * 50 + k % m,
        lambda k, m: T.min(T.max(k - 21, 0), 200),
    ],
)
def test_indices_that_are_mostly_consecutive_load_and_store_as_scalars_do(place):
    @T.function
    def main(X: T.Tensor((400,), "int32"), Y: T.Tensor((2, 400), "int32"), m: T.int32):
        T.func_attr({"tirx.noalias": True})
        for block in range(COUNT // 16):
            for v in T.vectorized(16):
                Y[0, block * 16 + v] = X[place(block * 16 + v, m)]
            for v in T.vectorized(16):
                Y[1, place(block * 16 + v, m)] = X[block * 16 + v]

    x, plain, fast = np.arange(400, dtype=np.int32), *np.zeros((2, 2, 400), np.int32)
    run(main, x, plain, 37, opt_level=0)
    run(main, x, fast, 37)
    assert plain.any(axis=1).all()
    np.testing.assert_array_equal(fast, plain)
