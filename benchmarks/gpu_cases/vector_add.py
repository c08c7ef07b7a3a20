"""One thread per element, with a guard for the last partial block."""

import numpy as np
from tvm_tirx.script import tirx as T

N, THREADS = 1_000_003, 256


@T.function
def main(A: T.Tensor((N,), "float32"), B: T.Tensor((N,), "float32"), C: T.Tensor((N,), "float32")):
    T.func_attr({"tirx.noalias": True})
    with (
        T.launch_thread("blockIdx.x", T.ceildiv(N, THREADS)) as bx,
        T.launch_thread("threadIdx.x", THREADS) as tx,
    ):
        i = bx * THREADS + tx
        if i < N:
            C[i] = A[i] + B[i]


program = main


def arguments(rng):
    a, b = (rng.standard_normal(N, dtype=np.float32) for _ in range(2))
    return [a, b, np.full(N, 777, np.float32)]


def expected(a, b, c):
    return {2: a + b}


def opencl_launches(*arrays):
    return [("add", (-(-N // THREADS),), (THREADS,), arrays)]
