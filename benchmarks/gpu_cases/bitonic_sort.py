"""Each block sorts a row in shared memory with a bitonic network, one thread per key."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, COLS, LEVELS = 128, 512, 9


@T.function
def main(X: T.Tensor((ROWS, COLS), "int32"), Y: T.Tensor((ROWS, COLS), "int32")):
    T.func_attr({"tirx.noalias": True})
    row = T.launch_thread("blockIdx.x", ROWS)
    tx = T.launch_thread("threadIdx.x", COLS)
    keys = T.alloc_shared((COLS,), "int32")
    keys[tx] = X[row, tx]
    T.gpu_storage_sync("shared")
    for level in range(LEVELS):
        for step in range(level + 1):
            partner = tx ^ (1 << (level - step))
            if partner > tx:
                mine = keys[tx]
                theirs = keys[partner]
                if (mine > theirs) == ((tx & (2 << level)) == 0):
                    keys[tx] = theirs
                    keys[partner] = mine
            T.gpu_storage_sync("shared")
    Y[row, tx] = keys[tx]


program = main


def arguments(rng):
    x = rng.integers(-(10**6), 10**6, (ROWS, COLS), dtype=np.int32)
    return [x, np.full(x.shape, 777, np.int32)]


def expected(x, y):
    return {1: np.sort(x, axis=1)}


def opencl_launches(*arrays):
    return [("sort", (ROWS,), (COLS,), arrays)]
