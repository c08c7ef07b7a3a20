"""Reductions that run side by side leave the same bits as when they run in turn."""

import textwrap

import numpy as np
import pytest

import tirx_mlir
from kernels import run_at_all_levels
from random_reductions import ReductionNest, module_source
from scripts import define
from tirx_lowering.pass_manager import run_pipeline

N = 70


def kernel(body, noalias=True):
    head = f"""
@T.function
def main(A: T.Tensor(({N}, {N}), "float32"), Y: T.Tensor(({N},), "float32"), n: T.int32):
    T.func_attr({{"tirx.noalias": True}} if {noalias} else {{}})
"""
    return define(head + textwrap.indent(textwrap.dedent(body), "    "))


def after(program, passes):
    module = tirx_mlir.from_tvm(program)
    run_pipeline(module.operation.opview, f"tirx-to-gpu,{passes}")
    return str(module)


def interleaved(program):
    return after(program, "tirx-expand-min-max,tirx-forward-scalars,cse,tirx-interleave-reductions")


def mode_of(text):
    if "tirx.whole_steps" not in text:
        return None
    return "lanes" if "tirx.threads" in text else "copies"


def tensors():
    rng = np.random.default_rng(0)
    return [rng.uniform(-0.1, 0.1, shape).astype(np.float32) for shape in ((N, N), (N,))]


def sums(term, rows=f"range({N})", steps=N, then="pass"):
    return f"for i in {rows}:\n  for k in range({steps}):\n    Y[i] += {term}\n  {then}"


CASES = {
    "row sums": ("copies", sums("A[i, k]")),
    "column sums": ("lanes", sums("A[k, i]")),
    "every other column": ("lanes", sums("A[k, 2 * i]", rows="range(35)")),
    "a run-time number of rows": ("lanes", sums("A[k, i]", rows="range(3, n)")),
    "a run-time length": ("copies", sums("A[i, k]", steps="n")),
    "a running total of the sums": (
        "copies",
        "t: T.float32 = 0.0\n" + sums("A[i, k]", then="t = t * 0.5 + Y[i]") + "\nY[0] = t",
    ),
    "a sum of the row before": (None, sums("A[i, k] * Y[i - 1]", rows=f"range(1, {N})")),
    "a triangular solve": (None, sums("A[i, k] * Y[k]", steps="i")),
    "an input that the next row reads": (
        None,
        sums("A[i, k]", rows=f"range({N - 1})", then="A[i + 1, 5] = Y[i]"),
    ),
    "a team's loop": (
        None,
        "with T.parallel_launch():\n" + textwrap.indent(sums("A[i, k]", f"T.parallel({N})"), "  "),
    ),
    "a view of each row": (
        "copies",
        """
        for i in range(70):
            row = T.decl_tensor(T.address_of(A[i, 0]), ty_args=[T.Tensor((70,), "float32")])
            for k in range(70):
                Y[i] += row[k]
        """,
    ),
    "an accumulator of no dimensions": (
        "copies",
        """
        for i in range(70):
            total = T.alloc_tensor(ty_args=[T.Tensor((), "float32")])
            total[()] = 0.0
            for k in range(70):
                total[()] += A[i, k]
            Y[i] = total[()]
        """,
    ),
    "an accumulator of vectors that is read as scalars": (
        "copies",
        """
        for i in range(70):
            pairs = T.alloc_tensor(ty_args=[T.Tensor((3,), "float32x2")])
            flat = T.decl_tensor(pairs.data, ty_args=[T.Tensor((6,), "float32")])
            pairs[2] = T.broadcast(Y[i], 2)
            for k in range(69):
                pairs[2] += A[i, T.ramp(k, 1, 2)]
            Y[i] = flat[4] - flat[5]
        """,
    ),
    "a short sum": (None, sums("A[i, k]", steps=48)),
    "short sums in a long nest": (
        None,
        "for i, j in T.grid(9, 70):\n  for k in range(8):\n    A[i + 8, j] += Y[k] * Y[j]",
    ),
    "a sum of exponentials along rows": (None, sums("T.exp(A[i, k])")),
    "a sum of library calls": (None, sums("T.nextafter(A[k, i], 0.0)")),
    "a scalar that is not carried": (
        None,
        """
        for i in range(70):
            t: T.float32 = 0.0
            for k in range(70):
                t = A[i, k] * 2.0
                A[i, k] = t * t
        """,
    ),
    "a contiguous sum before a sweep along a row": (
        "copies",
        """
        for i in range(6):
            for k in range(64):
                Y[i] += Y[i] * 0.01
            for k in range(70):
                A[i, k] *= Y[i]
        """,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_nest_runs_in_the_way_that_suits_it(case):
    mode, body = CASES[case]
    program = kernel(body)
    assert mode_of(interleaved(program)) == mode
    run_at_all_levels(program, *tensors(), N - 1)


@pytest.mark.parametrize("term", ["A[i, k]", "A[k, i]"])
def test_overlapping_arguments_give_the_serial_result(term):
    program = kernel(sums(term), noalias=False)
    assert "tirx.disjoint" in interleaved(program)
    matrices = [tensors()[0] for _ in range(2)]
    for opt_level, matrix in zip((0, 3), matrices, strict=True):
        tirx_mlir.compile(program, opt_level=opt_level)["main"](matrix, matrix[2], 0)
    np.testing.assert_array_equal(*matrices)


@pytest.mark.parametrize("place", ["i, k", "k, i"])
def test_a_sum_of_no_steps_neither_divides_nor_loads(place):
    program = kernel(sums(f"A[{place}] * A[60 // n, (n - 1) * 100000000]", steps="n"))
    assert mode_of(interleaved(program)) is not None
    run_at_all_levels(program, *tensors(), 0)


@pytest.mark.parametrize(("place", "is_kept"), [("i, k", True), ("k, i", False)])
def test_only_the_maximum_of_a_row_is_taken_on_integers(place, is_kept):
    program = kernel(f"for i, k in T.grid({N}, {N}):\n  Y[i] = T.max(Y[i], A[{place}])")
    assert ("arith.maxsi" in interleaved(program)) == is_kept
    a, y = tensors()
    a[5, 9] = np.nan
    expected = np.maximum(y, a.max(axis=1 if is_kept else 0))
    run_at_all_levels(program, a, y, 0)
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("first", [0, 8])
def test_random_nests_leave_the_same_bits_at_all_levels(first):
    nests = [ReductionNest(seed) for seed in range(first, first + 8)]
    program = define(module_source(nests), "Module")
    assert interleaved(program).count("tirx.whole_steps") >= 2
    plain, fast = (tirx_mlir.compile(program, opt_level=level) for level in (0, 3))
    for nest in nests:
        results = [nest.run(library[nest.name]) for library in (plain, fast)]
        assert np.array_equal(*results), nest.script
