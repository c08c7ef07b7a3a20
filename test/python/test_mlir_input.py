"""MLIR that a person or another tool wrote compiles, and upstream passes keep ours right."""

import io
import re

import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run, run_at_all_levels
from random_programs import module_source, well_defined_program
from reference_evaluator import FAILED
from scripts import define
from tirx_dialect.bindings import ir
from tirx_lowering.pass_manager import run_pipeline

DOUBLE = """\
// Doubles each élément.
func.func @double(%x: memref<?xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = memref.dim %x, %zero : memref<?xf32>
  "tirx.for"(%zero, %size, %one) ({
  ^body(%i: index):
    %old = "tirx.load"(%x, %i) : (memref<?xf32>, index) -> f32
    %new = arith.addf %old, %old : f32
    "tirx.store"(%x, %new, %i) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}
"""


def assert_doubles(source):
    x = np.arange(19, dtype=np.float32)
    run(source, x)
    assert x.tolist() == list(range(0, 38, 2))


def bytecode(module):
    written = io.BytesIO()
    module.operation.write_bytecode(written)
    return written.getvalue()


ENCODINGS = {
    "utf-8": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "bytecode": lambda text: bytecode(tirx_mlir.parse(text)),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_module_comes_from_bytes_or_from_a_file(tmp_path, encoding):
    path = tmp_path / "a kernel.mlir"
    path.write_bytes(ENCODINGS[encoding](DOUBLE))
    for source in (tirx_mlir.parse(path.read_bytes()), tirx_mlir.load(path), path, str(path)):
        assert_doubles(source)


def test_compile_leaves_its_input_unchanged():
    module = tirx_mlir.parse(DOUBLE)
    before = module.operation.get_asm(enable_debug_info=True)
    for _ in range(2):
        assert_doubles(module)
    assert module.operation.get_asm(enable_debug_info=True) == before


def test_a_module_of_another_context_compiles():
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        foreign = ir.Module.parse(DOUBLE)
    assert_doubles(foreign)


@pytest.mark.parametrize(
    ("old", "new", "line", "complaint"),
    [
        ("arith.addf %old,", "arith.addf %missing,", 9, "undeclared SSA value"),
        ('"vectorized"', '"fast"', 6, "unknown kind 'fast'"),
        ('"tirx.load"', '"tirx.lode"', 8, "tirx.lode"),
    ],
)
def test_an_error_names_the_file_and_the_line(tmp_path, old, new, line, complaint):
    path = tmp_path / "wrong.mlir"
    path.write_bytes(ENCODINGS["bom and crlf"](DOUBLE.replace(old, new)))
    place = re.escape(f"{path}:{line}:")
    with pytest.raises(tirx_mlir.CompileError, match=f"{place}.*{complaint}"):
        tirx_mlir.compile(path)


@pytest.mark.parametrize(
    "content", [DOUBLE.encode("latin-1"), b"ML\xefR\x01", b'"tirx.load"() : () -> ()', b""]
)
def test_a_file_that_holds_no_program_is_refused(tmp_path, content):
    path = tmp_path / "wrong.mlir"
    path.write_bytes(content)
    with pytest.raises(tirx_mlir.CompileError, match="error: "):
        tirx_mlir.compile(path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (r'func.func @"\FF"() { return }', "not UTF-8"),
        (r'func.func @f(%n: i32 {"tirx.\FF"}) { return }', "not UTF-8"),
        (r'func.func @f() { return loc("\FF":1:1) }', "not UTF-8"),
        ("func.func @f(%n: i32 {tirx.name = []}) { return }", "'tirx.name' cannot be"),
        ('"tirx.parallel_launch"() ({ "tirx.yield"() : () -> () }) : () -> ()', "inside a 'func"),
    ],
)
def test_a_module_that_parses_but_makes_no_sense_is_refused(text, complaint):
    with pytest.raises(tirx_mlir.CompileError, match=complaint):
        tirx_mlir.compile(tirx_mlir.parse(text))


def test_names_may_be_any_text_and_data_any_bytes():
    module = tirx_mlir.parse(r"""
      func.func @"größe \\FF"() -> i8 {
        %data = "tirx.string"() {text = "\FF"} : () -> !llvm.ptr
        %first = llvm.load %data : !llvm.ptr -> i8
        return %first : i8
      }""")
    run_pipeline(module.operation.opview, "tirx-to-core")
    assert tirx_mlir.compile(tirx_mlir.parse(str(module)))["größe \\FF"]() == -1


def test_upstream_loops_vectors_and_views_mix_with_tirx_ops():
    module = tirx_mlir.parse("""
      func.func @main(%x: memref<3x8xf32>, %out: memref<4xf32>) -> f32 {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %zeros = arith.constant dense<0.0> : vector<4xf32>
        %right = memref.subview %x[0, 4] [3, 4] [1, 1]
          : memref<3x8xf32> to memref<3x4xf32, strided<[8, 1], offset: 4>>
        %sums = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %zeros) -> vector<4xf32> {
          %row = "tirx.load"(%right, %i) {vector_element}
            : (memref<3x4xf32, strided<[8, 1], offset: 4>>, index) -> vector<4xf32>
          %next = arith.addf %sum, %row : vector<4xf32>
          scf.yield %next : vector<4xf32>
        }
        %scratch = memref.alloc() : memref<4xf32>
        vector.store %sums, %scratch[%c0] : memref<4xf32>, vector<4xf32>
        memref.copy %scratch, %out : memref<4xf32> to memref<4xf32>
        memref.dealloc %scratch : memref<4xf32>
        %total = vector.reduction <add>, %sums : vector<4xf32> into f32
        return %total : f32
      }""")
    x, out = np.arange(24, dtype=np.float32).reshape(3, 8), np.zeros(4, np.float32)
    assert run_at_all_levels(module, x, out) == x[:, 4:].sum()
    assert out.tolist() == x[:, 4:].sum(0).tolist()


def test_upstream_affine_transfer_and_shape_ops_compile():
    module = tirx_mlir.parse("""
      func.func @main(%x: memref<2x4xf32>, %out: memref<8xf32>) {
        %c0 = arith.constant 0 : index
        %pad = arith.constant 0.0 : f32
        %tile = vector.transfer_read %x[%c0, %c0], %pad : memref<2x4xf32>, vector<2x4xf32>
        %squares = arith.mulf %tile, %tile : vector<2x4xf32>
        vector.transfer_write %squares, %x[%c0, %c0] : vector<2x4xf32>, memref<2x4xf32>
        %flat = memref.collapse_shape %x [[0, 1]] : memref<2x4xf32> into memref<8xf32>
        affine.for %i = 0 to 8 {
          %value = affine.load %flat[7 - %i] : memref<8xf32>
          "tirx.store"(%out, %value, %i) : (memref<8xf32>, f32, index) -> ()
        }
        return
      }""")
    x, out = np.arange(8, dtype=np.float32).reshape(2, 4), np.zeros(8, np.float32)
    run_at_all_levels(module, x, out)
    assert out.tolist() == [k * k for k in reversed(range(8))]


def test_an_upstream_op_with_no_lowering_is_refused_at_its_line():
    module = tirx_mlir.parse(
        """func.func @main(%x: f32, %i: index) -> f32 {
          %filled = tensor.from_elements %x, %x, %x, %x : tensor<4xf32>
          %one = tensor.extract %filled[%i] : tensor<4xf32>
          return %one : f32
        }""",
        "in.mlir",
    )
    with pytest.raises(
        tirx_mlir.CompileError, match=r"in.mlir:2:\d+: error: 'tensor.from_elements'"
    ):
        tirx_mlir.compile(module)


def test_an_assert_leaves_an_scf_loop_and_earlier_stores_stay():
    module = tirx_mlir.parse("""
      func.func @main(%limit: i64, %out: memref<6xi64>) -> i64 {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c6 = arith.constant 6 : index
        %start = arith.constant 1 : i64
        %last = scf.for %i = %c0 to %c6 step %c1 iter_args(%power = %start) -> i64 {
          %fits = arith.cmpi slt, %power, %limit : i64
          "tirx.assert"(%fits, %power) {kind = "ValueError", message = ["100% of ", " is too much"]}
            : (i1, i64) -> ()
          memref.store %power, %out[%i] : memref<6xi64>
          %next = arith.addi %power, %power : i64
          scf.yield %next : i64
        }
        return %last : i64
      }""")
    assert run_at_all_levels(module, 99, np.zeros(6, np.int64)) == 64
    out = np.zeros(6, np.int64)
    with pytest.raises(ValueError, match="100% of 8 is too much"):
        run(module, 5, out)
    assert out.tolist() == [1, 2, 4, 0, 0, 0]


def test_an_assert_leaves_an_scf_while():
    module = tirx_mlir.parse("""
      func.func @main(%start: i64, %out: memref<i64>) -> i64 {
        %zero = arith.constant 0 : i64
        %three = arith.constant 3 : i64
        %last = scf.while (%value = %start) : (i64) -> i64 {
          %more = arith.cmpi ne, %value, %zero : i64
          scf.condition(%more) %value : i64
        } do {
        ^body(%value: i64):
          %positive = arith.cmpi sgt, %value, %zero : i64
          "tirx.assert"(%positive, %value) {kind = "ValueError", message = ["reached "]}
            : (i1, i64) -> ()
          memref.store %value, %out[] : memref<i64>
          %next = arith.subi %value, %three : i64
          scf.yield %next : i64
        }
        return %last : i64
      }""")
    out = np.zeros((), np.int64)
    assert run_at_all_levels(module, 9, out) == 0
    with pytest.raises(ValueError, match="reached -1"):
        run(module, 8, out)
    assert out == 2


UPSTREAM = "inline,sccp,canonicalize,cse,loop-invariant-code-motion,symbol-dce"


def call_with_effect(result, effect, callee, operand, type_):
    return f"""{result} = "tirx.call"() ({{
      %called = func.call @{callee}({operand}) : ({type_}) -> i64
      "tirx.yield"(%called) : (i64) -> ()
    }}) {{effect = "{effect}"}} : () -> i64"""


@pytest.mark.parametrize("pipeline", ["", UPSTREAM])
def test_each_effect_kind_keeps_its_meaning(pipeline):
    module = tirx_mlir.parse(f"""
      func.func private @never_linked(i64) -> i64
      func.func private @labs(i64) -> i64
      func.func private @strlen(!llvm.ptr) -> i64
      func.func private @shorten(%text: !llvm.ptr) -> i64 {{
        %end = arith.constant 0 : i8
        llvm.store %end, %text : i8, !llvm.ptr
        %known = arith.constant 1000 : i64
        return %known : i64
      }}
      func.func @main(%n: i64, %text: memref<4xi8>, %out: memref<5xi64>) {{
        %start = "tirx.data_pointer"(%text) : (memref<4xi8>) -> !llvm.ptr
        {call_with_effect("%noted", "annotation", "never_linked", "%n", "i64")}
        {call_with_effect("%absolute", "pure", "labs", "%n", "i64")}
        {call_with_effect("%before", "read_state", "strlen", "%start", "!llvm.ptr")}
        {call_with_effect("%status", "update_state", "shorten", "%start", "!llvm.ptr")}
        {call_with_effect("%after", "read_state", "strlen", "%start", "!llvm.ptr")}
        %all = vector.from_elements %noted, %absolute, %before, %status, %after : vector<5xi64>
        %first = arith.constant 0 : index
        vector.store %all, %out[%first] : memref<5xi64>, vector<5xi64>
        return
      }}""")
    run_pipeline(module.operation.opview, pipeline)
    out = np.zeros(5, np.int64)
    run_at_all_levels(module, -7, np.int8([65, 66, 67, 0]), out)
    assert out.tolist() == [-7, 7, 3, 1000, 0]


def after(pipeline, program):
    """A TVM program, printed, parsed again and put through upstream passes."""
    module = tirx_mlir.parse(str(tirx_mlir.from_tvm(program)))
    run_pipeline(module.operation.opview, pipeline)
    return tirx_mlir.parse(bytecode(module))


@pytest.mark.parametrize("pipeline", ["", *UPSTREAM.split(","), UPSTREAM])
def test_exits_symbols_and_teams_survive_upstream_passes(pipeline):
    n = T.dynamic("n", "int32")

    @I.ir_module
    class Module:
        @T.function(private=True)
        def find(x: T.Tensor((n,), "int32"), wanted: T.int32) -> T.int32:
            for i in range(n):
                if x[i] < 0:
                    continue
                if x[i] == wanted:
                    return i
                if x[i] > wanted:
                    break
            return -1

        @T.function(private=True)
        def ten() -> T.int32:
            return 10

        @T.function
        def main(x: T.Tensor((n,), "int32"), y: T.Tensor((n + 1,), "int32")) -> T.int32:
            with T.parallel_launch():
                for i in T.parallel(n):
                    y[i + 1] = x[i] * Module.ten()
            return Module.find(x, 5)

    kernel = tirx_mlir.compile(after(pipeline, Module))["main"]
    y = np.zeros(5, np.int32)
    assert kernel(np.int32([1, -9, 5, 5]), y) == 2
    assert y.tolist() == [0, 10, -90, 50, 50]
    assert kernel(np.int32([1, 9, 5, 5]), y) == -1
    with pytest.raises(ValueError, match=r"argument #1 \(y\)"):
        kernel(np.int32([1, 2]), y)


@pytest.mark.parametrize("pipeline", ["", UPSTREAM])
def test_random_programs_survive_upstream_passes(pipeline):
    cases = [well_defined_program(seed) for seed in range(100, 110)]
    cases = [case for case in cases if case[1] != FAILED]
    source = define(module_source([case[0] for case in cases]), "Module")
    library = tirx_mlir.compile(after(pipeline, source))
    for program, result, expected in cases:
        arguments = program.arguments()
        assert library[program.name](*arguments) == result, program.script
        for actual, wanted in zip(arguments[:5], expected, strict=False):
            assert actual.tobytes() == wanted.tobytes(), program.script


PARALLEL = """\
func.func @main(%x: memref<3x4xi32>, %limit: i32) -> i32 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %3 = arith.constant 3 : index
  %4 = arith.constant 4 : index
  scf.forall (%i, %j) in (3, 4) {
    %v = memref.load %x[%i, %j] : memref<3x4xi32>
    %small = arith.cmpi slt, %v, %limit : i32
    cf.assert %small, "too large"
  }
  %start = arith.constant 100 : i32
  %sum = scf.parallel (%i, %j) = (%1, %0) to (%3, %4) step (%1, %2) init (%start) -> i32 {
    %v = memref.load %x[%i, %j] : memref<3x4xi32>
    %allowed = arith.cmpi ne, %v, %start : i32
    cf.assert %allowed, "a hundred"
    scf.reduce(%v : i32) {
    ^bb0(%a: i32, %b: i32):
      %both = arith.addi %a, %b : i32
      scf.reduce.return %both : i32
    }
  }
  return %sum : i32
}
"""


def test_a_failure_leaves_upstreams_parallel_loops():
    main = tirx_mlir.compile(tirx_mlir.parse(PARALLEL))["main"]
    x = np.arange(12, dtype=np.int32).reshape(3, 4)
    assert main(x, 12) == 100 + x[1:, ::2].sum()
    with pytest.raises(RuntimeError, match="too large"):
        main(x, 11)
    x[2, 0] = 100
    with pytest.raises(RuntimeError, match="a hundred"):
        main(x, 101)
