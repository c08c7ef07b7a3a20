"""The nearest of 512 codes for each of 900 vectors, with topi's tuple reducer."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((900, 512), "float32", "x")
program = tvm.IRModule({"main": te.create_prim_func([x, topi.argmin(x, axis=1)])})


def arguments(rng):
    return [rng.random((900, 512), np.float32), np.full(900, -7, np.int32)]


def expected(x, out):
    return {1: x.argmin(1).astype(np.int32)}
