"""An unpadded int8 convolution with channels last and int32 results."""

import numpy as np
from tvm_tirx.script import tirx as T

SIDE, CI, CO = 20, 32, 48


@T.function
def main(
    X: T.Tensor((SIDE + 2, SIDE + 2, CI), "int8"),
    F: T.Tensor((CO, 3, 3, CI), "int8"),
    Y: T.Tensor((SIDE, SIDE, CO), "int32"),
):
    T.func_attr({"tirx.noalias": True})
    for y, x, o in T.grid(SIDE, SIDE, CO):
        Y[y, x, o] = 0
        for r, s, c in T.grid(3, 3, CI):
            Y[y, x, o] += T.cast(X[y + r, x + s, c], "int32") * T.cast(F[o, r, s, c], "int32")


program = main


def arguments(rng):
    x, f = (rng.integers(-128, 128, s, np.int8) for s in [(SIDE + 2, SIDE + 2, CI), (CO, 3, 3, CI)])
    return [x, f, np.full((SIDE, SIDE, CO), 777, np.int32)]


def expected(x, f, y):
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(np.int32), (3, 3), axis=(0, 1))
    return {2: np.einsum("yxcrs,orsc->yxo", windows, f)}
