"""The sanitizer on bounds, unwritten memory, divisions and assumptions."""

import numpy as np
import pytest
import tvm_ffi

import tirx_mlir
from processes import memory_megabytes, needs_proc
from sanitized import assert_clean, assert_reported, build
from tirx_mlir.script import from_source

INDEXED = """
    @T.function
    def main(i: T.int32, j: T.int32, A: ints(4, 6)):
        A[i, j] = 1  # fault
"""


@pytest.mark.parametrize("index", [(0, 6), (1, -1), (4, 0), (-1, 5)])
def test_each_dimension_has_its_own_bounds(index):
    message = f"out of bounds: write to A{list(index)}, whose shape is [4, 6]"
    assert_reported(INDEXED, message, *index)


def test_a_missing_guard_names_the_first_thread_past_the_end():
    script = """
        n = T.dynamic("n", "int32")
        @T.function
        def main(A: ints(n)):
            bx = T.launch_thread("blockIdx.x", T.ceildiv(n, 64))
            tx = T.launch_thread("threadIdx.x", 64)
            A[bx * 64 + tx] = 0  # fault
    """
    memory = np.ones(200, np.int32)
    message = "A[100], whose shape is [100], in thread (36, 0, 0) of block (1, 0, 0)"
    assert_reported(script, message, memory[:100])
    assert memory[100:].all()


@pytest.mark.parametrize(
    ("access", "index"),
    [
        ("A[T.ramp(n, 1, 4)] = T.broadcast(0, 4)", 10),
        ("A[T.ramp(n, 2, 4)] = T.broadcast(0, 4)", 11),
        ("A[T.ramp(n - 5, -1, 4)] = T.broadcast(0, 4)", -1),
        ("T.masked_store(A, T.broadcast(0, 8), lanes, lanes != T.broadcast(10, 8))", 11),
        ("A[0] = T.Select(n < 0, A[n + 3], 0)", 10),
    ],
)
def test_the_lane_that_is_outside_is_shown(access, index):
    script = f"""
        @T.function
        def main(n: T.int32, A: ints(10)):
            lanes = T.meta_var(T.ramp(n, 1, 8))
            {access}  # fault
    """
    assert_reported(script, f"A[{index}], whose shape is [10]", 7)


def test_inactive_lanes_and_untaken_sides_are_not_accesses():
    assert_clean(
        """
        @T.function
        def main(n: T.int32, A: ints(10)):
            lanes = T.meta_var(T.ramp(n, 1, 8))
            T.masked_store(A, T.broadcast(0, 8), lanes, lanes < T.broadcast(10, 8))
            A[0] = T.if_then_else(n < 0, A[n + 3] // (n - 7), 0)
        """,
        7,
    )


@pytest.mark.parametrize(
    ("view", "index", "message"),
    [
        ("ints(4)", 4, "V[4], whose shape is [4]"),
        ("ints(20)", 12, "V[12], at byte 48 of A, which ends at byte 48"),
        ('T.Tensor((20,), "int64")', 6, "V[6], at byte 48 of A"),
        ("ints(4, layout=T.TileLayout(T.S[(2, 2) : (1, 2)]))", 4, "V[4], whose shape is [4]"),
        ("ints(4, layout=T.TileLayout(T.S[(2, 2) : (1, 12)]))", 1, "at byte 48 of A"),
    ],
)
def test_a_view_keeps_to_its_shape_and_to_its_tensor(view, index, message):
    script = f"""
        @T.function
        def main(i: T.int32, A: ints(3, 4)):
            V = T.decl_tensor(A.data, ty_args=[{view}])
            V[i] = V[0]  # fault
    """
    assert_reported(script, message, index)


def test_a_pointer_is_followed_into_a_private_function():
    script = """
        @I.ir_module
        class Module:
            @T.function(private=True)
            def clear(start: T.handle, count: T.int32):
                V = T.decl_tensor(start, ty_args=[ints(count)])
                for i in range(count):
                    V[i] = 0  # fault

            @T.function
            def main(count: T.int32, A: ints(8)):
                Module.clear(T.address_of(A[5]), count)
    """
    assert assert_clean(script, 3)[1].tolist() == [0, 1, 2, 3, 4, 0, 0, 0]
    assert_reported(script, "out of bounds: write to V[3], outside the 32 bytes of A", 4)


def test_an_atomic_keeps_to_its_row():
    script = """
        @T.function
        def main(A: ints(2, 8)):
            tx = T.launch_thread("threadIdx.x", 9)
            T.cuda.atomic_add(T.address_of(A[0, tx]), 1)  # fault
    """
    assert_reported(script, "out of bounds: atomic update of A[0, 8]")


@pytest.mark.parametrize(
    ("launch", "scope", "who"),
    [
        ("tx = 0", "global", ""),
        ('tx = T.launch_thread("threadIdx.x", 1)', "shared", ", in thread (0, 0, 0)"),
        ('tx = T.launch_thread("threadIdx.x", 40)', "local", ", in thread (0, 0, 0)"),
    ],
)
def test_a_read_of_what_nothing_wrote(launch, scope, who):
    script = f"""
        @T.function
        def main(count: T.int32, A: ints(40)):
            {launch}
            for round in range(2):
                held = T.alloc_tensor(ty_args=[ints(4, scope="{scope}")])
                for i in range(count):
                    held[i] = i
                A[tx] = held[3]  # fault
    """
    assert_clean(script, 4)
    assert_reported(script, f"uninitialised memory: read of held[3], which nothing wrote{who}", 3)


def test_memory_is_unwritten_again_in_each_iteration_and_each_block():
    script = """
        @T.function
        def main(A: ints(2)):
            {loop}
                held = T.alloc_tensor(ty_args=[ints(2, scope="{scope}")])
                if i == 0:
                    held[1] = 5
                A[i] = held[1]  # fault
    """
    for loop, scope in [
        ("for i in range(2):", "global"),
        ('with T.launch_thread("blockIdx.x", 2) as i:', "shared"),
    ]:
        assert_reported(script.format(loop=loop, scope=scope), "held[1], which nothing wrote")


@pytest.mark.parametrize("launch", ["", 'tx = T.launch_thread("threadIdx.x", 1)'])
def test_a_wide_read_needs_all_its_bytes_written(launch):
    script = f"""
        @T.function
        def main(count: T.int32, A: ints(1)):
            {launch}
            word = T.alloc_local((1,), "int32")
            parts = word.view("uint8")
            for i in range(count):
                parts[i] = T.uint8(1)
            A[0] = word[0]  # fault
    """
    assert assert_clean(script, 4)[1][0] == 0x01010101
    assert_reported(script, "read of word[0], which nothing wrote", 3)


def test_what_an_extern_function_may_write_counts_as_written():
    script = """
        @T.function
        def main(A: ints(1)):
            held = T.alloc_tensor(ty_args=[ints(4)])
            T.call_extern("memset", held.data, 1, T.int64(16), ty="int64")
            A[0] = held[3]
    """
    assert assert_clean(script)[0][0] == 0x01010101


@pytest.mark.parametrize("operation", ["7 // A[tx]", "7 % A[tx]", "T.truncdiv(7, A[tx])"])
def test_division_by_zero(operation):
    script = f"""
        @T.function
        def main(A: ints(40), B: ints(40)):
            tx = T.launch_thread("threadIdx.x", 40)
            B[tx] = {operation}  # fault
    """
    divisors = np.arange(40, dtype=np.int32) - 35
    assert_reported(script, "integer division by zero, in thread (35, 0, 0)", divisors)


def test_a_division_that_overflows():
    script = """
        @T.function
        def main(a: T.int32, b: T.int32) -> T.int32:
            return a // b  # fault
    """
    assert_reported(script, "integer division overflows", -(2**31), -1)


def test_a_false_assumption():
    script = """
        @T.function
        def main(n: T.int32):
            for i in T.parallel(n):
                T.assume(i < 5)  # fault
    """
    assert_clean(script, 5)
    assert_reported(script, "the condition of this assume is false, in iteration i = 5", 9)


def test_an_exported_library_reports_too(tmp_path):
    build(INDEXED)[0].export(tmp_path / "checked.so")
    with pytest.raises(RuntimeError, match="out of bounds"):
        tvm_ffi.load_module(tmp_path / "checked.so")["main"](0, 6, np.zeros((4, 6), np.int32))


def test_cuda_has_no_sanitizer():
    with pytest.raises(ValueError, match="runs kernels on a CPU"):
        build(INDEXED, target="cuda")


def test_a_function_of_several_blocks_is_refused():
    module = tirx_mlir.parse("func.func @main() {\n cf.br ^end\n ^end:\n return\n}")
    with pytest.raises(tirx_mlir.CompileError, match="1:1: error: the sanitizer cannot follow"):
        tirx_mlir.compile(module, sanitize=True)


@needs_proc
def test_calls_that_fail_leave_nothing_behind():
    library, _ = build("""
        @T.function
        def main(A: ints(1)):
            held = T.alloc_tensor(ty_args=[ints(10_000)])
            for i in T.parallel(1000):
                A[0] = held[10 * i]
    """)
    sizes = []
    for _ in range(2000):
        with pytest.raises(RuntimeError, match="race"):
            library["main"](np.zeros(1, np.int32))
        sizes.append(memory_megabytes()[1])
    assert sizes[-1] - sizes[100] < 8


def test_requiring_the_sanitizers_pipeline_is_the_option():
    program = from_source("@T.function\ndef main(A: T.Tensor((4,), 'int32'), i: T.int32): A[i] = 1")
    with tirx_mlir.PassContext(required=["tirx-sanitize"]):
        library = tirx_mlir.compile(program)
        lowered = tirx_mlir.run_passes(tirx_mlir.from_tvm(program), "tirx-to-core")
        with pytest.raises(ValueError, match="sanitizer runs kernels on a CPU"):
            tirx_mlir.compile(program, "cuda")
    for sanitized in (library, tirx_mlir.compile(lowered)):
        with pytest.raises(RuntimeError, match="out of bounds"):
            sanitized["main"](np.zeros(8, np.int32)[:4], 4)
