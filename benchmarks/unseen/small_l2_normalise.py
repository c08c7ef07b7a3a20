"""Scale each of 60 embeddings to unit length, in place."""

import numpy as np
from tvm_tirx.script import tirx as T

COUNT, D = 60, 384


@T.function
def main(X: T.Tensor((COUNT, D), "float32")):
    for i in range(COUNT):
        squares: T.float32 = 0.0
        for d in range(D):
            squares += X[i, d] * X[i, d]
        size = T.max(T.sqrt(squares), 1e-12)
        for d in range(D):
            X[i, d] = X[i, d] / size


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal((COUNT, D), np.float32)]


def expected(x):
    return {0: x / np.sqrt((x.astype(np.float64) ** 2).sum(axis=1, keepdims=True))}
