"""Transpose through a 32x33 shared tile, with guards for ragged edges."""

import numpy as np
from tvm_tirx.script import tirx as T

M, N = 1000, 750


@T.function
def main(X: T.Tensor((M, N), "float32"), Y: T.Tensor((N, M), "float32")):
    T.func_attr({"tirx.noalias": True})
    by = T.launch_thread("blockIdx.y", T.ceildiv(M, 32))
    bx = T.launch_thread("blockIdx.x", T.ceildiv(N, 32))
    ty = T.launch_thread("threadIdx.y", 8)
    tx = T.launch_thread("threadIdx.x", 32)
    tile = T.alloc_shared((32, 33), "float32")
    for part in range(4):
        r = part * 8 + ty
        if by * 32 + r < M and bx * 32 + tx < N:
            tile[r, tx] = X[by * 32 + r, bx * 32 + tx]
    T.gpu_storage_sync("shared")
    for part in range(4):
        r = part * 8 + ty
        if bx * 32 + r < N and by * 32 + tx < M:
            Y[bx * 32 + r, by * 32 + tx] = tile[tx, r]


program = main


def arguments(rng):
    return [rng.standard_normal((M, N), dtype=np.float32), np.full((N, M), 777, np.float32)]


def expected(x, y):
    return {1: x.T.copy()}


def opencl_launches(*arrays):
    return [("transpose", (-(-N // 32), -(-M // 32)), (32, 8), arrays)]
