"""Each expression node and scalar operator computes what TIRx says it does."""

import itertools
import math

import numpy as np
import pytest
from tvm_tirx.script import tirx as T

from elementwise import INTEGERS, apply, edge_values
from kernels import run, run_at_all_levels


def wrapped(numbers, dtype):
    return np.array([int(n) % 2**64 for n in numbers], np.uint64).astype(dtype)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def columns(pairs, dtype):
    return [np.array(column, dtype) for column in zip(*pairs, strict=True)]


def edge_pairs(dtype):
    return list(itertools.product(edge_values(dtype).tolist(), repeat=2))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operators_follow_the_sign_of_their_dtype(dtype):
    least, bits = np.iinfo(dtype).min, np.iinfo(dtype).bits
    pairs = [(a, b) for a, b in edge_pairs(dtype) if b and (a, b) != (least, -1)]
    table = {
        T.Div: truncated,
        T.Mod: lambda a, b: a - b * truncated(a, b),
        T.FloorDiv: lambda a, b: a // b,
        T.FloorMod: lambda a, b: a % b,
        T.Min: min,
        T.Max: max,
        T.BitwiseAnd: lambda a, b: a & b,
        T.BitwiseOr: lambda a, b: a | b,
        T.BitwiseXor: lambda a, b: a ^ b,
        T.LT: lambda a, b: a < b,
        T.LE: lambda a, b: a <= b,
        T.GT: lambda a, b: a > b,
        T.GE: lambda a, b: a >= b,
        T.EQ: lambda a, b: a == b,
        T.NE: lambda a, b: a != b,
        (lambda a, b: T.BitwiseNot(a)): lambda a, b: ~a,
        (lambda a, b: a >> (b & (bits - 1))): lambda a, b: a >> b % bits,
        (lambda a, b: a << (b & (bits - 1))): lambda a, b: a << b % bits,
        (lambda a, b: T.popcount(a)): lambda a, b: (a % 2**bits).bit_count(),
    }
    if bits < 32 or not least:
        table |= {T.Add: int.__add__, T.Sub: int.__sub__, T.Mul: int.__mul__}
    results = apply(table, *columns(pairs, dtype))
    for result, reference in zip(results, table.values(), strict=True):
        assert result.tolist() == wrapped([reference(*p) for p in pairs], result.dtype).tolist()


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint8", "uint64"])
def test_floor_division_by_constants_is_pythons(dtype):
    x, limits = edge_values(dtype), np.iinfo(dtype)
    divisors = [d for d in (2, 3, 7, 64, limits.max, -2, -3, limits.min) if d >= limits.min and d]
    cases = list(itertools.product(divisors, ("__floordiv__", "__mod__")))
    functions = [lambda a, d=d, op=op: getattr(a, op)(getattr(T, dtype)(d)) for d, op in cases]
    for result, (divisor, op) in zip(apply(functions, x), cases, strict=True):
        assert result.tolist() == [getattr(a, op)(divisor) for a in x.tolist()]


def test_ceildiv_is_the_sum_that_the_builder_writes():
    pairs = list(itertools.product(range(-7, 8), (-3, -1, 1, 4)))
    (result,) = apply([T.ceildiv], *columns(pairs, "int32"))
    assert result.tolist() == [(a + b - 1) // b for a, b in pairs]


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_clz_counts_at_the_width_of_its_operand(dtype):
    x, bits = edge_values(dtype), np.iinfo(dtype).bits
    (result,) = apply([T.clz], x, lanes=[1])
    assert result.tolist() == [bits - (a % 2**bits).bit_length() for a in x.tolist()]


def test_bools_are_ordered_and_combined_as_zero_and_one():
    a, b = columns(edge_pairs("bool"), "bool")
    table = {
        T.And: a & b,
        T.Or: a | b,
        T.BitwiseXor: a ^ b,
        T.LT: a < b,
        T.GE: a >= b,
        T.EQ: a == b,
        T.Max: a | b,
        T.Min: a & b,
        (lambda a, b: T.Not(a)): ~a,
        (lambda a, b: T.BitwiseNot(a)): ~a,
    }
    np.testing.assert_array_equal(apply(table, a, b), list(table.values()))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_operators_are_ieee_and_not_algebra(dtype):
    a, b = columns(edge_pairs(dtype), dtype)
    with np.errstate(all="ignore"):
        table = {
            T.Add: a + b,
            T.Mul: a * b,
            T.Div: a / b,
            T.Mod: np.fmod(a, b),
            T.fmod: np.fmod(a, b),
            T.Min: np.minimum(a, b),
            T.Max: np.maximum(a, b),
            T.LT: a < b,
            T.GE: a >= b,
            T.NE: a != b,
            T.copysign: np.copysign(a, b),
            T.nextafter: np.nextafter(a, b),
            (lambda a, b: T.Sub(a, a)): a - a,
            (lambda a, b: T.EQ(a, a)): a == a,
            (lambda a, b: T.Not(a < b)): ~(a < b),
            (lambda a, b: a + b - b): a + b - b,
            (lambda a, b: T.Select(a < b, a, b)): np.where(a < b, a, b),
            (lambda a, b: T.isnan(a)): np.isnan(a),
            (lambda a, b: T.round(a)): np.rint(a),
            (lambda a, b: T.nearbyint(a)): np.rint(a),
            (lambda a, b: T.floor(a)): np.floor(a),
            (lambda a, b: T.ceil(a)): np.ceil(a),
            (lambda a, b: T.trunc(a)): np.trunc(a),
            (lambda a, b: T.abs(a)): np.abs(a),
        }
    for position, (result, wanted) in enumerate(
        zip(apply(table, a, b), table.values(), strict=True)
    ):
        np.testing.assert_array_equal(result, wanted, err_msg=f"row {position}")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_classified(dtype):
    x = edge_values(dtype)
    results = apply([T.isinf, T.isfinite], x, lanes=[1])
    np.testing.assert_array_equal(results, [np.isinf(x), np.isfinite(x)])


def test_each_math_operator_is_its_namesake():
    x = np.linspace(0.1, 0.9, 8)
    names = "acos asin asinh atan atanh cos cosh erf exp exp2 log log10 log1p log2 sin sinh sqrt"
    table = {getattr(T, name): getattr(math, name) for name in [*names.split(), "tan", "tanh"]}
    table |= {
        T.exp10: lambda a: 10**a,
        T.rsqrt: lambda a: a**-0.5,
        T.sigmoid: lambda a: 1 / (1 + math.exp(-a)),
        (lambda a: T.acosh(a + a / a)): lambda a: math.acosh(a + 1),
        (lambda a: T.pow(a, a + a)): lambda a: a ** (2 * a),
        (lambda a: T.atan2(a, a * a)): lambda a: math.atan2(a, a * a),
        (lambda a: T.hypot(a, a * a)): lambda a: math.hypot(a, a * a),
        (lambda a: T.ldexp(a, 3)): lambda a: a * 8,
    }
    wanted = [list(map(reference, x)) for reference in table.values()]
    np.testing.assert_allclose(apply(table, x, lanes=[1]), wanted, rtol=1e-13)


def test_fma_rounds_once_on_a_cpu_without_the_instruction():
    a = np.float32([1 + 2**-12])
    (result,) = apply([T.fma], a, a, np.float32([-1 - 2**-11]), target="cpu:x86-64")
    assert result[0] == 2**-24


def test_a_conditional_evaluates_only_the_chosen_side():
    @T.function
    def main(x: T.Tensor((4,), "int32"), d: T.int32, far: T.int64) -> T.int32:
        quotient: T.let = x[0] // d + x[0] // d if d != 0 else -1
        return quotient + T.if_then_else(far < 4, x[far], 0)

    assert run_at_all_levels(main, np.int32([9, 1, 2, 3]), 0, 1 << 44) == -1
    assert run_at_all_levels(main, np.int32([9, 1, 2, 3]), 2, 3) == 11


def test_a_shared_load_is_repeated_after_a_store():
    @T.function
    def main(x: T.Tensor((3,), "int32")):
        shared = T.meta_var([x[0]])
        before: T.let = shared[0]
        x[0] = shared[0] + 1
        x[1] = shared[0] * 10 + before
        x[2] = T.Select(shared[0] > 0, shared[0], 0)

    x = np.int32([4, 0, 0])
    run_at_all_levels(main, x)
    assert x.tolist() == [5, 54, 5]


def test_a_let_binds_its_variable_anew_at_each_use():
    v = T.dynamic("v", "int32")
    square = v * v

    @T.function(check_well_formed=False)
    def main(a: T.int32) -> T.int32:
        return T.Let(square, where={v: a}) + T.Let(square, where={v: a + 1})

    assert run(main, 3) == 25


def test_tuples_hold_values():
    @T.function
    def main(a: T.int32, b: T.float32) -> T.float32:
        pair: T.let = (a + 1, b)
        return T.Cast("float32", pair[0]) * pair[1]

    assert run(main, 3, 0.5) == 2


def test_ramps_and_shuffles_pick_lanes():
    @T.function
    def main(x: T.Tensor((16,), "int32"), step: T.int32, out: T.Tensor((7, 4), "int32")):
        lanes: T.let = T.ramp(0, 1, 4)
        low: T.let = x[lanes]
        high: T.let = x[T.ramp(15, -2, 4)]
        out[0, lanes] = T.ramp(5, step, 4)
        out[1, lanes] = T.Shuffle([low, high], [7, 0, 4, 4])
        out[2, lanes] = T.Shuffle([x[9], low, x[8]], [5, 0, 1, 4])
        out[3, lanes] = T.vector_high(T.vector_combine(low, high))
        out[4, lanes] = T.vector_combine(T.vector_low(high), T.vector_high(low))
        out[5, lanes] = T.broadcast(T.Shuffle([high], [2]), 4)
        out[6, T.ramp(3, -1, 4)] = x[T.ramp(9, step, 4)]

    out = np.zeros((7, 4), np.int32)
    run_at_all_levels(main, np.arange(16, dtype=np.int32), -3, out)
    assert out.tolist() == [
        *([5, 2, -1, -4], [9, 0, 15, 15], [8, 9, 0, 3], [15, 13, 11, 9]),
        *([15, 13, 2, 3], [11] * 4, [0, 3, 6, 9]),
    ]


def test_reinterpret_keeps_the_bytes_across_lane_counts():
    @T.function
    def main(x: T.Tensor((2,), "float32"), out: T.Tensor((8,), "uint8")) -> T.int64:
        out[T.ramp(0, 1, 4)] = T.reinterpret(x[0], ty="uint8x4")
        out[T.ramp(4, 1, 4)] = T.reinterpret(T.reinterpret(x[1], ty="bfloat16x2"), ty="uint8x4")
        return T.reinterpret(x[T.ramp(0, 1, 2)], ty="int64")

    x, out = np.float32([1.5, -2.3]), np.zeros(8, np.uint8)
    assert run_at_all_levels(main, x, out) == x.view(np.int64)[0]
    assert out.tobytes() == x.tobytes()


def test_a_mask_is_reinterpreted_as_one_bit_for_each_lane():
    @T.function
    def main(x: T.Tensor((8,), "bool"), bits: T.uint8) -> T.uint8:
        before: T.let = T.reinterpret(x[T.ramp(0, 1, 8)], ty="uint8")
        x[T.ramp(0, 1, 8)] = T.reinterpret(bits, ty="boolx8")
        return before

    x = np.arange(8) < 3
    assert run_at_all_levels(main, x, 0b10000010) == 0b111
    assert np.flatnonzero(x).tolist() == [1, 7]


def test_hints_change_no_value():
    @T.function
    def main(x: T.Tensor((4,), "int32"), n: T.int32) -> T.int32:
        T.assume(n > 0)
        T.assume_always(n < 100)
        T.assume_aligned(x, 4)
        T.kernel_replace_point()
        T.prefetch(T.address_of(x[n * 1000]), 0, 3, 1)
        anything: T.let = T.undef()
        if T.likely(T.ignore_loop_partition(n > 1)):
            return x[n] + anything - anything
        return -1

    assert run_at_all_levels(main, np.int32([5, 6, 7, 8]), 2) == 7


def test_the_active_lane_mask_does_not_wrap():
    @T.function
    def main(base: T.int32, limit: T.int32, out: T.Tensor((4,), "bool")):
        out[T.ramp(0, 1, 4)] = T.get_active_lane_mask(base, limit, ty="boolx4")

    out = np.zeros(4, bool)
    run(main, 2**31 - 3, 2**31 - 1, out)
    assert out.tolist() == [True, True, False, False]
