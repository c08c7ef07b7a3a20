"""A padded 3x3 convolution of 128 channels at 56x56, with channels first."""

import numpy as np
from tvm_tirx.script import tirx as T

C, SIDE = 128, 56
IMAGE, FILTER = (C, SIDE, SIDE), (C, C, 3, 3)
FLOPS = 2 * 9 * (C * SIDE) ** 2


@T.function
def main(
    X: T.Tensor(IMAGE, "float32"), F: T.Tensor(FILTER, "float32"), Y: T.Tensor(IMAGE, "float32")
):
    T.func_attr({"tirx.noalias": True})
    for o, y, x in T.grid(C, SIDE, SIDE):
        Y[o, y, x] = 0.0
        for c, r, s in T.grid(C, 3, 3):
            inside = y + r >= 1 and y + r <= SIDE and x + s >= 1 and x + s <= SIDE
            Y[o, y, x] += T.if_then_else(inside, X[c, y + r - 1, x + s - 1], 0.0) * F[o, c, r, s]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(shape, np.float32) for shape in (IMAGE, FILTER, IMAGE)]


def expected(x, f, y):
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2)
    )
    return {2: np.einsum("cyxrs,ocrs->oyx", windows, f, optimize=True)}
