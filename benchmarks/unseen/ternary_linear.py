"""Four tokens of int8 activations times ternary weights packed four to a byte."""

import numpy as np
from tvm_tirx.script import tirx as T

TOKENS, N, K = 4, 1024, 1536


@T.function
def main(
    X: T.Tensor((TOKENS, K), "int8"),
    Packed: T.Tensor((N, K // 4), "uint8"),
    Scale: T.Tensor((TOKENS,), "float32"),
    Y: T.Tensor((TOKENS, N), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for t, j in T.grid(TOKENS, N):
        acc: T.int32 = 0
        for k in range(K):
            code = (T.cast(Packed[j, k // 4], "int32") >> (k % 4 * 2)) & 3
            acc += T.cast(X[t, k], "int32") * (code - 1)
        Y[t, j] = T.cast(acc, "float32") * Scale[t]


program = main
TOLERANCE = 1e-6


def arguments(rng):
    x = rng.integers(-128, 128, (TOKENS, K), np.int8)
    packed = (rng.integers(0, 3, (N, K // 4, 4)) @ [1, 4, 16, 64]).astype(np.uint8)
    scale = rng.uniform(0.01, 0.1, TOKENS).astype(np.float32)
    return [x, packed, scale, np.full((TOKENS, N), 777, np.float32)]


def expected(x, packed, scale, y):
    weight = ((packed[:, :, None] >> np.arange(0, 8, 2)) & 3).reshape(N, K) - 1.0
    return {3: x @ weight.T * scale[:, None]}
