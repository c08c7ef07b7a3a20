"""Float16 RMS normalisation in the device_entry style, one warp per row with T.cuda.warp_sum."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, D, WARPS = 512, 1024, 4


@T.function
def main(
    X: T.Tensor((ROWS, D), "float16"),
    Gain: T.Tensor((D,), "float16"),
    Y: T.Tensor((ROWS, D), "float16"),
):
    T.func_attr({"tirx.noalias": True})
    T.device_entry(launch=T.cuda.LaunchConfig(grid=ROWS // WARPS, block=32 * WARPS))
    row = T.cuda.block_idx("x") * WARPS + T.cuda.warp_id()
    lane = T.cuda.lane_id()
    energy: T.float32 = 0.0
    for j in range(D // 32):
        x = T.cast(X[row, j * 32 + lane], "float32")
        energy += x * x
    scale = T.rsqrt(T.cuda.warp_sum(energy) / D + 1e-6)
    for j in range(D // 32):
        c = j * 32 + lane
        Y[row, c] = T.cast(T.cast(X[row, c], "float32") * scale, "float16") * Gain[c]


program = main
TOLERANCE = 1e-3


def arguments(rng):
    x = rng.normal(0, 2, (ROWS, D)).astype(np.float16)
    return [x, rng.standard_normal(D).astype(np.float16), np.full(x.shape, 777, np.float16)]


def expected(x, gain, y):
    x = x.astype(np.float64)
    return {2: x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-6) * gain}


def opencl_launches(*arrays):
    return [("rmsnorm", (ROWS // WARPS,), (32 * WARPS,), arrays)]
