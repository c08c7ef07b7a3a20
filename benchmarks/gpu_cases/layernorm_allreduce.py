"""One block per row layer normalisation with two gpu_thread_allreduce calls."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, D, THREADS = 384, 1024, 128


def block_sum(value, result, tx):
    # Each call needs a lambda of its own: its parameters may be defined only once.
    add = T.Lambda([T.float32, T.float32], lambda a, b: (a + b,))
    return T.gpu_thread_allreduce(add, (T.float32(0),), (value,), T.bool(True), (result[0],), (tx,))


@T.function
def main(
    X: T.Tensor((ROWS, D), "float32"),
    Gain: T.Tensor((D,), "float32"),
    Bias: T.Tensor((D,), "float32"),
    Y: T.Tensor((ROWS, D), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    row = T.launch_thread("blockIdx.x", ROWS)
    tx = T.launch_thread("threadIdx.x", THREADS)
    total = T.alloc_local((1,), "float32")
    spread = T.alloc_local((1,), "float32")
    mine: T.float32 = 0.0
    for j in range(D // THREADS):
        mine += X[row, j * THREADS + tx]
    block_sum(mine, total, tx)
    mean = total[0] / D
    mine = 0.0
    for j in range(D // THREADS):
        delta = X[row, j * THREADS + tx] - mean
        mine += delta * delta
    block_sum(mine, spread, tx)
    scale = T.rsqrt(spread[0] / D + 1e-5)
    for j in range(D // THREADS):
        c = j * THREADS + tx
        Y[row, c] = (X[row, c] - mean) * scale * Gain[c] + Bias[c]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    x = rng.normal(0.5, 2, (ROWS, D)).astype(np.float32)
    gain, bias = (rng.standard_normal(D, dtype=np.float32) for _ in range(2))
    return [x, gain, bias, np.full((ROWS, D), 777, np.float32)]


def expected(x, gain, bias, y):
    x = x.astype(np.float64)
    centred = x - x.mean(axis=1, keepdims=True)
    return {3: centred / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * gain + bias}


def opencl_launches(*arrays):
    return [("layernorm", (ROWS,), (THREADS,), arrays)]
