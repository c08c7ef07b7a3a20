"""An unpadded 3x3 convolution of 256 channels to two 28x28 images, with channels last."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, C, SIDE = 2, 256, 28
SOURCE, FILTER, RESULT = (BATCH, SIDE + 2, SIDE + 2, C), (3, 3, C, C), (BATCH, SIDE, SIDE, C)
FLOPS = 2 * 9 * BATCH * (C * SIDE) ** 2


@T.function
def main(
    X: T.Tensor(SOURCE, "float32"), F: T.Tensor(FILTER, "float32"), Y: T.Tensor(RESULT, "float32")
):
    T.func_attr({"tirx.noalias": True})
    for n, y, x, o in T.grid(*RESULT):
        Y[n, y, x, o] = 0.0
        for r, s, c in T.grid(3, 3, C):
            Y[n, y, x, o] += X[n, y + r, x + s, c] * F[r, s, c, o]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(shape, np.float32) for shape in (SOURCE, FILTER, RESULT)]


def expected(x, f, y):
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    return {2: np.einsum("nyxcrs,rsco->nyxo", windows, f, optimize=True)}
