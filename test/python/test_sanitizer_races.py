"""The sanitizer on races and barriers."""

import re
from pathlib import Path

import numpy as np
import pytest

import tirx_mlir
from sanitized import assert_clean, assert_reported
from scripts import define

CASES = Path(__file__).resolve().parents[2] / "benchmarks" / "gpu_cases"


def kernel(*lines, threads=64, blocks=1):
    """A kernel with a shared tensor `S`, an argument `A`, and a thread's position in `tx`."""
    body = "".join(f"\n    {line}" for line in lines)
    return f"""
@T.function
def main(A: ints({blocks * threads})):
    bx = T.launch_thread("blockIdx.x", {blocks})
    tx = T.launch_thread("threadIdx.x", {threads})
    S = T.alloc_shared(({threads},), "int32"){body}"""


@pytest.mark.parametrize("reader", ["(tx + 1) % 64", "T.max(tx - 1, 0)", "63 - tx", "63"])
def test_a_read_races_with_a_write_whichever_runs_first(reader):
    write, read = "S[tx] = tx  # fault", f"A[tx] = S[{reader}]  # fault"
    assert_reported(kernel(write, read), "error: race: ")
    assert_clean(kernel(write, "sync()", read))


def test_a_report_names_both_threads():
    script = kernel("if tx == 3:", "    A[0] = S[40]  # fault", "S[tx] = 1  # fault", blocks=2)
    assert_reported(
        script,
        "race: write to S[40], in thread (40, 0, 0) of block (0, 0, 0); nothing orders it with "
        "this read of the same memory, in thread (3, 0, 0) of block (0, 0, 0)",
    )


@pytest.mark.parametrize("use", ["A[tx] = 7 // S[63]", "assert S[63] == 1, 'stale'"])
def test_what_an_early_read_causes_does_not_hide_the_race(use):
    assert_reported(kernel("S[tx] = 1  # fault", f"{use}  # fault"), "error: race: ")


@pytest.mark.parametrize("writer", [0, 17, 63])
def test_a_write_races_with_any_of_many_readers(writer):
    lines = ["S[tx] = 1", "sync()", "A[tx] = S[0]  # fault", f"if tx == {writer}:"]
    assert_reported(kernel(*lines, "    S[0] = 2  # fault"), "race: ")


def test_a_barrier_is_needed_between_the_rounds_of_a_loop():
    lines = ["for i in range(2):", "    S[tx] = i  # fault", "    sync()"]
    lines.append("    A[tx] += S[63 - tx]  # fault")
    assert_reported(kernel(*lines), "race: write to S[")
    assert_clean(kernel(*lines, "    sync()"))


@pytest.mark.parametrize("index", ["tx", "bx * 32 + tx", "bx * 64 + tx // 2", "bx * 64"])
def test_threads_and_blocks_that_share_an_output(index):
    assert_reported(kernel(f"A[{index}] = 1  # fault", blocks=2), "race: write to A[")


def test_a_barrier_does_not_order_blocks_but_the_end_of_a_kernel_does():
    lines = ["A[bx * 64 + tx] = 1  # fault", "sync()", "S[tx] = A[tx]  # fault"]
    assert_reported(kernel(*lines, blocks=2), "in thread (0, 0, 0) of block (1, 0, 0); ")
    assert_clean("""
        @T.function
        def main(A: ints(8), B: ints(8)):
            for round in range(2):
                with T.launch_thread("blockIdx.x", 8) as bx:
                    A[bx] = B[7 - bx]
                with T.launch_thread("blockIdx.x", 8) as bx:
                    B[bx] = A[7 - bx]
    """)


def test_an_axis_that_the_index_leaves_out():
    script = """
        @T.function
        def main(A: ints(3, 5)):
            by = T.launch_thread("blockIdx.y", 3)
            tz = T.launch_thread("threadIdx.z", 2)
            tx = T.launch_thread("threadIdx.x", 5)
            A[by, tx] = tz  # fault
    """
    assert_reported(script, "A[0, 0], in thread (0, 0, 1) of block (0, 0, 0)")


def test_vectors_and_views_race_where_their_bytes_meet():
    vectors = "A[T.ramp(tx * {}, 1, 4)] = T.broadcast(tx, 4)  # fault"
    assert_reported(kernel("if tx < 8:", "    " + vectors.format(3)), "race: write to A[3], in")
    assert_clean(kernel("if tx < 8:", "    " + vectors.format(4)))
    view = 'B = A.view("uint8")', "B[tx] = T.uint8(0)  # fault"
    assert_clean(kernel(*view))
    assert_reported(kernel(*view, "S[tx] = A[tx // 4]  # fault"), "race: read of A[0]")


def test_arguments_race_only_if_they_overlap():
    script = """
        @T.function
        def main(A: ints(8), B: ints(8)):
            for i in T.parallel(8):
                B[i] = A[i]  # fault
    """
    memory = np.zeros(16, np.int32)
    assert_clean(script, memory[:8], memory[8:])
    assert_clean(script, memory[:8], memory[:8])
    assert_reported(script, "race: read of A[1], in iteration i = 1", memory[:8], memory[1:9])


ADD = "T.cuda.atomic_add(T.address_of(A[0]), 1)  # fault"


def test_atomics_go_with_each_other_but_not_with_plain_accesses():
    assert assert_clean(kernel(ADD, blocks=3))[0][0] == 192
    assert_clean(kernel(ADD, "sync()", "S[tx] = A[0]"))
    for thread in (0, 63):
        for access in ("S[0] = A[0]", "A[0] = 0"):
            plain = f"if tx == {thread}:", f"    {access}  # fault"
            assert_reported(kernel(ADD, *plain), "race: ")
    assert_reported(kernel("if tx == 0:", "    A[0] = 0  # fault", ADD), "race: atomic update of")


LAST_BLOCK = """
    @T.function
    def main(ticket: ints(1), parts: ints(4), total: ints(1)):
        bx = T.launch_thread("blockIdx.x", 4)
        tx = T.launch_thread("threadIdx.x", 64)
        is_last = T.alloc_shared((1,), "int32")
        if tx == 0:
            parts[bx] = bx + 1  # fault
            {}
            is_last[0] = T.cuda.atomic_add(T.address_of(ticket[0]), 1) // 3
        sync()
        if is_last[0] == 1 and 32 <= tx and tx < 36:
            T.cuda.atomic_add(T.address_of(total[0]), parts[tx - 32])  # fault
"""


def test_an_atomic_after_a_fence_publishes_what_came_before():
    assert assert_clean(LAST_BLOCK.format("T.cuda.thread_fence()"))[2][0] == 10
    assert_reported(LAST_BLOCK.format(""), "race: read of parts[0]")


def test_a_lock_orders_what_it_guards():
    lines = [
        "while T.cuda.atomic_cas(T.address_of(A[0]), 0, 1) != 0:",
        "    T.evaluate(0)",
        "T.cuda.thread_fence()",
        "A[1] += 1",
        "T.cuda.thread_fence()",
        "T.cuda.atomic_add(T.address_of(A[0]), -1)",
    ]
    assert assert_clean(kernel(*lines, blocks=2))[0][1] == 129


@pytest.mark.parametrize(
    ("between", "distance", "is_ordered"),
    [
        ("T.cuda.warp_sync()", 31, True),
        ("T.cuda.warp_sync()", 32, False),
        ("A[tx] = T.gpu_warp_shuffle_xor(T.uint32(0xFFFFFFFF), tx, 1, 32, 32)", 1, False),
    ],
)
def test_a_warp_sync_orders_its_own_warp(between, distance, is_ordered):
    script = kernel("S[tx] = tx  # fault", between, f"A[tx] = S[tx ^ {distance}]  # fault")
    assert_clean(script) if is_ordered else assert_reported(script, "race: ")


def test_a_sync_of_some_lanes_orders_only_those():
    lines = ["S[tx] = tx  # fault", "if tx < 16:", '    T.gpu_storage_sync("warp")']
    assert_clean(kernel(*lines, "    A[tx] = S[15 - tx]"))
    assert_reported(kernel(*lines, "    A[tx] = S[16 - tx]  # fault"), "race: read of S[16]")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["if tx < 40:", "    sync()  # fault"], "only 40 of 64 threads reach this barrier"),
        (["for i in range(tx // 63 + 1):", "    sync()  # fault"], "only 1 of 64 threads"),
        (["if tx != 9:", "    sync()  # fault", "else:", "    sync()"], "; thread (9, 0, 0) "),
    ],
)
def test_a_barrier_that_only_some_threads_reach(lines, message):
    assert_reported(kernel(*lines), message)


def test_no_barrier_waits_for_other_blocks_or_for_threads_that_returned():
    assert_clean(kernel("if bx == 1:", "    sync()", blocks=2))
    assert_clean(kernel("if tx >= 40:", "    T.gpu_thread_return()", "sync()", "sync()", blocks=2))
    returns_in_one_block = "if bx == 0 and tx > 0:", "    T.gpu_thread_return()"
    script = kernel(*returns_in_one_block, "if tx == 0:", "    sync()  # fault", blocks=2)
    assert_reported(script, "of block (1, 0, 0)")


def test_virtual_threads_are_their_real_thread():
    lines = ['v = T.launch_thread("vthread", 2)', "A[tx] += v", "S[tx] = v"]
    assert_clean(kernel(*lines, "sync()", "A[tx] += S[63 - tx]", "sync()"))
    assert_reported(kernel(lines[0], "A[v] = tx  # fault"), "race: write to A[0], in thread (1,")


def test_races_inside_private_functions():
    script = """
        @I.ir_module
        class Module:
            @T.function(private=True)
            def bump(A: ints(4), i: T.int32):
                A[i // 2] += 1  # fault

            @T.function
            def main(A: ints(4)):
                {}
    """
    loop = "for i in T.parallel(8):\n                    Module.bump(A, i)"
    assert_reported(script.format(loop), "race: read of A[0], in iteration i = 1")
    threads = 'tx = T.launch_thread("threadIdx.x", 8)\n                Module.bump(A, tx)'
    assert_reported(script.format(threads), "race: write to A[0], in thread (0, 0, 0)")


def test_an_inline_function_is_reported_with_its_caller():
    script = "@T.inline\ndef clear(A):\n    A[0] = 0  # fault\n" + kernel("clear(A)  # fault")
    assert_reported(script, "; called from here")


def test_nested_parallel_loops():
    script = """
        @T.function
        def main(A: ints(4, 4)):
            for i in T.parallel(4):
                own = T.alloc_tensor(ty_args=[ints(4)])
                for j in T.parallel(4):
                    own[j] = j
                for j in T.parallel(4):
                    A[{}] = own[3 - j]  # fault
    """
    assert_clean(script.format("i, j"))
    assert_reported(script.format("0, j"), "in iteration j = 0 of iteration i = 1; ")
    assert_reported(script.format("i, 0"), "in iteration j = 1 of iteration i = 0; ")


def test_a_variable_that_all_iterations_add_to():
    script = """
        @T.function
        def main(A: ints(8)) -> T.int32:
            total: T.int32 = 0
            for i in T.parallel(8):
                total += A[i]  # fault
            return total
    """
    assert_reported(script, "race: read of total[0], in iteration i = 1")


TEAM = """
    @T.function
    def main(A: ints(8), B: ints(8)):
        with T.parallel_launch():
            own = T.alloc_tensor(ty_args=[ints(2)])
            own[1] = 1
            for i in T.parallel(8):
                own[0] = i
                A[i] = own[0] + own[1]  # fault
            {}
            for i in T.parallel(8):
                B[i] = A[{}]  # fault
"""


def test_a_teams_loops_are_ordered_by_its_barrier_or_by_having_one_worker():
    assert_clean(TEAM.format("T.cpu_parallel_barrier()", "7 - i"))
    assert_clean(TEAM.format("", "i"))
    assert_reported(TEAM.format("", "7 - i"), "race: read of A[7], in iteration 0; ")


def test_every_worker_runs_a_teams_own_code():
    script = """
        @T.function
        def main(A: ints(8)):
            with T.parallel_launch():
                A[0] += 1  # fault
    """
    assert_reported(script, "race: write to A[0], in every worker")


def run_case(source):
    case = define(source + "\nmain = program, arguments", "main")
    tirx_mlir.compile(case[0], sanitize=True)["main"](*case[1](np.random.default_rng(0)))


@pytest.mark.parametrize("name", ["bitonic_sort", "stencil_halo", "scan_dynamic_shared"])
def test_a_real_kernel_is_clean_until_any_barrier_is_removed(name):
    run_case(source := (CASES / f"{name}.py").read_text())
    barriers = list(re.finditer(r"T\.gpu_storage_sync\(.*\)", source))
    assert barriers
    for barrier in barriers:
        with pytest.raises(RuntimeError, match="race"):
            run_case(f"{source[: barrier.start()]}T.evaluate(0){source[barrier.end() :]}")


SCHEDULED = """
func.func @main(%Y: memref<64xi32> {tirx.name = "Y"}) ATTRIBUTES {
  %threads = arith.constant 64 : i32
  %first = arith.constant 0 : index
  %two = arith.constant 2 : index
  "tirx.launch_thread"(%threads) ({
  ^bb0(%tx: i32):
    %own = arith.index_cast %tx : i32 to index
    %half = arith.divui %own, %two : index
    "tirx.store"(%Y, %threads, INDEX) : (memref<64xi32>, i32, index) -> ()
    %again = "tirx.load"(%Y, INDEX) : (memref<64xi32>, index) -> i32
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}
"""


def test_only_s_tir_may_repeat_a_write_along_an_axis_that_does_not_index_it():
    def run(attributes, index):
        text = SCHEDULED.replace("ATTRIBUTES", attributes).replace("INDEX", index)
        tirx_mlir.compile(tirx_mlir.parse(text), sanitize=True)["main"](np.zeros(64, np.int32))

    run("attributes {tirx.s_tir}", "%first")
    for faulty in (("attributes {tirx.s_tir}", "%half"), ("", "%first")):
        with pytest.raises(RuntimeError, match=r"race: write to Y\[0\]"):
            run(*faulty)
