"""Row-wise inclusive prefix sum, double-buffered in dynamic shared memory."""

import numpy as np
from tvm_tirx.script import tirx as T

COLS, LEVELS = 512, 9
rows = T.dynamic("rows")


@T.function
def main(X: T.Tensor((rows, COLS), "int32"), Y: T.Tensor((rows, COLS), "int32")):
    T.func_attr({"tirx.noalias": True})
    row = T.launch_thread("blockIdx.x", rows)
    tx = T.launch_thread("threadIdx.x", COLS)
    stage = T.alloc_tensor(ty_args=[T.Tensor((2, COLS), "int32", scope="shared.dyn")])
    stage[0, tx] = X[row, tx]
    for level in range(LEVELS):
        T.gpu_storage_sync("shared.dyn")
        src = level % 2
        reach = 1 << level
        stage[1 - src, tx] = stage[src, tx] + T.if_then_else(tx >= reach, stage[src, tx - reach], 0)
    Y[row, tx] = stage[LEVELS % 2, tx]


program = main


def arguments(rng):
    x = rng.integers(-1000, 1000, (200, COLS), dtype=np.int32)
    return [x, np.full(x.shape, 777, np.int32)]


def expected(x, y):
    return {1: x.cumsum(axis=1, dtype=np.int32)}


def opencl_launches(x, y):
    return [("scan", (len(x),), (COLS,), (x, y))]
