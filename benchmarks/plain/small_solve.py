"""Forward substitution on one 12x12 float64 system: about as cheap as the call itself."""

import numpy as np
from tvm_tirx.script import tirx as T

N = 12


@T.function
def main(
    L: T.Tensor((N, N), "float64"), B: T.Tensor((N,), "float64"), X: T.Tensor((N,), "float64")
):
    rest = T.alloc_scalar("float64")
    for i in range(N):
        rest = B[i]
        for j in range(i):
            rest -= L[i, j] * X[j]
        X[i] = rest / L[i, i]


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [np.tril(rng.random((N, N))) + N * np.eye(N), rng.random(N), np.zeros(N)]


def expected(lower, b, x):
    return {2: np.linalg.solve(lower, b)}
