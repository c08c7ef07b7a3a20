"""One warp per row softmax: the row stays in registers and lanes meet in butterfly shuffles."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, COLS, WARPS = 1022, 512, 4
EACH = COLS // 32


@T.function
def main(X: T.Tensor((ROWS, COLS), "float32"), Y: T.Tensor((ROWS, COLS), "float32")):
    T.func_attr({"tirx.noalias": True})
    bx = T.launch_thread("blockIdx.x", T.ceildiv(ROWS, WARPS))
    warp = T.launch_thread("threadIdx.y", WARPS)
    lane = T.launch_thread("threadIdx.x", 32)
    row = bx * WARPS + warp
    if row < ROWS:
        held = T.alloc_local((EACH,), "float32")
        peak: T.float32 = T.min_value(ty="float32")
        for j in T.unroll(EACH):
            held[j] = X[row, j * 32 + lane]
            peak = T.max(peak, held[j])
        for level in T.unroll(5):
            other = T.gpu_warp_shuffle_xor(T.uint32(0xFFFFFFFF), peak, 16 >> level, 32, 32)
            peak = T.max(peak, other)
        total: T.float32 = 0.0
        for j in T.unroll(EACH):
            held[j] = T.exp(held[j] - peak)
            total += held[j]
        for level in T.unroll(5):
            total += T.gpu_warp_shuffle_xor(T.uint32(0xFFFFFFFF), total, 16 >> level, 32, 32)
        for j in T.unroll(EACH):
            Y[row, j * 32 + lane] = held[j] / total


program = main
TOLERANCE = 1e-5


def arguments(rng):
    x = rng.normal(0, 3, (ROWS, COLS)) + rng.uniform(-150, 150, (ROWS, 1))
    return [x.astype(np.float32), np.full((ROWS, COLS), 777, np.float32)]


def expected(x, y):
    e = np.exp(x.astype(np.float64) - x.max(axis=1, keepdims=True))
    return {1: e / e.sum(axis=1, keepdims=True)}


def opencl_launches(*arrays):
    return [("softmax", (-(-ROWS // WARPS), 1), (32, WARPS), arrays)]
