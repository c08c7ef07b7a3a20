"""2x2 max pooling of a uint8 image with three channels."""

import numpy as np
from tvm_tirx.script import tirx as T

H, W = 540, 960


@T.function
def main(X: T.Tensor((2 * H, 2 * W, 3), "uint8"), Y: T.Tensor((H, W, 3), "uint8")):
    T.func_attr({"tirx.noalias": True})
    for y, x, c in T.grid(H, W, 3):
        Y[y, x, c] = T.uint8(0)
        for r, s in T.grid(2, 2):
            Y[y, x, c] = T.max(Y[y, x, c], X[2 * y + r, 2 * x + s, c])


program = main


def arguments(rng):
    return [rng.integers(0, 256, (2 * H, 2 * W, 3), np.uint8), np.zeros((H, W, 3), np.uint8)]


def expected(x, y):
    return {1: x.reshape(H, 2, W, 2, 3).max(axis=(1, 3))}
