"""A padded stride-2 3x3 convolution from topi: NCHW, 96 to 160 channels."""

import numpy as np
import tvm
from tvm import te, topi

SHAPES = [(1, 96, 30, 30), (160, 96, 3, 3), (1, 160, 15, 15)]
x, w = (
    te.placeholder(shape, "float32", name) for shape, name in zip(SHAPES[:2], "xw", strict=True)
)
program = tvm.IRModule({"main": te.create_prim_func([x, w, topi.nn.conv2d_nchw(x, w, 2, 1, 1)])})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(shape, np.float32) for shape in SHAPES]


def expected(x, w, out):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
    return {2: np.einsum("nchwrs,ocrs->nohw", windows, w, optimize=True)}
