"""A quick run of the differential tester, the cases that it once found, and tests of the tester."""

from pathlib import Path

import pytest

import tirx_mlir
from cases import Case
from differential import WAYS, Failure, check, check_all, reference_outcome
from fuzz import GENERATORS, shrink
from reference_numbers import UndefinedError

SHRUNK = sorted(Path(__file__).parents[1].glob("shrunk/*.py"))
QUICK = {"nests": 16, "expressions": 16, "control": 8, "reductions": 4, "kernels": 1}


def assert_all_pass(sources, ways=WAYS):
    verdicts = check_all([Case(source) for source in sources], ways)
    for source, verdict in zip(sources, verdicts, strict=True):
        assert not isinstance(verdict, Failure), f"{verdict}\n{source}"
    assert verdicts.count(None) > len(sources) // 2


@pytest.mark.parametrize("generator", GENERATORS)
def test_random_programs_leave_the_same_bits_in_every_way(generator):
    assert_all_pass([GENERATORS[generator](seed) for seed in range(QUICK[generator])])


def test_inlining_and_hoisting_keep_the_results_of_random_programs():
    with tirx_mlir.PassContext(required=["tirx-inline", "tirx-hoist-conditions"]):
        assert_all_pass([GENERATORS["control"](seed) for seed in range(24, 30)])


@pytest.mark.parametrize("path", SHRUNK, ids=lambda path: path.stem)
def test_a_case_that_once_failed(path):
    assert check(Case(path.read_text())) is None


def case_of(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    head = 'def main(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32"), n: T.int32):'
    call = {"values": {"n": 8}, "ranges": {"A": (1, 99)}}
    return f"@T.function\n{head}\n{body}program = main\ncall = {call}\n"


def miscompiled(right, wrong):
    """The ways of a compiler that builds another program than the one that it is given."""
    return {
        "faulty": lambda case: tirx_mlir.compile(Case(case.source.replace(right, wrong)).program)
    }


@pytest.mark.parametrize(
    ("wrong", "symptoms"),
    [
        ("B[i] = A[7 - i]", {"other bits"}),
        ("B[i] = A[i]; B[n] = 0", {"a write out of bounds", "died of SIGSEGV"}),
        ("B[i] = A[i]; B[7 - n] = 0", {"a write out of bounds", "died of SIGSEGV"}),
        ("B[i] = A[i] if A[n] != 12345 else 0", {"died of SIGSEGV"}),
    ],
)
def test_the_tester_catches_a_faulty_compiler(wrong, symptoms):
    case = Case(case_of("for i in range(8):", "    B[i] = A[i]"))
    assert check(case, miscompiled("B[i] = A[i]", wrong)).symptom in symptoms


@pytest.mark.parametrize(
    "lines",
    [
        ["B[0] = A[n]"],
        ["B[0] = A[0] // (n - 8)"],
        ["B[0] = A[0] << (n * 4)"],
        ["B[0] = A[0] + 2147483647"],
        ['B[0] = T.Cast("int32", T.Cast("float32", n) * 1e10)'],
        ['W = T.alloc_local((2,), "int32")', "W[0] = 1", "B[0] = W[1]"],
    ],
)
def test_the_reference_notices_undefined_behaviour(lines):
    with pytest.raises(UndefinedError):
        reference_outcome(Case(case_of(*lines)))


def test_shrinking_keeps_only_what_the_failure_needs(monkeypatch):
    source = case_of("B[1] = A[2] + 5", "if n > 3:", "    B[0] = (A[0] + 40) ^ n")
    ways = miscompiled("^", "&")
    monkeypatch.setattr("fuzz.WAYS", ways)
    small = shrink(source, check(Case(source), ways))
    assert small.splitlines()[2:-2] == ["    B[0] = A[0] ^ n"]
