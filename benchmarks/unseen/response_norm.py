"""ConvNeXt V2's global response normalisation, channels last, with no noalias attribute."""

import numpy as np
from tvm_tirx.script import tirx as T

BATCH, PIXELS, C = 3, 784, 320
SHAPE = (BATCH, PIXELS, C)


@T.function
def main(
    X: T.Tensor(SHAPE, "float32"),
    Gain: T.Tensor((C,), "float32"),
    Bias: T.Tensor((C,), "float32"),
    Y: T.Tensor(SHAPE, "float32"),
):
    for b in range(BATCH):
        norm = T.alloc_local((C,), "float32")
        total: T.float32 = 0.0
        for c in range(C):
            squares: T.float32 = 0.0
            for p in range(PIXELS):
                squares += X[b, p, c] * X[b, p, c]
            norm[c] = T.sqrt(squares)
            total += norm[c]
        mean = total / C + 1e-6
        for p, c in T.grid(PIXELS, C):
            Y[b, p, c] = Gain[c] * (X[b, p, c] * norm[c] / mean) + Bias[c] + X[b, p, c]


program = main
TOLERANCE = 1e-5


def arguments(rng):
    x, *rest = (rng.standard_normal(s, np.float32) for s in [SHAPE, C, C, SHAPE])
    return [x * rng.uniform(0.2, 3, C).astype(np.float32), *rest]


def expected(x, gain, bias, y):
    norm = np.linalg.norm(x.astype(np.float64), axis=1, keepdims=True)
    return {3: gain * x * norm / (norm.mean(axis=2, keepdims=True) + 1e-6) + bias + x}
