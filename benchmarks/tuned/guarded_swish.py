"""x * sigmoid(x) on a long vector of symbolic length, in guarded 16-wide strips."""

import numpy as np
from tvm_tirx.script import tirx as T

n = T.dynamic("n")
CHUNK = 4096


@T.function
def main(X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32")):
    T.func_attr({"tirx.noalias": True})
    for chunk in T.parallel((n + CHUNK - 1) // CHUNK):
        for strip in range(CHUNK // 16):
            for v in T.vectorized(16):
                i = chunk * CHUNK + strip * 16 + v
                if i < n:
                    Y[i] = X[i] / (1.0 + T.exp(-X[i]))


program = main
TOLERANCE = 1e-5


def arguments(rng):
    x = rng.standard_normal(2_000_003, np.float32)
    return [x, np.zeros_like(x)]


def expected(x, y):
    return {1: x / (1 + np.exp(-x.astype(np.float64)))}
