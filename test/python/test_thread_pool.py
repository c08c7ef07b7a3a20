"""The thread pool, and the life of loaded code. Each forked child starts a pool of its own."""

import ctypes
import gc
import os
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tvm_ffi
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from processes import PATIENCE_SECONDS, in_fork, memory_megabytes, needs_proc, run_python

n, m = T.dynamic("n", "int32"), T.dynamic("m", "int32")
each_pool_size = pytest.mark.parametrize("threads", [1, 2, 5])


@I.ir_module
class Module:
    @T.function
    def nested(out: T.Tensor((n, m), "int32")):
        for i in T.parallel(n):
            for j in T.parallel(m):
                out[i, j] = out[i, j] + 100 * i + j

    @T.function
    def checked(x: T.Tensor((n, m), "int32")):
        for i in T.parallel(n):
            for j in T.parallel(m):
                assert x[i, j] != 1, "found a one"
                assert x[i, j] != 2, "found a two"

    @T.function
    def team(x: T.Tensor((n,), "int32"), out: T.Tensor((n,), "int32")):
        with T.parallel_launch():
            for round in range(3):
                for i in T.parallel(n):
                    assert x[i] != -1, "negative"
                    out[i] = x[n - 1 - i] + 1
                T.cpu_parallel_barrier()
                for i in T.parallel(n):
                    x[i] = out[n - 1 - i]
                T.cpu_parallel_barrier()

    @T.function
    def call_back(count: T.int32):
        for i in T.parallel(count):
            T.call_packed("test.pool.callback", i)


@T.function
def fill(out: T.Tensor((64,), "int32")):
    for i in T.parallel(64):
        out[i] = i


@pytest.fixture(scope="module")
def library():
    return dict(tirx_mlir.compile(Module))


def check_nested(library, rows=37, columns=11):
    out = np.zeros((rows, columns), np.int32)
    library["nested"](out)
    np.testing.assert_array_equal(out, 100 * np.arange(rows)[:, None] + np.arange(columns))


def check_team(library, size=101):
    x = np.arange(size, dtype=np.int32)
    library["team"](x, np.zeros_like(x))
    np.testing.assert_array_equal(x, np.arange(size) + 3)


def check_fill(function):
    out = np.zeros(64, np.int32)
    function(out)
    assert out.tolist() == list(range(64))


def call_back(library, count, callback):
    tvm_ffi.register_global_func("test.pool.callback", callback, override=True)
    library["call_back"](count)


def thread_ids():
    return set(os.listdir("/proc/self/task"))


@each_pool_size
def test_nested_loops_and_teams_run_each_iteration_once(library, threads):
    def child():
        for rows in (0, 1, 2, 3, 5, 6, 83):
            check_team(library, rows)
            for columns in (0, 1, 2, 97):
                check_nested(library, rows, columns)

    in_fork(child, threads)


@each_pool_size
def test_as_many_iterations_as_threads_run_at_once(library, threads):
    meeting = threading.Barrier(threads, timeout=PATIENCE_SECONDS / 2)
    in_fork(lambda: call_back(library, threads, lambda i: meeting.wait()), threads)


@each_pool_size
def test_concurrent_callers_get_their_own_results_and_errors(library, threads):
    def caller(number):
        for _ in range(60):
            check_nested(library, 20 + number)
            check_team(library)
            with pytest.raises(RuntimeError, match=("two", "one")[number % 2]):
                library["checked"](np.full((9, 9), 2 - number % 2, np.int32))

    in_fork(lambda: list(ThreadPoolExecutor(4).map(caller, range(4))), threads)


@each_pool_size
def test_the_first_failing_iteration_is_the_one_reported(library, threads):
    def child():
        for rows in (2, 40):
            for first in range(0, rows * 7, 3):
                x = np.full((rows, 7), 2, np.int32)
                x.flat[:first], x.flat[first] = 0, 1
                with pytest.raises(RuntimeError, match="found a one"):
                    library["checked"](x)
        check_nested(library)

    in_fork(child, threads)


@each_pool_size
def test_a_failure_in_a_team_frees_the_workers_at_its_barrier(library, threads):
    def child():
        for position in range(20):
            for start in (-1, -2, -3):
                x = np.zeros(20, np.int32)
                x[position] = start
                with pytest.raises(RuntimeError, match="negative"):
                    library["team"](x, np.zeros_like(x))
                check_team(library)

    in_fork(child, threads)


def test_an_error_left_over_from_earlier_does_not_replace_a_teams_own(library):
    def child():
        x = np.zeros(20, np.int32)
        x[-1] = -1
        # Other users of TVM-FFI, TVM's script parser for one, leave errors that nobody collects.
        ctypes.CDLL(None).TVMFFIErrorSetRaisedFromCStr(b"KeyError", b"left over")
        with pytest.raises(RuntimeError, match="negative"):
            library["team"](x, np.zeros_like(x))

    in_fork(child, 2)


def test_a_library_that_was_called_can_be_pickled():
    library = tirx_mlir.compile(Module["nested"])
    check_nested(library)
    check_nested(pickle.loads(pickle.dumps(library)))


@each_pool_size
def test_a_callback_may_call_kernels_and_raise(library, threads):
    def callback(i):
        check_nested(library)
        if i == 7:
            raise KeyError("seven")

    def child():
        with pytest.raises(KeyError, match="seven"):
            call_back(library, 8, callback)

    in_fork(child, threads)


@pytest.mark.parametrize("setting", ["many", "-1", "2x", "1.5", "1025", "9" * 30, "%s"])
def test_a_bad_thread_count_is_refused_until_it_is_mended(library, setting):
    def child():
        for check in (check_nested, check_team):
            with pytest.raises(ValueError, match=f"TIRX_NUM_THREADS must be .* not '{setting}'"):
                check(library)
        os.environ["TIRX_NUM_THREADS"] = "2"
        check_nested(library)

    in_fork(child, setting)


@needs_proc
@pytest.mark.parametrize("setting", ["", "0", "3"])
def test_libraries_share_one_pool_with_a_thread_for_each_usable_core(library, setting):
    def child():
        before = thread_ids()
        check_nested(library)
        check_fill(tirx_mlir.compile(fill)["main"])
        wanted = int(setting or 0) or len(os.sched_getaffinity(0))
        assert len(thread_ids() - before) == wanted - 1

    in_fork(child, setting)


@needs_proc
def test_idle_workers_sleep_and_never_wake(library):
    def child():
        before = thread_ids()
        check_team(library)
        files = [Path("/proc/self/task", worker, "status") for worker in thread_ids() - before]

        def activity():
            time.sleep(0.1)
            lines = [line for file in files for line in file.read_text().splitlines()]
            return [line for line in lines if "ctxt_switches" in line or "State:" in line]

        assert any(
            (seen := activity()) == activity() and "".join(seen).count("sleeping") == 4
            for _ in range(100)
        )
        check_team(library)

    in_fork(child, 5)


def test_a_child_forked_while_another_thread_holds_the_pool_gets_its_own(library):
    def grandchild():
        meeting = threading.Barrier(3, timeout=PATIENCE_SECONDS / 2)
        call_back(library, 3, lambda i: meeting.wait())
        check_team(library)

    def child():
        inside, finish = threading.Event(), threading.Event()

        def hold(i):
            inside.set()
            finish.wait()

        held = ThreadPoolExecutor(1).submit(call_back, library, 2, hold)
        inside.wait()
        try:
            in_fork(grandchild, 3)
        finally:
            finish.set()
        held.result()

    in_fork(child, 2)


def test_a_child_forked_while_other_threads_compile_and_run_can_do_both(library):
    def compile_and_run():
        check_fill(tirx_mlir.compile(fill)["main"])
        check_team(library)

    def child():
        with ThreadPoolExecutor(3) as executor:
            jobs = [executor.submit(compile_and_run) for _ in range(15)]
            for _ in range(5):
                in_fork(compile_and_run, 2)
        assert [job.result() for job in jobs] == [None] * 15

    in_fork(child, 2)


def test_a_function_outlives_its_library():
    function = tirx_mlir.compile(fill)["main"]
    gc.collect()
    check_fill(tirx_mlir.compile(fill, opt_level=0)["main"])
    check_fill(function)


@needs_proc
def test_repeated_compiles_do_not_keep_their_memory():
    def resident_after(count):
        for _ in range(count):
            check_fill(tirx_mlir.compile(fill)["main"])
        gc.collect()
        return memory_megabytes()[1]

    # The allocator takes more memory in occasional steps, whereas a leak shows in every round.
    sizes = [resident_after(count) for count in (10, 30, 30, 30)]
    assert min(np.diff(sizes)) < 1.5


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_runs_kernels(tmp_path):
    (tmp_path / "fill.mlir").write_text(str(tirx_mlir.from_tvm(fill)))
    script = """
        import sys, threading, numpy as np, tirx_mlir
        fill, out = tirx_mlir.compile(sys.argv[1])["main"], np.zeros(64, np.int32)
        def forever():
            while True:
                fill(out)
        threading.Thread(target=forever, daemon=True).start()
        while not out[63]:
            pass
        print(out[63])
    """
    assert run_python(script, tmp_path / "fill.mlir") == "63"
