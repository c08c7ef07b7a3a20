"""A float64 Poisson residual restricted to the coarser grid by full weighting."""

import numpy as np
from tvm_tirx.script import tirx as T

COARSE = 447
FINE = 2 * COARSE + 1


@T.function
def main(
    U: T.Tensor((FINE + 2, FINE + 2), "float64"),
    F: T.Tensor((FINE, FINE), "float64"),
    Y: T.Tensor((COARSE, COARSE), "float64"),
):
    R = T.alloc_tensor(ty_args=[T.Tensor((FINE, FINE), "float64")])
    for i, j in T.grid(FINE, FINE):
        around = U[i, j + 1] + U[i + 2, j + 1] + U[i + 1, j] + U[i + 1, j + 2]
        R[i, j] = F[i, j] + around - 4.0 * U[i + 1, j + 1]
    for i, j in T.grid(COARSE, COARSE):
        y = 2 * i + 1
        x = 2 * j + 1
        edges = R[y - 1, x] + R[y + 1, x] + R[y, x - 1] + R[y, x + 1]
        corners = R[y - 1, x - 1] + R[y - 1, x + 1] + R[y + 1, x - 1] + R[y + 1, x + 1]
        Y[i, j] = 0.25 * R[y, x] + 0.125 * edges + 0.0625 * corners


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [rng.standard_normal((side, side)) for side in (FINE + 2, FINE, COARSE)]


def expected(u, f, y):
    r = f + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    windows = np.lib.stride_tricks.sliding_window_view(r, (3, 3))[::2, ::2]
    return {2: (windows * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(2, 3)) / 16}
