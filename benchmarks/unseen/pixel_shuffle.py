"""Move groups of four channels into 2x2 blocks of pixels."""

import numpy as np
from tvm_tirx.script import tirx as T

C, H, W = 16, 90, 120


@T.function
def main(X: T.Tensor((4 * C, H, W), "float32"), Y: T.Tensor((C, 2 * H, 2 * W), "float32")):
    T.func_attr({"tirx.noalias": True})
    for c, y, x in T.grid(C, 2 * H, 2 * W):
        Y[c, y, x] = X[4 * c + y % 2 * 2 + x % 2, y // 2, x // 2]


program = main


def arguments(rng):
    return [
        rng.standard_normal((4 * C, H, W), np.float32),
        np.full((C, 2 * H, 2 * W), 777, np.float32),
    ]


def expected(x, y):
    return {1: x.reshape(C, 2, 2, H, W).transpose(0, 3, 1, 4, 2).reshape(y.shape)}
