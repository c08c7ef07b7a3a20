"""Matrix-vector product on int8 weights with a scale for each block of 32."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, BLOCKS = 1536, 48


@T.function
def main(
    W: T.Tensor((ROWS, BLOCKS * 32), "int8"),
    Scale: T.Tensor((ROWS, BLOCKS), "float32"),
    X: T.Tensor((BLOCKS * 32,), "float32"),
    Y: T.Tensor((ROWS,), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for r in range(ROWS):
        total: T.float32 = 0.0
        for b in range(BLOCKS):
            part: T.float32 = 0.0
            for e in range(32):
                part += T.cast(W[r, b * 32 + e], "float32") * X[b * 32 + e]
            total += part * Scale[r, b]
        Y[r] = total


program = main
TOLERANCE = 1e-5


def arguments(rng):
    w = rng.integers(-127, 128, (ROWS, BLOCKS * 32), np.int8)
    return [
        w,
        rng.random((ROWS, BLOCKS), np.float32),
        rng.standard_normal(BLOCKS * 32, np.float32),
        np.full(ROWS, 777, np.float32),
    ]


def expected(w, scale, x, y):
    return {3: w * np.repeat(scale.astype(np.float64), 32, axis=1) @ x}
