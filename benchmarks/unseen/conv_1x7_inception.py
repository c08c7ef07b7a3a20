"""Inception's 1x7 convolution with bias and relu, skipping the taps outside the row."""

import numpy as np
from tvm_tirx.script import tirx as T

CI, CO, SIDE = 96, 112, 17


@T.function
def main(
    X: T.Tensor((CI, SIDE, SIDE), "float32"),
    F: T.Tensor((CO, CI, 7), "float32"),
    Bias: T.Tensor((CO,), "float32"),
    Y: T.Tensor((CO, SIDE, SIDE), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for o, y, x in T.grid(CO, SIDE, SIDE):
        acc: T.float32 = Bias[o]
        for c, s in T.grid(CI, 7):
            if x + s >= 3 and x + s < SIDE + 3:
                acc += X[c, y, x + s - 3] * F[o, c, s]
        Y[o, y, x] = T.max(acc, 0.0)


program = main
TOLERANCE = 1e-5


def arguments(rng):
    shapes = [(CI, SIDE, SIDE), (CO, CI, 7), (CO,), (CO, SIDE, SIDE)]
    return [rng.standard_normal(s, np.float32) for s in shapes]


def expected(x, f, bias, y):
    padded = np.pad(x.astype(np.float64), ((0, 0), (0, 0), (3, 3)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 7, axis=2)
    total = np.einsum("cyxs,ocs->oyx", windows, f, optimize=True)
    return {3: np.maximum(total + bias[:, None, None], 0)}
