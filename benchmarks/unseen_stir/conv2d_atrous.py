"""DeepLab's atrous 3x3 convolution from topi: NCHW, rate 4, 64 to 48 channels at 33x33."""

import numpy as np
import tvm
from tvm import te, topi

SHAPES = [(1, 64, 33, 33), (48, 64, 3, 3), (1, 48, 33, 33)]
x = te.placeholder(SHAPES[0], "float32", "x")
w = te.placeholder(SHAPES[1], "float32", "w")
program = tvm.IRModule({"main": te.create_prim_func([x, w, topi.nn.conv2d_nchw(x, w, 1, 4, 4)])})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in SHAPES]


def expected(x, w, out):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (4, 4), (4, 4)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (9, 9), (2, 3))[..., ::4, ::4]
    return {2: np.einsum("nchwrs,ocrs->nohw", windows, w, optimize=True)}
