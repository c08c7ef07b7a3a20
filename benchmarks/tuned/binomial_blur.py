"""A separable 3x3 blur of a large uint8 image, through a scratch tile in each task."""

import numpy as np
from tvm_tirx.script import tirx as T

H, W, BAND = 2048, 2048, 16


@T.function
def main(X: T.Tensor((H + 2, W + 2), "uint8"), Y: T.Tensor((H, W), "uint8")):
    T.func_attr({"tirx.noalias": True})
    for band in T.parallel(H // BAND):
        across = T.alloc_tensor(ty_args=[T.Tensor((BAND + 2, W), "uint16")])
        for r, strip in T.grid(BAND + 2, W // 32):
            for v in T.vectorized(32):
                y = band * BAND + r
                x = strip * 32 + v
                sides = T.cast(X[y, x], "uint16") + T.cast(X[y, x + 2], "uint16")
                across[r, x] = sides + T.cast(X[y, x + 1], "uint16") * T.uint16(2)
        for r, strip in T.grid(BAND, W // 32):
            for v in T.vectorized(32):
                x = strip * 32 + v
                total = across[r, x] + across[r + 1, x] * T.uint16(2) + across[r + 2, x]
                Y[band * BAND + r, x] = T.cast(total >> T.uint16(4), "uint8")


program = main


def arguments(rng):
    return [rng.integers(0, 256, (H + 2, W + 2), np.uint8), np.zeros((H, W), np.uint8)]


def expected(x, y):
    wide = x.astype(np.int32)
    across = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
    return {1: (across[:-2] + 2 * across[1:-1] + across[2:]) >> 4}
