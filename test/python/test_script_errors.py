"""A fault in a script is a `CompileError` that shows the user's line, with a caret."""

import re

import pytest

import tirx_mlir
from tirx_mlir import CompileError
from tirx_mlir.script import from_source
from tirx_mlir.script import tirx as T

HEADER = """
@T.function
def main(A: T.Tensor((4, 6), "float32"), k: T.int32, x: T.float32):
"""
# A body, in which `»` marks the place of the caret, and a part of the message.
FAULTS = {
    "A[0, 0] = 1 + (»k / 2)": "T.truncdiv or T.floordiv",
    "A[0, 0] = »~x": "'~' is defined on integers",
    "A[0, 0] = »x // 2": "use T.floor(a / b)",
    "A[0, 0] = »x << 1": "defined on integers",
    "A[0, 0] = »max(k, 1)": "T.all and T.any",
    "A[0, 0] = »bool(A[0, 1] == 0)": "cannot use it as a bool",
    "A[0, 0] = »k and 1": "expected a bool, got int32",
    "A[0, 0] = »k % 0": "division by zero",
    "A[0, 0] = »k << 32": "0 to 31 bits",
    "A[0, 0] = »T.int8(300)": "300 is outside the range of int8",
    "A[0, 0] = »T.Add(k, x)": "needs equal dtypes",
    "A[0, 0] = »A + 1": "expected a number, got a tensor",
    "A[0, 0] = »T.exp(k)": "exp is defined on floats",
    "A[0, 0] = »T.exp(x, x)": "T.exp(x): too many",
    "A[0, 0] = »T.reinterpret(k)": "ty=...",
    "A[0, 0] = »T.expp(x)": "did you mean 'exp'?",
    "A[0, 0] = »T.cast(x, 'float31')": "the dtype 'float31' is not supported",
    "A[0, 0] = »T.ramp(0, 1, k)": "positive constant",
    "A[0, 0] = len('é') + »missing": "NameError: name 'missing'",
    "A[0, 0] = »A[k]": "takes 2 indices, got 1; .sub",
    "A[0, 0] = »A[0, x]": "must be an integer",
    "A[0, 0] = »A[0, 0:k]": "constant length",
    "»A[0, 0] = A[0, 0:4]": "float32x4 does not have 1 lane",
    "»A[0, 0] = None": "expected a number or an expression, got None",
    "»A[0, 0] = T.cpu_parallel_barrier()": "call with no result",
    "»y = T.prefetch(A.data, 0, 3, 1)": "has no result",
    "»A = 1.0": "cannot be assigned to",
    "»a, b = 1, 2, 3": "3 values for 2 names",
    "»y: T.let": "needs a value",
    "»y: int = 1": "expected a type",
    "B = »A.view(5, 5)": "as many elements",
    "B = »A.permute(0, 0)": "not an order",
    "B = »A.permute(1, 0).view('int8')": "stride 1",
    "B = »A.sub[4]": "outside its dimension",
    "B = »A.sub[:, 2:7]": "stay inside",
    "B = »A.rearrange('a b -> a')": "once on each side",
    "B = »T.alloc_local((x,))": "scalar integers",
    "B = »T.alloc_local((4,), scope='tmem')": "'tmem' is not supported",
    "»for i in [1, 2]: pass": "a loop runs over range",
    "for i in »range(x): pass": "are integers",
    "for i in »range(0, 4, 0): pass": "cannot be zero",
    "»for i in range(4): pass\nelse: pass": "cannot have an `else`",
    "for i in range(4): y = i + 1\n»A[0, 0] = y": "'y' is used after its scope ended",
    "»T.break_()": "'break' is not inside a loop",
    "if »T.constexpr(k > 0): pass": "not known until",
    "if k > 0: return 1\n»return": "result is int32, so a return needs one",
    "A[0, 0] = »T.uint8(k) / 255": "T.truncdiv or T.floordiv",
    "A[0, 0] = »float(k)": "cannot use it as a number",
    "A[0, 0] = »[1, 2][k]": "cannot use it as a number",
    "A[0, 0] = »k ** k": "pow is defined on floats",
    "A[0, 0] = »T.max(k)": "two values, or one value and axis",
    "A[0, 0] = »T.epx(x)": "did you mean 'exp'?",
    "if (»y := A[0, 0]) > 0: pass": "assign it in a statement",
    "»T.compute((4, 4), lambda i: i)": "must take 2 indices",
    "»del k": "this kind of statement",
    "»T.static_assert(A.shape[0] == 5, 'five rows')": "static assertion failed: five rows",
    "»T.region('tirx.nothing')": "not a registered region op",
    "»T.cuda.cta_sync()": "only run inside a kernel",
    "»T.ptx.mov.b32(k, k)": "use tvm_tirx.script",
    "»T.cuda.grid_sync()": "not launched cooperatively",
    "»T.cuda.tile.copy(A, A)": "no pipeline lowers tile operations",
    "»T.nvshmem.quiet()": "no NVSHMEM runtime",
    "for i in range(4): »T.compute((4,), lambda j: i)": "cannot stand in a loop",
    "A[0, 0] = »T.sum(x, axis=k)": "T.reduce_axis",
}


def build(body):
    from_source(HEADER + re.sub("(?m)^", "    ", body.replace("»", "")))


def shown(diagnostic):
    """The first message, and its quoted line from the caret on."""
    message, line, caret = str(diagnostic).splitlines()[:3]
    assert caret.strip() == "^"
    return message, line[len(caret) - 1 :]


@pytest.mark.parametrize("body", FAULTS)
def test_a_fault_is_shown_at_its_place(body):
    with pytest.raises(CompileError) as refusal:
        build(body)
    message, marked = shown(refusal.value)
    assert FAULTS[body] in message
    assert marked == body.partition("»")[2].splitlines()[0]


@pytest.mark.parametrize(
    ("header", "complaint", "at"),
    [
        ("def main(A):", "'A' needs a type", "A):"),
        ("def main(*A: T.int32):", "cannot take *arguments", "def main"),
        ("def main(k: T.constexpr):", "use @T.jit", "k: T"),
        ("def main(A: T.Tensor((4,), 'real')):", "'real' is not supported", "T.Tensor"),
    ],
)
def test_a_fault_in_a_signature(header, complaint, at):
    with pytest.raises(CompileError, match=re.escape(complaint)) as refusal:
        from_source(f"@T.function\n{header}\n    pass")
    assert shown(refusal.value)[1].startswith(at)


def test_a_fault_in_a_helper_names_each_call_that_led_there():
    def halve(value):
        return value / 2

    @T.inline
    def store(A, value):
        A[0] = halve(value)

    with pytest.raises(CompileError) as refusal:

        @T.function
        def main(A: T.Tensor((4,), "int32")):
            store(A, A[1])

    quoted = [line.strip() for line in str(refusal.value).splitlines()[1::3]]
    assert quoted == ["return value / 2", "A[0] = halve(value)", "store(A, A[1])"]


def test_a_fault_that_lowering_finds_is_quoted_too():
    @T.function
    def main() -> T.int32:
        return T.call_extern("no_such_function", ty="int32")

    with pytest.raises(CompileError, match="was not found") as refusal:
        tirx_mlir.compile(main)
    assert shown(refusal.value)[1].startswith("T.call_extern")


def test_an_inline_function_cannot_return_on_a_run_time_condition():
    @T.inline
    def sign(k):
        if k < 0:
            return -1
        return 1

    @T.function(check_well_formed=False)
    def main(k: T.int32):
        return sign(k)

    with pytest.raises(CompileError, match="cannot return from a loop or from a run-time branch"):
        main(1)


def test_endless_expansion_is_refused():
    @T.inline
    def forever(k):
        forever(k + 1)

    with pytest.raises(CompileError, match="macros nest more than 200 deep") as refusal:

        @T.function
        def main(k: T.int32):
            forever(k)

    assert len(str(refusal.value).splitlines()) < 50


def test_a_helpers_endless_recursion_is_reported():
    def forever(k):
        return sum(map(forever, [k]))

    with pytest.raises(CompileError, match="RecursionError"):

        @T.function
        def main(k: T.int32):
            forever(k)


def test_outside_a_function_faults_are_placed_too():
    with pytest.raises(CompileError, match="only run inside a") as refusal:
        T.alloc_local((4,))
    assert shown(refusal.value)[1] == "T.alloc_local((4,))"
    with pytest.raises(CompileError, match="cannot use it as a bool"):
        bool(T.dynamic("n") < 4)


WARNINGS = {
    "while k > 0: »k = k // 2": "new 'k', which ends unused",
    "best = 0\nfor i in range(4):\n    if A[i, 0] > x: »best = i": "new 'best'",
    "for i in »range(3, -1, -1): pass": "cannot count down",
}


@pytest.mark.parametrize("body", WARNINGS)
def test_what_python_would_run_otherwise_gets_a_warning(body, capsys):
    build(body)
    message, marked = shown(capsys.readouterr().err)
    assert re.search(f"warning: .*{WARNINGS[body]}", message)
    assert marked == body.partition("»")[2]


@pytest.mark.parametrize(
    "body",
    [
        "for i in range(4): k = k + i; A[i, 0] = k",
        "y: T.int32 = 0\nwhile y < k: y = y + 1",
        "for i in range(4): y = i + 1\nfor i in range(4): y = i + 2; y = y * 2",
    ],
)
def test_a_binding_that_is_read_or_hides_none_gets_no_warning(body, capsys):
    build(body)
    assert capsys.readouterr().err == ""
