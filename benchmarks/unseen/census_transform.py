"""The 5x5 census transform of a uint16 image of symbolic size, one bit per neighbour."""

import numpy as np
from tvm_tirx.script import tirx as T

h, w = T.dynamic("h"), T.dynamic("w")


@T.function
def main(X: T.Tensor((h, w), "uint16"), Y: T.Tensor((h, w), "uint32")):
    T.func_attr({"tirx.noalias": True})
    for y, x in T.grid(h, w):
        bits: T.uint32 = T.uint32(0)
        if y >= 2 and y < h - 2 and x >= 2 and x < w - 2:
            for r, s in T.grid(5, 5):
                bits = (bits << T.uint32(1)) | T.cast(X[y + r - 2, x + s - 2] < X[y, x], "uint32")
        Y[y, x] = bits


program = main


def arguments(rng):
    return [rng.integers(0, 4096, (375, 1242), np.uint16), np.full((375, 1242), 777, np.uint32)]


def expected(x, y):
    darker = np.lib.stride_tricks.sliding_window_view(x, (5, 5)) < x[2:-2, 2:-2, None, None]
    bits = darker.reshape(*darker.shape[:2], 25) @ (1 << np.arange(24, -1, -1))
    return {1: np.pad(bits, 2).astype(np.uint32)}
