"""RMS normalisation of eight short rows, where starting the threads is much of the cost."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, D = 8, 512


@T.function
def main(
    X: T.Tensor((ROWS, D), "float32"),
    Gain: T.Tensor((D,), "float32"),
    Y: T.Tensor((ROWS, D), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for i in T.parallel(ROWS):
        squares = T.alloc_tensor(ty_args=[T.Tensor((16,), "float32")])
        for v in T.vectorized(16):
            squares[v] = 0.0
        for j in range(D // 16):
            for v in T.vectorized(16):
                squares[v] += X[i, j * 16 + v] * X[i, j * 16 + v]
        for v in T.unroll(1, 16):
            squares[0] += squares[v]
        scale = T.rsqrt(squares[0] / D + 1e-6)
        for j in range(D // 16):
            for v in T.vectorized(16):
                Y[i, j * 16 + v] = X[i, j * 16 + v] * scale * Gain[j * 16 + v]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    x = rng.standard_normal((ROWS, D), np.float32)
    return [x, rng.standard_normal(D, np.float32), np.zeros_like(x)]


def expected(x, gain, y):
    return {2: x / np.sqrt((x.astype(np.float64) ** 2).mean(axis=1, keepdims=True) + 1e-6) * gain}
