"""C3D's 2x2x2 max pool from topi over a symbolic number of 32-channel clips."""

import numpy as np
import tvm
from tvm import te, topi

n = te.var("n", "int64")
x = te.placeholder((n, 32, 8, 56, 56), "float32", "x")
y = topi.nn.pool3d(x, (2, 2, 2), (2, 2, 2), (1, 1, 1), (0,) * 6, "max")
program = tvm.IRModule({"main": te.create_prim_func([x, y])})


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [(7, 32, 8, 56, 56), (7, 32, 4, 28, 28)]]


def expected(x, out):
    return {1: x.reshape(-1, 32, 4, 2, 28, 2, 28, 2).max((3, 5, 7))}
