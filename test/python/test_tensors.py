"""Shapes, strides, layouts, views and vector elements."""

import itertools

import numpy as np
import pytest
from tvm_tirx import sym
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run, run_at_all_levels
from refused import assert_refused

n = T.dynamic("n", "int32")
m = T.dynamic("m", "int32")


def floats(*shape):
    return np.zeros(shape, np.float32)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


@pytest.mark.parametrize(
    "extent",
    [lambda k: k + 1, lambda k: 2 * k, lambda k: 20 - k, lambda k: (k - 2) * 3 + 1],
)
@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64", "int16"])
def test_a_symbol_is_solved_from_its_first_extent(extent, dtype):
    k = T.dynamic("k", dtype)

    @T.function
    def main(x: T.Tensor((extent(k),), "float32")):
        return k

    assert run(main, floats(extent(5))) == 5


def test_an_extent_that_no_symbol_value_gives_is_an_error():
    @T.function
    def main(x: T.Tensor((2 * n,), "float32")):
        return n

    with pytest.raises(ValueError, match=r"shape\[0\] = 7"):
        run(main, floats(7))


def test_compound_extents_wait_for_their_symbols():
    @T.function
    def main(
        flat: T.Tensor((m * n,), "float32"),
        blocks: T.Tensor(((n + 3) // 4, T.max(m, 2)), "float32"),
        x: T.Tensor((m, n), "float32"),
    ):
        return m * 100 + n

    kernel = tirx_mlir.compile(main)["main"]
    assert kernel(floats(15), floats(2, 3), floats(3, 5)) == 305
    assert kernel(floats(0), floats(2, 2), floats(0, 5)) == 5
    with pytest.raises(ValueError, match="flat"):
        kernel(floats(16), floats(2, 3), floats(3, 5))


def test_a_factor_is_solved_once_the_other_is_known():
    @T.function
    def main(m: m, x: T.Tensor((m * n,), "float32"), y: T.Tensor((n + 1,), "float32")):
        return n

    kernel = tirx_mlir.compile(main)["main"]
    assert [kernel(3, floats(12), floats(5)), kernel(0, floats(0), floats(5))] == [4, 4]
    with pytest.raises(ValueError, match="shape"):
        kernel(2, floats(12), floats(5))


def test_a_symbol_that_no_extent_determines_is_refused():
    @T.function
    def main(x: T.Tensor((n // 2,), "float32")):
        x[0] = T.float32(0)

    assert_refused(main, "cannot tell 'n'", at="n // 2")


def test_plain_sizes_are_read_with_memref_dim():
    @T.function
    def main(x: T.Tensor((m, n), "float32")):
        x[m - 1, n - 1] = T.float32(0)

    text = str(tirx_mlir.from_tvm(main))
    assert text.count("memref.dim") == 2
    assert "extract_strided_metadata" not in text


def test_symbolic_strides_may_be_negative_or_zero():
    @T.function
    def main(
        x: T.Tensor((3, 4), "int32", layout=T.TileLayout(T.S[(3, 4) : (m, n)])),
        out: T.Tensor((3, 4), "int32"),
    ):
        for i in range(3):
            out[i, T.ramp(0, 1, 4)] = x[i, T.ramp(0, 1, 4)] + T.broadcast(x[i, 3], 4)

    kernel, store = tirx_mlir.compile(main)["main"], counting(12, 12)
    repeated = np.lib.stride_tricks.as_strided(store, (3, 4), (0, 4))
    for x in (store[:3, :4], store[::-4, ::-3], store[:4, 2:5].T, repeated):
        out = np.zeros((3, 4), np.int32)
        kernel(x, out)
        np.testing.assert_array_equal(out, x + x[:, 3:])


def test_a_shared_stride_comes_from_an_axis_that_has_one():
    @T.function
    def main(
        x: T.Tensor((n, 2), "int32", layout=T.TileLayout(T.S[(n, 2) : (m, 1)])),
        y: T.Tensor((3, 2), "int32", layout=T.TileLayout(T.S[(3, 2) : (m, 1)])),
    ) -> T.int32:
        return x[0, 1] + y[2, 1]

    assert run(main, counting(1, 2), counting(3, 8)[:, :2]) == 18


def test_a_parameters_offset_must_be_the_arguments():
    @T.function
    def main(x: T.Tensor((4,), "int32", layout=T.TileLayout(T.S[(4,) : (1,)] + 2))) -> T.int32:
        return x[1]

    with pytest.raises(ValueError, match="byte_offset 0 instead of 8"):
        run(main, counting(4))


TILED = T.TileLayout(T.S[(2, 4, 2, 4) : (32, 4, 16, 1)])
LAYOUTS = {
    "column-major": T.TileLayout(T.S[(8, 8) : (1, 8)]),
    "padded": T.TileLayout(T.S[(8, 8) : (9, 1)] + 3),
    "tiled": TILED,
    "flat": T.TileLayout(T.S[(64,) : (2,)]),
    "across-dimensions": T.TileLayout(T.S[(4, 16) : (1, 4)] + 5),
    "with-unit-tiles": T.TileLayout(T.S[(1, 8, 1, 8, 1) : (7, 1, 7, 8, 7)]),
    "swizzled": T.ComposeLayout(1, 2, 2, T.TileLayout(T.S[(8, 8) : (8, 1)])),
    "swizzled-tiles": T.ComposeLayout(0, 3, 3, TILED),
    "swizzled-outward": T.ComposeLayout(0, 2, 3, TILED, False),
    "swizzled-offset": T.ComposeLayout(1, 2, 2, T.TileLayout(T.S[(8, 8) : (8, 1)] + 6)),
}


def addresses(layout):
    simplify = sym.Analyzer().simplify
    places = itertools.product(range(8), repeat=2)
    return np.reshape(
        [int(simplify(layout.apply(i, j, shape=[8, 8])["m"])) for i, j in places], (8, 8)
    )


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_addresses_as_tvm_says(layout):
    @T.function
    def main(x: T.Tensor((128,), "int32"), out: T.Tensor((4, 8, 8), "int32")):
        view = T.decl_tensor(x.data, ty_args=[T.Tensor((8, 8), "int32", layout=layout)])
        copy = T.alloc_tensor(ty_args=[T.Tensor((8, 8), "int32", layout=layout)])
        for i in range(8):
            for j in T.vectorized(8):
                copy[i, j] = view[i, j]
            out[0, i, T.ramp(0, 1, 8)] = view[i, T.ramp(0, 1, 8)]
        for i, j in T.grid(8, 8):
            out[1, i, j] = view[i, j]
            out[2, i, j] = copy[i, j]
            element = T.decl_tensor(T.address_of(view[i, j]), ty_args=[T.Tensor((), "int32")])
            out[3, i, j] = element[()]

    out = np.zeros((4, 8, 8), np.int32)
    run_at_all_levels(main, counting(128), out)
    np.testing.assert_array_equal(out, [addresses(layout)] * 4)


@pytest.mark.parametrize("name", ["tiled", "swizzled"])
def test_a_tiled_parameter_is_passed_as_its_memory(name):
    @T.function
    def main(x: T.Tensor((8, 8), "int32", layout=LAYOUTS[name]), out: T.Tensor((8, 8), "int32")):
        for i, j in T.grid(8, 8):
            out[i, j] = x[i, j]

    out = np.zeros((8, 8), np.int32)
    run(main, counting(8, 8), out)
    np.testing.assert_array_equal(out, addresses(LAYOUTS[name]))


def test_a_tiled_view_may_have_a_symbolic_shape():
    layout = T.TileLayout(T.S[(n, 2, 4) : (4, n * 4, 1)])

    @T.function
    def main(x: T.Tensor((n, 8), "int32"), out: T.Tensor((n, 8), "int32")):
        view = T.decl_tensor(x.data, ty_args=[T.Tensor((n, 8), "int32", layout=layout)])
        for i, j in T.grid(n, 8):
            out[i, j] = view[i, j]

    out = np.zeros((3, 8), np.int32)
    run(main, counting(3, 8), out)
    np.testing.assert_array_equal(out, counting(2, 3, 4).transpose(1, 0, 2).reshape(3, 8))


def test_a_tiled_parameter_of_symbolic_shape_must_fit_its_memory():
    layout = T.TileLayout(T.S[(n, 2, 4) : (4, m, 1)])

    @I.ir_module
    class Module:
        @T.function(private=True)
        def last(x: T.Tensor((n, 8), "int32", layout=layout), m: m) -> T.int32:
            return x[n - 1, 5] if n > 0 else -1

        @T.function
        def main(x: T.Tensor((n, 8), "int32", layout=layout), m: m) -> T.int32:
            return Module.last(x, m)

    kernel = tirx_mlir.compile(Module)["main"]
    assert [kernel(counting(3, 8), 12), kernel(counting(0, 8), 12)] == [21, -1]
    with pytest.raises(ValueError, match="'x' does not fit"):
        kernel(counting(3, 8), 13)


def test_a_tiled_parameter_that_cannot_fit_its_memory_is_refused():
    @T.function
    def main(x: T.Tensor((8, 8), "int32", layout=LAYOUTS["flat"])):
        x[7, 7] = 0

    assert_refused(main, "'x' does not fit", at="def main")


VIEWS = {
    "reshaped": (lambda x: x.view(8, -1), lambda x: x.reshape(8, -1)),
    "permuted": (lambda x: x.permute(1, 0), lambda x: x.T),
    "window": (lambda x: x.sub[1:3, 2:7], lambda x: x[1:3, 2:7]),
    "stepped": (lambda x: x.sub[:, 1::2], lambda x: x[:, 1::2]),
    "window-of-permuted": (lambda x: x.permute(1, 0).sub[2:5, 1:], lambda x: x.T[2:5, 1:]),
    "permuted-reshaped": (lambda x: x.permute(1, 0).view(2, 16), lambda x: x.T.reshape(2, 16)),
    "narrower": (lambda x: x.view("uint8"), lambda x: x.view(np.uint8)),
    "wider": (lambda x: x.view("int64"), lambda x: x.view(np.int64)),
    "rearranged": (
        lambda x: x.rearrange("a (b c) -> (b a) c", b=2),
        lambda x: x.reshape(4, 2, 4).transpose(1, 0, 2).reshape(8, 4),
    ),
}


@pytest.mark.parametrize(("ours", "numpys"), VIEWS.values(), ids=VIEWS)
def test_views_are_numpys(ours, numpys):
    x = counting(4, 8)
    wanted = numpys(x)
    (rows, columns), dtype = wanted.shape, wanted.dtype.name

    @T.function
    def main(x: T.Tensor((4, 8), "int32"), out: T.Tensor((rows, columns), dtype)):
        view = ours(x)
        for i, j in T.grid(rows, columns):
            out[i, j] = view[i, j]

    out = np.zeros(wanted.shape, dtype)
    run(main, x, out)
    np.testing.assert_array_equal(out, wanted)


def test_a_store_through_a_view_of_another_dtype_is_seen():
    @T.function
    def main(x: T.Tensor((4,), "float32")) -> T.float32:
        T.func_attr({"tirx.noalias": True})
        bits = x.view("uint32")
        before: T.let = x[1]
        bits[1] = bits[1] ^ T.uint32(1 << 31)
        return before - x[1]

    assert run_at_all_levels(main, np.float32([0, 2, 0, 0])) == 4


def test_a_tensor_of_no_dimensions_holds_one_element():
    @T.function
    def main(x: T.Tensor((2, 3), "int32"), out: T.Tensor((), "int32")):
        held = T.alloc_tensor(ty_args=[T.Tensor((), "int32")])
        corner = x.sub[1, 2]
        held[()] = corner[()]
        out[()] = out[()] + held[()]

    out = np.array(10, np.int32)
    run_at_all_levels(main, counting(2, 3), out)
    assert out == 15


@pytest.mark.parametrize("lanes", [3, 4])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_the_lanes_of_an_access_are_the_elements_times_the_indexs(lanes, step):
    vector = f"int32x{lanes}"

    @T.function
    def main(x: T.Tensor((8, lanes), "int32"), out: T.Tensor((3, 2 * lanes), "int32")):
        plain = T.decl_tensor(x.data, ty_args=[T.Tensor((8,), vector)])
        layout = T.meta_var(T.TileLayout(T.S[(2, 2) : (1, 4)] + 1))
        tiled = T.decl_tensor(x.data, ty_args=[T.Tensor((4,), vector, layout=layout)])
        out[0, T.ramp(0, 1, 2 * lanes)] = plain[T.ramp(3, step, 2)]
        out[1, T.ramp(0, 1, 2 * lanes)] = tiled[T.ramp(1, step, 2)]
        plain[T.ramp(1, step, 2)] = T.ramp(0, -1, 2 * lanes)
        out[2, T.ramp(0, 1, lanes)] = plain[1 + step]

    x, out = counting(8, lanes), np.zeros((3, 2 * lanes), np.int32)
    run_at_all_levels(main, x.copy(), out)
    assert out[0].tolist() == x[[3, 3 + step]].ravel().tolist()
    assert out[1].tolist() == x[[1, 5, 2, 6]][[1, 1 + step]].ravel().tolist()
    assert out[2, :lanes].tolist() == list(range(-lanes, -2 * lanes, -1))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint32", "int64"])
def test_indices_of_any_integer_dtype_gather_and_scatter(dtype):
    @T.function
    def main(x: T.Tensor((256,), "int32"), at: T.Tensor((4,), dtype)) -> T.int32:
        picks: T.let = at[T.ramp(0, 1, 4)]
        x[picks] = x[picks] * T.ramp(1, 1, 4)
        return x[at[0]]

    far = min(np.iinfo(dtype).max, 255)
    x = counting(256)
    assert run_at_all_levels(main, x, np.array([far, 3, far, 1], dtype)) == far * 3
    assert (x[3], x[1]) == (6, 4)


def test_inactive_lanes_touch_no_memory():
    @T.function
    def main(x: T.Tensor((2, 4), "int32"), at: T.Tensor((4,), "int64")):
        picks: T.let = at[T.ramp(0, 1, 4)]
        mask: T.let = picks < T.broadcast(T.int64(4), 4)
        T.masked_store(x, T.masked_load(x, 0, picks, mask), 1, picks, mask)

    x = counting(2, 4)
    run_at_all_levels(main, x, np.int64([1, 2**45, 3, 2**50]))
    assert x[1].tolist() == [4, 1, 6, 3]


@pytest.mark.parametrize("scope", ["global", "local", "shared", "shared.dyn", "warp"])
def test_each_storage_scope_is_memory_with_the_asked_alignment(scope):
    @T.function
    def main(count: T.int32) -> T.uint64:
        held = T.alloc_tensor(ty_args=[T.Tensor((count,), "uint64", scope=scope, align=256)])
        held[count - 1] = T.reinterpret(held.data, ty="uint64")
        return held[count - 1] % T.uint64(256)

    assert run(main, 100) == 0
