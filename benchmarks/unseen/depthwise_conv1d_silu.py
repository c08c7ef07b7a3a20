"""A causal depthwise convolution of width 4 over time, then SiLU."""

import numpy as np
from tvm_tirx.script import tirx as T

STEPS, C = 300, 512


@T.function
def main(
    X: T.Tensor((STEPS, C), "float32"),
    F: T.Tensor((C, 4), "float32"),
    Y: T.Tensor((STEPS, C), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for t, c in T.grid(STEPS, C):
        total: T.float32 = 0.0
        for k in range(4):
            total += F[c, k] * T.if_then_else(t + k >= 3, X[t + k - 3, c], 0.0)
        Y[t, c] = total * T.sigmoid(total)


program = main
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [(STEPS, C), (C, 4), (STEPS, C)]]


def expected(x, f, y):
    padded = np.pad(x.astype(np.float64), ((3, 0), (0, 0)))
    total = sum(padded[k : k + STEPS] * f[:, k] for k in range(4))
    return {2: total / (1 + np.exp(-total))}
