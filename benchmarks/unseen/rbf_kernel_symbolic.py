"""A float64 Gaussian kernel matrix between two point sets of symbolic sizes."""

import numpy as np
from tvm_tirx.script import tirx as T

m, n, d = T.dynamic("m"), T.dynamic("n"), T.dynamic("d")


@T.function
def main(
    X: T.Tensor((m, d), "float64"),
    Z: T.Tensor((n, d), "float64"),
    gamma: T.float64,
    K: T.Tensor((m, n), "float64"),
):
    T.func_attr({"tirx.noalias": True})
    for i, j in T.grid(m, n):
        K[i, j] = 0.0
        for p in range(d):
            gap = X[i, p] - Z[j, p]
            K[i, j] += gap * gap
        K[i, j] = T.exp(-gamma * K[i, j])


program = main
TOLERANCE = 1e-12


def arguments(rng):
    x, z = rng.standard_normal((310, 75)), rng.standard_normal((421, 75))
    return [x, z, 0.01, np.full((310, 421), 777.0)]


def expected(x, z, gamma, k):
    squared = (x * x).sum(1)[:, None] + (z * z).sum(1) - 2 * x @ z.T
    return {3: np.exp(-gamma * squared)}
