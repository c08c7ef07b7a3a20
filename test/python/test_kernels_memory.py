"""Shared and local tensors of kernels, and the types that they hold."""

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

from thread_checks import check, floats, integers, sync

n = T.dynamic("n", "int32")
WARPS = pytest.mark.parametrize("warps", [False, True], ids=["plain", "beside-warp-ops"])


def same(value, warps):
    """The value itself, but through a shuffle, which makes its warp run as one vector."""
    return T.gpu_warp_shuffle_xor(T.gpu_warp_activemask(), value, 0, 32, 32) if warps else value


def test_dynamic_shared_memory_of_run_time_size_is_carved_into_views():
    @T.function
    def main(x: T.Tensor((2, n), "float32"), out: T.Tensor((2, n), "float32")):
        bx = T.launch_thread("blockIdx.x", 2)
        tx = T.launch_thread("threadIdx.x", n)
        pool = T.alloc_tensor(ty_args=[T.Tensor((n * 6,), "uint8", scope="shared.dyn")])
        values = T.decl_tensor(pool.data, ty_args=[T.Tensor((n,), "float32", scope="shared.dyn")])
        order = T.decl_tensor(
            T.address_of(pool[n * 4]), ty_args=[T.Tensor((n,), "int16", scope="shared.dyn")]
        )
        values[tx] = x[bx, tx]
        order[n - 1 - tx] = T.Cast("int16", tx)
        sync()
        out[bx, tx] = values[T.Cast("int32", order[tx])] + T.Cast("float32", pool[tx * 4])

    for width in (1, 37):
        x = floats(2, width)
        check(main, [x], x[:, ::-1] + x.view(np.uint8)[:, ::4])


@pytest.mark.parametrize(
    "layout",
    [
        T.TileLayout(T.S[(2, 4, 2, 4) : (32, 4, 16, 1)]),
        T.ComposeLayout(0, 3, 3, T.TileLayout(T.S[(8, 8) : (8, 1)])),
        T.TileLayout(T.S[(8, 8) : (9, 1)] + 3),
    ],
    ids=["tiled", "swizzled", "padded"],
)
def test_shared_and_local_tensors_follow_their_layouts(layout):
    @T.function
    def main(x: T.Tensor((8, 8), "int32"), out: T.Tensor((8, 8), "int32")):
        ty = T.launch_thread("threadIdx.y", 8)
        tx = T.launch_thread("threadIdx.x", 8)
        tile = T.alloc_shared((8, 8), "int32", layout=layout)
        mine = T.alloc_local((8, 8), "int32", layout=layout)
        tile[ty, tx] = x[ty, tx]
        mine[tx, ty] = tx
        sync()
        out[ty, tx] = tile[tx, ty] + mine[tx, ty]

    x = integers(8, 8)
    check(main, [x], x.T + np.arange(8, dtype=np.int32))


@WARPS
def test_a_local_array_keeps_its_contents_through_views_and_vectors(warps):
    @T.function
    def main(x: T.Tensor((40, 8), "float32"), out: T.Tensor((40, 5), "float32")):
        tx = T.launch_thread("threadIdx.x", 40)
        held = T.alloc_local((8,), "float32")
        quads = T.decl_tensor(held.data, ty_args=[T.Tensor((2,), "float32x4", scope="local")])
        bits = T.decl_tensor(held.data, ty_args=[T.Tensor((8,), "uint32", scope="local")])
        held[T.ramp(0, 1, 8)] = x[same(tx, warps), T.ramp(0, 1, 8)]
        sync()
        bits[same(tx, warps) % 8] = bits[tx % 8] ^ T.uint32(1 << 31)
        total = quads[0] + quads[1]
        sync()
        out[same(tx, warps), T.ramp(0, 1, 4)] = total
        out[tx, 4] = held[(tx + 1) % 8]

    x, rows = floats(40, 8), np.arange(40)
    y = x.copy()
    y[rows, rows % 8] *= -1
    check(main, [x], np.column_stack([y[:, :4] + y[:, 4:], y[rows, (rows + 1) % 8]]))


@WARPS
def test_a_local_array_of_run_time_size_is_each_threads_own(warps):
    @T.function
    def main(x: T.Tensor((35, n), "int32"), out: T.Tensor((35, n), "int32")):
        tx = T.launch_thread("threadIdx.x", 35)
        lasting = T.alloc_local((n,), "int32")
        for i in range(n):
            lasting[i] = same(x[tx, i], warps)
        sync()
        brief = T.alloc_local((n + 1,), "int32")
        for i in range(n):
            brief[n - i] = same(lasting[i], warps)
        for i in range(n):
            out[tx, i] = brief[i + 1]

    x = integers(35, 5)
    check(main, [x], x[:, ::-1])


def test_local_arrays_too_large_for_the_stack_are_kept():
    @T.function
    def main(out: T.Tensor((2, 256), "int32")):
        bx = T.launch_thread("blockIdx.x", 2)
        tx = T.launch_thread("threadIdx.x", 256)
        held = T.alloc_local((3000,), "int32")
        for i in range(3000):
            held[i] = i * tx + bx
        sync()
        out[bx, tx] = held[tx * 11]

    check(main, [], np.int32([np.arange(256) ** 2 * 11 + block for block in range(2)]))


@WARPS
def test_a_local_array_reached_only_through_a_pointer_survives_a_barrier(warps):
    @I.ir_module
    class Module:
        @T.function(private=True)
        def larger(pair: T.Tensor((2,), "int32", scope="local")) -> T.Ptr("int32"):
            if pair[0] > pair[1]:
                return T.address_of(pair[0])
            return T.address_of(pair[1])

        @T.function
        def main(x: T.Tensor((20, 2), "int32"), out: T.Tensor((20,), "int32")):
            tx = T.launch_thread("threadIdx.x", 20)
            pair = T.alloc_local((2,), "int32")
            pair[0] = same(x[tx, 0], warps)
            pair[1] = x[tx, 1]
            chosen = Module.larger(pair)
            sync()
            view = T.decl_tensor(chosen, ty_args=[T.Tensor((1,), "int32")])
            out[tx] = same(view[0], warps)

    x = integers(20, 2)
    check(Module, [x], x.max(axis=1))


@WARPS
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "uint8", "int64", "bool"])
def test_values_of_each_type_cross_barriers(dtype, warps):
    @T.function
    def main(x: T.Tensor((37,), "float32"), out: T.Tensor((37, 3), "float32")):
        tx = T.launch_thread("threadIdx.x", 37)
        slots = T.alloc_shared((37,), dtype)
        value: T.let = T.Cast(dtype, x[tx])
        pair = T.broadcast(value, 2)
        if tx % 3 != 1:
            slots[tx] = value
        else:
            slots[same(tx, warps)] = T.Cast(dtype, 1)
        sync()
        out[tx, 0] = T.Cast("float32", T.max(slots[36 - tx], same(value, warps)))
        sync()
        out[same(tx, warps), T.ramp(1, 1, 2)] = T.Cast("float32x2", pair)

    x = np.abs(floats(37) * 20) * (np.arange(37) % 4 > 0).astype(np.float32)
    value = x.astype(getattr(ml_dtypes, dtype, dtype)).astype(np.float32)
    slots = np.where(np.arange(37) % 3 == 1, 1, value)
    check(main, [x], np.column_stack([np.maximum(slots[::-1], value), value, value]))


@WARPS
def test_float4_moves_through_shared_memory_under_a_guard(warps):
    @T.function
    def main(x: T.Tensor((45, 4), "float32"), out: T.Tensor((45, 4), "float32")):
        tx = T.launch_thread("threadIdx.x", 64)
        tile = T.alloc_shared((45,), "float32x4")
        if same(tx, warps) < 45:
            row = x[tx, T.ramp(0, 1, 4)]
            tile[tx] = T.if_then_else(tx % 2 == 0, row, x[0, T.ramp(0, 1, 4)])
        sync()
        if same(tx, warps) < 45:
            out[tx, T.ramp(0, 1, 4)] = tile[44 - tx]

    x = floats(45, 4)
    check(main, [x], np.where(np.arange(45)[:, None] % 2, x[0], x)[::-1])


def test_a_load_that_all_threads_agree_on_sees_earlier_writes():
    @T.function
    def main(x: T.Tensor((4,), "int32"), y: T.Tensor((4,), "int32"), out: T.Tensor((9,), "int32")):
        tx = T.launch_thread("threadIdx.x", 9)
        if tx == 8:
            y[0] = 5
        sync()
        out[tx] = x[0]

    both = np.zeros(4, np.int32)
    check(main, [both, both], np.full(9, 5, np.int32))
