"""A dense layer's backward pass, which adds to the weight and bias gradients."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, IN, UNITS = 384, 300, 500


@T.function
def main(
    X: T.Tensor((BATCH, IN), "float32"),
    Delta: T.Tensor((BATCH, UNITS), "float32"),
    Dw: T.Tensor((UNITS, IN), "float32"),
    Db: T.Tensor((UNITS,), "float32"),
):
    for u in range(UNITS):
        for b in range(BATCH):
            Db[u] += Delta[b, u]
        for c in range(IN):
            for b in range(BATCH):
                Dw[u, c] += Delta[b, u] * X[b, c]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    shapes = [(BATCH, IN), (BATCH, UNITS), (UNITS, IN), UNITS]
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def expected(x, delta, dw, db):
    delta = delta.astype(np.float64)
    return {2: dw + delta.T @ x, 3: db + delta.sum(axis=0)}
