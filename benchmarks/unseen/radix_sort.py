"""A least-significant-digit radix sort of uint32 keys: four passes of count, scan and scatter."""

import numpy as np
from tvm_tirx.script import tirx as T

N = 150_000


@T.function
def main(X: T.Tensor((N,), "uint32"), Y: T.Tensor((N,), "uint32")):
    Next = T.alloc_tensor(ty_args=[T.Tensor((N,), "uint32")])
    start = T.alloc_local((257,), "int32")
    for i in range(N):
        Y[i] = X[i]
    for place in range(4):
        shift = T.cast(8 * place, "uint32")
        for v in range(257):
            start[v] = 0
        for i in range(N):
            start[T.cast((Y[i] >> shift) & T.uint32(255), "int32") + 1] += 1
        for v in range(256):
            start[v + 1] += start[v]
        for i in range(N):
            digit = T.cast((Y[i] >> shift) & T.uint32(255), "int32")
            Next[start[digit]] = Y[i]
            start[digit] += 1
        for i in range(N):
            Y[i] = Next[i]


program = main


def arguments(rng):
    return [rng.integers(0, 2**32, N, np.uint32), np.full(N, 777, np.uint32)]


def expected(x, y):
    return {1: np.sort(x)}
