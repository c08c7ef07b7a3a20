"""Every math op on every float type: accuracy, special values, and the same bits on every path."""

import functools
import itertools
import math
import platform

import ml_dtypes
import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from tirx_lowering.core.math_functions import APPROXIMATIONS
from tirx_mlir.builder.expressions import MATH_FUNCTIONS

DTYPES = ("float32", "float64", "float16", "bfloat16")
n = T.dynamic("n", "int64")


def erf(x):
    """By a series whose terms all have one sign, as numpy has no erf."""
    x = np.clip(x, -7, 7)
    total = term = x
    for odd in range(3, 400, 2):
        term = term * 2 * x * x / odd
        total = total + term
    return total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))


def sigmoid(x):
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


# These get long doubles, so that they can judge float64 too.
EXACT = {
    **{name: getattr(np, name) for name in ("ceil", "floor", "trunc", "fabs", "sqrt")},
    **{name: getattr(np, name) for name in ("copysign", "fmod", "nextafter")},
    **dict.fromkeys(("round", "nearbyint"), np.rint),
    "ldexp": lambda x, exponent: np.ldexp(x, exponent.astype(np.int32)),
}
INEXACT = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **{name: getattr(np, name) for name in ("atan2", "hypot", "pow")},
    "erf": erf,
    "exp10": lambda x: 10**x,
    "fma": lambda x, y, z: x * y + z,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": sigmoid,
}
REFERENCES = EXACT | INEXACT
ARITY = dict.fromkeys(("atan2", "copysign", "fmod", "hypot", "ldexp", "nextafter", "pow"), 2)
ARITY["fma"] = 3
CASES = list(itertools.product(REFERENCES, DTYPES))
EXPANSIONS = list(itertools.product(APPROXIMATIONS, ("float32", "float64")))
# Where some float64 function changes its formula, overflows or underflows
BORDERS = (2.0**-27, 0.5, 0.625, math.sqrt(0.5), 1, math.sqrt(2), 2, 6, 20, 38, 308.25, 323.6)
BORDERS += (708.4, 709.78, 710.475, 745.13, 1024, 1075, 1.3e7, 2.0**26, 2.0**-1022)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def special_values(dtype):
    limits = ml_dtypes.finfo(dtype)
    extremes = (limits.smallest_subnormal, limits.smallest_normal, limits.max)
    sizes = [0, 0.5, 1, 2, 2.5, 3, math.inf, *map(float, extremes)]
    return [*sizes, *(-float(size) for size in sizes), math.nan]


@functools.cache
def arguments(name, dtype):
    """A row per operand: all mixes of special values, then random bits and everyday numbers."""
    rng, arity = np.random.default_rng(1), ARITY.get(name, 1)
    special = np.array(list(itertools.product(special_values(dtype), repeat=arity))).T
    size = np.dtype(dtype).itemsize
    any_bits = np.frombuffer(rng.bytes(arity * 4000 * size), dtype).reshape(arity, -1)
    everyday = [rng.uniform(-limit, limit, (arity, 2000)) for limit in (1, 5, 160)]
    parts = [special, any_bits, *everyday]
    if dtype == "float64" and name in APPROXIMATIONS:
        shape = (arity, 4000)
        nudges = rng.uniform(-1, 1, shape) * 2 ** rng.uniform(-53, -3, shape)
        parts.append(rng.choice(BORDERS, shape) * rng.choice([-1, 1], shape) * (1 + nudges))
    rows = np.hstack([part.astype(dtype) for part in parts])
    rows[np.isnan(rows)] = math.nan  # C's answers for signalling NaNs differ.
    if name == "ldexp":
        rows[1] = rng.integers(-200, 200, rows.shape[1])
    return np.ascontiguousarray(rows)


def apply(name, operands):
    if name == "ldexp":
        return T.ldexp(operands[0], T.cast(operands[1], "int32"))
    return getattr(T, name)(*operands)


def evaluate(name, rows, loop=T.vectorized, **options):
    dtype, arity = str(rows.dtype), len(rows)

    def at(tensor, i):
        return apply(name, [tensor[row, i] for row in range(arity)])

    @T.function
    def main(X: T.Tensor((arity, n), dtype), Y: T.Tensor((n,), dtype)):
        T.func_attr({"tirx.noalias": True})
        for i in loop(n):
            Y[i] = at(X, i)

    result = np.empty_like(rows[0])
    run(main, np.ascontiguousarray(rows), result, **options)
    return result


def evaluate_constants(name, rows):
    dtype, count = str(rows.dtype), rows.shape[1]

    def at(i):
        """A chain of selects, each of whose arms is a call on constants."""
        calls = [apply(name, [getattr(T, dtype)(float(x)) for x in column]) for column in rows.T]
        chain = calls[0]
        for position in range(1, count):
            chain = T.Select(i == position, calls[position], chain)
        return chain

    @T.function
    def main(Y: T.Tensor((count,), dtype)):
        for i in range(count):
            Y[i] = at(i)

    result = np.empty_like(rows[0])
    run(main, result)
    return result


@functools.cache
def vectorized_results(name, dtype):
    return evaluate(name, arguments(name, dtype))


def assert_same_bits(actual, expected):
    """NaN payloads aside."""
    codes = [
        np.where(np.isnan(values), 1, values.view(f"u{values.itemsize}"))
        for values in (actual, expected)
    ]
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected))
    np.testing.assert_array_equal(*codes)


def assert_accurate(name, rows, result, ulps):
    exact = REFERENCES[name](*rows.astype(np.float64).astype(np.longdouble))
    limits = ml_dtypes.finfo(rows.dtype)
    rounded = exact.astype(np.float64).astype(rows.dtype)
    is_special = ~np.isfinite(rounded) | (exact == 0)
    assert_same_bits(result[is_special], rounded[is_special])
    _, exponent = np.frexp(np.maximum(np.abs(exact), float(limits.smallest_normal)))
    ulp = np.ldexp(np.longdouble(limits.eps), exponent - 1)
    errors = np.where(is_special, 0, np.abs(result.astype(np.float64) - exact) / ulp)
    assert errors.max() <= ulps, f"at {rows[:, errors.argmax()]}"


def test_every_math_op_has_a_reference():
    assert set(REFERENCES) == set(MATH_FUNCTIONS)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_results_are_accurate_and_special_values_are_those_of_c(name, dtype):
    rows, result = arguments(name, dtype), vectorized_results(name, dtype)
    if name == "nextafter":
        stepped = np.where(rows[0] == rows[1], rows[1], np.nextafter(*rows))
        assert_same_bits(result, stepped)
    elif name in EXACT:
        assert_accurate(name, rows, result, 0.5)
    elif rows.itemsize == 2:
        assert_accurate(name, rows, result, 0.501)
    else:
        assert_accurate(name, rows, result, 2 if name in APPROXIMATIONS else 3)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_scalars_vectors_and_constants_give_the_same_bits(name, dtype):
    rows, expected = arguments(name, dtype), vectorized_results(name, dtype)
    assert_same_bits(evaluate(name, rows, T.serial, opt_level=0), expected)
    finite = np.flatnonzero(np.isfinite(rows).all(axis=0))
    picks = finite[np.linspace(0, len(finite) - 1, 8, dtype=int)]
    assert_same_bits(evaluate_constants(name, rows[:, picks]), expected[picks])


@pytest.mark.parametrize(("name", "dtype"), EXPANSIONS)
def test_expansions_keep_their_bits_when_llvm_vectorizes_or_folds_them(name, dtype):
    rows, expected = arguments(name, dtype), vectorized_results(name, dtype)
    assert_same_bits(evaluate(name, rows, T.serial), expected)
    count = len(special_values(dtype))
    picks = np.arange(count) * (count + 1 if name in ARITY else 1)
    assert_same_bits(evaluate_constants(name, rows[:, picks]), expected[picks])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 CPUs lack the instruction")
@pytest.mark.parametrize(("name", "dtype"), EXPANSIONS)
def test_expansions_are_accurate_without_fused_multiply_add(name, dtype):
    rows = arguments(name, dtype)
    result = evaluate(name, rows, target="cpu:x86-64")
    assert_accurate(name, rows, result, 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_expansions_compile_for_arm(dtype):
    def total(x, y):
        return sum(apply(name, [x, y][: ARITY.get(name, 1)]) for name in APPROXIMATIONS)

    @T.function
    def main(X: T.Tensor((2, 4), dtype), Y: T.Tensor((4,), dtype)):
        for i in T.vectorized(4):
            Y[i] = total(X[0, i], X[1, i])

    assert list(tirx_mlir.compile(main, "cpu:neoverse-n1")) == ["main"]


@pytest.mark.parametrize("name", ["exp", "sigmoid"])
def test_a_float64_exponential_fades_through_the_subnormals(name):
    rows = np.linspace(-760, -700, 500)[None]
    assert_accurate(name, rows, evaluate(name, rows), 2)


def test_a_float64_pow_is_accurate_from_underflow_to_overflow():
    rng = np.random.default_rng(2)
    bases = np.hstack([rng.uniform(0.5, 2, 9000), 1 + rng.normal(0, 1e-12, 1000)])
    rows = np.array([bases, rng.uniform(-1080, 1030, len(bases)) / np.log2(bases)])
    assert_accurate("pow", rows, evaluate("pow", rows), 1.5)


@pytest.mark.parametrize("name", ["atan2", "hypot"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_operands_of_like_size_neither_overflow_nor_underflow(name, dtype):
    rng, limits = np.random.default_rng(3), np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp + 1).repeat(8)
    rows = np.ldexp(rng.uniform(-1, 1, (2, len(exponents))), exponents).astype(dtype)
    assert_accurate(name, rows, evaluate(name, rows), 2)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_angles_next_to_a_multiple_of_half_pi_do_not_cancel(name, dtype):
    multiples = np.arange(1, 9 << 20, 97) * np.arccos(np.longdouble(0))
    # The float32 that is nearest of all to such a multiple, and float64s that come very near.
    nearest = [16367173 * 2.0**72, 45.553093477052, 1698673.2849629424, 7666483.53042661]
    rows = np.hstack([multiples, nearest]).astype(dtype)[None]
    assert_accurate(name, rows, evaluate(name, rows), 1)


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("exp", [[0]], [1]),
        ("cos", [[0]], [1]),
        ("cosh", [[0]], [1]),
        ("acos", [[1, 0, -1]], [0, math.pi / 2, math.pi]),
        ("asin", [[1]], [math.pi / 2]),
        ("atan", [[1, math.inf]], [math.pi / 4, math.pi / 2]),
        ("atan2", [[0, 3, 3], [-1, 0, 3]], [math.pi, math.pi / 2, math.pi / 4]),
        ("hypot", [[3, 5, 0], [4, -12, -7]], [5, 13, 7]),
        ("sigmoid", [[0, 40, math.inf]], [0.5, 1, 1]),
        ("tanh", [[20, -math.inf]], [1, -1]),
        ("erf", [[6, -math.inf]], [1, -1]),
        ("exp2", [np.arange(-149, 128)], 2.0 ** np.arange(-149, 128)),
        ("log2", [2.0 ** np.arange(-149, 128)], np.arange(-149, 128)),
        ("exp10", [np.arange(11)], 10.0 ** np.arange(11)),
        ("log10", [10.0 ** np.arange(11)], np.arange(11)),
        ("pow", [np.arange(-255, 256), [3] * 511], np.arange(-255, 256) ** 3),
        ("pow", [np.arange(4096) ** 2, [0.5] * 4096], np.arange(4096)),
        ("pow", [[1, -1, math.nan], [math.nan, math.inf, 0]], [1, 1, 1]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_round_answers_are_exact(name, operands, expected, dtype):
    result = evaluate(name, np.array(operands, dtype))
    np.testing.assert_array_equal(result, np.array(expected, dtype))


def test_float64_powers_that_it_can_hold_are_exact():
    pairs = [(x, y) for x in range(2, 200) for y in range(60) if float(x**y) == x**y]
    result = evaluate("pow", np.array(pairs, float).T)
    np.testing.assert_array_equal(result, [float(x**y) for x, y in pairs])
    for name, base, exponents in (("2", 2, range(-1074, 1024)), ("10", 10, range(23))):
        powers = np.array([base**exponent for exponent in exponents], float)
        np.testing.assert_array_equal(evaluate(f"exp{name}", np.array([exponents], float)), powers)
        np.testing.assert_array_equal(evaluate(f"log{name}", powers[None]), exponents)


@pytest.mark.parametrize("opt_level", [0, 3])
def test_a_float32_can_take_its_sign_from_a_bfloat16(opt_level):
    @T.function
    def main(X: T.Tensor((2,), "bfloat16"), Y: T.Tensor((1,), "float32"), first: T.int32):
        chosen = T.if_then_else(first > 0, X[0], X[1])
        X[0] = chosen
        Y[0] = T.copysign(Y[0], T.cast(chosen, "float32"))

    y = np.array([3], np.float32)
    run(main, np.array([1, -0.0], "bfloat16"), y, 0, opt_level=opt_level)
    assert y[0] == -3
