"""Relax's operators give what TVM's own build gives.

Each runs at one of its dtypes and shapes. `TIRX_FULL_SWEEP=1` runs every combination.
"""

import itertools
import os

import ml_dtypes
import numpy as np
import pytest
import tvm
from tvm import te

import tirx_mlir
from relax_models import model_of, run_model
from relax_operators import OPERATORS

TOLERANCES = {"float64": 1e-6, "float32": 1e-5, "float16": 1e-2, "bfloat16": 6e-2}


def cases():
    for number, (name, operator) in enumerate(OPERATORS.items()):
        variants = list(itertools.product(operator.dtypes, ("static", "symbolic")))
        if os.environ.get("TIRX_FULL_SWEEP") != "1":
            variants = [variants[number % len(variants)]]
        yield from ((name, *variant) for variant in variants)


def random_input(rng, letter, shape, dtype):
    if letter in "bi":
        return rng.integers(0, 3, shape).astype(bool if letter == "b" else "int64")
    if "int" in dtype:
        return rng.integers(1 if letter == "p" else 0 if "u" in dtype else -5, 4, shape, dtype)
    low, high = {"x": (-3, 3), "p": (1, 3), "u": (-0.9, 0.9)}[letter]
    return rng.uniform(low, high, shape).astype(getattr(ml_dtypes, dtype, dtype))


def widened(array):
    """TVM cannot build some functions at 16 bits, so its results there come from float32."""
    return array.astype("float32") if array.dtype.name in ("float16", "bfloat16") else array


@pytest.mark.parametrize(("name", "dtype", "shapes"), list(cases()))
def test_an_operator_agrees_with_tvm(name, dtype, shapes):
    operator, rng = OPERATORS[name], np.random.default_rng(0)
    specs = [spec.split(":") for spec in operator.inputs.split()]

    def shape(sizes, n):
        return [n if size == "N" else int(size) for size in sizes.split(",")]

    def model(arrays, n):
        pairs = zip(specs, arrays, strict=True)
        return model_of(operator.build, *[(shape(s, n), a.dtype.name) for (_, s), a in pairs])

    arrays = [random_input(rng, letter, shape(sizes, 6), dtype) for letter, sizes in specs]
    wide = list(map(widened, arrays))
    expected = run_model(tvm.compile(model(wide, 6), "llvm"), *wide)
    ours = tirx_mlir.compile_relax(model(arrays, 6 if shapes == "static" else te.var("n", "int64")))
    for got, wanted in zip(map(widened, run_model(ours, *arrays)), expected, strict=True):
        tolerance = TOLERANCES.get(dtype, 1e-6) if wanted.dtype.kind == "f" else 0
        scale = np.abs(wanted[np.isfinite(wanted)].astype("float64")).max(initial=0)
        assert got.dtype == wanted.dtype
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * scale)
