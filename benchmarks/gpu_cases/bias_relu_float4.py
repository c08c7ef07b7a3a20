"""Bias and relu through 128-bit float4 loads and stores, in the device_entry style."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, COLS, THREADS = 600, 1024, 128


@T.function
def main(
    X: T.Tensor((ROWS, COLS), "float32"),
    Bias: T.Tensor((COLS,), "float32"),
    Y: T.Tensor((ROWS, COLS), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    T.device_entry(launch=T.cuda.LaunchConfig(grid=(COLS // (4 * THREADS), ROWS), block=THREADS))
    row = T.cuda.block_idx("y")
    col = (T.cuda.block_idx("x") * THREADS + T.cuda.thread_idx("x")) * 4
    shifted = X[row, T.ramp(col, 1, 4)] + Bias[T.ramp(col, 1, 4)]
    Y[row, T.ramp(col, 1, 4)] = T.max(shifted, T.broadcast(T.float32(0), 4))


program = main


def arguments(rng):
    x = rng.standard_normal((ROWS, COLS), dtype=np.float32)
    return [x, rng.standard_normal(COLS, dtype=np.float32), np.full(x.shape, 777, np.float32)]


def expected(x, bias, y):
    return {2: np.maximum(x + bias, 0)}


def opencl_launches(*arrays):
    return [("bias_relu", (COLS // (4 * THREADS), ROWS), (THREADS, 1), arrays)]
