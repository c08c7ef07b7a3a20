"""Where kernels start and end, their extents, and what they take from the host."""

import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from refused import assert_refused
from thread_checks import builds, check, integers, sync
from tirx_lowering.pass_manager import run_pipeline

n = T.dynamic("n", "int32")


def bound(tag):
    return {"thread_binding": tag}


def transformed(program, pipeline):
    module = tirx_mlir.from_tvm(program)
    run_pipeline(module.operation.opview, pipeline)
    return module


@T.function
def any_launch(
    gx: T.int32,
    gy: T.int32,
    gz: T.int32,
    sx: T.int32,
    sy: T.int32,
    sz: T.int32,
    out: T.Tensor((n,), "int32"),
):
    bz = T.launch_thread("blockIdx.z", gz)
    tx = T.launch_thread("threadIdx.x", sx)
    bx = T.launch_thread("blockIdx.x", gx)
    tz = T.launch_thread("threadIdx.z", sz)
    by = T.launch_thread("blockIdx.y", gy)
    ty = T.launch_thread("threadIdx.y", sy)
    at = ((((bz * gy + by) * gx + bx) * sz + tz) * sy + ty) * sx + tx
    out[at] += at + 1


@pytest.fixture(scope="module")
def any_launches():
    return [library["any_launch"] for library in builds(any_launch)]


@pytest.mark.parametrize(
    "extents", [(2, 3, 2, 5, 7, 3), (1, 1, 1, 1, 1, 1), (3, 1, 1, 1024, 1, 1), (1, 2, 1, 1, 16, 64)]
)
def test_each_thread_of_a_run_time_launch_runs_once(any_launches, extents):
    for kernel in any_launches:
        out = np.zeros(np.prod(extents), np.int32)
        kernel(*extents, out)
        np.testing.assert_array_equal(out, np.arange(out.size) + 1)


@pytest.mark.parametrize("axis", range(6))
@pytest.mark.parametrize("extent", [0, -3])
def test_an_empty_launch_does_nothing_however_large_its_other_extents(any_launches, axis, extent):
    extents, out = [70000] * 6, np.zeros(1, np.int32)
    extents[axis] = extent
    for kernel in any_launches:
        kernel(*extents, out)
    assert out[0] == 0


@pytest.mark.parametrize(
    ("extents", "complaint"),
    [
        ((1, 65536, 1, 1, 1, 1), "65536 blocks along blockIdx.y, but at most 65535"),
        ((1, 1, 65536, 1, 1, 1), "65536 blocks along blockIdx.z, but at most 65535"),
        ((1, 1, 1, 1025, 1, 1), "1025 threads along threadIdx.x, but at most 1024"),
        ((1, 1, 1, 1, 1025, 1), "1025 threads along threadIdx.y, but at most 1024"),
        ((1, 1, 1, 1, 1, 65), "65 threads along threadIdx.z, but at most 64"),
        ((1, 1, 1, 32, 11, 3), "1056 threads in a block, but at most 1024"),
    ],
)
def test_a_run_time_launch_past_a_limit_raises(any_launches, extents, complaint):
    for kernel in any_launches:
        with pytest.raises(ValueError, match=complaint):
            kernel(*extents, np.zeros(1, np.int32))


def test_a_constant_launch_past_a_limit_is_refused():
    @T.function
    def main(out: T.Tensor((1,), "int32")):
        with T.launch_thread("blockIdx.x", T.int64(1 << 31)):
            out[0] = 1

    assert_refused(main, "2147483648 blocks along blockIdx.x", at="launch_thread")


@pytest.mark.parametrize(
    "block", [(1, 1, 1), (3, 1, 1), (48, 1, 1), (100, 1, 1), (5, 7, 3)], ids=str
)
def test_blocks_of_odd_shapes_reverse_their_threads(block):
    sx, sy, sz = block
    count = sx * sy * sz

    @T.function
    def main(x: T.Tensor((3, count), "int32"), out: T.Tensor((3, count), "int32")):
        T.device_entry(launch=T.cuda.LaunchConfig(grid=(1, 1, 3), block=block))
        row = T.cuda.block_idx("z")
        me = (T.cuda.thread_idx("z") * sy + T.cuda.thread_idx("y")) * sx + T.cuda.thread_idx("x")
        slots = T.alloc_shared((count,), "int32")
        slots[me] = x[row, me]
        sync()
        out[row, me] = slots[count - 1 - me]

    x = integers(3, count)
    check(main, [x], x[:, ::-1])


def test_constant_empty_launches_do_nothing():
    @T.function
    def main(out: T.Tensor((1,), "int32")):
        with T.launch_thread("blockIdx.x", 0), T.launch_thread("threadIdx.x", 4):
            out[0] = 1
        with T.launch_thread("blockIdx.x", 2), T.launch_thread("threadIdx.y", 0) as ty:
            held = out[ty]
            sync()
            out[0] = held + 1

    check(main, [], np.int32([7]))


def test_an_extent_is_not_divided_by_zero_for_an_empty_grid():
    @T.function
    def main(blocks: T.int32, out: T.Tensor((8,), "int32")):
        bx = T.launch_thread("blockIdx.x", blocks)
        tx = T.launch_thread("threadIdx.x", 8 // blocks)
        out[tx * blocks + bx] = bx

    check(main, [0], np.full(8, 7, np.int32))
    check(main, [2], np.int32([0, 1] * 4))


def test_an_inner_extent_may_be_chosen_by_a_condition():
    @T.function
    def main(size: T.int32, out: T.Tensor((8,), "int32")):
        T.launch_thread("blockIdx.x", 1)
        tx = T.launch_thread("threadIdx.x", 16 // size if size > 0 else 1)
        out[tx] = 0

    check(main, [4], np.int32([0] * 4 + [7] * 4))
    check(main, [0], np.int32([0] + [7] * 7))


def test_extents_of_64_bits_give_indices_of_64_bits():
    @T.function
    def main(count: T.int64, out: T.Tensor((2, 3), "int64")):
        bx = T.launch_thread("blockIdx.x", count)
        tx = T.launch_thread("threadIdx.x", T.int64(3))
        out[bx, tx] = (bx << 40) + (tx << 33)

    check(main, [2], (np.arange(2)[:, None] << 40) + (np.arange(3) << 33))
    with pytest.raises(ValueError, match="4294967298 blocks"):
        run(main, (1 << 32) + 2, np.zeros((2, 3), np.int64))


def test_unsigned_extents_keep_their_top_bit():
    @T.function
    def main(blocks: T.uint32, out: T.Tensor((2, 200), "int32")):
        with T.launch_thread("blockIdx.x", blocks) as bx:
            tx = T.launch_thread("threadIdx.x", T.uint8(200))
            out[bx, tx] = T.Cast("int32", tx)
        for j in T.parallel(T.uint8(1), T.uint8(200), annotations=bound("threadIdx.x")):
            out[1, j] = -T.Cast("int32", j)

    check(main, [2], np.int32([np.arange(200), -np.arange(200)]))
    with pytest.raises(ValueError, match="3000000000 blocks"):
        run(main, 3_000_000_000, np.zeros((2, 200), np.int32))


def test_kernels_in_host_loops_and_branches_pass_data_through_scratch():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def rotate(source: T.Tensor((n,), "int32"), target: T.Tensor((n,), "int32"), by: T.int32):
            bx = T.launch_thread("blockIdx.x", T.ceildiv(n, 16))
            tx = T.launch_thread("threadIdx.x", 16)
            if bx * 16 + tx < n:
                target[bx * 16 + tx] = source[(bx * 16 + tx + by) % n]

        @T.function
        def main(x: T.Tensor((50,), "int32"), rounds: T.int32, out: T.Tensor((50,), "int32")):
            scratch = T.alloc_tensor(ty_args=[T.Tensor((50,), "int32")])
            Module.rotate(x, out, 0)
            for step in range(rounds):
                if step == 4:
                    break
                Module.rotate(out, scratch, step)
                if step % 2 == 0:
                    with T.launch_thread("threadIdx.x", 50) as tx:
                        out[tx] = scratch[tx] + step
                else:
                    with T.launch_thread("blockIdx.y", 50) as by:
                        out[by] = -scratch[by]

    x = expected = integers(50)
    for step in range(4):
        expected = -np.roll(expected, -step) if step % 2 else np.roll(expected, -step) + step
    check(Module, [x, 9], expected)


def test_a_kernel_sees_the_hosts_scalars_as_they_are_at_its_launch():
    @T.function
    def main(scale: T.float32, flip: T.bool, out: T.Tensor((4, 8), "float32")):
        width: T.int32 = 1
        offset: T.float32 = 0.5
        is_odd: T.bool = flip
        for row in range(4):
            with T.launch_thread("blockIdx.x", 1), T.launch_thread("threadIdx.x", width) as tx:
                out[row, tx] = T.Select(is_odd, -offset, offset) * scale + T.Cast("float32", width)
            width *= 2
            offset += 1.0
            is_odd = not is_odd

    expected = np.full((4, 8), 7, np.float32)
    for row in range(4):
        expected[row, : 1 << row] = (row + 0.5) * (2 if row % 2 else -2) + (1 << row)
    check(main, [2.0, True], expected)


def test_scratch_of_one_element_stays_on_the_device():
    @T.function
    def main(x: T.Tensor((4,), "int32"), out: T.Tensor((4,), "int32")):
        total = T.alloc_tensor(ty_args=[T.Tensor((1,), "int32")])
        with T.launch_thread("threadIdx.x", 1):
            total[0] = x[0] + x[3]
        with T.launch_thread("threadIdx.x", 4) as tx:
            out[tx] = total[0] * tx

    check(main, [np.int32([1, 0, 0, 2])], np.int32([0, 3, 6, 9]))
    module = transformed(main, "tirx-to-gpu")
    between_kernels = str(module).split("gpu.terminator")[1].split("gpu.launch")[0]
    assert "tirx.load" not in between_kernels


def test_each_kernel_has_its_own_copy_of_tensors_declared_by_the_host():
    @T.inline
    def launch(x, out, mine, view, slots, sign):
        with T.launch_thread("blockIdx.x", 3) as bx, T.launch_thread("threadIdx.x", 40) as tx:
            row = bx * 2 + (sign + 1) // 2
            view[0] = x[row, tx]
            slots[tx] = mine[0] * sign
            sync()
            out[row, tx] = mine[0] + slots[39 - tx]

    @T.function
    def main(x: T.Tensor((6, 40), "int32"), out: T.Tensor((6, 40), "int32")):
        mine = T.alloc_local((1,), "int32")
        view = T.decl_tensor(mine.data, ty_args=[T.Tensor((1,), "int32", scope="local")])
        slots = T.alloc_shared((40,), "int32")
        launch(x, out, mine, view, slots, 1)
        launch(x, out, mine, view, slots, -1)

    x = integers(6, 40)
    check(main, [x], x + x[:, ::-1] * np.int32([[-1], [1]] * 3))


def test_a_kernel_cannot_write_a_variable_of_the_host():
    @T.function
    def main() -> T.int32:
        total: T.int32 = 0
        with T.launch_thread("threadIdx.x", 4) as tx:
            total += tx
        return total

    assert_refused(main, "cannot share a 'local' tensor with the host", at="total += tx")


def test_sibling_nests_share_the_largest_extent():
    @T.function
    def main(x: T.Tensor((2, 48), "int32"), some: T.int32, out: T.Tensor((2, 20), "int32")):
        bx = T.launch_thread("blockIdx.x", 2)
        slots = T.alloc_shared((48,), "int32")
        with T.launch_thread("threadIdx.x", 48) as tx:
            slots[tx] = x[bx, tx]
        sync()
        with T.launch_thread("threadIdx.x", some) as tx:
            out[bx, tx] = slots[tx] + slots[47 - tx]

    x = integers(2, 48)
    expected = (x + x[:, ::-1])[:, :20]
    expected[:, 17:] = 7
    check(main, [x, 17], expected)


def barrier_in_a_nest(extent):
    @T.function
    def main(some: T.int32, out: T.Tensor((64,), "int32")):
        T.launch_thread("blockIdx.x", 1)
        with T.launch_thread("threadIdx.x", some if extent is None else extent) as tx:
            out[tx] = tx
            T.cuda.cta_sync()
        sync()
        with T.launch_thread("threadIdx.x", 64) as tx:
            out[tx] += 1

    return main


def test_a_barrier_that_part_of_a_block_would_skip_is_refused():
    assert_refused(barrier_in_a_nest(32), "a barrier needs the whole block", at="cta_sync")
    check(barrier_in_a_nest(None), [64], np.arange(64, dtype=np.int32) + 1)
    with pytest.raises(ValueError, match="its nest has fewer threads"):
        run(barrier_in_a_nest(None), 32, np.zeros(64, np.int32))


@T.function
def transpose(x: T.Tensor((n, 5, 12), "int32"), out: T.Tensor((n, 12, 5), "int32")):
    for b in T.parallel(n, annotations=bound("blockIdx.x")):
        tile = T.alloc_shared((5, 12), "int32")
        for i in T.parallel(5, annotations=bound("threadIdx.y")):
            for j in T.parallel(3, 15, annotations=bound("threadIdx.x")):
                tile[i, j - 3] = x[b, i, j - 3]
        sync()
        with T.launch_thread("threadIdx.x", 5) as i, T.launch_thread("threadIdx.y", 12) as j:
            out[b, j, i] = tile[i, j]


@pytest.mark.parametrize(
    "pairs", ["", "threadIdx.x=threadIdx.y,threadIdx.y=threadIdx.x", "blockIdx.x=blockIdx.z"]
)
def test_thread_bound_loops_give_the_same_result_on_other_axes(pairs):
    module = transformed(transpose, f"tirx-remap-thread-axes{{map={pairs}}}")
    assert (str(module) == str(tirx_mlir.from_tvm(transpose))) == (not pairs)
    x = integers(3, 5, 12)
    for library in builds(module):
        out = np.zeros((3, 12, 5), np.int32)
        library["transpose"](x, out)
        np.testing.assert_array_equal(out, x.transpose(0, 2, 1))


def test_continue_in_a_thread_bound_loop_skips_only_that_loops_body():
    @T.function
    def main(out: T.Tensor((2, 6), "int32")):
        for ty in T.parallel(2, annotations=bound("threadIdx.y")):
            for tx in T.parallel(5, annotations=bound("threadIdx.x")):
                if tx % 2 == 0:
                    continue
                out[ty, tx] = tx
            if ty == 0:
                continue
            out[ty, 5] = 0

    check(main, [], np.int32([[7, 1, 7, 3, 7, 7], [7, 1, 7, 3, 7, 0]]))


def test_kernels_run_inside_a_parallel_loop_of_the_host():
    @T.function
    def main(out: T.Tensor((4, 3, 9), "int32")):
        for row in T.parallel(4):
            with T.launch_thread("blockIdx.x", 3) as bx, T.launch_thread("threadIdx.x", 9) as tx:
                out[row, bx, tx] = (row * 3 + bx) * 9 + tx

    check(main, [], np.arange(108, dtype=np.int32).reshape(4, 3, 9))
