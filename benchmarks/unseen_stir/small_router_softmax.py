"""Softmax from topi over 64 experts, for a symbolic number of tokens."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((te.var("n", "int64"), 64), "float32", "x")
program = tvm.IRModule({"main": te.create_prim_func([x, topi.nn.softmax(x)])})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal((203, 64), np.float32) for _ in range(2)]


def expected(x, out):
    e = np.exp(x.astype(np.float64))
    return {1: e / e.sum(-1, keepdims=True)}
