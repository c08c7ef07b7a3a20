"""Pass contexts, and passes of a user's own."""

import contextlib
import re
import threading
from pathlib import Path

import numpy as np
import pytest

import tirx_mlir
from scripts import define
from tirx_dialect import emit
from tirx_dialect.traversal import find
from tirx_lowering.registry import REGISTERED
from tirx_mlir import CompileError, PassContext, passes, register_pass, run_passes
from tirx_mlir.passes import PipelineError

ROOT = Path(__file__).parents[2]
RELU = ROOT / "examples" / "relu.mlir"


class Recorder(passes.Instrument):
    def __init__(self):
        self.ran = []

    def around(self, step, op):
        self.ran.append(step.name)
        return contextlib.nullcontext()


@pytest.fixture(autouse=True)
def registrations_end_with_the_test():
    before = set(REGISTERED)
    yield
    for name in set(REGISTERED) - before:
        del REGISTERED[name]


def register(name, **facts):
    register_pass(name, **facts)(lambda root: None)


def passes_run(pipeline, **context):
    with PassContext(instruments=[recorder := Recorder()], **context):
        run_passes(tirx_mlir.load(RELU), pipeline)
    return recorder.ran


def passes_compiled(level=None, **context):
    with PassContext(instruments=[recorder := Recorder()], **context):
        library = tirx_mlir.compile(RELU, opt_level=level)
    x, y = np.arange(-512, 512, dtype="float32"), np.empty(1024, "float32")
    library["relu"](x, y)
    np.testing.assert_array_equal(y, np.maximum(x, 0))
    return recorder.ran


def test_a_named_pipeline_follows_the_level_and_the_lists():
    for level in range(4):
        register(f"level-{level}", opt_level=level)
    passes.register_pipeline("all")(lambda: [f"level-{level}" for level in range(4)])
    assert passes_run("all", opt_level=1) == ["level-0", "level-1"]
    ran = passes_run("all", opt_level=1, required=["level-3"], disabled=["level-0"])
    assert ran == ["level-1", "level-3"]


def test_a_pass_that_is_named_runs_at_any_level_unless_disabled():
    register("costly", opt_level=3)
    assert passes_run(["costly", "cse"], opt_level=0, disabled="cse") == ["costly"]


def test_requirements_run_first_and_once():
    register("base", opt_level=3, requires=["cse"])
    register("left", requires=["base"])
    register("right", requires=["base"])
    assert passes_run("left,right", opt_level=0) == ["cse", "base", "left", "right"]


def test_a_requirement_that_cannot_run_is_an_error():
    register("whole")
    register("part", requires=["whole"], nestable=True)
    register("hen", requires=["egg"])
    register("egg", requires=["hen"])
    assert passes_run("whole,func.func(part)") == ["whole", "part"]
    with pytest.raises(PipelineError, match="'part' requires 'whole': 'whole' is restricted"):
        passes_run("func.func(part)")
    with pytest.raises(PipelineError, match="'part' requires 'whole', which is disabled"):
        passes_run("part", disabled=["whole"])
    with pytest.raises(PipelineError, match="'hen' would have to run before itself"):
        passes_run("hen")


@pytest.mark.parametrize("field", ["required", "disabled"])
def test_an_unknown_name_suggests_the_nearest(field):
    with pytest.raises(PipelineError, match="did you mean 'tirx-vectorize'"):
        PassContext(**{field: ["vectorise"]})


def test_contradictions_and_bad_registrations_are_refused():
    with pytest.raises(PipelineError, match="both required and disabled"):
        PassContext(required=["cse"], disabled=["cse"])
    with pytest.raises(PipelineError, match="is a pipeline"):
        PassContext(required=["tirx-to-core"])
    with pytest.raises(ValueError, match="opt_level must be"):
        PassContext(opt_level=7)
    with pytest.raises(ValueError, match="already registered"):
        register("tirx-unroll")
    with pytest.raises(ValueError, match="a pass needs a name"):
        register("two words")


def test_contexts_nest_and_belong_to_their_thread():
    levels = []
    with PassContext(1):
        with PassContext(2):
            thread = threading.Thread(target=lambda: levels.append(PassContext.current().opt_level))
            thread.start()
            thread.join()
            levels.append(PassContext.current().opt_level)
        levels.append(PassContext.current().opt_level)
    assert levels == [3, 2, 1]


def test_the_context_governs_compile():
    assert "tirx-vectorize" in passes_compiled()
    assert "tirx-vectorize" not in passes_compiled(opt_level=0)
    assert "tirx-vectorize" in passes_compiled(level=2, opt_level=0)
    assert "tirx-vectorize" not in passes_compiled(disabled=["tirx-vectorize"])
    assert passes_compiled(opt_level=0, required=["tirx-vectorize"]).count("tirx-vectorize") == 1


def test_compile_runs_a_users_pass_if_it_is_automatic_or_required():
    register("always", automatic=True)
    register("sometimes")
    assert passes_compiled()[0] == "always"
    assert passes_compiled(required=["sometimes"])[:2] == ["sometimes", "always"]


def test_compile_verifies_what_a_users_pass_leaves():
    register_pass("careless", automatic=True)(lambda root: find(root, "tirx.yield")[0].erase())
    with pytest.raises(CompileError, match=r"relu.mlir:\d+:\d+: error: .*terminator"):
        tirx_mlir.compile(RELU)


@pytest.mark.parametrize("name", [name for name, entry in REGISTERED.items() if entry.nestable])
def test_a_nestable_pass_does_to_each_function_what_it_does_to_the_module(name):
    class Compare(passes.Instrument):
        @contextlib.contextmanager
        def around(self, step, op):
            nested = op.clone(ip=False) if step.name == name else None
            yield
            if nested is not None:
                with PassContext():
                    compared.append(str(run_passes(nested, f"func.func({step})")) == str(op))

    compared = []
    module = tirx_mlir.load(ROOT / "test" / "lowering" / "Inputs" / "every-stage.mlir")
    with PassContext(required=[name], instruments=[Compare()]):
        run_passes(module, "tirx-to-core,tirx-check-core")
    with PassContext(instruments=[Compare()]):
        run_passes(module, name)
    assert compared
    assert all(compared)


NESTED = """
func.func @f(%p: i1, %x: i32) -> i32 {
  %chosen = scf.if %p -> i32 {
    %sum = arith.addi %x, %x : i32
    scf.yield %sum : i32
  } else {
    scf.yield %x : i32
  }
  %product = arith.muli %chosen, %x : i32
  return %product : i32
}"""


def test_rewrite_ops_visits_the_named_ops_before_and_after_their_insides():
    seen = []
    passes.rewrite_ops(
        tirx_mlir.parse(NESTED),
        before=lambda op: seen.append(f"<{op.name}"),
        after=lambda op: seen.append(f"{op.name}>"),
        only=["scf.if", "arith.addi"],
    )
    assert seen == ["<scf.if", "<arith.addi", "arith.addi>", "scf.if>"]


def test_rewrite_ops_replaces_ops_but_not_inside_one_that_before_settled():
    passes.rewrite_ops(
        module := tirx_mlir.parse(NESTED),
        before=lambda op: op.results if op.name == "scf.if" else None,
        after=lambda op: [emit.arith("subi", *op.operands)],
        only=["scf.if", "arith.addi", "arith.muli"],
    )
    assert module.operation.verify()
    assert re.findall(r"arith\.\w+", str(module)) == ["arith.addi", "arith.subi"]


def test_function_attributes_read_and_write_as_python_values():
    module = tirx_mlir.from_tvm(
        define("""
import tvm_tirx
target = tvm_tirx.target.Target({"kind": "llvm", "keys": ["arm_cpu", "cpu"], "mcpu": "generic"})
@T.function
def plain(A: T.Tensor((1,), "int32")):
    A[0] = 7
main = plain.with_attr("target", target).with_attr("global_symbol", "main")
""")
    )
    attributes = passes.function_attributes(module)
    assert type(attributes["global_symbol"]) is str
    assert attributes["target"]["keys"] == ("arm_cpu", "cpu")
    attributes["global_symbol"] = 'new "name"'
    attributes["target"]["mcpu"] = "other"
    attributes["target"]["keys"] += ("mine",)
    target = passes.function_attributes(tirx_mlir.parse(str(module)))["target"]
    assert (target["kind"], target["mcpu"], target["keys"][-1]) == ("llvm", "other", "mine")
    attributes["global_symbol"] = "renamed"
    tirx_mlir.compile(module)["renamed"](result := np.zeros(1, "int32"))
    assert result[0] == 7
    del attributes["global_symbol"]
    with pytest.raises(CompileError, match="no public function"):
        tirx_mlir.compile(module)
    with pytest.raises(ValueError, match="must be a string"):
        attributes["global_symbol"] = 3


UNSWITCHED = """
@I.ir_module
class main:
    @T.function(private=True)
    def clamp(x: T.int32, top: T.int32) -> T.int32:
        if x > top:
            return top
        return x

    @T.function
    def run(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32"), n: T.int32, d: T.int32):
        T.func_attr({"tirx.noalias": True})
        for i in range(n):
            for j in range(n - 1):
                if A[1] // d > 1:
                    B[j] += main.clamp(i, 2)
                elif d > 2:
                    continue
                if B[0] > 3:
                    break
                B[i] += 1
"""


def test_inlining_and_hoisting_keep_results_and_do_not_divide_for_a_loop_that_does_not_run():
    program = define(UNSWITCHED)
    plain = tirx_mlir.compile(program, opt_level=0)["run"]
    with PassContext(0, required=["tirx-inline", "tirx-hoist-conditions"]):
        changed = tirx_mlir.compile(program)["run"]
    text = str(run_passes(tirx_mlir.from_tvm(program), "tirx-inline,tirx-hoist-conditions"))
    assert "func.call" not in text
    assert text.count('"tirx.for"') > 2
    for n, d in [(0, 0), (1, 0), (5, 1), (8, 2), (8, 3), (6, 9)]:
        results = [np.zeros(8, "int32"), np.zeros(8, "int32")]
        for function, result in zip((plain, changed), results, strict=True):
            function(np.full(8, 4, "int32"), result, n, d)
        np.testing.assert_array_equal(*results)


def test_the_code_of_the_extending_page_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs" / "extending.md").read_text("utf-8")
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), names := {})
    assert "relu" in names["library"]


@pytest.mark.parametrize("change", [lambda root: run_passes(root, "cse"), passes.rewrite_ops])
def test_passes_ask_for_a_module_when_given_a_path(change):
    with pytest.raises(TypeError, match="import a program first"):
        change(RELU)
