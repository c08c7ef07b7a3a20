"""A 512-cube float32 matmul scheduled by hand: virtual threads and a vectorized shared fetch."""

import numpy as np
import tvm
from tvm import te, topi

x = te.placeholder((512, 512), "float32", "x")
w = te.placeholder((512, 512), "float32", "w")
TOLERANCE = 1e-5


def scheduled(function):
    schedule = tvm.s_tir.Schedule(function)
    block = schedule.get_sblock("T_matmul")
    loops = schedule.get_loops(block)
    rows, columns = (schedule.split(loops[axis], [None, 2, 16, 2]) for axis in (0, 1))
    depth = schedule.split(loops[2], [None, 16])
    tiles = [axis[level] for level in range(3) for axis in (rows, columns)]
    schedule.reorder(*tiles, depth[0], depth[1], rows[3], columns[3])
    for level, name in enumerate(("blockIdx", "vthread")):
        schedule.bind(rows[level], f"{name}.y")
        schedule.bind(columns[level], f"{name}.x")
    schedule.bind(thread := schedule.fuse(rows[2], columns[2]), "threadIdx.x")
    schedule.reverse_compute_at(schedule.cache_write(block, 0, "local"), thread)
    for operand in (0, 1):
        schedule.compute_at(fetch := schedule.cache_read(block, operand, "shared"), depth[0])
        fused = schedule.fuse(*schedule.get_loops(fetch)[-2:])
        parts = schedule.split(fused, [None, 256, 4])
        schedule.bind(parts[1], "threadIdx.x")
        schedule.vectorize(parts[2])
    schedule.decompose_reduction(block, depth[0])
    schedule.unroll(depth[1])
    return schedule.mod


program = scheduled(te.create_prim_func([x, w, topi.matmul(x, w)]))


def arguments(rng):
    return [rng.standard_normal((512, 512), np.float32) for _ in range(3)]


def expected(x, w, out):
    return {2: x.astype(np.float64) @ w}
