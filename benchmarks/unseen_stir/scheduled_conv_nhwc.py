"""A padded 3x3 NHWC topi convolution with relu, tiled over pixels and output channels."""

import numpy as np
import tvm
from tvm import s_tir, te, topi

SHAPES = [(1, 40, 40, 64), (3, 3, 64, 96), (1, 40, 40, 96)]
x = te.placeholder(SHAPES[0], "float32", "x")
w = te.placeholder(SHAPES[1], "float32", "w")
sch = s_tir.Schedule(te.create_prim_func([x, w, topi.nn.relu(topi.nn.conv2d_nhwc(x, w, 1, 1, 1))]))
pad, conv, relu = sch.get_child_blocks(sch.get_sblock("root"))
_, row, column, out, r, s, c = sch.get_loops(conv)
column_tile, column_in = sch.split(column, [None, 5])
out_tile, out_in = sch.split(out, [None, 16])
sch.reorder(column_tile, out_tile, r, s, c, column_in, out_in)
sch.reverse_compute_at(relu, out_tile)
for stage in (pad, conv, relu):
    sch.vectorize(sch.get_loops(stage)[-1])
sch.unroll(column_in)
sch.parallel(row)
sch.decompose_reduction(conv, r)
program = tvm.IRModule({"main": sch.mod["main"]})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in SHAPES]


def expected(x, w, out):
    padded = np.pad(x.astype(np.float64), [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    return {2: np.maximum(np.einsum("nhwcrs,rsco->nhwo", windows, w, optimize=True), 0)}
