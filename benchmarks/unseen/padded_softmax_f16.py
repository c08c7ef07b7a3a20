"""Softmax of float16 scores in float32, over each sequence's own length and zero beyond it."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, ROWS, COLS = 8, 256, 320
SHAPE = (BATCH, ROWS, COLS)


@T.function
def main(
    X: T.Tensor(SHAPE, "float16"),
    Length: T.Tensor((BATCH,), "int32"),
    Y: T.Tensor(SHAPE, "float16"),
):
    T.func_attr({"tirx.noalias": True})
    for b, i in T.grid(BATCH, ROWS):
        weight = T.alloc_local((COLS,), "float32")
        peak: T.float32 = T.min_value(ty="float32")
        for j in range(Length[b]):
            peak = T.max(peak, T.cast(X[b, i, j], "float32"))
        total: T.float32 = 0.0
        for j in range(Length[b]):
            weight[j] = T.exp(T.cast(X[b, i, j], "float32") - peak)
            total += weight[j]
        for j in range(COLS):
            Y[b, i, j] = T.cast(T.if_then_else(j < Length[b], weight[j] / total, 0.0), "float16")


program = main
TOLERANCE = 1e-3


def arguments(rng):
    length = np.array([320, 187, 251, 96, 303, 142, 275, 219], np.int32)
    return [rng.normal(0, 2, SHAPE).astype(np.float16), length, np.full(SHAPE, 777, np.float16)]


def expected(x, length, y):
    e = np.exp(x.astype(np.float64)) * (np.arange(COLS) < length[:, None, None])
    return {2: e / e.sum(axis=2, keepdims=True)}
