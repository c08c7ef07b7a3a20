"""The wmma operators: their results on the CPU, and their PTX."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from both_targets import assemble
from scripts import define

SHAPES = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]
ORDERS = {"row": "row_major", "col": "col_major"}


def product(shape, factor, total, layouts):
    """`D = A @ B + C` for two warps, each with its own A and C, over two steps along k."""
    m, n, k = shape
    a, b, c = (ORDERS[layout] for layout in layouts)
    a_stride, b_stride, c_stride = 64, 64, 32

    @T.function
    def main(
        A: T.Tensor((2, 64, 64), factor),
        B: T.Tensor((64, 64), factor),
        C: T.Tensor((2, 32, 32), total),
        D: T.Tensor((2, 32, 32), total),
    ):
        warp = T.launch_thread("threadIdx.y", 2)
        lane = T.launch_thread("threadIdx.x", 32)
        left = T.alloc_tensor(ty_args=[T.Tensor((2, m * k), factor, scope="wmma.matrix_a")])
        right = T.alloc_tensor(ty_args=[T.Tensor((k, n), factor, scope="wmma.matrix_b")])
        sums = T.alloc_tensor(ty_args=[T.Tensor((m, n), total, scope="wmma.accumulator")])
        T.gpu_load_matrix_sync(sums.data, m, n, k, 0, T.address_of(C[warp, 0, 0]), c_stride, c)
        for step in range(2):
            start = T.address_of(A[warp, step * 32, step * 32])
            T.gpu_load_matrix_sync(left.data, m, n, k, step, start, a_stride, a)
        for step in range(2):
            corner = T.address_of(B[step * 32, step * 32])
            T.gpu_load_matrix_sync(right.data, m, n, k, 0, corner, b_stride, b)
            T.gpu_mma_sync(sums.data, 0, left.data, step, right.data, 0, sums.data, 0)
        T.gpu_store_matrix_sync(sums.data, m, n, k, 0, T.address_of(D[warp, 0, 0]), c_stride, c)

    return main


def tile(array, start, rows, columns, layout):
    array = array if layout == "row" else array.swapaxes(-1, -2)
    return array[..., start : start + rows, start : start + columns]


PRODUCTS = [
    *(
        ((16, 16, 16), "float16", "float32", (a, b, a))
        for a, b in itertools.product(ORDERS, ORDERS)
    ),
    (SHAPES[1], "float16", "float16", ("row", "col", "row")),
    (SHAPES[2], "float16", "float32", ("col", "row", "row")),
    (SHAPES[0], "int8", "int32", ("row", "col", "row")),
    (SHAPES[1], "int8", "int32", ("col", "row", "col")),
    (SHAPES[2], "uint8", "int32", ("row", "row", "row")),
    (SHAPES[1], "bfloat16", "float32", ("row", "col", "row")),
    ((8, 8, 4), "float64", "float64", ("row", "col", "row")),
]


@pytest.mark.parametrize(("shape", "factor", "total", "layouts"), PRODUCTS, ids=str)
def test_a_product(shape, factor, total, layouts):
    (m, n, k), rng = shape, np.random.default_rng(0)
    low, high = {"int8": (-128, 128), "uint8": (0, 256)}.get(factor, (-4, 5))
    dtype = ml_dtypes.bfloat16 if factor == "bfloat16" else factor
    a, b = (rng.integers(low, high, size).astype(dtype) for size in [(2, 64, 64), (64, 64)])
    c = rng.integers(-9, 9, (2, 32, 32)).astype(total)
    d, expected = np.zeros_like(c), np.zeros_like(c)
    tile(expected, 0, m, n, layouts[2])[:] = tile(c, 0, m, n, layouts[2]) + sum(
        tile(a, start, m, k, layouts[0]).astype(float)
        @ tile(b, start, k, n, layouts[1]).astype(float)
        for start in (0, 32)
    )
    program = product(shape, factor, total, layouts)
    tirx_mlir.compile(program)["main"](a, b, c, d)
    np.testing.assert_array_equal(d, expected)

    ptx = assemble(program, "sm_80")
    assert f"wmma.mma.sync.aligned.{layouts[0]}.{layouts[1]}.m{m}n{n}k{k}." in ptx
    assert ".local" not in ptx
    assert ".version 8.0" in ptx


@pytest.mark.parametrize("opt_level", [0, 3])
def test_fragments_pass_through_shared_memory_in_a_block_of_run_time_size(opt_level):
    warps = T.dynamic("warps", "int32")

    @T.function
    def main(X: T.Tensor((warps, 256), "float16"), Y: T.Tensor((warps, 256), "float16")):
        thread = T.launch_thread("threadIdx.x", warps * 32)
        staged = T.alloc_tensor(ty_args=[T.Tensor((32, 256), "float16", scope="shared")])
        left = T.alloc_tensor(ty_args=[T.Tensor((256,), "float16", scope="wmma.matrix_a")])
        twos = T.alloc_tensor(ty_args=[T.Tensor((256,), "float16", scope="wmma.matrix_b")])
        sums = T.alloc_tensor(ty_args=[T.Tensor((2, 256), "float16", scope="wmma.accumulator")])
        for i in range(8):
            staged[thread // 32, thread % 32 * 8 + i] = X[thread // 32, thread % 32 * 8 + i]
        T.cuda.warp_sync()
        own = T.address_of(staged[thread // 32, 0])
        T.gpu_load_matrix_sync(left.data, 16, 16, 16, 0, own, 16, "row_major")
        T.gpu_fill_fragment(twos.data, 16, 16, 16, 0, 2)
        T.gpu_fill_fragment(sums.data, 16, 16, 16, 0, 0.5)
        T.gpu_mma_sync(T.address_of(sums[1, 0]), 0, left.data, 0, twos.data, 0, sums.data, 0)
        T.gpu_store_matrix_sync(sums.data, 16, 16, 16, 1, own, 16, "row_major")
        T.cuda.warp_sync()
        for i in range(8):
            Y[thread // 32, i * 32 + thread % 32] = staged[thread // 32, i * 32 + thread % 32]

    x = np.random.default_rng(0).integers(-9, 9, (3, 256)).astype(np.float16)
    y = np.zeros_like(x)
    tirx_mlir.compile(main, opt_level=opt_level)["main"](x, y)
    np.testing.assert_array_equal(y, (2 * x.reshape(3, 16, 16).sum(2) + 0.5).repeat(16, 1))
    assert "wmma.store.d.sync.aligned.row.m16n16k16.shared.f16" in assemble(main)


KERNEL = """
@T.function
def main(X: T.Tensor((256,), "float16")):
    lane = T.launch_thread("threadIdx.x", {threads})
    a = T.alloc_tensor(ty_args=[T.Tensor((256,), "float16", scope="wmma.matrix_a")])
    b = T.alloc_tensor(ty_args=[T.Tensor((256,), "float16", scope="wmma.matrix_b")])
    c = T.alloc_tensor(ty_args=[T.Tensor((256,), "int32", scope="wmma.accumulator")])
    T.gpu_load_matrix_sync(a.data, 16, 16, 16, 0, X.data, 16, "row_major")
    T.gpu_fill_fragment(b.data, 16, 16, 16, 0, 0)
    T.gpu_fill_fragment(c.data, 16, 16, 16, 0, 0)
    {statement}
"""
MISUSES = {
    "T.gpu_fill_fragment(X.data, 16, 16, 16, 0, 0)": "must be in a tensor of a wmma scope",
    "T.gpu_fill_fragment(a.data, 16, 16, 8, 0, 0)": "no float16 factor for the shape 16x16x8",
    "T.gpu_fill_fragment(a.data, 8, 32, 16, 0, 0)": "must have one shape",
    "T.gpu_fill_fragment(a.data, 32, 8, 16, 0, 0)": "of one fragment or more",
    "T.gpu_fill_fragment(a.data, 0, 8, 16, 0, 0)": "sizes are positive",
    "T.gpu_load_matrix_sync(a.data, 16, 16, 16, 0, X.data, 16, 'col_major')": "in one layout",
    "T.gpu_load_matrix_sync(a.data, 16, 16, 16, 0, X.data, 16, 'rows')": "not 'rows'",
    "T.gpu_store_matrix_sync(a.data, 16, 16, 16, 0, X.data, 16, 'row_major')": "can be stored",
    "T.gpu_mma_sync(c.data, 0, b.data, 0, a.data, 0, c.data, 0)": "matrix_a, matrix_b",
    "T.gpu_mma_sync(c.data, 0, a.data, 0, b.data, 0, c.data, 0)": "times float16 plus int32",
    "X[0] = a[0]": "only fragment ops can use this tensor",
}


@pytest.mark.parametrize("statement", MISUSES)
def test_a_misuse_is_refused_at_its_line(statement):
    with pytest.raises(tirx_mlir.CompileError, match=rf"written.py:12:.*{MISUSES[statement]}"):
        tirx_mlir.compile(define(KERNEL.format(threads=32, statement=statement)))


def test_part_of_a_warp_is_refused():
    with pytest.raises(tirx_mlir.CompileError, match="whole warps, but the block has 48 threads"):
        tirx_mlir.compile(define(KERNEL.format(threads=48, statement="")))
