"""Rows of 1280 scaled to the unit range by topi, one row at a time with vectors and threads."""

import numpy as np
import tvm
from tvm import s_tir, te, topi

SHAPE = (768, 1280)
x = te.placeholder(SHAPE, "float32", "x")
low, high = topi.min(x, 1, keepdims=True), topi.max(x, 1, keepdims=True)
y = topi.divide(topi.subtract(x, low), topi.subtract(high, low))
sch = s_tir.Schedule(te.create_prim_func([x, y]))
*_, divide = sch.get_child_blocks(sch.get_sblock("root"))
for difference in sch.get_producers(divide):
    sch.compute_inline(difference)
row, column = sch.get_loops(divide)
for extreme in sch.get_producers(divide):
    sch.compute_at(extreme, row)
sch.vectorize(sch.split(column, [None, 16])[1])
sch.parallel(row)
program = tvm.IRModule({"main": sch.mod["main"]})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(SHAPE, np.float32) for _ in range(2)]


def expected(x, out):
    x = x.astype(np.float64)
    return {1: (x - x.min(1, keepdims=True)) / np.ptp(x, axis=1, keepdims=True)}
