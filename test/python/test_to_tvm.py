"""Programs that are imported, perhaps transformed, and exported again."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tvm_ffi
import tvm_tirx
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from cases import Case
from differential import first_failure
from fuzz import GENERATORS
from kernels import run
from scripts import define
from tirx_lowering.pass_manager import run_pipeline
from tirx_mlir.exporter import to_tvm, to_tvm_script
from tvm_compiler import cuda_source, run_in_tvm

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CLEAN_UP = "canonicalize,cse"
n = T.dynamic("n")


def after(pipeline, program):
    module = tirx_mlir.from_tvm(program)
    run_pipeline(module.operation.opview, pipeline)
    return module


def exported(program, pipeline=CLEAN_UP):
    return to_tvm(after(pipeline, program))


def check_in_both(program, *arguments, pipeline=CLEAN_UP):
    """The exported program does what the original does, under TVM's compiler and under ours."""
    outcomes = []
    for runner, subject in [
        (run, program),
        *((r, exported(program, pipeline)) for r in (run, run_in_tvm)),
    ]:
        copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
        outcomes.append([runner(subject, *copies), *copies])
    np.testing.assert_equal(outcomes[1:], outcomes[:1] * 2)


def check_benchmark(path, runner):
    case = runpy.run_path(path)
    arguments = case["arguments"](np.random.default_rng(0))
    wanted = {at: np.array(value) for at, value in case["expected"](*arguments).items()}
    runner(program := exported(case["program"]), *arguments)
    for at, value in wanted.items():
        error = np.linalg.norm(arguments[at].astype(np.float64) - value)
        assert error <= case.get("TOLERANCE", 0) * np.linalg.norm(value.astype(np.float64))
    return program


@pytest.mark.parametrize(
    "name",
    ["plain/collatz", "plain/softmax", "plain/spmv_csr", "tuned/int8_gemm", "tuned/jacobi_team"],
)
def test_a_cpu_benchmark_is_right_under_tvm(name):
    check_benchmark(BENCHMARKS / f"{name}.py", run_in_tvm)


@pytest.mark.parametrize(
    "name", ["axpy_grid_stride", "histogram_atomic", "layernorm_allreduce", "matmul_mma"]
)
def test_a_gpu_benchmark_builds_under_tvm_and_is_still_right(name):
    assert "__global__" in cuda_source(check_benchmark(BENCHMARKS / f"gpu_cases/{name}.py", run))


@pytest.mark.parametrize("generator", ["expressions", "control", "nests"])
@pytest.mark.parametrize("pipeline", ["", CLEAN_UP])
def test_random_programs_leave_the_same_bits_once_exported(generator, pipeline):
    ways = {
        "direct": lambda case: tirx_mlir.compile(after(pipeline, case.program), opt_level=0),
        "exported": lambda case: tirx_mlir.compile(exported(case.program, pipeline), opt_level=0),
    }
    trials = [(Case(GENERATORS[generator](seed)), None) for seed in range(5)]
    assert first_failure(trials, ways) is None


def test_a_plain_program_comes_back_as_it_was_written():
    @T.function
    def main(
        X: T.Tensor((n, 8), "uint8"), Keep: T.Tensor((n,), "bool"), Y: T.Tensor((n + 1,), "float32")
    ):
        T.func_attr({"tirx.noalias": True})
        for row in T.parallel(n):
            for column in range(8):
                scaled = T.Cast("float32", X[row, column] >> T.uint8(1)) * 0.5
                if Keep[row]:
                    Y[row + 1] = T.max(
                        Y[row + 1], T.if_then_else(column > 2, scaled, T.exp(scaled))
                    )

    assert exported(main, "")["main"].script() == main.script()


def test_values_without_a_name_are_called_after_what_computes_them():
    @T.function
    def main(A: T.Tensor((4,), "int32"), i: T.int32):
        A[i + 1] = A[0] * A[0]
        A[2] = i + 1

    script = exported(main).script()
    assert "add_1: T.let[T.int32] = i + 1" in script
    assert "A[add_1] = A_value_1 * A_value_1" in script


def test_a_load_is_not_moved_past_a_store_a_call_or_into_a_loop():
    text = """func.func private @clear(%a: memref<4xi32>) {
      %0 = arith.constant 0 : index
      %zero = arith.constant 0 : i32
      memref.store %zero, %a[%0] : memref<4xi32>
      return
    }
    func.func @main(%a: memref<4xi32>) {
      %0 = arith.constant 0 : index
      %1 = arith.constant 1 : index
      %2 = arith.constant 2 : index
      %3 = arith.constant 3 : index
      %first = memref.load %a[%0] : memref<4xi32>
      %inverted = arith.shrui %first, %first : i32
      %second = memref.load %a[%1] : memref<4xi32>
      memref.store %inverted, %a[%1] : memref<4xi32>
      memref.store %second, %a[%0] : memref<4xi32>
      %again = memref.load %a[%0] : memref<4xi32>
      func.call @clear(%a) : (memref<4xi32>) -> ()
      memref.store %again, %a[%2] : memref<4xi32>
      %step = memref.load %a[%3] : memref<4xi32>
      scf.for %i = %0 to %3 step %1 {
        %old = memref.load %a[%3] : memref<4xi32>
        %new = arith.addi %old, %step : i32
        memref.store %new, %a[%3] : memref<4xi32>
      }
      return
    }"""
    run(to_tvm(tirx_mlir.parse(text)), a := np.int32([1, 20, 30, 5]))
    assert a.tolist() == [0, 0, 20, 20]


def test_loops_that_tvm_would_refuse_or_get_wrong_keep_their_iterations():
    @T.function
    def main(A: T.Tensor((5, 32), "int32"), first: T.int32, step: T.int32):
        for i in T.unroll(3, 20, step=4):
            A[0, i] = i
        for i in T.unroll(first, 9):
            A[1, i] = i
        for i in T.parallel(first, 30, step=step):
            for j in T.parallel(2):
                A[2 + j, i] = i
        for i in T.vectorized(4, 20, step=2):
            A[4, i] = i

    for first, step in [(2, 3), (40, 0)]:
        check_in_both(main, np.zeros((5, 32), np.int32), first, step)


def test_a_failed_assert_in_a_parallel_loop_still_raises():
    @T.function
    def main(A: T.Tensor((8,), "int32")):
        for i in T.parallel(8):
            assert A[i] == 0, ("ValueError", ["not zero"])

    with pytest.raises(ValueError, match="not zero"):
        run_in_tvm(exported(main), np.arange(8, dtype=np.int32))


def test_a_return_leaves_a_compute_scope_and_a_result_may_be_absent():
    @T.function
    def main(A: T.Tensor((2,), "int32"), limit: T.int32):
        with T.compute_scope("search"):
            for i in range(2):
                if A[i] > limit:
                    return A[i]
        with T.compute_scope("last"):
            A[0] = -1

    for limit in (5, 9):
        check_in_both(main, np.int32([3, 8]), limit)


def test_inlined_functions_that_return_early_build_under_tvm():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def first_factor(number: T.int32) -> T.int32:
            for k in range(2, number):
                for once in range(1):
                    if number % k == 0:
                        return k
            return number

        @T.function
        def main(A: T.Tensor((n,), "int32")):
            for i in range(n):
                A[i] = Module.first_factor(A[i])

    check_in_both(Module, np.int32([9, 7, 35]), pipeline=f"tirx-inline,{CLEAN_UP}")


def test_a_while_condition_with_effects_runs_before_each_round():
    @T.function
    def main(A: T.Tensor((2,), "int32")):
        while T.atomic_add(T.address_of(A[0]), 1, ty="int32") < 5:
            if A[0] == 2:
                continue
            A[1] += A[0]

    run(exported(main), a := np.int32([0, 0]))
    assert a.tolist() == [6, 13]


def test_views_layouts_and_masks():
    @T.function
    def main(A: T.Tensor((16,), "int32"), B: T.Tensor((2,), "int32x4"), count: T.int32):
        Bytes = T.decl_tensor(T.address_of(A[1]), ty_args=[T.Tensor((4,), "uint8", align=1)])
        layout = T.meta_var(T.TileLayout(T.S[(2, 2, 2) : (1, 4, 2)] + 8))
        Tiled = T.decl_tensor(A.data, ty_args=[T.Tensor((8,), "int32", layout=layout)])
        Bytes[1] = T.uint8(200)
        for i in range(8):
            Tiled[i] = i
        inside = T.meta_var(T.ramp(0, 1, 4) < T.broadcast(count, 4))
        T.masked_store(
            A, T.masked_load(A, T.ramp(8, 1, 4), inside, ty="int32x4"), T.ramp(4, 1, 4), inside
        )
        B[1] = B[0] + A[T.ramp(0, 2, 4)]

    wanted, actual = (
        [np.arange(16, dtype=np.int32), tvm_tirx.runtime.empty((2,), "int32x4"), 3]
        for _ in range(2)
    )
    for runner, program, arguments in [(run, main, wanted), (run_in_tvm, exported(main), actual)]:
        arguments[1].copyfrom(np.ones((2, 4), np.int32))
        runner(program, *arguments)
    np.testing.assert_equal([actual[0], actual[1].numpy()], [wanted[0], wanted[1].numpy()])


def test_calls_to_c_and_to_packed_functions():
    seen = []
    tvm_ffi.register_global_func("to_tvm.note", lambda *given: seen.append(given) or 4, True)

    @T.function
    def main(A: T.Tensor((2,), "float64")):
        A[0] = T.call_pure_extern("cbrt", A[0], ty="float64")
        A[1] = T.Cast("float64", T.call_packed("to_tvm.note", A[0], 7, "text"))

    check_in_both(main, np.float64([8, 0]))
    assert seen == [(2.0, 7, "text")] * 3


def test_a_long_chain_is_cut_so_that_tvm_can_print_and_check_it():
    chain = "".join(f"%v{k + 1} = arith.xori %v{k}, %x : i32\n" for k in range(1000))
    head = "func.func @main(%v0: i32, %x: i32) -> i32 {"
    script = to_tvm_script(tirx_mlir.parse(f"{head}\n{chain} return %v1000 : i32\n}}"))
    assert max(map(len, script.splitlines())) < 400


def test_the_exported_program_keeps_the_source_lines():
    source = '@T.function\ndef main(A: T.Tensor((1,), "int32")):\n    A[0] = 1\n'
    place = to_tvm(define(source))["main"].body.seq[0].loc
    assert (Path(place.source_name.name).name, place.start_line) == ("written.py", 4)


def test_tile_operations_come_back_for_tvm_to_lower():
    @T.function
    def scaled(x: T.float32, y: T.float32) -> T.float32:
        return x * y

    @T.function
    def main(A: T.Tensor((32, 8), "float32"), k: T.int32):
        lanes = T.meta_var(T.TileLayout(T.S[32 : 1 @ T.Axis.get("laneid")]))
        held = T.alloc_local((32,), "float32", layout=lanes)
        T.cuda.tile.ewise(scaled, held[:], A[0:32, k], T.float32(2), scope="warp")
        T.cuda.tile.apply(T.ptx["mov.b32"], held[:], T.float32(0))
        T.trn.tile.tensorreduce(A[:, 0], A[:, :], max_inst_size=7)

    assert exported(main)["main"].script() == main.script()


def test_scalable_vectors_come_back_for_tvm_to_lower():
    @T.function
    def main(A: T.Tensor((64,), "float32"), B: T.Tensor((64,), "float32")):
        B[T.ramp(0, 1, T.vscale() * 4)] = A[T.ramp(1, 1, T.vscale() * 4)]
        for i in T.vectorized(T.vscale() * 4):
            A[i] = 0.0

    assert exported(main)["main"].script() == main.script()


def test_upstream_views_and_linalg_are_exported_once_expanded():
    text = """func.func @main(%a: memref<?x4xf32>) {
      %one = arith.constant 1.0 : f32
      %part = memref.subview %a[1, 1][2, 2][1, 2]
        : memref<?x4xf32> to memref<2x2xf32, strided<[4, 2], offset: 5>>
      linalg.fill ins(%one : f32) outs(%part : memref<2x2xf32, strided<[4, 2], offset: 5>>)
      return
    }"""
    module = tirx_mlir.run_passes(tirx_mlir.parse(text), "tirx-expand-upstream-ops")
    run_in_tvm(to_tvm(module), a := np.zeros((3, 4), np.float32))
    assert a.tolist() == [[0, 0, 0, 0], [0, 1, 0, 1], [0, 1, 0, 1]]


def test_names_that_are_no_identifiers_still_give_a_script(tmp_path):
    text = """func.func @"a b"(%a: memref<1xi32> {tirx.name = "for"},
      %x: i32 {tirx.name = "x\\22y"}) {
      %0 = arith.constant 0 : index
      %y = arith.xori %x, %x : i32 loc("T")
      memref.store %y, %a[%0] : memref<1xi32>
      return
    }"""
    (tmp_path / "odd.py").write_text(to_tvm_script(tirx_mlir.parse(text)))
    tirx_mlir.compile(tmp_path / "odd.py")["a b"](a := np.int32([5]), 3)
    assert a[0] == 0


def test_thread_bound_loops_become_launches():
    @T.function
    def main(A: T.Tensor((2, 40), "int32")):
        for block in T.parallel(2, annotations={"thread_binding": "blockIdx.x"}):
            for thread in T.parallel(8, 40, annotations={"thread_binding": "threadIdx.x"}):
                A[block, thread] = thread

    program = exported(main)
    assert "__launch_bounds__(32)" in cuda_source(program)
    run(program, a := np.zeros((2, 40), np.int32))
    assert a.tolist() == [[0] * 8 + list(range(8, 40))] * 2
