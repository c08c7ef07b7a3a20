"""Vectorized loops become vector code, and give the serial result."""

import textwrap

import numpy as np
import pytest

from kernels import run_at_all_levels
from scripts import core_text, define

CONTIGUOUS = {
    "plain": "for v in T.vectorized(8):\n    b[v] = a[v] + 1",
    "odd count": "for v in T.vectorized(13):\n    b[v] = a[v + 2]",
    "long with a tail": "for v in T.vectorized(3, 250):\n    b[v] = a[v]",
    "run-time count": "for v in T.vectorized(n):\n    b[v] = a[v]",
    "guards": "for v in T.vectorized(16):\n    if v + 30 < n:\n        if a[v] > 0:\n"
    "            b[v] = 100 // a[v]",
    "guarded load": "for v in T.vectorized(16):\n    b[v] = a[v - 2] if v >= 2 else 0",
    "two dimensions": "for i in range(4):\n    for v in T.vectorized(n):\n        m[i, v] += a[v]",
    "reads ahead": "for v in T.vectorized(n):\n    b[v] = b[v + 1]",
    "reads far behind": "for v in T.vectorized(n):\n    b[v + 4] = b[v] + 1",
    "mutable index": "for i in range(4):\n    for v in T.vectorized(8):\n"
    "        at: T.int32 = i * 8 + v\n        b[at] += a[at]",
    "fused index": "for i in range(n // 2):\n    for v in T.vectorized(8):\n"
    "        m[(i * 8 + v) // 64, (i * 8 + v) % 64] += a[i * 8 + v]",
    "access after an inner loop": "for v in T.vectorized(8):\n    for k in range(4):\n"
    "        b[v] += m[k, v]\n    b[v] *= 2",
    **{
        dtype: f"for v in T.vectorized(T.{dtype}(0), T.Cast('{dtype}', n)):\n    b[v] += a[v]"
        for dtype in ("int8", "uint8", "uint16", "uint32", "int64", "uint64")
    },
}


def kernel(body):
    return define(
        "@T.function\n"
        "def main(a: T.Tensor((256,), 'int32'), b: T.Tensor((256,), 'int32'),\n"
        "         m: T.Tensor((4, 64), 'int32'), n: T.int32):\n" + textwrap.indent(body, "    ")
    )


def arguments():
    a, b, m = np.random.default_rng(0).integers(-5, 6, (3, 256), np.int32)
    return a, b, m.reshape(4, 64), 37


@pytest.mark.parametrize("name", CONTIGUOUS)
def test_ordinary_loops_use_whole_vector_accesses(name):
    program = kernel(CONTIGUOUS[name])
    text = core_text(program)
    assert "vector.store" in text or "vector.maskedstore" in text
    assert not any(op in text for op in ("vector.gather", "vector.scatter", "vector.extract"))
    run_at_all_levels(program, *arguments())


def test_a_recurrence_keeps_its_order():
    a, b, m, n = arguments()
    expected = b[0] + np.cumsum(a[:n])
    run_at_all_levels(kernel("for v in T.vectorized(n):\n    b[v + 1] = b[v] + a[v]"), a, b, m, n)
    np.testing.assert_array_equal(b[1 : n + 1], expected)


@pytest.mark.parametrize(
    "index",
    ["(i * 8 + v - 11) // 2 + 6", "(i * 8 + v - 11) % 3", "(i * 8 + v - 16) % 24 // 4", "v // 3"],
)
def test_quotients_and_remainders_of_the_lane_round_down(index):
    a, b, m, n = arguments()
    body = f"for i in range(n // 8):\n    for v in T.vectorized(8):\n        m[i, v] = a[{index}]"
    run_at_all_levels(kernel(body), a, b, m, n)
    i, v = np.indices((4, 8))
    np.testing.assert_array_equal(m[:, :8], a[eval(index, {"i": i, "v": v})])


def test_an_unsigned_index_wraps_between_lanes():
    a, b, m, n = arguments()
    body = "for v in T.vectorized(T.uint8(0), T.uint8(16)):\n    b[v] = a[v + T.uint8(250)]"
    run_at_all_levels(kernel(body), a, b, m, n)
    np.testing.assert_array_equal(b[:16], np.roll(a, 6)[:16])


@pytest.mark.parametrize("factor", ["2000000000", "(n * 50000000)"])
def test_overflow_in_a_lane_that_is_switched_off_does_no_harm(factor):
    a, b, m, n = arguments()
    body = (
        "for v in T.vectorized(8):\n    if v == 5:\n"
        f"        b[v] = (v - 5) * {factor} + 3\n"
        f"        m[0, v] = a[(v - 5) * {factor} + 3]\n"
        f"        m[1, v] = T.Cast('int32', T.Cast('int64', (v - 5) * {factor}) >> 32)"
    )
    run_at_all_levels(kernel(body), a, b, m, n)
    assert (b[5], m[0, 5], m[1, 5]) == (3, a[3], 0)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float64"])
def test_columns_of_symbolic_shape_are_masked_for_each_element_size(dtype):
    program = define(f"""
rows, columns = T.Var("rows", "int32"), T.Var("columns", "int32")

@T.function
def main(a: T.Tensor((rows, columns), "{dtype}"), b: T.Tensor((columns, rows), "{dtype}")):
    for j in range(columns):
        for i in T.vectorized(rows):
            if (i + j) % 3 != 0:
                b[j, i] = a[rows - 1 - i, j]
""")
    a = np.random.default_rng(0).integers(0, 3, (71, 5)).astype(dtype)
    b = np.zeros((5, 71), dtype)
    assert "vector.gather" in core_text(program)
    run_at_all_levels(program, a, b)
    np.testing.assert_array_equal(b, a[::-1].T * (np.indices(b.shape).sum(0) % 3 != 0))


@pytest.mark.parametrize("count", [8, 13, 16, 64, 129])
@pytest.mark.parametrize(
    "wide, narrow", [("int64", "int32"), ("int32", "int8"), ("int32", "int16")]
)
def test_a_narrowed_store_of_one_lane_spares_its_neighbours(wide, narrow, count):
    program = define(f"""
@T.function
def main(a: T.Tensor((160,), "{wide}"), b: T.Tensor((2, 160), "{narrow}")):
    for v in T.vectorized({count}):
        b[0, v] = T.Cast("{narrow}", a[v] >> 3)
    for v in T.vectorized({count}):
        if v == 5:
            b[1, v] = T.Cast("{narrow}", a[v] * v >> 3)
""")
    b = np.full((2, 160), -1, narrow)
    run_at_all_levels(program, np.full(160, 8, wide), b)
    assert b.tolist() == [[1] * count + [-1] * (160 - count), [-1] * 5 + [5] + [-1] * 154]
