"""Attention weights times values, scheduled with vectors and threads."""

import numpy as np
import tvm
from tvm import s_tir, te, topi

SHAPES = [(8, 160, 160), (8, 160, 96), (8, 160, 96)]
p, v = (
    te.placeholder(shape, "float32", name) for shape, name in zip(SHAPES[:2], "pv", strict=True)
)
sch = s_tir.Schedule(te.create_prim_func([p, v, topi.nn.batch_matmul(p, v, transpose_b=False)]))
(block,) = sch.get_child_blocks(sch.get_sblock("root"))
head, i, j, k = sch.get_loops(block)
j_tile, j_in = sch.split(j, [None, 16])
sch.reorder(j_tile, k, j_in)
sch.vectorize(j_in)
sch.parallel(sch.fuse(head, i))
sch.decompose_reduction(block, k)
program = tvm.IRModule({"main": sch.mod["main"]})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(shape, np.float32) for shape in SHAPES]


def expected(p, v, out):
    return {2: p.astype(np.float64) @ v}
