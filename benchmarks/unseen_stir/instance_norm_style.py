"""Instance normalisation from topi: 48 channels of 60x80."""

import numpy as np
import tvm
from tvm import te, topi

SHAPE = (1, 48, 60, 80)
x = te.placeholder(SHAPE, "float32", "x")
gamma, beta = (te.placeholder((48,), "float32", name) for name in ("gamma", "beta"))
program = tvm.IRModule(
    {
        "main": te.create_prim_func(
            [x, gamma, beta, topi.nn.instance_norm(x, gamma, beta, 1, [2, 3], 1e-5)]
        )
    }
)
TOLERANCE = 1e-4


def arguments(rng):
    return [rng.standard_normal(shape, np.float32) for shape in [SHAPE, 48, 48, SHAPE]]


def expected(x, gamma, beta, out):
    centred = x - x.astype(np.float64).mean((2, 3), keepdims=True)
    unit = centred / np.sqrt(centred.var((2, 3), keepdims=True) + 1e-5)
    return {3: unit * gamma[:, None, None] + beta[:, None, None]}
