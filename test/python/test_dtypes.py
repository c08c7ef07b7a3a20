"""Casts between all dtypes, and the narrow floats bit for bit."""

import functools
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from elementwise import FLOAT8, INTEGERS, apply, assert_same, edge_values
from kernels import run
from tirx_lowering.codegen import targets

NARROW = ["float16", "bfloat16", *FLOAT8]
STANDARD = ["bool", *INTEGERS, "float32", "float64"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def casts(dtypes):
    def cast(dtype, value):
        lanes = value.ty.dtype.lanes
        return T.Cast(dtype if lanes == 1 else f"{dtype}x{lanes}", value)

    return [functools.partial(cast, dtype) for dtype in dtypes]


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(dtype)


def around_ties(dtype, wide):
    """Each midpoint of two neighbours, the `wide` numbers beside it, and which way those round."""
    values = np.unique(every_value(dtype).astype(np.float64))
    values = values[np.isfinite(values)]
    ties = ((values[:-1] + values[1:]) / 2).astype(wide)
    return ties, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf), values


def runnable(target):
    """Skips a CPU whose code this machine cannot run."""
    if target != "cpu" and "x86_64" not in targets.host().machine.triple:
        pytest.skip("not an x86-64 machine")
    if targets.resolve(target).missing_here:
        pytest.skip(f"this machine cannot run {target}")
    return target


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("source", STANDARD)
def test_casts_among_standard_dtypes_are_numpys(source, lanes):
    x = edge_values(source)
    for result, dtype in zip(apply(casts(STANDARD), x, lanes=[lanes]), STANDARD, strict=True):
        defined = np.ones(len(x), bool)
        if "float" in source and dtype in INTEGERS:
            defined = (x > np.iinfo(dtype).min - 1) & (x < np.iinfo(dtype).max)
        assert_same(result[defined], x[defined].astype(dtype))


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("source", NARROW)
def test_every_narrow_float_casts_to_every_dtype(source, lanes):
    x = every_value(source)
    exact, dtypes = x.astype(np.float32), STANDARD + NARROW
    results = apply(casts(dtypes), x, lanes=[lanes], opt_level=1)
    for result, dtype in zip(results, dtypes, strict=True):
        defined = np.ones(len(x), bool)
        if dtype in INTEGERS:
            defined = (exact > np.iinfo(dtype).min - 1) & (exact < np.iinfo(dtype).max)
        assert_same(result[defined], exact[defined].astype(dtype))


@pytest.mark.parametrize("target", ["cpu", "cpu:x86-64", "cpu:haswell"])
def test_float32_narrows_as_in_ml_dtypes(target):
    random = np.random.default_rng(0).integers(0, 2**32, 20000, np.uint32).view(np.float32)
    ties = [part for dtype in NARROW for part in around_ties(dtype, np.float32)[:3]]
    x = np.concatenate([random, edge_values("float32"), *ties])
    results = apply(casts(NARROW), x, lanes=(1, 8), target=runnable(target))
    for result, dtype in zip(results, NARROW, strict=True):
        assert_same(result, x.astype(dtype))


@pytest.mark.parametrize("dtype", [dtype for dtype in NARROW if "e8m0" not in dtype])
def test_float64_narrows_in_one_rounding(dtype):
    ties, below, above, values = around_ties(dtype, np.float64)
    (result,) = apply(casts([dtype]), np.concatenate([below, above, ties]))
    even = ties.astype(np.float32).astype(dtype).astype(np.float64)
    wanted = np.concatenate([values[:-1], values[1:], even])
    np.testing.assert_array_equal(result.astype(np.float64), wanted)


def rounded(integer, digits):
    unit = 1 << max(0, abs(integer).bit_length() - digits)
    return round(Fraction(integer, unit)) * unit


@pytest.mark.parametrize("source", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_narrow_in_one_rounding(source):
    limits = np.iinfo(source)
    near_ties = [
        sign * ((1 << top) + (1 << top - digits) + nudge)
        for top in range(24, limits.bits)
        for digits in (8, 24)
        for nudge in (-1, 0, 1)
        for sign in (1, -1)
    ]
    numbers = [n for n in near_ties if limits.min <= n <= limits.max] + edge_values(source).tolist()
    results = apply(casts(["bfloat16", "float32"]), np.array(numbers, source))
    for result, digits in zip(results, (8, 24), strict=True):
        assert result.astype(np.float64).tolist() == [rounded(n, digits) for n in numbers]


@pytest.mark.parametrize("source", ["bool", "int8", "uint8", "int16", "uint64"])
def test_small_integers_cast_to_every_narrow_float(source):
    x = np.arange(-300 * (source[0] == "i"), 300).astype(source)
    for result, dtype in zip(apply(casts(NARROW), x, opt_level=1), NARROW, strict=True):
        assert_same(result, x.astype(np.float32).astype(dtype))


@pytest.mark.parametrize(
    ("dtype", "target"),
    [(dtype, "cpu") for dtype in NARROW]
    + [(dtype, f"cpu:{cpu}") for dtype in NARROW[:2] for cpu in ("x86-64", "haswell")],
)
def test_each_narrow_operation_rounds(dtype, target):
    a, b = np.random.default_rng(1).choice(every_value(dtype), (2, 4096))
    table = {
        (lambda a, b: a * b + a): a * b + a,
        (lambda a, b: (a - b) / b): (a - b) / b,
        T.LT: a < b,
        T.NE: a != b,
        (lambda a, b: T.Select(a < b, a, b)): np.where(a < b, a, b),
        (lambda a, b: T.fabs(a)): np.abs(a),
        (lambda a, b: T.sqrt(a)): np.sqrt(a),
        (lambda a, b: T.isnan(a)): np.isnan(a),
        T.nextafter: np.nextafter(a, b),
    }
    if "e8m0" in dtype:
        del table[T.nextafter]
    *results, largest = apply([*table, T.Max], a, b, target=runnable(target), opt_level=1)
    for result, wanted in zip(results, table.values(), strict=True):
        assert_same(result, wanted)
    wide = [array.astype(np.float32) for array in (largest, a, b)]
    np.testing.assert_array_equal(wide[0], np.maximum(*wide[1:]))


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize("target", ["cpu", "cpu:x86-64"])
@pytest.mark.parametrize("dtype", ["bool", "float16", "bfloat16", "float8_e4m3fn"])
def test_moving_narrow_values_keeps_their_bits(dtype, target, opt_level):
    @T.function
    def main(x: T.Tensor((8,), dtype), n: T.int32, out: T.Tensor((8, 4), dtype)):
        lanes: T.let = T.ramp(0, 1, 4)
        mask: T.let = lanes < T.broadcast(n, 4)
        low: T.let = x[lanes]
        high: T.let = x[T.ramp(7, -1, 4)]
        out[0, lanes] = T.Select(mask, low, high)
        out[1, lanes] = T.Shuffle([low, high], [4, 0, 5, 1])
        T.masked_store(out, T.masked_load(x, lanes, mask), 2, lanes, mask)
        T.masked_store(out, T.masked_load(x, T.ramp(1, 2, 4), mask), 3, T.ramp(3, -1, 4), mask)
        out[4, lanes] = T.broadcast(T.if_then_else(n > 2, x[n], x[0]), 4)
        out[5, lanes] = low if n < 0 else high
        held = T.alloc_tensor(ty_args=[T.Tensor((1,), dtype, scope="local")])
        held[0] = x[0]
        for i in range(n + 1):
            out[6, i] = held[0]
            held[0] = x[i + 4]
        out[7, lanes] = T.broadcast(T.Cast(dtype, 1), 4)

    x = np.array([1.5, -2, np.nan, 0, 0.25, 0, -0.0, 7]).astype(dtype)
    out = np.zeros((8, 4), dtype)
    run(main, x, 3, out, target=runnable(target), opt_level=opt_level)
    picks = [[0, 1, 2, 4], [7, 0, 6, 1], [0, 1, 2, 3], [3, 5, 3, 1], [3] * 4, [7, 6, 5, 4]]
    assert_same(out[:7], x[np.array([*picks, [0, 4, 5, 6]])])
    assert_same(out[7], np.ones(4, dtype))


@pytest.mark.parametrize("dtype", [*NARROW, "float32", "float64"])
def test_float_constants_keep_their_bits(dtype):
    limits = ml_dtypes.finfo(dtype)
    values = edge_values(dtype)
    numbers = [*values.astype(np.float64).tolist(), 1 / 3, float(limits.smallest_normal), 3.14159]
    if "fnuz" in dtype:
        numbers = [number for number in numbers if not number < 0]  # TVM takes these as unsigned.

    def constant(number, model):
        scalar, lanes = T.FloatImm(dtype, number), model.ty.dtype.lanes
        return scalar if lanes == 1 else T.broadcast(scalar, lanes)

    results = apply([functools.partial(constant, number) for number in numbers], values[:1])
    assert_same(np.concatenate(results), np.array(numbers).astype(dtype))


@pytest.mark.parametrize("dtype", STANDARD + NARROW)
def test_a_scalar_of_any_dtype_goes_in_and_comes_back(dtype):
    scalar = getattr(T, dtype)

    @T.function
    def main(value: scalar) -> scalar:
        return value

    identity = tirx_mlir.compile(main)["main"]
    values = edge_values(dtype)
    for value in (values.astype(np.float64) if "float" in dtype else values).tolist():
        result = identity(value)
        assert type(result) is type(value)
        assert result == value or (result != result and value != value)
