"""A transformer's widening layer on 512 tokens, with one row of weights for each output."""

import numpy as np
from tvm_tirx.script import tirx as T

TOKENS, IN, UNITS = 512, 768, 3072
FLOPS = 2 * TOKENS * IN * UNITS


@T.function
def main(
    X: T.Tensor((TOKENS, IN), "float32"),
    W: T.Tensor((UNITS, IN), "float32"),
    Y: T.Tensor((TOKENS, UNITS), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for t, u in T.grid(TOKENS, UNITS):
        total: T.float32 = 0.0
        for c in range(IN):
            total += X[t, c] * W[u, c]
        Y[t, u] = total


program = main
TOLERANCE = 1e-5


def arguments(rng):
    shapes = [(TOKENS, IN), (UNITS, IN), (TOKENS, UNITS)]
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def expected(x, w, y):
    return {2: x @ w.T}
