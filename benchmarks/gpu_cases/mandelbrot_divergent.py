"""Mandelbrot escape counts: neighbouring threads leave a while loop at different times."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, COLS, HEIGHT, WIDTH, LIMIT = 320, 384, 8, 32, 128


@T.function
def main(Count: T.Tensor((ROWS, COLS), "int32")):
    T.func_attr({"tirx.noalias": True})
    by = T.launch_thread("blockIdx.y", ROWS // HEIGHT)
    bx = T.launch_thread("blockIdx.x", COLS // WIDTH)
    ty = T.launch_thread("threadIdx.y", HEIGHT)
    tx = T.launch_thread("threadIdx.x", WIDTH)
    row = by * HEIGHT + ty
    col = bx * WIDTH + tx
    cx = T.cast(col, "float32") / 128.0 - 2.25
    cy = T.cast(row, "float32") / 128.0 - 1.25
    x: T.float32 = 0.0
    y: T.float32 = 0.0
    count: T.int32 = 0
    while count < LIMIT and x * x + y * y <= 4.0:
        next_x = x * x - y * y + cx
        y = 2.0 * x * y + cy
        x = next_x
        count += 1
    Count[row, col] = count


program = main
# Rounding changes the count of a few points on the set's boundary.
TOLERANCE = 2e-2


def arguments(rng):
    return [np.full((ROWS, COLS), 777, np.int32)]


def expected(count):
    c = np.arange(COLS) / 128 - 2.25 + 1j * (np.arange(ROWS)[:, None] / 128 - 1.25)
    z, counts = np.zeros_like(c), np.zeros(c.shape)
    for _ in range(LIMIT):
        inside = z.real**2 + z.imag**2 <= 4
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return {0: counts}


def opencl_launches(*arrays):
    return [("mandelbrot", (COLS // WIDTH, ROWS // HEIGHT), (WIDTH, HEIGHT), arrays)]
