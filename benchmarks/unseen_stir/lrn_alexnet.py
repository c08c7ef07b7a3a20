"""AlexNet's local response normalisation from topi: 5 of 256 channels at 27x27."""

import numpy as np
import tvm
from tvm import te, topi

SHAPE = (2, 256, 27, 27)
x = te.placeholder(SHAPE, "float32", "x")
y = topi.nn.lrn(x, 5, axis=1, alpha=1e-4, beta=0.75, bias=2.0)
program = tvm.IRModule({"main": te.create_prim_func([x, y])})
TOLERANCE = 1e-5


def arguments(rng):
    return [50 * rng.standard_normal(SHAPE, np.float32) for _ in range(2)]


def expected(x, out):
    squares = np.pad(x.astype(np.float64) ** 2, [(0, 0), (2, 2), (0, 0), (0, 0)])
    total = np.lib.stride_tricks.sliding_window_view(squares, 5, 1).sum(-1)
    return {1: x / (2 + 1e-4 * total / 5) ** 0.75}
