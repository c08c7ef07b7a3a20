"""The script's expressions and tensors, against Python and numpy."""

import itertools
import math
import operator

import numpy as np
import pytest

from tirx_mlir.script import tirx as T

n = T.dynamic("n")
PAIRS = [(7, 2), (-7, 2), (7, -2), (-7, -3), (0, 5), (12, 4)]


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lt", "le", "eq", "ne"]
)
def test_an_operator_and_its_reflection_are_pythons(name):
    apply = getattr(operator, name)

    @T.function
    def main(a: T.int32, b: T.int64, out: T.Tensor((4,), "int64")):
        out[0], out[1], out[2] = apply(a, b), apply(-7, b), apply(a, 3)
        out[3] = apply(T.int32(-7), T.int64(3))

    out = np.zeros(4, np.int64)
    for a, b in PAIRS:
        main(a, b, out)
        assert out.tolist() == [apply(a, b), apply(-7, b), apply(a, 3), apply(-7, 3)]


def test_truncating_division_rounds_towards_zero_folded_or_not():
    @T.function
    def main(a: T.int32, b: T.int32) -> T.int32:
        return T.truncdiv(a, b) * 100 + T.truncmod(a, b)

    for a, b in PAIRS:
        assert main(a, b) == math.trunc(a / b) * 100 + math.fmod(a, b)
        assert int(T.truncdiv(a, b) * 100 + T.truncmod(a, b)) == main(a, b)


def test_a_literal_mask_keeps_all_its_bits():
    @T.function
    def main(wide: T.int64, word: T.uint32, out: T.Tensor((4,), "uint64")):
        out[0] = wide & 0xFFFFFFFF
        out[1] = word & ~3
        out[2] = -word
        out[3] = T.uint64(word) * 0x9E3779B97F4A7C15

    main(-1, 7, out := np.zeros(4, np.uint64))
    assert out.tolist() == [2**32 - 1, 4, 2**32 - 7, 7 * 0x9E3779B97F4A7C15 % 2**64]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_constants_are_rounded_as_the_machine_rounds(dtype):
    for number in [0.1, -2049.0, 2051.0, 1e-7, 3e-8, 1e-44, 65504.0]:
        converted = T.cast(T.float64(number), dtype)
        assert float(converted) == np.float64(number).astype(dtype)
    assert float(T.float32(0.1) + 0.2) == np.float32(0.1) + np.float32(0.2)


def test_limits_are_numpys():
    for dtype in ["int8", "uint16", "int64", "uint64", "float16", "float32", "float64"]:
        limits = (np.finfo if "float" in dtype else np.iinfo)(dtype)
        assert (T.min_value(ty=dtype).value, T.max_value(ty=dtype).value) == (
            limits.min,
            limits.max,
        )


def test_expressions_are_dictionary_keys():
    x, y = T.dynamic("x"), T.dynamic("y")
    total = x + y
    table = {x: "x", y: "y", total: "sum", T.int32(3): "three"}
    assert [table[key] for key in (x, y, total, T.int32(3))] == ["x", "y", "sum", "three"]
    assert x + y not in table
    assert [y, 3, x].index(x) == 2
    assert ((x == y).dtype, repr(total)) == ("bool", "<int32 x + y>")


def test_a_choice_promotes_its_sides_but_for_a_literal_filler():
    flag, half, whole = T.dynamic("flag", "bool"), T.dynamic("h", "float16"), T.dynamic("k")
    assert T.if_then_else(flag, half, 0.0).dtype == "float16"
    assert T.if_then_else(flag, 0, half).dtype == "float16"
    assert T.if_then_else(flag, whole, 0.5).dtype == T.Select(flag, whole, 0.5).dtype == "float32"


def test_let_and_tuples():
    x = T.float32()

    @T.function
    def main(a: T.float32) -> T.float32:
        pair: T.let = (a + 1, T.Let(x * x, where={x: a - 1}))
        first, second = pair
        return first * 100 + second + pair[-1]

    assert main(3.0) == 408


def test_slices_and_masks_make_vectors():
    @T.function
    def main(A: T.Tensor((n,), "float32"), B: T.Tensor((8,), "float32")):
        for i in range(2):
            inside = T.ramp(i * 4, 1, 4) < n
            loaded = A.vload([i * 4], "float32x4", mask=inside)
            B.vstore([i * 4], T.Select(inside, loaded * 2, -1))
        B[0:8:2] += B[1:8:2]
        for i in range(1):
            B[i * 2 : (i + 1) * 2] = T.Shuffle([B[0:2]], [1, 0])
        A.vstore([4], T.broadcast(9.0, 4), mask=T.ramp(4, 1, 4) < n)

    values, out = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    main(values[:6], out)
    assert out.tolist() == [2, 2, 10, 6, 18, 10, -2, -1]
    assert values.tolist() == [0, 1, 2, 3, 9, 9, 6, 7]


def test_a_slices_length_is_found_whatever_its_start():
    def mixed(word):
        for _ in range(60):
            word = word * (word + 1) ^ word >> 3
        return word % 4

    @T.function
    def main(A: T.Tensor((8,), "int32"), word: T.uint32):
        A[mixed(word) : mixed(word) + 2] = 7

    main(values := np.zeros(8, np.int32), 0)
    assert values.tolist() == [7, 7, 0, 0, 0, 0, 0, 0]


def test_an_llvm_intrinsic_is_called_by_name():
    @T.function
    def main(k: T.uint32) -> T.uint32:
        return T.call_llvm_pure_intrin("llvm.bswap", k, ty="uint32")

    assert main(0x01020304) == 0x04030201


VIEWS = {
    "reshape": (lambda A, k: A.view(2, -1, 3), lambda a: a.reshape(2, -1, 3)),
    "dtype": (lambda A, k: A.view("int16"), lambda a: np.ascontiguousarray(a).view("int16")),
    "wider": (lambda A, k: A.view("int64"), lambda a: np.ascontiguousarray(a).view("int64")),
    "permute": (lambda A, k: A.permute(1, 0), lambda a: a.T),
    "flattened-transpose": (lambda A, k: A.permute(1, 0).view(-1), lambda a: a.T.reshape(-1)),
    "row": (lambda A, k: A.sub[k], lambda a: a[1]),
    "window": (lambda A, k: A.sub[k : k + 2, 2:], lambda a: a[1:3, 2:]),
    "stepped": (lambda A, k: A.sub[::2, 1::4], lambda a: a[::2, 1::4]),
    "column-of-window": (lambda A, k: A.sub[2:].sub[:, k], lambda a: a[2:, 1]),
    "rearrange": (
        lambda A, k: A.rearrange("(a b) c -> b (a c)", a=2),
        lambda a: a.reshape(2, 2, 6).transpose(1, 0, 2).reshape(2, 12),
    ),
}
LAYOUTS = {
    "dense": None,
    "padded": T.TileLayout(T.S[(4, 6) : (8, 1)] + 2),
    "tiled": T.TileLayout(T.S[(2, 2, 6) : (6, 16, 1)]),
    "swizzled": T.ComposeLayout(1, 1, 2, T.TileLayout(T.S[(4, 6) : (8, 1)])),
}


THROUGH_TILES = {("stepped", "tiled"), ("window", "tiled")}


@pytest.mark.parametrize(
    ("name", "layout"), sorted({*itertools.product(VIEWS, LAYOUTS)} - THROUGH_TILES)
)
def test_a_view_is_numpys(name, layout):
    view, reference = VIEWS[name]
    values = np.arange(24, dtype=np.int32).reshape(4, 6) * 70001
    expected = reference(values)

    @T.function
    def main(
        A: T.Tensor((4, 6), "int32"), k: T.int32, out: T.Tensor(expected.shape, expected.dtype)
    ):
        copy = T.alloc_local((4, 6), "int32", layout=LAYOUTS[layout])
        for i, j in T.grid(4, 6):
            copy[i, j] = A[i, j]
        seen = view(copy, k)
        T.static_assert(seen.shape == list(expected.shape))
        for (*at,) in T.grid(*seen.shape):
            out[at] = seen[at]

    main(values, 1, out := np.zeros_like(expected, order="C"))
    np.testing.assert_array_equal(out, expected)


def test_views_of_a_dynamic_shape():
    @T.function
    def main(A: T.Tensor((n, 6), "int32"), out: T.Tensor((3, n, 2), "int32")):
        turned = A.sub[:, :].view(n, 2, 3).permute(2, 0, 1)
        for i, j, k in T.grid(*turned.shape):
            out[i, j, k] = turned[i, j, k]

    values = np.arange(30, dtype=np.int32).reshape(5, 6)
    main(values, out := np.zeros((3, 5, 2), np.int32))
    np.testing.assert_array_equal(out, values.reshape(5, 2, 3).transpose(2, 0, 1))


def test_pythons_abs_power_and_divmod():
    @T.function
    def main(k: T.int64, x: T.float64, out: T.Tensor((9,), np.float64)):
        out[0], out[1], out[2], out[3] = abs(k), abs(x), k**5, k**0
        out[4], out[5], out[6] = x**2, 2**x, x**k
        out[7], out[8] = divmod(k, 2)

    main(-3, -2.0, out := np.zeros(9))
    assert out.tolist() == [3, 2, -243, 1, 4, 0.25, -0.125, -2, 1]


def test_numpys_dtypes_name_ours_and_a_vector_keeps_its_lanes():
    vector = T.placeholder((4,), np.dtype("int8"))[0:4]
    assert vector.astype(np.float32).dtype == "float32x4"
    assert T.dynamic("x", np.uint16).astype(np.dtype("int64")).dtype == "int64"
    assert (np.float32(2) * n).dtype == "float32"
