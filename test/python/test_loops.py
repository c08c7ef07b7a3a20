"""Every kind of loop takes the values that `for (v = begin; v < end; v += step)` does."""

import numpy as np
import pytest

import tirx_mlir
from scripts import define

KINDS = ("serial", "unroll", "vectorized", "parallel")
MARK_VALUES = """
    @T.function
    def {kind}(seen: T.Tensor((256,), "{dtype}"), begin: T.{dtype}, end: T.{dtype}, by: T.{dtype}):
        for v in T.{kind}(begin, end, step=by):
            seen[(T.Cast("int64", v) - T.Cast("int64", begin)) // T.Cast("int64", by)] = v
"""


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "int64"])
def test_run_time_bounds_hold_at_the_limits_of_the_type(dtype):
    functions = "".join(MARK_VALUES.format(kind=kind, dtype=dtype) for kind in KINDS)
    library = tirx_mlir.compile(define(f"@I.ir_module\nclass Module:{functions}", "Module"))
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    bounds = [(high - 70, high, 1), (low, low + 70, 3), (high, low, 1), (5, 5, 0), (9, 3, 2)]
    if dtype != "int64":
        bounds += [(high - 9, high, 4), (low, high, high // 3), (low, high, high)]
    for kind in KINDS:
        for begin, end, step in bounds:
            seen = np.zeros(256, dtype)
            library[kind](seen, begin, end, step)
            values = list(range(begin, end, step or 1))
            assert seen.tolist() == values + [0] * (256 - len(values)), (kind, begin, end, step)


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_are_read_once(kind):
    program = define(f"""
@T.function
def main(a: T.Tensor((8,), "int32")):
    for v in T.{kind}(a[0]):
        a[v] = 7
""")
    a = np.array([3, 0, 0, 0, 0, 0, 0, 0], np.int32)
    tirx_mlir.compile(program)["main"](a)
    assert a.tolist() == [7, 7, 7, 0, 0, 0, 0, 0]
