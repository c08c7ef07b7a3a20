"""TOPI programs under random schedules. A schedule must leave integer results as they were."""

import contextlib
import random

import numpy as np
from tvm import s_tir, te, topi


def _tensor(*shape):
    return te.placeholder(shape, "int32")


def _dense_relu(rows):
    x, w, bias = _tensor(rows, 20), _tensor(12, 20), _tensor(12)
    return [x, w, bias, topi.nn.relu(topi.nn.dense(x, w, bias))]


def _convolution(rows):
    x, w = _tensor(1, 3, rows, 8), _tensor(4, 3, 3, 3)
    return [x, w, topi.nn.conv2d_nchw(x, w, 1, 1, 1) + 1]


def _stencil(rows):
    x = _tensor(rows + 2, 18)
    doubled = te.compute(x.shape, lambda i, j: x[i, j] * 2)
    across = te.compute((rows + 2, 16), lambda i, j: doubled[i, j] - doubled[i, j + 2])
    return [x, te.compute((rows, 16), lambda i, j: across[i, j] + across[i + 2, 15 - j])]


def _centred(rows):
    x = _tensor(rows, 24)
    return [x, topi.sum(topi.subtract(x, topi.max(x, 1, keepdims=True)), 1)]


def _reshaped(rows):
    x = _tensor(rows, 4, 6)
    return [x, topi.argmax(topi.transpose(topi.reshape(x + 1, (rows * 2, 12))) * 3, 0)]


WORKLOADS = (_dense_relu, _convolution, _stencil, _centred, _reshaped)


def _blocks(schedule):
    found = [schedule.get_sblock("root")]
    for block in found:
        found += schedule.get_child_blocks(block)
    return found[1:]


def _apply_one(schedule, rng):
    block = rng.choice(_blocks(schedule))
    loops = list(schedule.get_loops(block))
    loop, scope = rng.choice(loops), rng.choice(("global", "local"))
    position = loops.index(loop) if len(loops) == 1 else rng.randrange(len(loops))

    def loop_of(blocks):
        return rng.choice(list(schedule.get_loops(rng.choice(list(blocks)))))

    def split():
        schedule.split(loop, [None, rng.choice((2, 3, 4, 5, 8))])

    def compute_at():
        schedule.compute_at(block, loop_of(schedule.get_consumers(block)), rng.random() < 0.5)

    rng.choice(
        [
            *[split, compute_at] * 3,
            lambda: schedule.fuse(*loops[position : position + 2]),
            lambda: schedule.reorder(*rng.sample(loops, len(loops))),
            lambda: schedule.reverse_compute_at(block, loop_of(schedule.get_producers(block))),
            lambda: schedule.compute_at(schedule.cache_read(block, 0, scope), loop),
            lambda: schedule.reverse_compute_at(schedule.cache_write(block, 0, scope), loop),
            lambda: schedule.compute_inline(block),
            lambda: schedule.reverse_compute_inline(block),
            lambda: schedule.rfactor(loop, 0),
            lambda: schedule.decompose_reduction(block, loop),
            lambda: schedule.decompose_padding(block, loop),
            lambda: schedule.blockize(loop),
            lambda: schedule.parallel(loop),
            lambda: schedule.vectorize(loops[-1]),
            lambda: schedule.unroll(loops[-1]),
            lambda: schedule.add_unit_loop(loop),
            lambda: schedule.rolling_buffer(block, 0),
            lambda: schedule.storage_align(block, 0, -2, 8, 1),
            lambda: schedule.annotate(loop, "pragma_auto_unroll_max_step", 16),
        ]
    )()


def random_schedule(seed):
    """A function, the same under a schedule, and arguments for them."""
    rng = random.Random(seed)
    rows, workload = rng.choice((8, 10, 13)), rng.choice(WORKLOADS)
    tensors = workload(rows)
    schedule = s_tir.Schedule(
        te.create_prim_func(
            workload(te.var("n", "int32"))
            if rng.random() < 0.2 and workload is not _stencil
            else tensors
        )
    )
    for _ in range(rng.randrange(4, 24)):
        with contextlib.suppress(AssertionError, LookupError, ValueError, RuntimeError, TypeError):
            _apply_one(schedule, rng)
    numbers = np.random.default_rng(seed)
    arrays = [numbers.integers(-9, 9, [int(n) for n in t.shape], np.int32) for t in tensors]
    return te.create_prim_func(tensors), schedule.mod["main"], arrays
