"""Each schedule primitive leaves the results as they were."""

import platform

import pytest
from tvm import s_tir, te, topi

import tirx_mlir
from beside_tvm import assert_agrees_with_tvm, numbers
from random_schedules import random_schedule
from tirx_mlir.artifacts import Artifacts


@pytest.mark.parametrize("seed", range(24))
def test_a_random_schedule(seed):
    plain, scheduled, arrays = random_schedule(seed)
    assert_agrees_with_tvm(scheduled, *arrays, reference=plain)


def test_cached_indices_of_several_dimensions():
    x = te.placeholder((6, 35), "int32")
    schedule = s_tir.Schedule(te.create_prim_func([x, topi.reshape(x, (10, 21))]))
    schedule.cache_index(schedule.get_sblock("T_reshape"), "global")
    assert_agrees_with_tvm(schedule.mod, numbers(6, 35), numbers(10, 21))


def rolling_buffer(schedule, pad, dense, shift):
    schedule.compute_at(pad, schedule.get_loops(dense)[0])
    schedule.rolling_buffer(pad, 0)


def loop_partition(schedule, pad, dense, shift):
    schedule.loop_partition(schedule.get_loops(shift)[0], [2, 3, None])


def reindex(schedule, pad, dense, shift):
    schedule.reindex(dense, ("read", 0))
    schedule.reindex(dense, ("write", 0))


def reindex_cache(schedule, pad, dense, shift):
    schedule.reindex_cache_read(shift, 0, "local", lambda i, j: (j, i))


def padded_layout(schedule, pad, dense, shift):
    schedule.transform_layout(dense, ("write", 0), lambda i, j: (j // 4, i, j % 4), pad_value=0)


def block_layout(schedule, pad, dense, shift):
    schedule.transform_block_layout(shift, lambda i, j: (j, i // 2, i % 2))


def decompose_padding(schedule, pad, dense, shift):
    schedule.decompose_padding(pad, schedule.get_loops(pad)[0])


def scopes_and_alignment(schedule, pad, dense, shift):
    schedule.compute_at(pad, schedule.get_loops(dense)[0])
    schedule.set_scope(pad, 0, "shared")
    schedule.storage_align(pad, 0, 0, 16, 3)
    schedule.unsafe_set_dtype(dense, 0, "int64")


def blockized_reduction(schedule, pad, dense, shift):
    _, j, _, k = schedule.get_loops(dense)
    schedule.blockize(schedule.split(k, [None, 4])[1])
    schedule.parallel(j)


def threads_with_shared_memory(schedule, pad, dense, shift):
    i, j = schedule.get_loops(shift)
    schedule.compute_at(dense, j)
    schedule.compute_at(pad, i)
    schedule.set_scope(pad, 0, "shared")
    schedule.set_scope(dense, 0, "local")
    fetch = schedule.fuse(*schedule.get_loops(pad)[1:])
    schedule.bind(schedule.split(fetch, [None, 6])[1], "threadIdx.x")
    schedule.bind(i, "blockIdx.x")
    schedule.bind(j, "threadIdx.x")


@pytest.mark.parametrize(
    "apply",
    [
        *(rolling_buffer, loop_partition, reindex, reindex_cache),
        *(padded_layout, block_layout, decompose_padding, scopes_and_alignment),
        *(blockized_reduction, threads_with_shared_memory),
    ],
)
def test_a_primitive(apply):
    x, w = te.placeholder((8, 12), "int32"), te.placeholder((3, 6, 12), "int32")
    padded = topi.nn.pad(x, (1, 0), (1, 0))
    r, k = te.reduce_axis((0, 3)), te.reduce_axis((0, 12))
    dense = te.compute((8, 6), lambda i, j: te.sum(padded[i + r, k] * w[r, j, k], axis=[r, k]))
    plain = te.create_prim_func([x, w, dense + 1])
    schedule = s_tir.Schedule(plain)
    apply(schedule, *schedule.get_child_blocks(schedule.get_sblock("root")))
    arrays = numbers(8, 12), numbers(3, 6, 12), numbers(8, 6)
    assert_agrees_with_tvm(schedule.mod, *arrays, reference=plain)


def tensorized_dense(intrinsic):
    x, w = te.placeholder((4, 16), "uint8"), te.placeholder((2, 4, 16, 4), "int8")
    k = te.reduce_axis((0, 16))

    def element(i, j):
        return te.sum(
            x[i, k].astype("int32") * w[j // 16, k // 4, j % 16, k % 4].astype("int32"), k
        )

    schedule = s_tir.Schedule(te.create_prim_func([x, w, te.compute((4, 32), element)]))
    (block,) = schedule.get_child_blocks(schedule.get_sblock("root"))
    _, j, k_loop = schedule.get_loops(block)
    (_, lanes), (steps, quad) = schedule.split(j, [None, 16]), schedule.split(k_loop, [None, 4])
    schedule.reorder(steps, lanes, quad)
    schedule.decompose_reduction(block, steps)
    schedule.tensorize(lanes, intrinsic)
    return schedule.mod


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the intrinsics are x86's")
@pytest.mark.parametrize(
    ("intrinsic", "instruction"),
    [("VNNI_DOT_16x4_INTRIN", "vpdpbusd"), ("AVX512_DOT_16x4_INTRIN", "vpmaddubsw")],
)
def test_tvms_x86_intrinsics_become_their_instructions(intrinsic, instruction):
    from tvm.s_tir.tensor_intrin import x86  # This takes many seconds.

    program = tensorized_dense(getattr(x86, intrinsic))
    assembly = Artifacts.of(tirx_mlir.from_tvm(program), "cpu:cascadelake").assembly().decode()
    assert instruction in assembly
