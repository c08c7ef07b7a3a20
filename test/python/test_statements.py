"""Loops, branches, exits, asserts and regions."""

import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run, run_at_all_levels


@pytest.mark.parametrize("loop", [T.serial, T.unroll, T.vectorized, T.parallel])
def test_every_loop_kind_runs_from_begin_to_end_by_step(loop):
    @T.function
    def main(begin: T.int32, end: T.int32, step: T.int32, out: T.Tensor((40,), "int32")):
        for i in loop(begin, end, step=step):
            out[i + 10] = out[i + 10] + 1

    kernel = tirx_mlir.compile(main)["main"]
    for begin, end, step in [(-7, 30, 3), (0, 1, 9), (2, 21, 1), (5, 5, 1), (9, 2, -1)]:
        out = np.zeros(40, np.int32)
        kernel(begin, end, step, out)
        assert np.repeat(np.arange(-10, 30), out).tolist() == list(range(begin, end, abs(step)))


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_a_loop_may_end_near_the_top_of_its_dtype(dtype):
    top, scalar = np.iinfo(dtype).max, getattr(T, dtype)

    @T.function
    def main(end: scalar) -> T.int32:
        count: T.int32 = 0
        for i in T.serial(end - scalar(10), end, step=scalar(4)):
            count = count + 1
        return count

    assert run_at_all_levels(main, top) == 3


def test_loop_bounds_are_read_once_and_a_while_condition_each_time():
    @T.function
    def main(x: T.Tensor((3,), "int32")):
        for i in range(x[0]):
            x[0] = x[0] + 1
        below = T.meta_var([x[1] < x[0]])
        if below[0]:
            while below[0]:
                x[1] = x[1] + 4
                x[2] = x[2] + T.Cast("int32", below[0])

    x = np.int32([5, 0, 0])
    run_at_all_levels(main, x)
    assert x.tolist() == [10, 12, 2]


def test_exits_leave_the_innermost_loop_or_the_function():
    def reference(limit):
        total = 0
        for i in range(9):
            j = 0
            while True:
                j += 1
                if j % 3 == 0:
                    continue
                if j > i:
                    break
                total += j
                if total > limit:
                    return -total
            if i % 2:
                continue
            total += 100
        return total

    @T.function
    def main(limit: T.int32) -> T.int32:
        total: T.int32 = 0
        for i in range(9):
            j: T.int32 = 0
            while True:
                j = j + 1
                if j % 3 == 0:
                    continue
                if j > i:
                    break
                total = total + j
                if total > limit:
                    return 0 - total
            if i % 2 != 0:
                continue
            total = total + 100
        return total

    kernel = tirx_mlir.compile(main)["main"]
    assert [kernel(limit) for limit in range(0, 700, 37)] == list(map(reference, range(0, 700, 37)))


def test_a_failed_assert_raises_its_kind_and_keeps_earlier_stores():
    @T.function
    def main(x: T.Tensor((4,), "int32")):
        for i in range(4):
            assert x[i] >= 0, ("IndexError", ["100% ", 'of "%s" ', "é"])
            x[i] = 9

    x = np.int32([1, 2, -1, 3])
    with pytest.raises(IndexError, match='100% of "%s" é'):
        run(main, x)
    assert x.tolist() == [9, 9, -1, 3]


def test_regions_run_their_bodies_with_the_values_around_them():
    @T.function
    def main(x: T.Tensor((6,), "int64"), k: T.int64):
        twice: T.let = k * T.int64(2)
        with T.device_context(1, 0):
            x[0] = twice
        with T.launch_thread("vthread.x", k) as outer:
            with T.launch_thread("vthread", 2) as inner:
                x[outer * 2 + inner + 1] = outer * 10 + inner
        with T.compute_scope("last one"):
            x[5] = x[0] + twice

    x = np.zeros(6, np.int64)
    run_at_all_levels(main, x, 2)
    assert x.tolist() == [4, 0, 1, 10, 11, 8]


def test_exits_cross_a_compute_scope():
    @T.function
    def main(k: T.int32) -> T.int32:
        total: T.int32 = 0
        for i in range(10):
            with T.compute_scope("step"):
                if i == k:
                    return total
                total = total + i
        return -1

    assert [run(main, 4), run(main, 11)] == [6, -1]


def test_a_team_shares_out_its_loops_around_a_barrier():
    @T.function
    def main(x: T.Tensor((64,), "int32"), out: T.Tensor((64,), "int32")):
        with T.parallel_launch():
            for i in T.parallel(64):
                x[i] = i
            T.cpu_parallel_barrier()
            for i in T.parallel(64):
                out[i] = out[i] + x[63 - i]

    out = np.zeros(64, np.int32)
    run_at_all_levels(main, np.zeros(64, np.int32), out)
    assert out.tolist() == list(range(63, -1, -1))


def test_names_and_annotations_are_only_text():
    odd = 'float 1.0e+00 "%0" @x\n\\'
    size = T.dynamic(odd, "int32")

    @T.function
    def main(x: T.Tensor((size,), "int32")):
        T.func_attr({odd: [1.5, odd, {"big": 2**40}], "target": T.target("llvm")})
        for i in T.serial(size, annotations={odd: odd, "pragma_unroll": True}):
            x[i] = i

    x = np.zeros(3, np.int32)
    run(tirx_mlir.parse(str(tirx_mlir.from_tvm(main))), x)
    assert x.tolist() == [0, 1, 2]
