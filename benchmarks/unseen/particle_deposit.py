"""Cloud-in-cell deposit of a symbolic number of charged particles on a periodic grid."""

import numpy as np
from tvm_tirx.script import tirx as T

SIDE = 192
n = T.dynamic("n")


@T.function
def main(
    Place: T.Tensor((n, 2), "float32"),
    Charge: T.Tensor((n,), "float32"),
    Grid: T.Tensor((SIDE, SIDE), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for y, x in T.grid(SIDE, SIDE):
        Grid[y, x] = 0.0
    for p in range(n):
        top = T.floor(Place[p, 0])
        left = T.floor(Place[p, 1])
        for r, s in T.grid(2, 2):
            wy = T.if_then_else(r == 0, 1.0 - (Place[p, 0] - top), Place[p, 0] - top)
            wx = T.if_then_else(s == 0, 1.0 - (Place[p, 1] - left), Place[p, 1] - left)
            row = (T.cast(top, "int32") + r) % SIDE
            column = (T.cast(left, "int32") + s) % SIDE
            Grid[row, column] += Charge[p] * wy * wx


program = main
TOLERANCE = 1e-5


def arguments(rng):
    place = rng.uniform(0, SIDE, (180_001, 2)).astype(np.float32)
    charge = rng.standard_normal(len(place), np.float32)
    return [place, charge, np.full((SIDE, SIDE), 777, np.float32)]


def expected(place, charge, grid):
    grid = np.zeros((SIDE, SIDE))
    for corner in np.ndindex(2, 2):
        cell = np.floor(place).astype(np.int64) + corner
        np.add.at(grid, tuple(cell.T % SIDE), charge * (1 - abs(place - cell)).prod(axis=1))
    return {2: grid}
