"""Running expressions over arrays, one element at a time and as vectors."""

import ml_dtypes
import numpy as np
from tvm_tirx import ir, tirx
from tvm_tirx.script import tirx as T

from kernels import run

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOAT8 = [name for name in dir(T) if name.startswith("float8_") and "x" not in name]


def edge_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        numbers = [
            least,
            least + 1,
            -100,
            -7,
            -2,
            -1,
            0,
            1,
            2,
            7,
            100,
            most // 2 + 1,
            most - 1,
            most,
        ]
        return np.array([n for n in numbers if n >= least], dtype)
    limits = ml_dtypes.finfo(dtype)
    sizes = [0, float(limits.smallest_subnormal), 0.1, 0.5, 1, 1.5, 2.5, float(limits.max), np.inf]
    return np.array([*sizes, *(-np.array(sizes)), np.nan]).astype(dtype)


def apply(functions, *inputs, lanes=(1, 4), **options):
    """Each function's results over the inputs, which must be the same at each number of lanes."""
    count, size = len(inputs[0]), -len(inputs[0]) // max(lanes) * -max(lanes)
    arrays = [np.resize(array, size) for array in inputs]
    tensors = [ir.Var("x", T.Tensor((size,), array.dtype.name)) for array in arrays]
    sources, loops = list(tensors), []
    for width in lanes:
        position, stores = T.dynamic("i", "int32"), []
        index = position if width == 1 else T.ramp(position * width, 1, width)
        for function in functions:
            value = function(*(source[index] for source in sources))
            dtype = str(value.ty.dtype).removesuffix(f"x{width}")
            arrays.append(np.zeros(size, dtype))
            tensors.append(ir.Var("out", T.Tensor((size,), dtype)))
            stores.append(ir.TensorStore(tensors[-1], [index], value))
        loops.append(ir.For(position, 0, size // width, 1, ir.ForKind.DEFAULT, ir.SeqStmt(stores)))
    run(tirx.Function(tensors, ir.SeqStmt(loops)), *arrays, **options)
    results = [array[:count] for array in arrays[len(inputs) :]]
    for position, result in enumerate(results):
        assert_same(result, results[position % len(functions)])
    return results[: len(functions)]


def assert_same(actual, wanted):
    """The same bits, except that any NaN matches any other."""
    assert actual.dtype == wanted.dtype
    raw = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        differ = (actual.view(raw) != wanted.view(raw)) & ((actual == actual) | (wanted == wanted))
    assert not differ.any(), (actual.dtype, np.flatnonzero(differ), actual[differ], wanted[differ])
