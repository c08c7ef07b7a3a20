"""Three rounds of row and column normalisation of a 32x40 matrix of affinities."""

import numpy as np
from tvm_tirx.script import tirx as T

M, N, ROUNDS = 32, 40, 3


@T.function
def main(X: T.Tensor((M, N), "float32"), P: T.Tensor((M, N), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i, j in T.grid(M, N):
        P[i, j] = T.exp(X[i, j])
    for _round in range(ROUNDS):
        for i in range(M):
            across: T.float32 = 0.0
            for j in range(N):
                across += P[i, j]
            for j in range(N):
                P[i, j] = P[i, j] / across
        for j in range(N):
            down: T.float32 = 0.0
            for i in range(M):
                down += P[i, j]
            for i in range(M):
                P[i, j] = P[i, j] / down


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal((M, N), np.float32) for _ in range(2)]


def expected(x, p):
    p = np.exp(x.astype(np.float64))
    for axis in (1, 0) * ROUNDS:
        p /= p.sum(axis=axis, keepdims=True)
    return {1: p}
