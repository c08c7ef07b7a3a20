"""GPU schedules written by hand: virtual threads, pipelines, reductions and explicit barriers."""

import numpy as np
import pytest
import tvm
from tvm import s_tir, topi
from tvm.s_tir.dlight import gpu
from tvm.script import tirx as T

from beside_tvm import numbers
from scheduled_kernels import TARGET, check, function_of, under_dlight


def tiled_matmul(rows, columns, depth, virtual=2, stages=0):
    shapes = ((rows, depth), "int32"), ((depth, columns), "int32")
    schedule = s_tir.Schedule(function_of(topi.matmul, *shapes, index_dtype=None))
    i, j, k = schedule.get_loops(block := schedule.get_sblock("T_matmul"))
    i, j = schedule.split(i, [None, virtual, 4, 2]), schedule.split(j, [None, virtual, 4, 2])
    k = schedule.split(k, [None, 8])
    schedule.reorder(i[0], j[0], i[1], j[1], i[2], j[2], k[0], k[1], i[3], j[3])
    schedule.bind(schedule.fuse(i[0], j[0]), "blockIdx.x")
    schedule.bind(i[1], "vthread.y")
    schedule.bind(j[1], "vthread.x")
    schedule.bind(thread := schedule.fuse(i[2], j[2]), "threadIdx.x")
    schedule.reverse_compute_at(schedule.cache_write(block, 0, "local"), thread)
    for operand in (0, 1):
        schedule.compute_at(fetch := schedule.cache_read(block, operand, "shared"), k[0], True)
        parts = schedule.split(schedule.fuse(*schedule.get_loops(fetch)[-2:]), [None, 16, 4])
        schedule.bind(parts[1], "threadIdx.x")
        schedule.vectorize(parts[2])
        if not stages:
            schedule.storage_align(fetch, 0, -2, 8, 4)
            schedule.annotate(fetch, "double_buffer_scope", 0)
    schedule.decompose_reduction(block, k[0])
    if stages:
        schedule.annotate(k[0], "software_pipeline_stage", [0, 0, stages])
        schedule.annotate(k[0], "software_pipeline_order", [0, 1, 2])
        schedule.annotate(k[0], "software_pipeline_async_stages", [0])
    x, w = numbers(rows, depth), numbers(depth, columns)
    return schedule.mod, [x, w], x @ w


def lowered_by_tvm(module, *names):
    with TARGET:
        return tvm.transform.Sequential([getattr(s_tir.transform, name)() for name in names])(
            module
        )


def test_virtual_threads_share_one_fetch():
    ptx = check(*tiled_matmul(32, 32, 256))
    assert ptx.count("bar.sync") == 2
    assert ptx.count("ld.global.nc.v") == ptx.count("ld.global") == 4


def test_virtual_threads_on_ragged_edges():
    check(*tiled_matmul(21, 35, 13))


def test_a_pipeline_that_tvm_has_built_copies_asynchronously():
    program, inputs, expected = tiled_matmul(16, 16, 64, virtual=1, stages=2)
    program = lowered_by_tvm(
        program,
        *("PlanAndUpdateBufferAllocationLocation", "ConvertBlocksToOpaque"),
        *("CompactBufferAllocation", "InjectSoftwarePipeline"),
    )
    ptx = check(program, inputs, expected)
    assert all(f"cp.async.{name}" in ptx for name in ("cg", "commit_group", "wait_group 2"))


def reduced(compute, dtype, threads, rows=1, along="x", inner=1, scope="global"):
    """A reduction of 11 rows of 90: `threads` to a row, `rows` to a block, `inner` to a thread."""
    schedule = s_tir.Schedule(function_of(compute, ((11, 90), dtype), index_dtype=None))
    block, *readers = schedule.get_child_blocks(schedule.get_sblock("root"))
    i, k = schedule.get_loops(block)
    i, k = schedule.split(i, [None, rows, inner]), schedule.split(k, [None, threads])
    schedule.reorder(*k, i[2])
    schedule.bind(i[0], "blockIdx.x")
    schedule.bind(i[1], "threadIdx.y" if along == "x" else "threadIdx.x")
    schedule.bind(k[1], f"threadIdx.{along}")
    for reader in readers:
        schedule.reverse_compute_at(reader, i[1], True)
        for number in range(len(schedule.get(block).writes)):
            schedule.set_scope(block, number, scope)
    return schedule.mod


@pytest.mark.parametrize(
    ("name", "dtype", "options"),
    [
        ("sum", "float32", {"threads": 32}),
        ("sum", "int64", {"threads": 20, "rows": 3}),
        ("sum", "int32", {"threads": 7, "rows": 5, "along": "y"}),
        ("max", "float16", {"threads": 100}),
        ("min", "uint8", {"threads": 8, "rows": 2, "inner": 3}),
        ("any", "bool", {"threads": 64}),
        ("argmax", "float32", {"threads": 32, "scope": "local"}),
        ("argmin", "int32", {"threads": 24, "rows": 2, "scope": "shared"}),
        ("argmax", "int32", {"threads": 32}),
    ],
    ids=str,
)
def test_a_reduction_across_threads(name, dtype, options):
    x = np.random.default_rng(0).integers(0, 200, (11, 90))
    x = x == 0 if dtype == "bool" else x.astype(dtype)
    expected = getattr(np, name)(x, 1).astype("int32" if "arg" in name else dtype)
    program = reduced(lambda x: getattr(topi, name)(x, 1), dtype, **options)
    check(program, [x], expected)


def test_an_init_that_is_not_zero_counts_once():
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((3, 64), "int32"), Y: T.Buffer((3,), "int32")):
        for row in T.thread_binding(3, "blockIdx.x"):
            for thread in T.thread_binding(64, "threadIdx.x"):
                with T.sblock("sum"):
                    i, k = T.axis.remap("SR", [row, thread])
                    with T.init():
                        Y[i] = X[i, 3]
                    Y[i] += X[i, k]

    x = numbers(3, 64)
    check(main, [x], x.sum(1, np.int32) + x[:, 3])


def test_tvms_own_lowering_of_a_reduction():
    x = numbers(3, 90)
    program = under_dlight(
        function_of(lambda x: topi.argmax(x, 1), (x.shape, "int32"), index_dtype=None),
        gpu.GeneralReduction(),
    )
    check(lowered_by_tvm(program, "LowerCrossThreadReduction"), [x], x.argmax(1).astype(np.int32))


def test_a_branch_of_some_threads_is_cut_at_its_barriers():
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((40,), "int32"), Y: T.Buffer((40,), "int32")):
        for thread in T.thread_binding(64, "threadIdx.x"):
            ring = T.alloc_buffer((40,), "int32", scope="shared")
            if thread < 40:
                own: T.let[T.int32] = X[thread]
                Y[thread] = 0
                for step in range(3):
                    ring[thread] = own + step
                    Y[thread] += ring[(thread + 33) % 40] * own

    x = numbers(40)
    check(main, [x], (3 * np.roll(x, 7) + 3) * x)


def test_a_hand_threaded_region_keeps_its_own_barriers_and_may_be_left():
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((64,), "int32"), Y: T.Buffer((64,), "int32")):
        thread = T.launch_thread("threadIdx.x", 64)
        staged = T.alloc_buffer((64,), "int32", scope="shared")
        for step in range(X[0] + 5):
            with T.attr(0, "hand_threaded", 0):
                if step == 1:
                    break
                staged[X[thread]] = thread
                T.tvm_storage_sync("shared")
                Y[thread] = staged[thread]
                T.tvm_storage_sync("shared")

    x = np.random.default_rng(0).permutation(64).astype(np.int32)
    check(main, [x], np.argsort(x).astype(np.int32))


def test_an_update_outside_the_thread_loops_happens_once():
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((64,), "int32"), Y: T.Buffer((1,), "int32")):
        staged = T.sblock_alloc_buffer((64,), "int32", scope="shared")
        for _block in T.thread_binding(1, "blockIdx.x"):
            for thread in T.thread_binding(64, "threadIdx.x"):
                with T.sblock("square"):
                    i = T.axis.spatial(64, thread)
                    staged[i] = X[i] * X[i]
            for step in range(64):
                with T.sblock("sum"):
                    k = T.axis.reduce(64, step)
                    with T.init():
                        Y[0] = 0
                    Y[0] += staged[k]

    x = numbers(64)
    check(main, [x], np.int32([x @ x]))
