"""Five-point stencil on shared tiles with a halo, repeating the image's edge."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, COLS, HEIGHT, WIDTH = 768, 1024, 8, 32


@T.function
def main(X: T.Tensor((ROWS, COLS), "float32"), Y: T.Tensor((ROWS, COLS), "float32")):
    T.func_attr({"tirx.noalias": True})
    by = T.launch_thread("blockIdx.y", ROWS // HEIGHT)
    bx = T.launch_thread("blockIdx.x", COLS // WIDTH)
    ty = T.launch_thread("threadIdx.y", HEIGHT)
    tx = T.launch_thread("threadIdx.x", WIDTH)
    tile = T.alloc_shared((HEIGHT + 2, WIDTH + 2), "float32")
    row = by * HEIGHT + ty
    col = bx * WIDTH + tx
    tile[ty + 1, tx + 1] = X[row, col]
    if ty == 0:
        tile[0, tx + 1] = X[T.max(row - 1, 0), col]
    if ty == HEIGHT - 1:
        tile[HEIGHT + 1, tx + 1] = X[T.min(row + 1, ROWS - 1), col]
    if tx == 0:
        tile[ty + 1, 0] = X[row, T.max(col - 1, 0)]
    if tx == WIDTH - 1:
        tile[ty + 1, WIDTH + 1] = X[row, T.min(col + 1, COLS - 1)]
    T.gpu_storage_sync("shared")
    around = tile[ty, tx + 1] + tile[ty + 2, tx + 1] + tile[ty + 1, tx] + tile[ty + 1, tx + 2]
    Y[row, col] = 0.5 * tile[ty + 1, tx + 1] + 0.125 * around


program = main
TOLERANCE = 1e-6


def arguments(rng):
    x = rng.standard_normal((ROWS, COLS), dtype=np.float32)
    return [x, np.full(x.shape, 777, np.float32)]


def expected(x, y):
    wide = np.pad(x.astype(np.float64), 1, "edge")
    around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
    return {1: 0.5 * x + 0.125 * around}


def opencl_launches(*arrays):
    return [("stencil", (COLS // WIDTH, ROWS // HEIGHT), (WIDTH, HEIGHT), arrays)]
