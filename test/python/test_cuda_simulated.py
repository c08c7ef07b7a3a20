"""The results of the IR that goes to the NVPTX back end, run on the CPU behind the stand-in."""

import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import stand_in
from random_kernels import Kernel, module_source
from reference_threads import expected_arguments
from scripts import define
from simulated_gpu import in_simulation

pytestmark = stand_in.needs_cuda_extra

INT32_MAX = (1 << 31) - 1
rows, n = T.dynamic("rows"), T.dynamic("n")


def simulated(test):
    return lambda: in_simulation(test)


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(0).integers(-99, 99, shape).astype(dtype)


@pytest.mark.parametrize("seed", range(8))
def test_random_kernels_match_the_reference(seed):
    def check(simulate):
        kernel = Kernel(seed)
        program, arguments = define(module_source([kernel.script]), "Module"), kernel.arguments()
        simulate(program, *arguments, name=kernel.name, opt_level=3 if seed else 0)
        for actual, wanted in zip(arguments, expected_arguments(kernel), strict=True):
            np.testing.assert_array_equal(actual, wanted, kernel.script)

    in_simulation(check)


@simulated
def test_vector_accesses_are_aligned_for_any_shape(simulate):
    @T.function
    def main(X: T.Tensor((rows, n), "float32"), Y: T.Tensor((rows, n * 4), "float32")):
        T.func_attr({"tirx.noalias": True})
        row = T.launch_thread("blockIdx.x", rows)
        tx = T.launch_thread("threadIdx.x", 8)
        at: T.int32 = tx * 4
        while at < n:
            for j in T.vectorized(4):
                if at + j < n:
                    Y[row, at + j] = X[row, at + j]
            at += 32

    x, y = numbers(3, 71), np.zeros((3, 284), np.float32)
    simulate(main, x, y)
    np.testing.assert_array_equal(y, np.pad(x, ((0, 0), (0, 213))))


@simulated
def test_a_variable_that_steps_unevenly_proves_no_alignment(simulate):
    @T.function
    def main(X: T.Tensor((64,), "float32")):
        tx = T.launch_thread("threadIdx.x", 1)
        at: T.int32 = tx * 4
        step: T.int32 = 4
        for _ in range(4):
            X[T.ramp(at, 1, 4)] = T.broadcast(T.float32(1), 4)
            at += step
            step += 1

    x = np.zeros(64, np.float32)
    simulate(main, x)
    assert np.flatnonzero(x).tolist() == [at + j for at in (0, 4, 9, 15) for j in range(4)]


@simulated
def test_the_terms_of_an_offset_may_be_far_larger_than_it_is(simulate):
    @T.function
    def main(X: T.Tensor((8, 300), "int32"), Y: T.Tensor((2, 8), "int32"), far: T.int32):
        tx = T.launch_thread("threadIdx.x", 4)
        for i in range(2):
            Y[0, tx * 2 + i] = X[far + tx * 2 + i - 2_000_000_000, 7]
        for i in range(2_000_000_000, 2_000_000_002):
            Y[1, i - far + tx * 2] = X[7 - (i - far) - tx * 2, 299 - tx]

    x, y = numbers(8, 300, dtype=np.int32), np.zeros((2, 8), np.int32)
    simulate(main, x, y, 2_000_000_000)
    assert y.tolist() == [x[:, 7].tolist(), [x[7 - k, 299 - k // 2] for k in range(8)]]


@simulated
def test_offsets_past_32_bits_reach_their_element(simulate):
    @T.function
    def main(X: T.Tensor((3, 1 << 30), "uint8"), Y: T.Tensor((rows, n), "uint8")):
        tx = T.launch_thread("threadIdx.x", 3)
        X[tx, 5] = T.uint8(1)
        Y[tx, n - 1] = T.uint8(2)

    x = np.zeros((3, 1 << 30), np.uint8)
    simulate(main, x, x)
    assert x[:, [5, -1]].tolist() == [[1, 2]] * 3


@simulated
def test_a_loop_stops_where_its_next_step_would_wrap(simulate):
    @T.function
    def main(Last: T.Tensor((3,), "int32"), begin: T.int32, step: T.int32):
        tx = T.launch_thread("threadIdx.x", 3)
        for i in range(begin + tx, INT32_MAX, step):
            Last[tx] = i

    for begin, step in ((-INT32_MAX, 1 << 29), (INT32_MAX - 2, 7)):
        last = np.zeros(3, np.int32)
        simulate(main, last, begin, step)
        assert last.tolist() == [[0, *range(begin + tx, INT32_MAX, step)][-1] for tx in range(3)]


@simulated
def test_shared_tensors_of_every_kind_stay_apart(simulate):
    @T.function
    def main(X: T.Tensor((n,), "int32")):
        tx = T.launch_thread("threadIdx.x", n)
        odd = T.alloc_tensor(ty_args=[T.Tensor((n,), "int8", scope="shared.dyn")])
        small = T.alloc_shared((10000,), "int32")
        large = T.alloc_shared((10000,), "int32")
        wide = T.alloc_tensor(ty_args=[T.Tensor((n, 4), "int32", scope="shared")])
        odd[tx] = T.Cast("int8", tx)
        small[9999 - tx] = tx * 10
        large[9999 - tx] = tx * 100
        wide[tx, T.ramp(0, 1, 4)] = T.broadcast(tx * 1000, 4)
        T.gpu_storage_sync("shared")
        other = n - 1 - tx
        X[tx] = odd[other] + small[9999 - other] + large[9999 - other] + wide[other, 3]

    x = np.zeros(7, np.int32)
    simulate(main, x)
    assert x.tolist() == [1111 * other for other in range(6, -1, -1)]


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64", "int64"])
def test_shuffles_move_any_scalar_within_their_width(dtype):
    @T.function
    def main(X: T.Tensor((32,), dtype), Y: T.Tensor((4, 32), dtype)):
        tx = T.launch_thread("threadIdx.x", 32)
        Y[0, tx] = T.gpu_warp_shuffle(T.uint32(0xFFFFFFFF), X[tx], 3, 8, 32)
        Y[1, tx] = T.gpu_warp_shuffle_up(T.uint32(0xFFFFFFFF), X[tx], 3, 8, 32)
        Y[2, tx] = T.gpu_warp_shuffle_down(T.uint32(0xFFFFFFFF), X[tx], 3, 8, 32)
        Y[3, tx] = T.gpu_warp_shuffle_xor(T.uint32(0xFFFFFFFF), X[tx], 3, 8, 32)

    def check(simulate):
        x, y, lane = numbers(32, dtype=dtype), np.zeros((4, 32), dtype), np.arange(32)
        simulate(main, x, y)
        up, down = lane - 3 * (lane % 8 >= 3), lane + 3 * (lane % 8 < 5)
        np.testing.assert_array_equal(y, x[[lane // 8 * 8 + 3, up, down, lane ^ 3]])

    in_simulation(check)


@simulated
def test_scratch_carries_values_between_kernels(simulate):
    @T.function
    def main(X: T.Tensor((n,), "float32")):
        Copy = T.alloc_tensor(ty_args=[T.Tensor((n,), "float32")])
        with T.launch_thread("blockIdx.y", n) as by:
            Copy[by] = T.sqrt(T.abs(X[by]))
        with T.launch_thread("threadIdx.z", n) as tz:
            if tz == 0:
                X[n - 1] = Copy[0]
            if tz != 0:
                X[n - 1 - tz] = Copy[tz]

    x = numbers(9)
    wanted = np.sqrt(np.abs(x))[::-1]
    simulate(main, x)
    np.testing.assert_array_equal(x, wanted)


@simulated
def test_an_assert_fails_only_where_it_is_false(simulate):
    @T.function
    def main(X: T.Tensor((4,), "float32")):
        tx = T.launch_thread("threadIdx.x", 4)
        assert X[tx] >= 0, "negative"

    simulate(main, np.float32([0, 1, 2, 3]))
    with pytest.raises(RuntimeError, match="CUDA_ERROR_LAUNCH_FAILED"):
        simulate(main, np.float32([0, 1, -2, 3]))
