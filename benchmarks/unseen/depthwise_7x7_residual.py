"""A 7x7 depthwise convolution with channels last and clamped edges, added to its input."""

import numpy as np
from tvm_tirx.script import tirx as T

SIDE, C = 28, 160
SHAPE = (SIDE, SIDE, C)


@T.function
def main(
    X: T.Tensor(SHAPE, "float32"), F: T.Tensor((7, 7, C), "float32"), Y: T.Tensor(SHAPE, "float32")
):
    T.func_attr({"tirx.noalias": True})
    for y, x, c in T.grid(SIDE, SIDE, C):
        acc: T.float32 = 0.0
        for r, s in T.grid(7, 7):
            iy = T.min(T.max(y + r - 3, 0), SIDE - 1)
            ix = T.min(T.max(x + s - 3, 0), SIDE - 1)
            acc += X[iy, ix, c] * F[r, s, c]
        Y[y, x, c] = X[y, x, c] + acc


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [SHAPE, (7, 7, C), SHAPE]]


def expected(x, f, y):
    padded = np.pad(x.astype(np.float64), ((3, 3), (3, 3), (0, 0)), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (7, 7), axis=(0, 1))
    return {2: x + np.einsum("yxcrs,rsc->yxc", windows, f)}
