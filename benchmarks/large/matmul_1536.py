"""The product of two square matrices, each larger than a core's own caches."""

import numpy as np
from tvm_tirx.script import tirx as T

N = 1536
FLOPS = 2 * N**3


@T.function
def main(
    A: T.Tensor((N, N), "float32"), B: T.Tensor((N, N), "float32"), C: T.Tensor((N, N), "float32")
):
    T.func_attr({"tirx.noalias": True})
    for i, j in T.grid(N, N):
        C[i, j] = 0.0
        for k in range(N):
            C[i, j] += A[i, k] * B[k, j]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal((N, N), np.float32) for _ in range(3)]


def expected(a, b, c):
    return {2: a @ b}
