"""Users' rewrites and region ops, on programs that come from TVM."""

from typing import Any

import numpy as np
import pytest
import tvm_ffi
import tvm_tirx

import tirx_mlir
from kernels import run
from scripts import define
from tirx_dialect import emit
from tirx_dialect.context import in_context
from tirx_dialect.traversal import body_of, find, inline_body, terminator
from tirx_lowering.transforms import patterns
from tirx_mlir import CompileError, passes
from tirx_mlir.passes import ext

CALLER = """
@I.ir_module
class Module:
    @T.function(private=True)
    def twice(x: T.int32) -> T.int32:
        return x * 2

    @T.function
    def main(out: T.Tensor((4,), "int32")):
        for i in range(4):
            out[i] = Module.twice(i)
"""


@pytest.fixture(autouse=True)
def patterns_end_with_the_test(monkeypatch):
    monkeypatch.setattr(patterns, "_PATTERNS", {})


def result_of(program):
    run(program, out := np.zeros(4, np.int32))
    return out.tolist()


def skip_call(op):
    return list(op.operands)


@pytest.mark.parametrize("root", ["module", "loop"])
def test_rewrite_ops_sees_a_call_inside_a_loop(root):
    module = tirx_mlir.from_tvm(define(CALLER, "Module"))
    with in_context():
        (loop,) = find(module.operation, "tirx.for")
    passes.rewrite_ops(module if root == "module" else loop, after=skip_call, only="func.call")
    assert result_of(module) == [0, 1, 2, 3]


def test_a_pattern_sees_a_call_inside_a_loop():
    assert result_of(define(CALLER, "Module")) == [0, 2, 4, 6]
    passes.register_pattern("func.call")(skip_call)
    assert result_of(define(CALLER, "Module")) == [0, 1, 2, 3]


def test_a_rule_that_gives_an_ops_own_result_keeps_it_or_is_refused():
    module = tirx_mlir.from_tvm(define(CALLER, "Module"))
    passes.rewrite_ops(module, after=lambda op: [op.result], only="func.call")
    assert result_of(module) == [0, 2, 4, 6]
    passes.register_pattern("func.call")(lambda op: op.results)
    with pytest.raises(CompileError, match=r"written.py:\d+:\d+: error: .* the op's own result"):
        result_of(module)


class Maker(passes.Dialect, name="maker"):
    """A vendor's dialect."""


class RepeatOp(passes.RegionOp, dialect=Maker, name="repeat"):
    count: ext.Operand[Any]
    body: ext.Region

    @staticmethod
    def body_parameters(operands, attributes):
        return [passes.BodyParameter(operands[0].type)]


@pytest.fixture(scope="module", autouse=True)
def vendor_ops():
    passes.load_dialect(Maker)
    for name in ("maker.repeat", "maker.unknown"):
        tvm_ffi.get_global_func("ir.RegisterOp")(name, "")
        tvm_tirx.ir.register_op_attr(
            name, "FRegionGetBodyParams", lambda *_: [tvm_tirx.ir.Var("i", "int32")]
        )


def using(name):
    return define(f"""
from tvm_tirx.script.ir_builder.stmt import region

@T.function
def main(out: T.Tensor((4,), "int32")):
    with region("{name}", [T.int32(4)], attrs={{"step": 2}}) as i:
        out[i] = i + 1
""")


def test_a_vendors_region_from_tvm_is_lowered_by_its_pattern():
    @passes.register_pattern("maker.repeat")
    def lower(op):
        begin, step = (emit.constant(op.count.type, n) for n in (0, op.attributes["step"].value))
        with emit.loop([begin, op.count, step], {"kind": "serial"}) as position:
            pass
        inline_body(body_of(op), terminator(position.owner), position)
        return []

    assert result_of(using("maker.repeat")) == [1, 0, 3, 0]


@pytest.mark.parametrize("name", ["maker.repeat", "maker.unknown"])
def test_a_vendors_region_with_no_pattern_or_no_op_is_refused_at_its_line(name):
    with pytest.raises(CompileError, match=rf"written.py:7:\d+: error: .*'{name}'"):
        tirx_mlir.compile(using(name))
