"""One float64 leapfrog step of the wave equation on a torus."""

import numpy as np
from tvm_tirx.script import tirx as T

H, W = 500, 700


@T.function
def main(
    Before: T.Tensor((H, W), "float64"),
    Now: T.Tensor((H, W), "float64"),
    courant: T.float64,
    After: T.Tensor((H, W), "float64"),
):
    for y, x in T.grid(H, W):
        vertical = Now[(y + H - 1) % H, x] + Now[(y + 1) % H, x]
        horizontal = Now[y, (x + W - 1) % W] + Now[y, (x + 1) % W]
        curvature = vertical + horizontal - 4.0 * Now[y, x]
        After[y, x] = 2.0 * Now[y, x] - Before[y, x] + courant * curvature


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [rng.standard_normal((H, W)), rng.standard_normal((H, W)), 0.2, np.full((H, W), 777.0)]


def expected(before, now, courant, after):
    around = sum(np.roll(now, step, axis) for step in (1, -1) for axis in (0, 1))
    return {3: 2 * now - before + courant * (around - 4 * now)}
