"""The largest error and the speed of each float32 math function that is expanded in place.

    python benchmarks/math_accuracy.py --stride 1 exp tanh    # every float32

The reference is the C library's float64 function. Times are nanoseconds per element: in a
vectorized loop, in a plain loop that LLVM may vectorize, in a loop that a serial sum keeps scalar,
and in that same loop calling the C library's float32 function.
"""

import argparse
import time

import numpy as np
from tvm_tirx.script import tirx as T

import harness
import tirx_mlir
from tirx_lowering.core.math_functions import APPROXIMATIONS

BLOCK = 4096
CHUNK = 1 << 16
n = T.dynamic("n", "int64")


def ours(name):
    function = getattr(T, name)
    return function if name == "pow" else lambda x, y: function(x)


def from_c_library(name):
    if name == "sigmoid":
        return lambda x, y: 1.0 / (1.0 + from_c_library("exp")(-x, y))
    arity = 2 if name == "pow" else 1
    return lambda *operands: T.call_pure_extern(f"{name}f", *operands[:arity], ty="float32")


def elementwise(function, dtype="float32", loop=T.serial):
    @T.function
    def main(X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32"), Z: T.Tensor((n,), dtype)):
        T.func_attr({"tirx.noalias": True})
        for i in loop(n):
            Z[i] = function(T.cast(X[i], dtype), T.cast(Y[i], dtype))

    return main


def summed(function):
    @T.function
    def main(
        X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32"), Z: T.Tensor((n,), "float32")
    ):
        # With noalias, the terms would be computed ahead in vectors.
        total: T.float32 = 0.0
        for i in range(n):
            total += function(X[i], Y[i])
            Z[i] = total

    return main


def ulp_errors(result, exact):
    """Infinite where a NaN, an overflow or a sign is wrong."""
    rounded = exact.astype(np.float32)
    binade = (exact.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
    errors = np.abs(result - exact) / (np.maximum(binade, 2.0**-126) * 2.0**-23)
    errors[np.isnan(errors) | (np.signbit(result) != np.signbit(exact))] = np.inf
    errors[np.isinf(rounded) & (result == rounded) | np.isnan(result) & np.isnan(exact)] = 0
    return errors


def largest_error(name, stride, target):
    """The error in ULP and where it is. `pow` gets exponents that spread its results widely."""
    function = tirx_mlir.compile(elementwise(ours(name)), target)["main"]
    reference = tirx_mlir.compile(elementwise(ours(name), "float64"))["main"]
    spread = np.random.default_rng(0).uniform(-155, 130, CHUNK).astype(np.float32)
    worst = (0.0, 0.0)
    for start in range(0, 1 << 32, CHUNK * stride):
        stop = min(start + CHUNK * stride, 1 << 32)
        x = y = np.arange(start, stop, stride, dtype=np.uint32).view(np.float32)
        if name == "pow":
            y = spread[: len(x)] / np.log2(np.abs(x))
            y = np.where(x < 0, np.round(y), y)
        result, exact = np.empty_like(x), np.empty(len(x))
        function(x, y, result)
        reference(x, y, exact)
        errors = ulp_errors(result, exact)
        worst = max(worst, (errors.max(), x[errors.argmax()]))
    return worst


def nanoseconds(program, name, target):
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 2, (2, BLOCK)).astype(np.float32)
    x = np.abs(x) if name.startswith(("log", "pow")) else x
    x = np.cosh(x) if name == "acosh" else np.tanh(x) if name == "atanh" else x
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


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("functions", nargs="*", help=f"default: {' '.join(APPROXIMATIONS)}")
    parser.add_argument("--stride", type=int, default=257, help="try every STRIDEth float32")
    parser.add_argument("--target", default="cpu", help="cpu:x86-64-v2 has no fused multiply-add")
    options = parser.parse_args()
    if unknown := set(options.functions) - set(APPROXIMATIONS):
        parser.error(f"not expanded in place: {', '.join(sorted(unknown))}")
    if options.stride < 1:
        parser.error("the stride must be positive")
    columns = "function", "largest error, ULP", "at", "vector", "plain", "scalar", "C library"
    harness.print_heading("Error, and nanoseconds for each element", *columns)
    for name in options.functions or APPROXIMATIONS:
        with np.errstate(all="ignore"):
            error, argument = largest_error(name, options.stride, options.target)
        programs = (
            elementwise(ours(name), loop=T.vectorized),
            elementwise(ours(name)),
            summed(ours(name)),
            summed(from_c_library(name)),
        )
        times = (f"{nanoseconds(program, name, options.target):.2f}" for program in programs)
        harness.print_row(name, f"{error:.3f}", f"{argument:.9g}", *times)


if __name__ == "__main__":
    main()
