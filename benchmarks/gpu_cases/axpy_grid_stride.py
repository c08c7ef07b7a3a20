"""Grid-stride alpha * X + Y with a symbolic length and a grid that depends on it."""

import numpy as np
from tvm_tirx.script import tirx as T

THREADS = 128
n = T.dynamic("n")


@T.function
def main(
    alpha: T.float32,
    X: T.Tensor((n,), "float32"),
    Y: T.Tensor((n,), "float32"),
    Z: T.Tensor((n,), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    blocks = T.min(T.ceildiv(n, THREADS), 264)
    bx = T.launch_thread("blockIdx.x", blocks)
    tx = T.launch_thread("threadIdx.x", THREADS)
    for i in range(bx * THREADS + tx, n, blocks * THREADS):
        Z[i] = alpha * X[i] + Y[i]


program = main
TOLERANCE = 1e-6


def arguments(rng):
    x, y = (rng.standard_normal(777_777, dtype=np.float32) for _ in range(2))
    return [1.75, x, y, np.full(x.size, 777, np.float32)]


def expected(alpha, x, y, z):
    return {3: alpha * x.astype(np.float64) + y}


def opencl_launches(alpha, x, y, z):
    blocks = min(-(-x.size // THREADS), 264)
    return [("axpy", (blocks,), (THREADS,), (np.float32(alpha), x, y, z, np.int32(x.size)))]
