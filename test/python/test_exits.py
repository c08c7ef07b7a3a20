"""Break, continue, return and failed asserts, however many and however deep."""

import contextlib
import sys

import numpy as np
import pytest

import tirx_mlir
from processes import memory_megabytes
from scripts import core_text, define


def indentation(text):
    return max(len(line) - len(line.lstrip()) for line in text.splitlines())


def many_exits(count):
    """Exits of each kind in turn, chosen by `a[i]`, with heap tensors among them."""
    lines = []
    for step in range(count):
        leave = ("continue", "break", f"return {step}", "assert n < 0, 'stopped'")[step % 4]
        lines += [f"if a[i] == {step}:", f"    {leave}", "done[i] += 1"]
        if step % 16 == 5:
            lines += [
                f"t{step} = T.alloc_tensor(ty_args=[T.Tensor((n,), 'int32')])",
                f"t{step}[n - 1] = done[i]",
            ]
    return define(
        "@T.function\n"
        "def main(a: T.Tensor((2,), 'int32'), done: T.Tensor((2,), 'int32'), n: T.int32):\n"
        "    for i in range(2):\n"
        + "".join(f"        {line}\n" for line in [*lines, "done[i] += t5[n - 1]"])
        + "    return -1\n"
    )


@pytest.mark.parametrize("count", [12, 80])
def test_each_exit_skips_just_what_follows_it(count):
    main = tirx_mlir.compile(many_exits(count))["main"]
    for step in range(count):
        a, done = np.array([step, -1], np.int32), np.zeros(2, np.int32)
        if step % 4 == 3:
            with pytest.raises(RuntimeError, match="stopped"):
                main(a, done, 100)
        else:
            assert main(a, done, 100) == (step if step % 4 == 2 else -1)
        assert done.tolist() == [step, count + 6 if step % 4 == 0 else 0]


def test_more_exits_do_not_nest_deeper():
    assert indentation(core_text(many_exits(120))) == indentation(core_text(many_exits(40)))


def test_a_value_computed_among_many_asserts_is_returned():
    checks = "".join(f"    assert x != {at}, 'is {at}'\n" for at in range(50))
    program = define(f"@T.function\ndef main(x: T.int32):\n{checks}    return x * 2\n")
    main = tirx_mlir.compile(program)["main"]
    assert main(60) == 120
    with pytest.raises(RuntimeError, match="is 41"):
        main(41)


def test_a_while_condition_is_not_evaluated_after_a_break():
    program = define("""
@T.function
def main(divisor: T.int32):
    left: T.int32 = divisor
    while 100 // left > 0:
        left = left - 1
        if left == 0:
            break
    return left
""")
    assert tirx_mlir.compile(program, opt_level=0)["main"](3) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("count", [12, 80])
def test_heap_tensors_are_freed_by_every_exit(count):
    main = tirx_mlir.compile(many_exits(count), opt_level=0)["main"]

    def leave_each_way():
        for step in range(count):
            with contextlib.suppress(RuntimeError):
                main(np.array([step, -1], np.int32), np.zeros(2, np.int32), elements)

    elements = 1 << 25
    leave_each_way()
    before, _ = memory_megabytes()
    leave_each_way()
    assert memory_megabytes()[0] - before < 4 * elements / 2**20
