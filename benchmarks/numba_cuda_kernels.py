"""Two of the GPU cases for Numba, each with a small input, since its simulator is slow."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def axpy(alpha, x, y, z):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        z[i] = alpha * x[i] + y[i]


@cuda.jit
def scan(x, y):
    row, tx = cuda.blockIdx.x, cuda.threadIdx.x
    stage = cuda.shared.array((2, 512), int32)
    stage[0, tx] = x[row, tx]
    for level in range(9):
        cuda.syncthreads()
        old, reach = level % 2, 1 << level
        stage[1 - old, tx] = stage[old, tx] + (stage[old, tx - reach] if tx >= reach else 0)
    y[row, tx] = stage[1, tx]


floats, rows = np.arange(4096, dtype=np.float32), np.ones((4, 512), np.int32)
CASES = {
    "axpy_grid_stride": (axpy[32, 128], [2.0, floats, floats.copy(), np.zeros_like(floats)]),
    "scan_dynamic_shared": (scan[4, 512], [rows, np.zeros_like(rows)]),
}
