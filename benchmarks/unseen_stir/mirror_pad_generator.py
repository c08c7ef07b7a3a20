"""CycleGAN's reflection padding by 3 from topi: NCHW, 48 channels at 128x128."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((1, 48, 128, 128), "float32", "x")
y = topi.nn.mirror_pad(x, (0, 0, 3, 3), (0, 0, 3, 3), "REFLECT")
program = tvm.IRModule({"main": te.create_prim_func([x, y])})


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [(1, 48, 128, 128), (1, 48, 134, 134)]]


def expected(x, out):
    return {1: np.pad(x, [(0, 0), (0, 0), (3, 3), (3, 3)], mode="reflect")}
