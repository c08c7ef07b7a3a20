"""What makes a TVM program ill formed, and where each error points."""

import json
import re

import numpy as np
import pytest
from tvm_tirx import ir, tirx
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run
from refused import assert_refused

SERIAL, PARALLEL = 0, 1
SCALABLE = "float32xvscalex4"


def line(number):
    return ir.SourceLoc(ir.SourceName("user.py"), number, 1, number, 2)


OUT = ir.Var("out", T.Tensor((4,), "int32"), line(1))
X = ir.Var("x", "int32", line(2))
FIRST = ir.TensorLoad(OUT, [T.int32(0)])


def function(*statements, params=(OUT,), name="main"):
    return tirx.Function(list(params), list(statements)).with_attr("global_symbol", name)


def store(value, at, tensor=OUT):
    return ir.TensorStore(tensor, [T.int32(0)], value, line(at))


def loop(body, at, kind=SERIAL, step=1, **annotations):
    bounds = map(T.int32, (0, 4, step))
    return ir.For(X, *bounds, kind, body, annotations, line(at))


def bind(at):
    return ir.Bind(X, FIRST + 1, line(at))


def branch(*statements):
    return ir.If(FIRST >= 0, ir.SeqStmt(list(statements)), None)


def let(body, at):
    return ir.prim.Let(X, FIRST + at, body, line(at))


def allocation():
    @T.function
    def holder():
        scratch = T.alloc_local((4,), "int32")
        scratch[0] = 1

    declared = holder.body.seq[0]
    return ir.Bind(declared.var, declared.value, line(3))


ALLOCATION = allocation()
SCRATCH = ALLOCATION.var


def diagnostics(check, program):
    with pytest.raises(tirx_mlir.CompileError) as refusal:
        check(program)
    found = re.findall(r"^user\.py:(\d+):1: (.*)$", str(refusal.value), re.M)
    return [f"{number} {text}" for number, text in found]


def again(at, how, earlier, what="variable 'x'"):
    return [
        f"{at} error: the {what} is defined again {how}",
        f"{earlier} note: its earlier definition is here",
    ]


def ended(at, what, verb):
    return [f"{at} error: the {what} is used after its scope ended", f"3 note: it was {verb} here"]


NESTED, LATER = "inside its own scope", "after its scope ended"
NEVER_IMPORTED = {
    "undefined": ([store(X, 3)], ["3 error: the variable 'x' is not defined"]),
    "after_its_loop": ([loop(store(X, 4), 3), store(X, 5)], ended(5, "variable 'x'", "defined")),
    "after_its_branch": (
        [branch(bind(3), store(X, 4)), store(X, 5)],
        ended(5, "variable 'x'", "defined"),
    ),
    "after_its_let": ([store(let(X, 3), 3), store(X, 5)], ended(5, "variable 'x'", "defined")),
    "undeclared": ([store(FIRST, 4, SCRATCH)], ["4 error: the tensor 'scratch' is not declared"]),
    "outside_its_declaration": (
        [branch(ALLOCATION, store(FIRST, 4, SCRATCH)), store(FIRST, 5, SCRATCH)],
        ended(5, "tensor 'scratch'", "declared"),
    ),
    "nested_loops": ([loop(loop(store(X, 5), 4), 3)], again(4, NESTED, 3)),
    "two_bindings": ([bind(3), bind(4)], again(4, NESTED, 3)),
    "nested_lets": ([store(let(let(X, 4), 3), 3)], again(4, NESTED, 3)),
    "sibling_loops": ([loop(store(X, 4), 3), loop(store(X, 6), 5)], again(5, LATER, 3)),
    "break": ([ir.Break(line(3))], ["3 error: 'break' is not inside a loop"]),
    "continue": ([ir.Continue(line(3))], ["3 error: 'continue' is not inside a loop"]),
}


@pytest.mark.parametrize("case", NEVER_IMPORTED)
def test_the_importer_points_at_the_fault_and_at_the_earlier_definition(case):
    statements, expected = NEVER_IMPORTED[case]
    program = function(*statements)
    assert diagnostics(tirx_mlir.from_tvm, program) == expected
    assert diagnostics(tirx_mlir.from_tvm, ir.save_json(program)) == expected
    assert not tirx_mlir.is_well_formed(program)


TAKEN_BY_TVM = {
    "sibling_lets": ([store(let(X, 3) + let(X, 4), 3)], again(4, LATER, 3), 7),
    "sibling_branches": (
        [branch(bind(3), store(X, 4)), branch(bind(5), store(X, 6))],
        again(5, LATER, 3),
        2,
    ),
    "tensor_twice": (
        [ALLOCATION, ALLOCATION, store(T.int32(9), 5)],
        again(3, NESTED, 3, "tensor 'scratch'"),
        9,
    ),
}


@pytest.mark.parametrize("case", TAKEN_BY_TVM)
def test_a_second_definition_that_tvm_compiles_is_ill_formed_but_runs(case):
    statements, expected, result = TAKEN_BY_TVM[case]
    program, out = function(*statements), np.zeros(4, np.int32)
    assert diagnostics(tirx_mlir.check_well_formed, program) == expected
    assert not tirx.analysis.check_well_formed(program, assert_mode=False)
    run(program, out)
    assert out[0] == result


def test_a_shadowed_parameter_is_ill_formed_but_comes_back():
    shadows = [branch(bind(at), store(X, at + 1)) for at in (3, 5)]
    program, out = function(*shadows, store(FIRST + X, 7), params=(OUT, X)), np.zeros(4, np.int32)
    assert diagnostics(tirx_mlir.check_well_formed, program) == again(3, NESTED, 2)
    run(program, out, 10)
    assert out[0] == 12


def test_a_variable_of_two_functions_is_ill_formed_but_compiles():
    module = ir.IRModule({name: function(store(FIRST + 1, 3), name=name) for name in "ab"})
    expected = again(1, "after 'a' defined it", 1, "tensor 'out'")
    assert diagnostics(tirx_mlir.check_well_formed, module) == expected
    tirx_mlir.compile(module)["b"](out := np.zeros(4, np.int32))
    assert out[0] == 1


def test_one_let_that_two_statements_share_is_one_definition():
    shared = let(X, 3)
    assert tirx_mlir.is_well_formed(function(store(shared, 3), store(shared, 4)))


@pytest.mark.parametrize(
    ("kind", "step", "tag", "complaint"),
    [
        (PARALLEL, 1, 7, "must be a string, not 7 : i64"),
        (SERIAL, 1, "threadIdx.x", "needs a parallel loop, not a serial one"),
        (PARALLEL, 2, "threadIdx.x", "needs a step of one"),
    ],
)
def test_a_bad_thread_binding_is_ill_formed(kind, step, tag, complaint):
    program = function(loop(store(X, 4), 3, kind, step, thread_binding=tag))
    expected = [f"3 error: a thread binding {complaint}"]
    assert diagnostics(tirx_mlir.check_well_formed, program) == expected


@T.function
def gather(a: T.Tensor((8, 8), "float32"), b: T.Tensor((8,), "float32")):
    b[T.Ramp(0, 1, 4)] = a[1, T.Ramp(0, 1, 4)]


def edited_load(edit):
    """TVM's constructors refuse these loads, but its saved form can hold them."""
    graph = json.loads(ir.save_json(gather))
    nodes = graph["nodes"]
    (load,) = (node["data"] for node in nodes if node["type"] == "ir.TensorLoad")
    edit(load, nodes[load["indices"]]["data"], nodes)
    return json.dumps(graph)


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda load, indices, nodes: indices.pop(), "the tensor takes 2 indices, got 1"),
        (lambda load, indices, nodes: indices.reverse(), "only the last index may be a vector"),
        (
            lambda load, indices, nodes: load.update(ty=nodes[indices[1]]["data"]["ty"]),
            "the load gives float32x4, but its type is int32x4",
        ),
    ],
)
def test_a_load_that_breaks_the_typing_rules_is_refused(edit, complaint):
    assert_refused(edited_load(edit).encode(), complaint, at="a[1, T.Ramp")


def test_a_scalable_index_on_a_scalable_dtype_is_refused():
    @T.function
    def main(a: T.Tensor((8,), "float32x2"), b: T.Tensor((64,), "float32")):
        b[T.Ramp(0, 1, T.vscale() * 8)] = a[T.Ramp(0, 1, T.vscale() * 4)]

    saved = ir.save_json(main).replace('"float32x2"', f'"{SCALABLE}"')
    assert_refused(saved.encode(), "cannot have a scalable index", at="a[T.Ramp")


def test_what_cannot_be_imported_gets_no_verdict():
    @T.function
    def main(a: T.Tensor((4,), "int4")):
        T.evaluate(0)

    with pytest.raises(tirx_mlir.CompileError, match="'int4' is not supported"):
        tirx_mlir.is_well_formed(main)


def test_an_mlir_module_that_was_broken_in_memory_is_ill_formed():
    module = tirx_mlir.from_tvm(function(loop(store(X, 4), 3)))
    assert tirx_mlir.is_well_formed(module)
    ops = module.body.operations[0].regions[0].blocks[0].operations
    (counted,) = (op for op in ops if op.operation.name == "tirx.for")
    ops[0].move_after(counted)
    assert not tirx_mlir.is_well_formed(module)


def test_scalable_vectors_import_and_lowering_refuses_them():
    @T.function
    def main(a: T.Tensor((64,), "float32"), n: T.int32):
        mask: T.let = T.get_active_lane_mask(0, n, ty="boolxvscalex4")
        lanes: T.let = T.Ramp(0, 1, T.vscale() * 4)
        held = T.alloc_local((2,), SCALABLE)
        held[1] = a[lanes] + T.Cast(SCALABLE, lanes)
        a[lanes] = T.Select(mask, held[1], T.Broadcast(T.float32(1), T.vscale() * 4))

    text = str(tirx_mlir.from_tvm(main))
    assert "(memref<64xf32>, vector<[4]xi32>) -> vector<[4]xf32>" in text
    assert "(memref<2xvector<[4]xf32>>, index) -> vector<[4]xf32>" in text
    assert tirx_mlir.is_well_formed(tirx_mlir.parse(text))
    assert_refused(main, "scalable vectors cannot be compiled", at="T.get_active_lane_mask")


def test_vscale_imports_and_lowering_refuses_it():
    @T.function
    def main() -> T.int32:
        return T.vscale()

    assert "vector.vscale" in str(tirx_mlir.from_tvm(main))
    assert_refused(main, "scalable vectors cannot be compiled", at="T.vscale()")


@T.function
def scaled(x: T.float32, y: T.float32) -> T.float32:
    return x * y


@T.function
def tiles(a: T.Tensor((32, 8), "float32"), k: T.int32):
    held = T.alloc_local((32,), "float32", layout=T.TileLayout(T.S[32 : 1 @ T.Axis.get("laneid")]))
    T.cuda.tile.ewise(scaled, held, a[0:32, k], T.float32(2), scope="warp")
    T.cuda.tile.apply(T.ptx["mov.b32"], held[:], T.float32(0))
    T.trn.tile.tensorreduce(a[:, 0], a[:, :], max_inst_size=7)


def test_tile_operations_import_with_their_operands_and_options():
    text = str(tirx_mlir.from_tvm(tiles))
    assert text == str(tirx_mlir.from_tvm(ir.save_json(tiles))) == str(tirx_mlir.parse(text))
    assert 'arguments = [0, 1, [2, 3]], instruction = "tirx.cuda.tile.ewise"' in text
    assert 'arguments = ["mov.b32", [0, 1], []]' in text
    for kept in ('scope = "cuda.warp"', "max_inst_size = 7", 'shard = [[32, 1, "laneid"]]'):
        assert kept in text


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_tile_operation_is_well_formed_only_before_lowering(target):
    assert tirx_mlir.is_well_formed(tiles)
    assert not tirx_mlir.is_well_formed(tiles, lowered=True)
    assert_refused(tiles, "'tirx.cuda.tile.ewise' cannot be", at="tile.ewise", target=target)
