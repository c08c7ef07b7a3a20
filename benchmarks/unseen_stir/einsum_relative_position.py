"""SAM's relative position scores from topi's einsum: 24 heads of 14x14 queries."""

import numpy as np
import tvm
from tvm import te, topi

SHAPES = [(24, 14, 14, 64), (14, 14, 64), (24, 14, 14, 14)]
q = te.placeholder(SHAPES[0], "float32", "q")
table = te.placeholder(SHAPES[1], "float32", "table")
y = topi.einsum("bhwc,hkc->bhwk", q, table)
program = tvm.IRModule({"main": te.create_prim_func([q, table, y])})
TOLERANCE = 1e-5


def arguments(rng):
    return [rng.standard_normal(s, np.float32) for s in SHAPES]


def expected(q, table, out):
    return {2: np.einsum("bhwc,hkc->bhwk", q.astype(np.float64), table)}
