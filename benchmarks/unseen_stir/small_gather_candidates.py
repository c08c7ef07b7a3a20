"""Beam search's candidate scores from topi: 256 int64 picks from each of 8 rows, rescored."""

import numpy as np
import tvm
from tvm import te, topi

scores = te.placeholder((8, 2000), "float32", "scores")
picks = te.placeholder((8, 256), "int64", "picks")
beam = te.placeholder((8, 1), "float32", "beam")
y = topi.add(topi.gather(scores, 1, picks), beam)
program = tvm.IRModule({"main": te.create_prim_func([scores, picks, beam, y])})


def arguments(rng):
    scores, beam, out = (rng.standard_normal((8, n), np.float32) for n in (2000, 1, 256))
    return [scores, rng.integers(0, 2000, (8, 256)), beam, out]


def expected(scores, picks, beam, out):
    return {3: np.take_along_axis(scores, picks, 1) + beam}
