"""Changing the width of indices changes no result."""

import random

import numpy as np
import pytest
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from scripts import define
from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.dtype import INT32, INT64, DType
from tirx_dialect.traversal import find
from tirx_lowering.pass_manager import run_pipeline
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder import statements

TO_32, TO_64 = (f"tirx-normalize-indices{{bits={bits}}}" for bits in (32, 64))
NARROW = "tirx-narrow-indices"
SLOTS, ROUNDS = 1009, 9


def transformed(program, pipeline):
    module = tirx_mlir.from_tvm(program)
    run_pipeline(module.operation.opview, pipeline)
    return module


def wrapped(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATIONS = {
    "({} + {})": lambda a, b, bits: a + b,
    "({} - {})": lambda a, b, bits: a - b,
    "({} * {})": lambda a, b, bits: a * b,
    "({} // {})": lambda a, b, bits: a // b,
    "({} % {})": lambda a, b, bits: a % b,
    "T.truncdiv({}, {})": lambda a, b, bits: truncated(a, b),
    "T.truncmod({}, {})": lambda a, b, bits: a - b * truncated(a, b),
    "T.min({}, {})": lambda a, b, bits: min(a, b),
    "T.max({}, {})": lambda a, b, bits: max(a, b),
    "({} & {})": lambda a, b, bits: a & b,
    "({} | {})": lambda a, b, bits: a | b,
    "({} ^ {})": lambda a, b, bits: a ^ b,
    "({} >> ({} & (BITS - 1)))": lambda a, b, bits: a >> (b & bits - 1),
    "({} << ({} & (BITS - 1)))": lambda a, b, bits: wrapped(a << (b & bits - 1), bits),
    "T.Select({0} < {1}, {1}, i)": None,
    "T.Cast(DTYPE, T.clz({0}))": lambda a, b, bits: bits - (a % (1 << bits)).bit_length(),
    "T.Cast(DTYPE, T.Cast('int32', {0}))": lambda a, b, bits: wrapped(a, 32),
}
COUNTS = range(-4, ROUNDS - 4)


def random_index(rng, bits, limit, depth):
    """An expression of `i`, with its value in each round. No part of it reaches `limit`."""
    if not depth:
        return "i", list(COUNTS)
    while True:
        left = random_index(rng, bits, limit, depth - 1)
        number = rng.choice([-1, 1]) * rng.randrange(1, 1 << rng.randrange(1, limit.bit_length()))
        right = f"T.int{bits}({number})", [number] * ROUNDS
        if rng.random() < 0.4:
            right = random_index(rng, bits, limit, rng.randrange(depth))
        form, compute = rng.choice(list(OPERATIONS.items()))
        if 0 in right[1]:
            continue
        values = [
            compute(a, b, bits) if compute else b if a < b else i
            for a, b, i in zip(left[1], right[1], COUNTS, strict=True)
        ]
        if max(map(abs, values)) < limit and len(set(values)) > 1:
            return form.format(left[0], right[0]), values


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("pipeline", "bits", "limit"), [(TO_32, 64, 31), (TO_64, 32, 31), (NARROW, 64, 34)]
)
def test_random_indices_keep_their_values(pipeline, bits, limit, seed):
    rng = random.Random(seed)
    indices = [random_index(rng, bits, 1 << limit, 3) for _ in range(60)]
    lines = [
        f"BITS, DTYPE = {bits}, 'int{bits}'",
        "@T.function",
        f"def main(table: T.Tensor(({SLOTS},), 'int32'), out: T.Tensor((60, {ROUNDS}), 'int32')):",
        f"    for i in T.serial(T.int{bits}({COUNTS.start}), T.int{bits}({COUNTS.stop})):",
        *(
            f"        out[{n}, i + 4] = table[{text} % {SLOTS}]"
            for n, (text, _) in enumerate(indices)
        ),
    ]
    module, out = transformed(define("\n".join(lines)), pipeline), np.zeros((60, ROUNDS), np.int32)
    assert f"^bb0(%arg2: i{96 - bits})" in str(module)
    run(module, np.arange(SLOTS, dtype=np.int32), out, opt_level=0)
    for row, (text, values) in zip(out.tolist(), indices, strict=True):
        assert row == [value % SLOTS for value in values], text


n = T.dynamic("n", "int64")


@T.function
def histogram(keys: T.Tensor((n,), "int64"), base: T.int64, out: T.Tensor((12,), "int64")):
    for i in range(n):
        if keys[i] > base and i < n - 1:
            out[keys[i] % 10] = out[keys[i] % 10] + i * T.int64(1 << 40)
        if base == T.int64(1 << 33):
            out[keys[0] - keys[1] + 11] = n


@pytest.mark.parametrize("pipeline", [TO_32, TO_64, NARROW, f"{TO_32},{TO_64},{TO_32}"])
def test_data_keeps_all_its_bits(pipeline):
    keys, out = (1 << 33) + np.array([0, 1, 1 << 32, -5, 7, 9]), np.zeros(12, np.int64)
    run(transformed(histogram, pipeline), keys, 1 << 33, out)
    expected = [0] * 10 + [6, 0]
    for i in (1, 2, 4):
        expected[keys[i] % 10] += i << 40
    assert out.tolist() == expected


def test_a_narrowed_shape_symbol_is_checked_at_the_call():
    @T.function
    def main(a: T.Tensor((n, 0), "uint8")) -> T.int64:
        return n

    narrowed = tirx_mlir.compile(transformed(main, TO_32))["main"]
    assert narrowed(np.empty((5, 0), np.uint8)) == 5
    with pytest.raises(ValueError, match="int32 cannot hold"):
        narrowed(np.empty((1 << 31, 0), np.uint8))


@pytest.mark.parametrize("pipeline", [TO_32, TO_64, NARROW])
def test_a_kernel_keeps_its_result(pipeline):
    @T.function
    def main(out: T.Tensor((T.int64(100),), "int64")):
        block = T.launch_thread("blockIdx.x", T.int64(4))
        thread = T.launch_thread("threadIdx.x", 32)
        at: T.let = block * 32 + thread
        if at < 100:
            out[99 - at] = at << 40

    run(transformed(main, pipeline), out := np.zeros(100, np.int64))
    assert out.tolist() == [at << 40 for at in reversed(range(100))]


def test_a_long_chain_of_bindings_is_no_deep_recursion():
    links = [f"    %v{k + 1} = arith.addi %v{k}, %one overflow<nsw> : i64" for k in range(2000)]
    module = tirx_mlir.parse(
        "func.func @main(%v0: i64) -> index {\n%one = arith.constant 1 : i64\n"
        + "\n".join(links)
        + "\n%at = arith.index_cast %v2000 : i64 to index\nreturn %at : index\n}"
    )
    run_pipeline(module.operation.opview, f"{NARROW},{TO_32}")
    assert str(module).count("overflow<nsw> : i32") == 2000


@pytest.fixture
def building():
    with in_context():
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            yield


def unknown(dtype):
    return build.Expr(emit.value("ub.poison", (), dtype.type), dtype)


@pytest.mark.usefixtures("building")
def test_the_builder_widens_to_the_widest_operand():
    short, long, unsigned = unknown(INT32), unknown(INT64), unknown(DType("uint32"))
    assert build.binary("add", short, long).dtype == INT64
    assert build.binary("add", short, unsigned).dtype == DType("uint32")
    assert build.select(build.compare("lt", short, long), short, long).dtype == INT64
    assert build.ramp(short, long, 4).dtype == DType("int64", 4)
    assert build.matched([build.constant(unsigned.dtype, -1), long])[0].known == (1 << 32) - 1


@pytest.mark.usefixtures("building")
def test_the_builder_gives_bounds_their_variables_width_if_they_fit():
    bounds = [build.constant(INT64, bound) for bound in (0, 1 << 31, 1)]
    with statements.for_loop(DType("uint32"), bounds, "serial", "i", {}) as variable:
        assert variable.value.type == INT32.type
    with pytest.raises(tirx_mlir.CompileError, match="2147483648 does not fit in int32"):
        statements.for_loop(INT32, bounds, "serial", "i", {}).__enter__()


@pytest.mark.parametrize("pipeline", [TO_32, f"{TO_32},{TO_32}", f"{TO_32},{TO_64}"])
@pytest.mark.parametrize("index", ["base % 10", "T.if_then_else(keys[0] > 0, base, 0) % 10"])
def test_a_narrowed_scalar_argument_is_checked_at_the_call(index, pipeline):
    program = define(f"""
@T.function
def main(keys: T.Tensor((1,), "int64"), base: T.int64, out: T.Tensor((10,), "int64")):
    out[{index}] = base
""")
    main = tirx_mlir.compile(transformed(program, pipeline))["main"]
    keys, out = np.ones(1, np.int64), np.zeros(10, np.int64)
    for base in (-(1 << 31), (1 << 31) - 1):
        main(keys, base, out)
        assert out[base % 10] == base
    for base in (-(1 << 31) - 1, 1 << 31):
        with pytest.raises(ValueError, match=rf"#1 \(base\) of main is {base}, which an index"):
            main(keys, base, out)


def test_an_argument_of_which_only_the_low_bits_count_may_be_wide():
    @T.function
    def main(keys: T.Tensor((1,), "int64"), base: T.int64, out: T.Tensor((10,), "int64")):
        out[keys[0] - base] = 1
        out[T.Cast("int32", base)] = base

    base = (1 << 40) + 2
    run(transformed(main, TO_32), np.array([base + 5]), base, out := np.zeros(10, np.int64))
    assert out.tolist() == [0, 0, base, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("pipeline", "old"), [(TO_32, 64), (TO_64, 32)])
def test_choices_change_width_unless_they_are_data_too(pipeline, old):
    program = define(f"""
@T.function
def main(out: T.Tensor((2, 8), "int{old}")):
    for i in T.serial(T.int{old}(8)):
        inner: T.let = T.if_then_else(i < 2, i + 3, i // 2)
        out[0, T.if_then_else(inner < 3, inner * 2, T.if_then_else(i < 7, 7 - i, i)) % 8] += i
        both: T.let = T.if_then_else(i < 4, i + 4, i - 4)
        out[1, both] = both
""")
    module = transformed(program, pipeline)
    with in_context():
        choices = [op.result.type.width for op in find(module.operation, "scf.if")]
    assert choices == [96 - old] * 3 + [old]
    run(module, out := np.zeros((2, 8), f"int{old}"))
    assert out.tolist() == [[0, 6, 5, 0, 9, 0, 1, 7], list(range(8))]
