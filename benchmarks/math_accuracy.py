"""The largest error and the speed of each math function that is expanded in place.

    python benchmarks/math_accuracy.py --dtype float32 --stride 1 exp tanh    # every float32

A float32 function is compared with the C library's float64 one, at evenly spaced bit patterns. A
float64 function is compared with its long double one, on a seeded sample.

Times are nanoseconds for each element: in a vectorized loop; in a loop that is kept scalar; and in
a recurrence, where each call waits for the last. "C" is the same loop calling the C library.
"""

import argparse
import ctypes
import ctypes.util
import time

import numpy as np
from tvm_tirx.script import tirx as T

import harness
import tirx_mlir
from tirx_lowering.core.math_functions import APPROXIMATIONS

DTYPES = ("float32", "float64")
BINARY = ("pow", "atan2", "hypot")
BLOCK = 4096
CHUNK = 1 << 16
n = T.dynamic("n", "int64")


def ours(name):
    function = getattr(T, name)
    return function if name in BINARY else lambda x, y: function(x)


def from_c_library(name, dtype):
    if name == "sigmoid":
        return lambda x, y: 1.0 / (1.0 + from_c_library("exp", dtype)(-x, y))
    symbol, arity = name + "f" * (dtype == "float32"), 2 if name in BINARY else 1
    return lambda *operands: T.call_pure_extern(symbol, *operands[:arity], ty=dtype)


def elementwise(function, dtype):
    @T.function
    def main(X: T.Tensor((n,), dtype), Y: T.Tensor((n,), dtype), Z: T.Tensor((n,), dtype)):
        T.func_attr({"tirx.noalias": True})
        for i in T.vectorized(n):
            Z[i] = function(X[i], Y[i])

    return main


def scalar(function, dtype):
    @T.function
    def main(X: T.Tensor((n,), dtype), Y: T.Tensor((n,), dtype), Z: T.Tensor((n,), dtype)):
        i: T.int64 = 0
        # No vectoriser takes a loop that its data may end.
        while i < n and X[i] == X[i]:
            Z[i] = function(X[i], Y[i])
            i += 1

    return main


def recurrence(function, dtype):
    @T.function
    def main(X: T.Tensor((n,), dtype), Y: T.Tensor((n,), dtype), Z: T.Tensor((n,), dtype)):
        Z[0] = X[0]
        for i in range(1, n):
            Z[i] = function(Z[i - 1] * 1e-20 + X[i], Y[i])

    return main


def long_double_erf(x, y):
    erfl = ctypes.CDLL(ctypes.util.find_library("m")).erfl
    erfl.argtypes = [ctypes.c_longdouble]
    # ctypes leaves a subclass unconverted, and so does not round the result to a Python float.
    erfl.restype = type("LongDouble", (ctypes.c_longdouble,), {})
    return np.frombuffer(b"".join(map(bytes, map(erfl, x.astype(float)))), np.longdouble)


def reference_for(name, dtype):
    """The C library's function at the next wider type."""
    if dtype == "float32":
        wide = tirx_mlir.compile(elementwise(from_c_library(name, "float64"), "float64"))["main"]
        return lambda *operands: results(wide, *(part.astype(float) for part in operands))
    function = {
        "erf": long_double_erf,
        "exp10": lambda x, y: 10**x,
        "sigmoid": lambda x, y: 1 / (1 + np.exp(-x)),
        **{binary: getattr(np, binary) for binary in BINARY},
    }.get(name, lambda x, y: getattr(np, name)(x))
    return lambda *operands: function(*(part.astype(np.longdouble) for part in operands))


def results(function, x, y):
    z = np.empty_like(x)
    function(x, y, z)
    return z


def ulp_errors(result, exact):
    """Infinite where a NaN, an overflow or a sign is wrong."""
    limits, rounded = np.finfo(result.dtype), exact.astype(result.dtype)
    _, exponent = np.frexp(np.maximum(np.abs(exact), limits.smallest_normal))
    errors = np.ldexp(np.abs(result - exact), limits.nmant + 1 - exponent)
    errors[np.isnan(errors) | (np.signbit(result) != np.signbit(exact))] = np.inf
    errors[np.isinf(rounded) & (result == rounded) | np.isnan(result) & np.isnan(exact)] = 0
    return errors


def float32_chunks(stride):
    for start in range(0, 1 << 32, CHUNK * stride):
        stop = min(start + CHUNK * stride, 1 << 32)
        yield np.arange(start, stop, stride, dtype=np.uint32).view(np.float32)


def float64_chunks(count):
    """Any bits, moderate magnitudes, the neighbours of 1 and -1, and even spreads of each size."""
    rng, size = np.random.default_rng(0), CHUNK // 8
    for _ in range(0, count, CHUNK):
        signs = rng.choice([-1, 1], (2, size))
        moderate = signs[0] * 2 ** rng.uniform(-60, 30, size)
        near_one = signs[1] + rng.uniform(-1, 1, size) * 2 ** rng.uniform(-53, 0, size)
        spreads = (rng.uniform(-limit, limit, size) for limit in (1, 2, 6, 40, 1100))
        yield np.hstack([np.frombuffer(rng.bytes(8 * size)), moderate, near_one, *spreads])


def second_operands(name, x, rng):
    """Exponents that spread the results of `pow` widely, or else numbers mostly near the first."""
    limits = np.finfo(x.dtype)
    if name == "pow":
        spread = rng.uniform(limits.minexp - limits.nmant - 6, limits.maxexp + 2, len(x))
        y = spread / np.log2(np.abs(x))
        return np.where(x < 0, np.round(y), y).astype(x.dtype)
    return (x * rng.standard_cauchy(len(x))).astype(x.dtype) if name in BINARY else x


def largest_error(name, dtype, options):
    """The error in ULP, and the first operand that has it."""
    function = tirx_mlir.compile(elementwise(ours(name), dtype), options.target)["main"]
    reference, rng = reference_for(name, dtype), np.random.default_rng(1)
    chunks = (
        float32_chunks(options.stride) if dtype == "float32" else float64_chunks(options.samples)
    )
    worst = (0.0, 0.0)
    for x in chunks:
        y = second_operands(name, x, rng)
        errors = ulp_errors(results(function, x, y), reference(x, y))
        worst = max(worst, (errors.max(), x[errors.argmax()]))
    return worst


def nanoseconds(program, name, dtype, target):
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 2, (2, BLOCK)).astype(dtype)
    x = np.abs(x) if name.startswith(("log", "pow")) else x
    x = np.cosh(x) if name == "acosh" else x
    x = np.tanh(x / 3) if name in ("atanh", "asin", "acos") else x
    function, z = tirx_mlir.compile(program, target)["main"], np.empty_like(x)
    best = np.inf
    for _ in range(30):
        # Fresh orders, so that the branch predictor cannot learn the data.
        inputs = [rng.permutation(x) for _ in range(8)]
        start = time.perf_counter_ns()
        for shuffled in inputs:
            function(shuffled, y, z)
        best = min(best, (time.perf_counter_ns() - start) / len(inputs))
    return best / BLOCK


def report(name, dtype, options):
    with np.errstate(all="ignore"):
        error, argument = largest_error(name, dtype, options)
    functions = ours(name), from_c_library(name, dtype)
    programs = [elementwise(ours(name), dtype)]
    programs += [loop(function, dtype) for loop in (scalar, recurrence) for function in functions]
    times = (f"{nanoseconds(program, name, dtype, options.target):.2f}" for program in programs)
    harness.print_row(name, f"{error:.3f}", str(argument), *times)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("functions", nargs="*", help=f"default: {' '.join(APPROXIMATIONS)}")
    parser.add_argument("--dtype", choices=DTYPES, help="default: both")
    parser.add_argument("--stride", type=int, default=257, help="try every STRIDEth float32")
    parser.add_argument("--samples", type=int, default=1 << 22, help="how many float64s to try")
    parser.add_argument("--target", default="cpu", help="cpu:x86-64-v2 has no fused multiply-add")
    options = parser.parse_args()
    if unknown := set(options.functions) - set(APPROXIMATIONS):
        parser.error(f"not expanded in place: {', '.join(sorted(unknown))}")
    if min(options.stride, options.samples) < 1:
        parser.error("the stride and the number of samples must be positive")
    columns = "largest error, ULP", "at", "vector", "scalar", "C", "recurrence", "C"
    for dtype in [options.dtype] if options.dtype else DTYPES:
        harness.print_heading(
            f"{dtype}: error, and nanoseconds for each element", "function", *columns
        )
        for name in options.functions or APPROXIMATIONS:
            report(name, dtype, options)


if __name__ == "__main__":
    main()
