"""Softmax over the 21 classes of each pixel of a segmentation map."""

import numpy as np
from tvm_tirx.script import tirx as T

CLASSES, H, W = 21, 96, 128


@T.function
def main(X: T.Tensor((CLASSES, H, W), "float32"), Y: T.Tensor((CLASSES, H, W), "float32")):
    T.func_attr({"tirx.noalias": True})
    for y, x in T.grid(H, W):
        top: T.float32 = X[0, y, x]
        for c in range(1, CLASSES):
            top = T.max(top, X[c, y, x])
        norm: T.float32 = 0.0
        for c in range(CLASSES):
            norm += T.exp(X[c, y, x] - top)
        for c in range(CLASSES):
            Y[c, y, x] = T.exp(X[c, y, x] - top) / norm


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [
        4 * rng.standard_normal((CLASSES, H, W), np.float32),
        np.full((CLASSES, H, W), 777, np.float32),
    ]


def expected(x, y):
    e = np.exp(x.astype(np.float64))
    return {1: e / e.sum(axis=0)}
