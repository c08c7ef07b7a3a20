"""A dense layer plus a scaled low-rank correction, over a symbolic number of tokens."""

import numpy as np
from tvm_tirx.script import tirx as T

tokens = T.dynamic("tokens")
IN, OUT_FEATURES, RANK = 320, 400, 8


@T.function
def main(
    X: T.Tensor((tokens, IN), "float32"),
    W: T.Tensor((IN, OUT_FEATURES), "float32"),
    Down: T.Tensor((IN, RANK), "float32"),
    Up: T.Tensor((RANK, OUT_FEATURES), "float32"),
    Y: T.Tensor((tokens, OUT_FEATURES), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for t in range(tokens):
        low = T.alloc_local((RANK,), "float32")
        for r in range(RANK):
            low[r] = 0.0
            for c in range(IN):
                low[r] += X[t, c] * Down[c, r]
        for o in range(OUT_FEATURES):
            base: T.float32 = 0.0
            for c in range(IN):
                base += X[t, c] * W[c, o]
            extra: T.float32 = 0.0
            for r in range(RANK):
                extra += low[r] * Up[r, o]
            Y[t, o] = base + 2.0 * extra


program = main
TOLERANCE = 1e-5


def arguments(rng):
    shapes = [(93, IN), (IN, OUT_FEATURES), (IN, RANK), (RANK, OUT_FEATURES), (93, OUT_FEATURES)]
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def expected(x, w, down, up, y):
    return {4: x.astype(np.float64) @ (w + 2 * down.astype(np.float64) @ up)}
