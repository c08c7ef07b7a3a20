"""Blocks as people write them by hand."""

import numpy as np
import pytest
from tvm.script import tirx as T

import tirx_mlir
from beside_tvm import after_passes, assert_agrees_with_tvm, numbers
from refused import assert_refused


@T.prim_func(s_tir=True)
def row_sums(a: T.handle, b: T.handle):
    m, n = T.int64(), T.int64()
    x, y = T.match_buffer(a, (m, n), "int32"), T.match_buffer(b, (m,), "int32")
    squares = T.sblock_alloc_buffer((m, n), "int32")
    for i, k0, k1 in T.grid(m, (n + 3) // 4, T.int64(4)):
        with T.sblock("square"):
            vi, vk = T.axis.spatial(m, i), T.axis.spatial(n, k0 * 4 + k1)
            T.where(k0 * 4 + k1 < n)
            squares[vi, vk] = x[vi, vk] * x[vi, vk]
        with T.sblock("sum"):
            vi, vk = T.axis.spatial(m, i), T.axis.reduce(n, k0 * 4 + k1)
            T.where(k0 * 4 + k1 < n)
            with T.init():
                y[vi] = 0
            y[vi] += squares[vi, vk]


def test_predicates_inits_and_symbolic_domains():
    assert_agrees_with_tvm(row_sums.with_attr("global_symbol", "main"), numbers(5, 7), numbers(5))


def test_a_temporary_shrinks_to_what_one_step_uses():
    lowered = str(after_passes(row_sums, "tirx-to-gpu"))
    assert '{name = "squares"} : () -> memref<1x1xi32>' in lowered


def test_an_empty_reduction_gives_its_initial_value():
    @T.prim_func(s_tir=True)
    def main(y: T.Buffer((2,), "int32"), n: T.int32):
        for i, k in T.grid(2, n):
            with T.sblock("count"):
                vi, _vk = T.axis.remap("SR", [i, k])
                with T.init():
                    y[vi] = 10
                y[vi] += 1

    tirx_mlir.compile(main)["main"](y := np.int32([3, 3]), 0)
    assert y.tolist() == [10, 10]


def test_an_init_runs_at_the_begin_of_the_domain_whatever_the_loops():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((4, 6), "int32"), y: T.Buffer((2, 4), "int32")):
        for fused in range(24):
            with T.sblock("mixed"):
                vi, vk = T.axis.spatial(4, fused % 4), T.axis.reduce(6, fused // 4)
                with T.init():
                    y[0, vi] = x[vi, 5]
                y[0, vi] += x[vi, vk]
        for i in range(4):
            for k in range(2, 6):
                with T.sblock("offset"):
                    vi, vk = T.axis.spatial(4, i), T.axis.reduce((2, 6), k)
                    with T.init():
                        y[1, vi] = 1
                    y[1, vi] *= x[vi, vk]

    assert_agrees_with_tvm(main, numbers(4, 6), numbers(2, 4))


def test_nested_blocks_allocate_and_match():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((2, 8, 8), "int32"), y: T.Buffer((8, 8), "int32")):
        for i, j in T.grid(2, 2):
            with T.sblock("tile"):
                vi, vj = T.axis.remap("SS", [i, j])
                size, stride = T.int32(), T.int32()
                tile = T.match_buffer(
                    x[1, vi * 4 : vi * 4 + 4, vj * 4 : vj * 4 + 4],
                    (4, size),
                    "int32",
                    strides=[stride, 1],
                    offset_factor=1,
                )
                flipped = T.sblock_alloc_buffer((4, 4), "int32", scope="local")
                for r in range(4):
                    with T.sblock("row"):
                        vr = T.axis.spatial(4, r)
                        row = T.match_buffer(tile[vr, 0:4], (4,), "int32", offset_factor=1)
                        first = T.match_buffer(tile[vr, 0], (), "int32", offset_factor=1)
                        flipped[3 - vr, T.ramp(0, 1, 4)] = row[T.ramp(0, 1, 4)] + first[()]
                for r, c in T.grid(4, size):
                    y[vi * 4 + r, vj * 4 + c] = flipped[r, c] * stride + tile.elem_offset

    assert_agrees_with_tvm(main, numbers(2, 8, 8), numbers(8, 8))


def test_a_pointer_into_a_match_follows_the_compacted_tensor():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((4, 8), "int32"), y: T.Buffer((4, 8), "int32")):
        staged = T.sblock_alloc_buffer((4, 8), "int32")
        for i in range(4):
            for j in range(8):
                with T.sblock("stage"):
                    vi, vj = T.axis.remap("SS", [i, j])
                    staged[vi, vj] = x[vi, vj] + 1
            with T.sblock("copy"):
                vi = T.axis.spatial(4, i)
                T.reads(staged[vi, 2:8])
                T.writes(y[vi, 0:6])
                source = T.match_buffer(staged[vi, 2:8], (6,), "int32", offset_factor=1)
                target = T.match_buffer(y[vi, 0:6], (6,), "int32", offset_factor=1)
                T.call_extern(
                    "handle",
                    "memmove",
                    target.access_ptr("w"),
                    source.access_ptr("r"),
                    T.uint64(24),
                )

    assert_agrees_with_tvm(main, numbers(4, 8), numbers(4, 8))


@pytest.mark.parametrize("axis", [T.axis.scan, T.axis.opaque, T.axis.spatial])
def test_a_recurrence_keeps_its_earlier_steps(axis):
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((9,), "int32"), y: T.Buffer((9,), "int32")):
        running = T.sblock_alloc_buffer((9,), "int32")
        for i in range(9):
            with T.sblock("step"):
                v = axis(9, i)
                running[v] = x[v] + T.if_then_else(v > 0, running[v - 1], 0)
                y[v] = running[v]

    tirx_mlir.compile(main)["main"](x := numbers(9), y := numbers(9))
    np.testing.assert_array_equal(y, x.cumsum())


def test_a_temporary_that_one_iteration_fills_outlives_it():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((4,), "int32"), y: T.Buffer((3, 4), "int32")):
        table = T.sblock_alloc_buffer((4,), "int32")
        for i, j in T.grid(3, 4):
            with T.sblock("fill"):
                vj = T.axis.spatial(4, j)
                T.where(i == 0)
                table[vj] = x[vj] + 1
            with T.sblock("use"):
                vi, vj = T.axis.remap("SS", [i, j])
                y[vi, vj] = table[vj] * vi

    tirx_mlir.compile(main)["main"](x := numbers(4), y := numbers(3, 4))
    np.testing.assert_array_equal(y, np.outer(range(3), x + 1))


def test_a_threads_own_tensor_outlives_a_loop_around_the_threads():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((3, 4), "int32")):
        total = T.sblock_alloc_buffer((4,), "int32", scope="local")
        for _block in T.thread_binding(1, "blockIdx.x"):
            for k in range(3):
                for t in T.thread_binding(4, "threadIdx.x"):
                    total[t] = T.if_then_else(k > 0, total[t], 0) + x[k, t]
                    x[k, t] = total[t]

    tirx_mlir.compile(main, sanitize=True)["main"](x := numbers(3, 4))
    np.testing.assert_array_equal(x, numbers(3, 4).cumsum(0))


def test_a_loop_that_starts_in_a_tile_is_compacted_too():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((16,), "int32"), y: T.Buffer((16,), "int32")):
        staged = T.sblock_alloc_buffer((16,), "int32")
        for tile in T.parallel(4):
            for i in range(tile * 4, tile * 4 + 4):
                staged[i] = x[i] * 3
            for i in range(4):
                y[tile * 4 + i] = staged[tile * 4 + 3 - i]

    assert_agrees_with_tvm(main, numbers(16), numbers(16))
    assert "memref<4xi32>" in str(after_passes(main, "tirx-to-gpu"))


def test_a_block_cannot_use_an_outer_loop_variable():
    @T.prim_func(s_tir=True, check_well_formed=False)
    def main(x: T.Buffer((4, 4), "int32")):
        for i, j in T.grid(4, 4):
            with T.sblock("fill"):
                vi = T.axis.spatial(4, i)
                x[vi, j] = 0

    assert_refused(main, "uses the loop variable 'j' directly", at='T.sblock("fill")')
    assert not tirx_mlir.is_well_formed(main)
    assert tirx_mlir.is_well_formed(row_sums)


def test_purity_follows_matches_and_block_allocations():
    @T.prim_func(s_tir=True)
    def pure(x: T.Buffer((4,), "int32")) -> T.int32:
        copy = T.sblock_alloc_buffer((4,), "int32")
        with T.sblock("head"):
            head = T.match_buffer(copy[0:2], (2,), "int32")
            head[0] = x[0]
        return copy[0]

    @T.prim_func(s_tir=True)
    def impure(x: T.Buffer((4,), "int32")):
        with T.sblock("head"):
            head = T.match_buffer(x[0:2], (2,), "int32")
            head[0] = 1

    assert tirx_mlir.is_pure(pure)
    with pytest.raises(tirx_mlir.CompileError, match="stores to its argument 'x'"):
        tirx_mlir.check_pure(impure)


def test_indices_are_normalised_inside_blocks():
    narrow = after_passes(row_sums, "tirx-normalize-indices{bits=32},cse")
    axes = [line for line in str(narrow).splitlines() if "stir.axis" in line]
    assert len(axes) == 4
    assert all(line.endswith("(i32, i32, i32) -> i32") for line in axes)
    assert "overflow<nsw> : i64" not in str(narrow)
    tirx_mlir.compile(narrow)["main"](x := numbers(5, 7), y := numbers(5))
    np.testing.assert_array_equal(y, (x * x).sum(1))
