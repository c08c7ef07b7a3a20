"""Sixty-four 8x8 float64 matrix products, unrolled and vectorised on one thread."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, N = 64, 8
Stack = T.Tensor((BATCH, N, N), "float64")


@T.function
def main(A: Stack, B: Stack, C: Stack):
    T.func_attr({"tirx.noalias": True})
    for b, i in T.grid(BATCH, N):
        for j in T.vectorized(N):
            C[b, i, j] = A[b, i, 0] * B[b, 0, j]
        for k in T.unroll(1, N):
            for j in T.vectorized(N):
                C[b, i, j] += A[b, i, k] * B[b, k, j]


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [rng.random((BATCH, N, N)), rng.random((BATCH, N, N)), np.zeros((BATCH, N, N))]


def expected(a, b, c):
    return {2: a @ b}
