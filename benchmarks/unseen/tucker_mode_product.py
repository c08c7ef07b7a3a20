"""A rank-3 tensor times a matrix along its middle axis, with no noalias attribute."""

import numpy as np
from tvm_tirx.script import tirx as T

A, B, C, R = 24, 120, 88, 56


@T.function
def main(
    X: T.Tensor((A, B, C), "float32"),
    U: T.Tensor((R, B), "float32"),
    Y: T.Tensor((A, R, C), "float32"),
):
    for a, r, c in T.grid(A, R, C):
        acc: T.float32 = 0.0
        for b in range(B):
            acc += U[r, b] * X[a, b, c]
        Y[a, r, c] = acc


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [(A, B, C), (R, B), (A, R, C)]]


def expected(x, u, y):
    return {2: u.astype(np.float64) @ x}
