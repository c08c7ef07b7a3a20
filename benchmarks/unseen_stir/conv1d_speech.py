"""A padded 1-D convolution from topi over 80 mel bands and 300 frames."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((1, 80, 300), "float32", "x")
w = te.placeholder((192, 80, 3), "float32", "w")
program = tvm.IRModule({"main": te.create_prim_func([x, w, topi.nn.conv1d_ncw(x, w, 1, 1, 1)])})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in [(1, 80, 300), (192, 80, 3), (1, 192, 300)]]


def expected(x, w, out):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1)])
    return {2: sum(w[:, :, k] @ padded[:, :, k : k + 300] for k in range(3))}
