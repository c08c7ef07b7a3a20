"""A vision transformer's stem: 16x16 patches projected and added to position embeddings."""

import numpy as np
from tvm_tirx.script import tirx as T

GRID, P, D = 10, 16, 192
SIDE = GRID * P


@T.function
def main(
    X: T.Tensor((3, SIDE, SIDE), "float32"),
    F: T.Tensor((D, 3, P, P), "float32"),
    Position: T.Tensor((GRID * GRID, D), "float32"),
    Y: T.Tensor((GRID * GRID, D), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for y, x, o in T.grid(GRID, GRID, D):
        token = y * GRID + x
        Y[token, o] = Position[token, o]
        for c, r, s in T.grid(3, P, P):
            Y[token, o] += X[c, y * P + r, x * P + s] * F[o, c, r, s]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    shapes = [(3, SIDE, SIDE), (D, 3, P, P), (GRID * GRID, D), (GRID * GRID, D)]
    return [rng.standard_normal(s, np.float32) for s in shapes]


def expected(x, f, position, y):
    patches = x.astype(np.float64).reshape(3, GRID, P, GRID, P).transpose(1, 3, 0, 2, 4)
    return {3: patches.reshape(GRID * GRID, -1) @ f.reshape(D, -1).T + position}
