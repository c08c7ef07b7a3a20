"""2x nearest-neighbour upsampling from topi: NCHW, 40x40 to 80x80."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((1, 96, 40, 40), "float32", "x")
program = tvm.IRModule({"main": te.create_prim_func([x, topi.nn.upsampling(x, 2, 2)])})


def arguments(rng):
    return [rng.standard_normal((1, 96, side, side), np.float32) for side in (40, 80)]


def expected(x, out):
    return {1: x.repeat(2, 2).repeat(2, 3)}
