"""Barriers, exits, helpers, checks and virtual threads in kernels."""

import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from processes import in_fork
from refused import assert_refused
from scripts import define
from thread_checks import builds, check, floats, integers, sync

ALL = T.uint32(0xFFFFFFFF)


@T.inline
def rotate(slots, me, count):
    sync()
    taken: T.int32 = slots[(me + 1) % count]
    sync()
    slots[me] = taken


def test_barriers_stand_in_loops_and_branches_of_every_kind_of_condition():
    @T.function
    def main(counts: T.Tensor((3,), "int32"), given: T.int32, out: T.Tensor((3, 50), "int32")):
        bx = T.launch_thread("blockIdx.x", 3)
        tx = T.launch_thread("threadIdx.x", 50)
        slots = T.alloc_shared((50,), "int32")
        slots[tx] = tx
        for _ in range(given + bx):
            rotate(slots, tx, 50)
        for i in range(counts[bx]):
            if i == 1:
                continue
            if i == 4:
                break
            rotate(slots, tx, 50)
        left: T.int32 = bx * 3
        while left > 0:
            if left % 2 == 0:
                rotate(slots, tx, 50)
            else:
                sync()
            left -= 1
        sync()
        while slots[0] % 5 != 0:
            rotate(slots, tx, 50)
            sync()
        out[bx, tx] = slots[tx]

    turns = np.int32([[5], [10], [10]])
    check(main, [np.int32([0, 3, 9]), 2], (np.arange(50, dtype=np.int32) + turns) % 50)


def test_barriers_do_not_wait_for_threads_that_returned():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def leave_unless(stays: T.bool):
            if not stays:
                T.gpu_thread_return()

        @T.function
        def main(x: T.Tensor((2, 64), "int32"), out: T.Tensor((2,), "int32")):
            bx = T.launch_thread("blockIdx.x", 3)
            tx = T.launch_thread("threadIdx.x", 70)
            slots = T.alloc_shared((64,), "int32")
            if bx == 2 or tx >= 64:
                T.gpu_thread_return()
            slots[tx] = x[bx, tx]
            for level in range(6):
                Module.leave_unless(tx < 32 >> level)
                sync()
                slots[tx] += slots[tx + (32 >> level)]
            out[bx] = slots[0]

    x = integers(2, 64)
    check(Module, [x], x.sum(axis=1, dtype=np.int32))


def returning_in_turn(count):
    steps = "".join(
        f"    if tx == {step}:\n        T.gpu_thread_return()\n"
        f"    T.cuda.cta_sync()\n    out[tx] = {step}\n"
        for step in range(1, count + 1)
    )
    header = '@T.function\ndef main(out: T.Tensor((48,), "int32")):\n'
    return define(f'{header}    tx = T.launch_thread("threadIdx.x", 48)\n{steps}')


def test_many_returns_may_stand_between_barriers_up_to_a_limit():
    out = np.full(48, 7, np.int32)
    run(returning_in_turn(40), out, opt_level=0)
    assert out.tolist() == [40, 7, *range(1, 40), *[40] * 7]
    with pytest.raises(tirx_mlir.CompileError, match="at most 64 exits on one path"):
        run(returning_in_turn(400), out)


def test_helpers_that_double_at_each_level_are_refused():
    def helper(level, body):
        return f"    @T.function(private=True)\n    def f{level}(x: T.int32) -> T.int32:\n{body}\n"

    helpers = [helper(0, "        return " + " + ".join(["x"] * 50))]
    helpers += [helper(k + 1, f"        return M.f{k}(M.f{k}(x))") for k in range(30)]
    main = "    @T.function\n    def main():\n"
    main += '        tx = T.launch_thread("threadIdx.x", 1)\n        M.f30(tx)\n'
    with pytest.raises(tirx_mlir.CompileError, match="helpers come to more than 200000 ops"):
        run(define("@I.ir_module\nclass M:\n" + "".join(helpers) + main, "M"))


def test_threads_leave_their_loops_one_by_one_next_to_a_shuffle():
    @T.function
    def main(x: T.Tensor((44, 9), "int32"), out: T.Tensor((44,), "int32")):
        tx = T.launch_thread("threadIdx.x", 44)
        total: T.int32 = 0
        for i in range(tx % 3, 9):
            if x[tx, i] > 70:
                break
            if x[tx, i] == 0 or x[tx, i] < -50:
                continue
            total += 1000 // x[tx, i]
        out[tx] = T.gpu_warp_shuffle_xor(ALL, total, 1, 32, 32)

    x, totals = integers(44, 9), []
    for thread, row in enumerate(x.tolist()):
        seen = row[thread % 3 :]
        seen = seen[: next((i for i, value in enumerate(seen) if value > 70), 9)]
        totals.append(sum(1000 // value for value in seen if value and value >= -50))
    check(main, [x], np.int32(totals)[np.arange(44) ^ 1])


def test_threads_take_a_lock_in_turn():
    @T.function
    def main(lock: T.Tensor((1,), "int32"), out: T.Tensor((1,), "int32")):
        T.launch_thread("blockIdx.x", 3)
        tx = T.launch_thread("threadIdx.x", 20)
        while T.cuda.atomic_cas(T.address_of(lock[0]), 0, 1) != 0:
            T.evaluate(0)
        T.cuda.thread_fence()
        out[0] += tx
        T.cuda.thread_fence()
        T.cuda.atomic_cas(T.address_of(lock[0]), 1, 0)

    # A wrong compiler would wait for ever.
    in_fork(lambda: check(main, [np.zeros(1, np.int32)], np.int32([7 + 3 * 190])), threads=2)


def test_helpers_with_barriers_call_each_other_and_need_not_be_called():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def from_next(value: T.int32, steps: T.int32) -> T.int32:
            if steps == 0:
                return value
            slots = T.alloc_shared((24,), "int32")
            slots[T.cuda.thread_idx("x")] = value
            sync()
            taken: T.int32 = slots[(T.cuda.thread_idx("x") + steps) % 24]
            sync()
            return taken

        @T.function(private=True)
        def unused(value: T.int32) -> T.int32:
            return Module.from_next(value, 2)

        @T.function(private=True)
        def difference(value: T.int32, steps: T.int32) -> T.int32:
            return Module.from_next(value, steps) - value if steps < 2 else -1

        @T.function
        def main(x: T.Tensor((24,), "int32"), out: T.Tensor((3, 24), "int32")):
            bx = T.launch_thread("blockIdx.x", 3)
            tx = T.launch_thread("threadIdx.x", 24)
            out[bx, tx] = Module.difference(x[tx], bx)

    x = integers(24)
    check(Module, [x], np.int32([x * 0, np.roll(x, -1) - x, x * 0 - 1]))


@pytest.mark.parametrize("warps", [False, True])
def test_a_failed_assert_raises_before_what_it_guards_runs(warps):
    @T.function
    def main(x: T.Tensor((40,), "int32"), by: T.int32, at: T.int64, out: T.Tensor((40,), "int32")):
        T.func_attr({"tirx.noalias": True})
        T.launch_thread("blockIdx.x", 1)
        tx = T.launch_thread("threadIdx.x", 40)
        assert by != 0, ("TypeError", ["by zero"])
        assert at < 40, ("IndexError", ["too far"])
        share = 100 // by + x[at]
        if warps:
            T.cuda.warp_sync()
        if tx % 2 == 1:
            assert x[tx] >= 0, ("ValueError", ["negative"])
        sync()
        out[tx] = share

    x = np.int32([-1, 1] * 20)
    check(main, [x, 7, 1], np.full(40, 15, np.int32))
    for library in builds(main):
        for error, arguments in [
            (TypeError, (x, 0, 1)),
            (IndexError, (x, 1, 1 << 44)),
            (ValueError, (-x, 1, 1)),
        ]:
            with pytest.raises(error):
                library["main"](*arguments, np.zeros(40, np.int32))


@pytest.mark.parametrize("warps", [False, True])
def test_threads_call_external_functions(warps):
    @T.function
    def main(x: T.Tensor((35,), "float32"), out: T.Tensor((35, 2), "float32")):
        tx = T.launch_thread("threadIdx.x", 35)
        exponent: T.int32 = 7
        if tx != 3:
            out[tx, 0] = T.call_extern("frexpf", x[tx], T.address_of(exponent), ty="float32")
            start = T.call_extern("memchr", T.address_of(x[tx]), 0, T.int64(0), ty="handle")
            exponent += T.Cast("int32", T.isnullptr(start)) - 1
        if warps:
            T.cuda.warp_sync()
        sync()
        out[tx, 1] = T.Cast("float32", exponent)

    x = floats(35)
    expected = np.float32(np.frexp(x)).T.copy()
    expected[3] = 7
    check(main, [x], expected)


def test_virtual_threads_exchange_data_at_barriers():
    @T.function
    def main(count: T.int32, out: T.Tensor((36,), "int32")):
        tx = T.launch_thread("threadIdx.x", 6)
        slots = T.alloc_shared((36,), "int32")
        outer = T.launch_thread("vthread.y", 2)
        inner = T.launch_thread("vthread.x", count)
        me = (outer * count + inner) * 6 + tx
        mine = T.alloc_local((count,), "int32")
        mine[inner] = 300 // count
        slots[me] = me
        for _ in range(7):
            rotate(slots, me, count * 12)
        out[me] = slots[me] + mine[inner]

    check(main, [3], (np.arange(36, dtype=np.int32) + 7) % 36 + 100)
    check(main, [0], np.full(36, 7, np.int32))


@pytest.mark.parametrize("noalias", [False, True], ids=["in-step", "in-turn"])
def test_each_virtual_thread_has_the_shared_tensors_declared_in_it(noalias):
    @T.function
    def main(x: T.Tensor((3, 10), "int32"), out: T.Tensor((3, 10), "int32")):
        T.func_attr({"tirx.noalias": noalias})
        T.launch_thread("blockIdx.x", 1)
        v = T.launch_thread("vthread", 3)
        slots = T.alloc_shared((10,), "int32")
        tx = T.launch_thread("threadIdx.x", 10)
        slots[tx] = x[v, tx]
        sync()
        out[v, tx] = slots[9 - tx]

    x = integers(3, 10)
    check(main, [x], x[:, ::-1])


def test_a_barrier_orders_the_writes_of_virtual_threads_around_the_real_ones():
    @T.function
    def main(out: T.Tensor((2, 4), "int32")):
        v = T.launch_thread("vthread", 2)
        tx = T.launch_thread("threadIdx.x", 4)
        out[v, tx] = 1
        sync()
        out[1 - v, tx] = 2

    check(main, [], np.full((2, 4), 2, np.int32))


def test_virtual_threads_exchange_data_through_their_real_threads_tensor():
    @T.function
    def main(out: T.Tensor((2, 4), "int32")):
        tx = T.launch_thread("threadIdx.x", 4)
        pair = T.alloc_local((2,), "int32")
        v = T.launch_thread("vthread", 2)
        pair[v] = v * 4 + tx
        sync()
        out[v, tx] = pair[1 - v]

    check(main, [], np.int32([[4, 5, 6, 7], [0, 1, 2, 3]]))


def test_a_virtual_thread_returns_and_breaks_alone():
    @T.function
    def main(out: T.Tensor((4, 5), "int32")):
        tx = T.launch_thread("threadIdx.x", 5)
        v = T.launch_thread("vthread", 4)
        if v == tx:
            T.gpu_thread_return()
        sync()
        for i in range(9):
            if i > v:
                break
            out[v, tx] = i
        sync()
        out[v, tx] += 10

    check(main, [], np.int32(np.where(np.eye(4, 5), 7, np.arange(4)[:, None] + 10)))


def test_a_return_ends_one_thread_of_nested_virtual_threads():
    @T.function
    def main(x: T.Tensor((2, 2, 5), "int32"), out: T.Tensor((2, 2, 5), "int32")):
        tx = T.launch_thread("threadIdx.x", 5)
        slots = T.alloc_shared((2, 2, 5), "int32")
        v = T.launch_thread("vthread.x", 2)
        w = T.launch_thread("vthread.y", 2)
        slots[v, w, tx] = x[v, w, tx]
        out[v, w, tx] = -1
        if (v + w + tx) % 3 == 0:
            T.gpu_thread_return()
        sync()
        out[v, w, tx] = slots[1 - v, 1 - w, 4 - tx]

    x = integers(2, 2, 5)
    check(main, [x], np.where(np.indices(x.shape).sum(axis=0) % 3, np.flip(x), -1))


def test_a_recursive_helper_is_refused():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def depth(k: T.int32) -> T.int32:
            return Module.depth(k - 1) + 1 if k > 0 else 0

        @T.function
        def main(out: T.Tensor((4,), "int32")):
            tx = T.launch_thread("threadIdx.x", 4)
            out[tx] = Module.depth(tx)

    assert_refused(Module, "'depth', which is recursive", at="Module.depth(k - 1)")
