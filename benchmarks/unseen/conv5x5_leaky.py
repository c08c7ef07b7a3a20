"""A padded 5x5 convolution of a small batch that skips taps outside the image."""

import numpy as np
from tvm_tirx.script import tirx as T

N, CI, CO, H, W = 3, 12, 30, 24, 36


@T.function
def main(
    X: T.Tensor((N, CI, H, W), "float32"),
    F: T.Tensor((CO, CI, 5, 5), "float32"),
    Bias: T.Tensor((CO,), "float32"),
    Y: T.Tensor((N, CO, H, W), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for n, o, y, x in T.grid(N, CO, H, W):
        total: T.float32 = 0.0
        for c, dy, dx in T.grid(CI, 5, 5):
            if y + dy >= 2 and y + dy < H + 2 and x + dx >= 2 and x + dx < W + 2:
                total += F[o, c, dy, dx] * X[n, c, y + dy - 2, x + dx - 2]
        total += Bias[o]
        Y[n, o, y, x] = T.if_then_else(total > 0.0, total, 0.1 * total)


program = main
TOLERANCE = 1e-5


def arguments(rng):
    shapes = [(N, CI, H, W), (CO, CI, 5, 5), CO, (N, CO, H, W)]
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def expected(x, f, bias, y):
    padded = np.pad(x.astype(np.float64), ((0, 0), (0, 0), (2, 2), (2, 2)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), axis=(2, 3))
    total = np.einsum("ncyxrs,ocrs->noyx", windows, f, optimize=True) + bias[:, None, None]
    return {3: np.maximum(total, 0.1 * total)}
