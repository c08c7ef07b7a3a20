"""Dot product as two shared-memory tree reductions joined by a temporary in device memory."""

import numpy as np
from tvm_tirx.script import tirx as T

N, BLOCKS, THREADS = 1 << 20, 128, 256


@T.inline
def tree_sum(cell, tx, width, levels):
    for level in range(levels):
        T.gpu_storage_sync("shared")
        half = (width // 2) >> level
        if tx < half:
            cell[tx] += cell[tx + half]


@T.function
def main(A: T.Tensor((N,), "float32"), B: T.Tensor((N,), "float32"), Y: T.Tensor((1,), "float32")):
    T.func_attr({"tirx.noalias": True})
    Partial = T.alloc_tensor(ty_args=[T.Tensor((BLOCKS,), "float32")])
    with T.launch_thread("blockIdx.x", BLOCKS) as bx, T.launch_thread("threadIdx.x", THREADS) as tx:
        cell = T.alloc_shared((THREADS,), "float32")
        acc: T.float32 = 0.0
        for step in range(N // (BLOCKS * THREADS)):
            i = (step * BLOCKS + bx) * THREADS + tx
            acc += A[i] * B[i]
        cell[tx] = acc
        tree_sum(cell, tx, THREADS, 8)
        if tx == 0:
            Partial[bx] = cell[0]
    with T.launch_thread("blockIdx.x", 1), T.launch_thread("threadIdx.x", BLOCKS) as tx:
        last = T.alloc_shared((BLOCKS,), "float32")
        last[tx] = Partial[tx]
        tree_sum(last, tx, BLOCKS, 7)
        if tx == 0:
            Y[0] = last[0]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    a, b = (rng.random(N, dtype=np.float32) for _ in range(2))
    return [a, b, np.full(1, 777, np.float32)]


def expected(a, b, y):
    return {2: np.array([a.astype(np.float64) @ b.astype(np.float64)])}


def opencl_launches(a, b, y):
    partial = np.empty(BLOCKS, np.float32)
    return [
        ("partial_sums", (BLOCKS,), (THREADS,), (a, b, partial)),
        ("final_sum", (1,), (BLOCKS,), (partial, y)),
    ]
