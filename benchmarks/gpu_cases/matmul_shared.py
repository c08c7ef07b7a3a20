"""Matrix product on 64x64 shared-memory tiles, 4x4 outputs per thread, barriers in the K loop."""

import numpy as np
from tvm_tirx.script import tirx as T

M, N, K = 384, 512, 256
TILE, STEP = 64, 16


@T.function
def main(
    A: T.Tensor((M, K), "float32"), B: T.Tensor((K, N), "float32"), C: T.Tensor((M, N), "float32")
):
    T.func_attr({"tirx.noalias": True})
    by = T.launch_thread("blockIdx.y", M // TILE)
    bx = T.launch_thread("blockIdx.x", N // TILE)
    As = T.alloc_shared((TILE, STEP + 1), "float32")
    Bs = T.alloc_shared((STEP, TILE), "float32")
    ty = T.launch_thread("threadIdx.y", 16)
    tx = T.launch_thread("threadIdx.x", 16)
    acc = T.alloc_local((4, 4), "float32")
    for i in T.unroll(4):
        for j in T.unroll(4):
            acc[i, j] = 0.0
    for ko in range(K // STEP):
        for i in T.unroll(4):
            As[i * 16 + ty, tx] = A[by * TILE + i * 16 + ty, ko * STEP + tx]
        for j in T.vectorized(4):
            Bs[ty, tx * 4 + j] = B[ko * STEP + ty, bx * TILE + tx * 4 + j]
        T.gpu_storage_sync("shared")
        for k in range(STEP):
            for i in T.unroll(4):
                for j in T.unroll(4):
                    acc[i, j] += As[ty * 4 + i, k] * Bs[k, tx * 4 + j]
        T.gpu_storage_sync("shared")
    for i in T.unroll(4):
        for j in T.vectorized(4):
            C[by * TILE + ty * 4 + i, bx * TILE + tx * 4 + j] = acc[i, j]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    a = rng.standard_normal((M, K), dtype=np.float32)
    b = rng.standard_normal((K, N), dtype=np.float32)
    return [a, b, np.full((M, N), 777, np.float32)]


def expected(a, b, c):
    return {2: a.astype(np.float64) @ b.astype(np.float64)}


def opencl_launches(*arrays):
    return [("matmul", (N // TILE, M // TILE), (16, 16), arrays)]
