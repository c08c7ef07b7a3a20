"""Script functions, run directly: statements, macros, modules, and what they capture."""

import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import tirx_mlir
from tirx_mlir.script import ir as I
from tirx_mlir.script import tirx as T

n = T.dynamic("n")
Integers = T.Tensor((n,), "int32")


def integers(*values):
    return np.array(values, np.int32)


def test_a_function_compiles_once_when_it_is_first_called(monkeypatch):
    @T.function
    def scale(A: Integers, by: T.int32) -> T.int32:
        """Multiply in place."""
        for i in range(n):
            A[i] *= by
        return n

    values = integers(1, 2, 3)
    assert scale(values, 2) == 3
    monkeypatch.delattr("tirx_mlir.compiler.compile")
    assert scale(by=5, A=values) == 3
    assert values.tolist() == [10, 20, 30]
    assert (scale.__name__, scale.__doc__) == ("scale", "Multiply in place.")


def test_control_flow_is_pythons():
    def collatz_steps(start, limit):
        steps = 0
        while start != 1:
            steps += 1
            if steps > limit:
                return -1
            if start % 2 == 0:
                start //= 2
                continue
            start = 3 * start + 1
        return steps

    @T.function
    def compiled(start: T.int64, limit: T.int32) -> T.int32:
        at: T.int64 = start
        steps: T.int32 = 0
        while True:
            if at == 1:
                break
            steps += 1
            if steps > limit:
                return -1
            if at % 2 == 0:
                at //= 2
                continue
            at = 3 * at + 1
        return steps

    assert [compiled(k, 50) for k in range(1, 40)] == [collatz_steps(k, 50) for k in range(1, 40)]


def test_a_function_that_returns_on_some_paths_gives_none_on_the_others():
    @T.function
    def positive(k: T.int32):
        if k > 0:
            return k

    assert (positive(4), positive(-4)) == (4, None)


def test_logic_and_chained_comparisons():
    @T.function
    def main(A: Integers, k: T.int32) -> T.bool:
        return 0 <= k < A[0] + 1 and not (k in (2, 5) or k == A[1]) and k not in range(7, 9)

    values = integers(9, 3)
    assert [k for k in range(-2, 12) if main(values, k)] == [0, 1, 4, 6, 9]


def test_a_conditional_expression_reads_only_the_side_that_it_takes():
    @T.function
    def main(A: Integers, k: T.int32) -> T.int32:
        return 100 // k + A[k] if k != 0 and k < n else -1

    assert [main(integers(1, 2, 3), k) for k in (0, 2, 1 << 30)] == [-1, 53, -1]


def test_several_targets_take_the_values_from_before_any_store():
    @T.function
    def main(A: Integers):
        a: T.int32 = A[0]
        b: T.int32 = A[1]
        a, b = b, a + b
        A[2], A[3] = A[3], A[2]
        A[0] = A[1] = A[0] + a * b

    main(values := integers(1, 2, 3, 4))
    assert values.tolist() == [7, 7, 4, 3]


def test_a_binding_is_a_snapshot_and_a_macros_argument_is_not():
    @T.inline
    def store_twice(A, value):
        A[0] = value
        A[1] = value

    @T.function
    def main(A: Integers):
        before = A[0]
        store_twice(A, A[0] + 1)
        A[2] = before

    main(values := integers(5, 0, 0))
    assert values.tolist() == [6, 7, 5]


@pytest.mark.parametrize(("mode", "expected"), [("double", 8), ("negate", -4), (None, 4)])
def test_a_condition_on_python_values_builds_one_branch(mode, expected):
    factors = {"double": 2}

    @T.function
    def main(k: T.int32) -> T.int32:
        result: T.int32 = k
        if mode is not None and mode in factors:
            result *= factors[mode]
        elif mode == "negate":
            result = -k
        return result

    assert main(4) == expected
    assert "scf.if" not in str(main)


def test_captured_values_are_those_at_the_definition():
    made = []
    for size in (2, 3):
        dtype = "int32" if size == 2 else "int64"

        @T.function
        def main(A: T.Tensor((size,), dtype)):
            step: getattr(T, dtype) = np.int8(size)
            for i in T.unroll(size):
                A[i] = np.float32(2) * (i + step)

        made.append(main)
    made[0](small := np.zeros(2, np.int32))
    made[1](large := np.zeros(3, np.int64))
    assert (small.tolist(), large.tolist()) == ([4, 6], [6, 8, 10])


def test_an_inline_function_inside_a_kernel_sees_its_variables():
    @T.function
    def main(A: Integers) -> T.int32:
        total: T.int32 = 0

        @T.inline
        def add(weight=1):
            nonlocal total
            total += A[i] * weight

        def doubled(value):
            return value * 2

        for i in range(n):
            add()
            add(weight=doubled(i))
        return total

    assert main(integers(1, 10, 100)) == 111 + 20 + 400


def test_a_macro_is_hygienic_unless_it_says_otherwise():
    at = 0

    @T.macro
    def own(A):
        A[at] += 1

    @T.macro(hygienic=False)
    def callers(A):
        A[at] += 10

    @T.function
    def main(A: Integers):
        for at in range(1, 3):
            own(A)
            callers(A)

    main(values := integers(0, 0, 0))
    assert values.tolist() == [2, 10, 10]


def test_an_inline_function_can_recurse_on_python_values():
    @T.inline
    def tree_sum(A, begin, end):
        if end - begin == 1:
            return A[begin]
        return tree_sum(A, begin, (begin + end) // 2) + tree_sum(A, (begin + end) // 2, end)

    @T.function
    def main(A: Integers) -> T.int32:
        return tree_sum(A, 0, 5)

    assert main(integers(1, 2, 3, 4, 5, 6)) == 15


def test_an_attribute_that_holds_a_scalar_is_stored_through():
    class Tally:
        def __init__(self):
            self.count = T.local_scalar("int32", 0)

        @T.inline
        def note(self, value):
            if value > 0:
                self.count += 1

    @T.function
    def main(A: Integers) -> T.int32:
        tally = Tally()
        before = tally.count
        for i in range(n):
            tally.note(A[i])
        return tally.count - before

    assert main(integers(1, -1, 5)) == 2


def test_the_functions_of_a_module_call_each_other_in_any_order():
    @I.ir_module
    class Module:
        SIZE = 3

        @T.function
        def main(A: T.Tensor((SIZE,), "int32")):
            for i in range(Module.SIZE):
                A[i] = Module.is_even(A[i])

        @T.function(private=True)
        def is_even(k: T.int32) -> T.bool:
            return True if k == 0 else Module.is_odd(k - 1)

        @T.function
        def is_odd(k: T.int32) -> T.bool:
            return False if k == 0 else Module.is_even(k - 1)

    library = tirx_mlir.compile(Module)
    assert sorted(library) == ["is_odd", "main"]
    library["main"](values := integers(4, 7, 0))
    assert values.tolist() == [1, 0, 1]
    assert (Module.is_odd(3), Module["is_odd"](2), list(Module)[0]) == (True, False, "main")  # noqa: RUF015


def test_a_function_brings_along_those_that_it_calls():
    def adder(amount):
        @T.function
        def add(k: T.int32) -> T.int32:
            return k + amount

        return add

    one, ten = adder(1), adder(10)

    @T.function
    def main(k: T.int32) -> T.int32:
        return one(ten(one(k)))

    assert main(0) == 12
    assert list(tirx_mlir.compile(main)) == ["main"]


def test_a_global_symbol_names_the_entry():
    @T.function
    def main() -> T.int32:
        T.func_attr({"global_symbol": "answer"})
        return 42

    assert tirx_mlir.compile(main)["answer"]() == main() == 42


def test_a_template_is_specialized_once_for_each_value():
    @T.jit
    def add(A: Integers, bias: T.Optional(Integers), *, step: T.constexpr = 1):
        for i in range(n):
            A[i] += step if bias is None else bias[i] * step

    values = integers(1, 2)
    add.specialize(bias=None)(values)
    add.specialize(step=10)(values, integers(1, 2))
    assert values.tolist() == [12, 23]
    assert add.specialize(step=10) is add.specialize(step=10)
    with pytest.raises(TypeError, match="no parameter 'stride'"):
        add.specialize(stride=2)


def test_an_assertion_raises_the_error_that_it_names():
    @T.function
    def main(k: T.int32):
        assert k >= 0, "negative"
        assert k < 9, ("ValueError", ["too ", "large"])

    with pytest.raises(RuntimeError, match="negative"):
        main(-1)
    with pytest.raises(ValueError, match="too large"):
        main(9)


def test_region_opens_any_registered_region_op():
    given = T.dynamic("given", "int64")

    def fill(A):
        with T.region("tirx.launch_thread", ["blockIdx.x", 2]) as block:
            with T.region("tirx.launch_thread", ["threadIdx.x", T.int64(3)], [given]) as x:
                assert x is given
                A[block * 3 + x] = block * 10 + x

    @T.function
    def main(A: Integers):
        fill(A)

    main(values := np.zeros(6, np.int32))
    assert values.tolist() == [0, 1, 2, 10, 11, 12]


def test_a_thread_launched_later_counts_in_the_blocks_shape():
    @T.function
    def main(A: Integers):
        x = T.launch_thread("threadIdx.x", 2)
        rank = T.cuda.linear_thread_id()
        y = T.launch_thread("threadIdx.y", 3)
        A[y * 2 + x] = rank

    main(values := np.zeros(6, np.int32))
    assert values.tolist() == list(range(6))


def test_the_ir_keeps_the_users_names_and_places():
    @T.function
    def main(A: Integers):
        scratch = T.alloc_local((4,), "int32", layout=T.TileLayout(T.S[4:2]))
        for row in range(4):
            scratch[row] = A[row]

    text = tirx_mlir.from_tvm(main).operation.get_asm(enable_debug_info=True)
    assert text.count('name = "scratch"') == 2
    assert 'name = "row"' in text
    assert f'loc("{__file__}":' in text


def test_a_notebook_shows_highlighted_ir_with_the_users_text_escaped():
    @T.function
    def main(A: Integers):
        assert n > 0, "<b>empty</b> & so on"

    page = main._repr_html_()
    assert '">func.func</span>' in page
    assert "&lt;b&gt;empty&lt;/b&gt; &amp; so on" in page
    assert "<b>" not in page
    assert str(tirx_mlir.parse(main.script())) == str(main)


def test_a_return_needs_no_value_where_there_is_no_result():
    @T.function
    def main(A: Integers):
        for i in range(n):
            if A[i] < 0:
                return
            A[i] = 7

    assert main(values := integers(1, 2, -1, 4)) is None
    assert values.tolist() == [7, 7, -1, 4]


def test_a_parameters_default_serves_python_and_other_functions():
    @T.function
    def shift(k: T.int32, *, by: T.int32 = 3) -> T.int32:
        return k << by

    @T.function
    def main(k: T.int32 = 1) -> T.int32:
        return shift(k) + shift(k, by=1)

    assert (shift(1), shift(by=2, k=1), main()) == (8, 4, 10)


def test_a_vendors_region_takes_a_tensor_and_gives_an_index(tmp_path):
    (path := tmp_path / "kernel.py").write_text(
        "from tirx_mlir.script import tirx as T\n"
        "@T.function\n"
        "def main(A: T.Tensor((3,), 'int32')):\n"
        "    with T.region('acme.stream', [A]) as (position, value):\n"
        "        A[position] = value * 10 + position\n"
    )
    np.save(tmp_path / "a.npy", integers(1, 2, 3))
    plugin = Path(__file__).parents[2] / "examples/vendor_region.py"
    arguments = [path, tmp_path / "a.npy", "--load-plugin", plugin]
    tool = Path(sysconfig.get_path("scripts"), "tirx-run")
    assert subprocess.check_output([tool, *arguments], text=True) == "A = [10 21 32]\n"


def test_a_notebook_highlights_an_mlir_module_too():
    module = tirx_mlir.parse("func.func private @f()")
    assert '">func.func</span> private' in module._repr_html_()


def test_a_modules_function_may_be_static_or_have_a_methods_name():
    @I.ir_module
    class Steps:
        @staticmethod
        @T.function
        def build(k: T.int32) -> T.int32:
            return k + 1

        @T.function
        def show(k: T.int32) -> T.int32:
            return Steps.build(k) * 2

    assert (Steps.build(1), Steps.show(1)) == (2, 4)
    assert list(tirx_mlir.compile(Steps)) == ["build", "show"]
