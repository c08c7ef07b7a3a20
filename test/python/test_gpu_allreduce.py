"""`gpu_thread_allreduce` for every way that its threads can lie in a block."""

import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from both_targets import assemble, run_and_assemble
from kernels import run
from refused import assert_refused
from tirx_lowering.pass_manager import run_pipeline

rng = np.random.default_rng(3)


def all_sum(value, result, axes):
    zero, add = T.int32(0), T.Lambda([T.int32, T.int32], lambda a, b: (a + b,))
    return T.gpu_thread_allreduce(add, (zero,), (value,), T.bool(True), (result[0],), axes)


def compose(scale, shift, results, axes):
    """Composing `x -> scale * x + shift` is associative, but neither commutative nor separable."""
    after = T.Lambda([T.uint32] * 4, lambda a, b, c, d: (a * c, b * c + d))
    identity, places = (T.uint32(1), T.uint32(0)), [result[0] for result in results]
    return T.gpu_thread_allreduce(after, identity, (scale, shift), T.bool(True), places, axes)


def composed(maps, axes):
    """`compose` in numpy, over maps indexed by z, y, x."""
    along = sorted("zyx".index(axis) for axis in axes)
    lined_up = np.moveaxis(maps, along, range(len(along)))
    scale, shift = np.uint32(1), np.uint32(0)
    for position in np.ndindex(lined_up.shape[: len(along)]):
        c, d = lined_up[position][..., :1], lined_up[position][..., 1:]
        scale, shift = scale * c, shift * c + d
    return np.broadcast_to(np.expand_dims(np.concatenate([scale, shift], -1), along), maps.shape)


def random_maps(*shape):
    return rng.integers(0, 1 << 32, (*shape, 2), np.uint32) | np.uint32([1, 0])


def pick(axes, **variables):
    return [variables[axis] for axis in axes]


@pytest.mark.parametrize(
    ("shape", "axes", "uses"),
    [
        ((1, 5, 1), "x", []),
        ((8, 5, 1), "x", ["shfl"]),
        ((32, 3, 1), "x", ["shfl"]),
        ((7, 4, 1), "x", ["shfl"]),
        ((1, 4, 3), "y", ["shfl"]),
        ((96, 2, 1), "x", ["shfl", "bar"]),
        ((16, 4, 2), "yx", ["shfl", "bar"]),
        ((75, 1, 1), "x", ["shfl", "bar"]),
        ((352, 2, 1), "x", ["shfl", "bar"]),
        ((1024, 1, 1), "x", ["shfl", "bar"]),
        ((333, 1, 1), "x", ["shfl", "bar"]),
        ((24, 3, 1), "x", ["bar"]),
        ((32, 5, 1), "y", ["bar"]),
        ((3, 5, 7), "xz", ["bar"]),
    ],
)
def test_values_combine_in_thread_order_in_each_round_of_a_loop(shape, axes, uses):
    X, Y, Z = shape

    @T.function
    def main(A: T.Tensor((3, Z, Y, X, 2), "uint32"), B: T.Tensor((3, Z, Y, X, 2), "uint32")):
        z = T.launch_thread("threadIdx.z", Z)
        x = T.launch_thread("threadIdx.x", X)
        y = T.launch_thread("threadIdx.y", Y)
        scale = T.alloc_local((1,), "uint32")
        shift = T.alloc_local((1,), "uint32")
        for i in range(3):
            compose(A[i, z, y, x, 0], A[i, z, y, x, 1], (scale, shift), pick(axes, x=x, y=y, z=z))
            B[i, z, y, x, 0] = scale[0]
            B[i, z, y, x, 1] = shift[0]

    a = random_maps(3, Z, Y, X)
    b = np.zeros_like(a)
    run(main, a, b)
    np.testing.assert_array_equal(b, [composed(maps, axes) for maps in a])
    ptx = assemble(main)
    assert [name for name in ("shfl", "bar") if f"\t{name}" in ptx] == uses


def test_extents_may_be_known_only_at_run_time():
    n, m = T.dynamic("n", "int32"), T.dynamic("m", "int32")

    @T.function
    def main(A: T.Tensor((1, m, n, 2), "uint32"), B: T.Tensor((1, m, n, 2), "uint32")):
        y = T.launch_thread("threadIdx.y", m)
        x = T.launch_thread("threadIdx.x", n)
        scale = T.alloc_local((1,), "uint32")
        shift = T.alloc_local((1,), "uint32")
        compose(A[0, y, x, 0], A[0, y, x, 1], (scale, shift), (x,))
        B[0, y, x, 0] = scale[0]
        B[0, y, x, 1] = shift[0]

    for rows, columns in [(1, 1), (3, 37), (1, 1024), (9, 2)]:
        a = random_maps(1, rows, columns)
        b = np.zeros_like(a)
        run(main, a, b)
        np.testing.assert_array_equal(b, composed(a, "x"))
    assemble(main)


@pytest.mark.parametrize("count", [16, 100, 512])
def test_argmax_has_values_of_several_dtypes_and_skips_inactive_threads(count):
    def better(best, at, seen, value, index, also_seen):
        wins = value > best
        return T.Select(wins, value, best), T.Select(wins, index, at), seen | also_seen

    def argmax(value, index, wanted, best, at, seen):
        combine = T.Lambda([T.float16, T.int64, T.bool] * 2, better)
        identity = T.float16(-np.inf), T.int64(-1), T.bool(False)
        own, places = (value, T.int64(index), T.bool(True)), (best[0], at[0], seen[0])
        return T.gpu_thread_allreduce(combine, identity, own, wanted, places, (index,))

    @T.function
    def main(A: T.Tensor((3, count), "float16"), B: T.Tensor((3, count, 3), "float32")):
        row = T.launch_thread("blockIdx.x", 3)
        x = T.launch_thread("threadIdx.x", count)
        best = T.alloc_local((1,), "float16")
        at = T.alloc_local((1,), "int64")
        seen = T.alloc_local((1,), "bool")
        argmax(A[row, x], x, x < row * 7, best, at, seen)
        B[row, x, 0] = T.cast(best[0], "float32")
        B[row, x, 1] = T.cast(at[0], "float32")
        B[row, x, 2] = T.cast(seen[0], "float32")

    # Few distinct numbers, so that ties must go to the first.
    a, b = rng.integers(0, 4, (3, count)).astype(np.float16), np.zeros((3, count, 3), np.float32)
    run_and_assemble(main, a, b)
    expected = [[-np.inf, -1, 0]] + [
        [a[r, : r * 7].max(), a[r, : r * 7].argmax(), 1] for r in (1, 2)
    ]
    np.testing.assert_array_equal(b, np.broadcast_to(np.array(expected)[:, None], b.shape))


def test_groups_of_one_warp_may_take_different_branches():
    @T.function
    def main(A: T.Tensor((8, 8), "int32")):
        T.device_entry(launch=T.cuda.LaunchConfig(grid=1, block=(8, 8)))
        x = T.cuda.thread_idx("x")
        y = T.cuda.thread_idx("y")
        total = T.alloc_local((1,), "int32")
        if y % 3 == 0:
            all_sum(A[y, x], total, (x, T.int32(0)))
            A[y, x] = total[0]

    a = rng.integers(0, 100, (8, 8), np.int32)
    expected = np.where(np.arange(8)[:, None] % 3 == 0, a.sum(1, keepdims=True), a)
    run_and_assemble(main, a)
    np.testing.assert_array_equal(a, expected)


def test_an_axis_launched_elsewhere_in_the_kernel_counts():
    @T.function
    def main(A: T.Tensor((4,), "int32"), B: T.Tensor((16, 4), "int32")):
        y = T.launch_thread("threadIdx.y", 4)
        total = T.alloc_local((1,), "int32")
        all_sum(A[y], total, (y,))
        with T.launch_thread("threadIdx.x", 16) as x:
            B[x, y] = total[0]

    b = np.zeros((16, 4), np.int32)
    run_and_assemble(main, np.int32([1, 20, 300, 4000]), b)
    assert (b == 4321).all()


def test_a_loop_bound_to_threads_can_be_reduced_over():
    @T.function
    def main(A: T.Tensor((64,), "int32")):
        for x in T.serial(64, annotations={"thread_binding": "threadIdx.x"}):
            total = T.alloc_local((1,), "int32")
            all_sum(A[x], total, (x,))
            A[x] = total[0]

    a = np.arange(64, dtype=np.int32)
    run_and_assemble(main, a)
    assert (a == 2016).all()


def test_each_virtual_thread_has_a_reduction_of_its_own():
    @T.function
    def main(A: T.Tensor((3, 64), "int32")):
        x = T.launch_thread("threadIdx.x", 64)
        row = T.launch_thread("vthread.x", 3)
        total = T.alloc_local((1,), "int32")
        all_sum(A[row, x], total, (x,))
        A[row, x] = total[0]

    a = rng.integers(0, 100, (3, 64), np.int32)
    expected = np.broadcast_to(a.sum(1, keepdims=True), a.shape)
    run_and_assemble(main, a)
    np.testing.assert_array_equal(a, expected)


def test_the_axes_of_a_reduction_cannot_be_remapped_under_it():
    @T.function
    def main(A: T.Tensor((2, 32), "int32")):
        y = T.launch_thread("threadIdx.y", 2)
        x = T.launch_thread("threadIdx.x", 32)
        total = T.alloc_local((1,), "int32")
        all_sum(A[y, x], total, (x,))

    module = tirx_mlir.from_tvm(main).operation.opview
    with pytest.raises(tirx_mlir.CompileError, match=r"relies on which axis is 'threadIdx\.x'"):
        run_pipeline(module, "tirx-remap-thread-axes{map=threadIdx.x=threadIdx.z}")


def test_a_helper_function_reduces_over_whatever_block_calls_it():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def block_total(value: T.int32) -> T.int32:
            total = T.alloc_local((1,), "int32")
            all_sum(value, total, (T.cuda.thread_idx("x"),))
            return total[0]

        @T.function
        def main(A: T.Tensor((50,), "int32")):
            x = T.launch_thread("threadIdx.x", 50)
            A[x] = Module.block_total(A[x])

    a = np.arange(50, dtype=np.int32)
    run_and_assemble(Module, a)
    assert (a == 1225).all()


def test_an_axis_that_is_not_of_the_block_is_refused():
    @T.function
    def main(A: T.Tensor((4,), "int32")):
        block = T.launch_thread("blockIdx.x", 4)
        total = T.alloc_local((1,), "int32")
        all_sum(A[block], total, (block,))

    assert_refused(main, "must be a threadIdx variable", at="all_sum")


@pytest.mark.parametrize("count", [1, 20, 64])
def test_a_nest_smaller_than_the_block_reduces_only_its_own_threads(count):
    lesser = T.Lambda([T.int32, T.int32], lambda a, b: (T.min(a, b),))

    @T.function
    def main(X: T.Tensor((2, 64), "int32"), n: T.int32):
        row = T.launch_thread("threadIdx.y", 2)
        least = T.alloc_local((1,), "int32")
        with T.launch_thread("threadIdx.x", 64) as i:
            X[row, i] += 1
        with T.launch_thread("threadIdx.x", n) as j:
            T.gpu_thread_allreduce(
                lesser, (T.int32(1000),), (X[row, j],), T.bool(True), (least[0],), (j,)
            )
            X[row, j] = least[0]

    x = rng.integers(100, 999, (2, 64), np.int32)
    wanted = x + 1
    wanted[:, :count] = wanted[:, :count].min(axis=1, keepdims=True)
    run_and_assemble(main, x, count)
    np.testing.assert_array_equal(x, wanted)
