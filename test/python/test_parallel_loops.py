"""Parallel loops and teams see the values around them, and nest."""

import numpy as np
from tvm_tirx.script import tirx as T

from kernels import run_at_all_levels


def test_a_parallel_loop_nests_in_a_teams_loop():
    @T.function
    def main(out: T.Tensor((5, 7), "int32")):
        with T.parallel_launch():
            for i in T.parallel(5):
                for j in T.parallel(7):
                    out[i, j] += i * 7 + j

    out = np.zeros((5, 7), np.int32)
    run_at_all_levels(main, out)
    np.testing.assert_array_equal(out.ravel(), np.arange(35))


def test_values_of_every_kind_are_captured():
    @T.function
    def main(x: T.Tensor((4,), "float32"), out: T.Tensor((9, 4), "float32"), n: T.int32):
        flag = n > 2
        byte = T.Cast("int8", -n)
        half = T.Cast("float16", x[1])
        brain = T.Cast("bfloat16", x[2])
        tiny = T.Cast("float8_e4m3fn", x[3])
        lanes = x[T.Ramp(0, 1, 4)]
        mask = lanes > T.Broadcast(T.float32(1), 4)
        counted: T.int32 = n
        counted = counted + 1
        heap = T.alloc_tensor(ty_args=[T.Tensor((n,), "float32")])
        heap[n - 1] = T.float32(100)
        window = T.decl_tensor(T.address_of(x[2]), ty_args=[T.Tensor((2,), "float32")])
        for i in T.parallel(9):
            out[i, T.Ramp(0, 1, 4)] = T.Select(mask, lanes, T.Broadcast(T.float32(0), 4))
            if flag:
                out[i, 0] = T.Cast("float32", byte) + T.Cast("float32", half) + heap[n - 1]
                out[i, 1] = T.Cast("float32", brain) + T.Cast("float32", tiny) + window[1]
                out[i, 2] += T.Cast("float32", counted)

    out = np.zeros((9, 4), np.float32)
    run_at_all_levels(main, np.arange(4, dtype=np.float32), out, 5)
    np.testing.assert_array_equal(out, [[96, 8, 8, 3]] * 9)


def test_a_return_from_a_parallel_loop_gives_the_first_match():
    @T.function
    def main(a: T.Tensor((1000,), "int32")):
        for i in T.parallel(1000):
            if a[i] > 600:
                return i
        return -1

    assert run_at_all_levels(main, np.arange(1000, dtype=np.int32)) == 601
