"""Swin's cyclic shift and partition of a feature map into 7x7 windows."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, GRID, W, C, SHIFT = 12, 8, 7, 96, 3
SIDE = GRID * W
WINDOWS = (BATCH * GRID * GRID, W * W, C)


@T.function
def main(X: T.Tensor((BATCH, SIDE, SIDE, C), "float32"), Y: T.Tensor(WINDOWS, "float32")):
    T.func_attr({"tirx.noalias": True})
    for window, token, c in T.grid(*WINDOWS):
        y = window // GRID % GRID * W + token // W
        x = window % GRID * W + token % W
        Y[window, token, c] = X[window // (GRID * GRID), (y + SHIFT) % SIDE, (x + SHIFT) % SIDE, c]


program = main


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [(BATCH, SIDE, SIDE, C), WINDOWS]]


def expected(x, y):
    tiles = np.roll(x, (-SHIFT, -SHIFT), axis=(1, 2)).reshape(BATCH, GRID, W, GRID, W, C)
    return {1: tiles.transpose(0, 1, 3, 2, 4, 5).reshape(WINDOWS)}
