"""2x2 max pooling from topi with channels last."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((2, 56, 56, 72), "float32", "x")
y = topi.nn.pool2d(x, (2, 2), (2, 2), (1, 1), (0, 0, 0, 0), "max", layout="NHWC")
program = tvm.IRModule({"main": te.create_prim_func([x, y])})


def arguments(rng):
    return [rng.standard_normal((2, side, side, 72), np.float32) for side in (56, 28)]


def expected(x, out):
    return {1: x.reshape(2, 28, 2, 28, 2, 72).max((2, 4))}
