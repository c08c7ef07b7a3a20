"""Pairs of normal samples from a symbolic number of uniform pairs, by Box and Muller."""

import numpy as np
from tvm_tirx.script import tirx as T

n = T.dynamic("n", "int64")


@T.function
def main(
    U: T.Tensor((n,), "float32"),
    V: T.Tensor((n,), "float32"),
    sigma: T.float32,
    Y: T.Tensor((n, 2), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for i in range(n):
        radius = sigma * T.sqrt(-2.0 * T.log(U[i]))
        angle = 6.283185307 * V[i]
        Y[i, 0] = radius * T.cos(angle)
        Y[i, 1] = radius * T.sin(angle)


program = main
TOLERANCE = 1e-5


def arguments(rng):
    u, v = (rng.uniform(1e-6, 1, 200_003).astype(np.float32) for _ in range(2))
    return [u, v, 1.5, np.full((u.size, 2), 777, np.float32)]


def expected(u, v, sigma, y):
    radius = sigma * np.sqrt(-2 * np.log(u.astype(np.float64)))
    angle = 2 * np.pi * v.astype(np.float64)
    return {3: np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)}
