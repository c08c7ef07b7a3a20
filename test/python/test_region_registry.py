"""The registry of region ops, and the built-in ops that stand on it."""

from collections.abc import Sequence
from typing import Any

import pytest

from tirx_dialect import emit, region_registry, types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.region_registry import (
    BodyParameter,
    build_region,
    check_region,
    is_region_op,
    register_region_op,
)
from tirx_dialect.tirx import report_invalid
from tirx_dialect.traversal import body_of, move_before


class Guest(ext.Dialect, name="guest"):
    """A dialect from outside the project."""


class ScopeOp(Guest.Operation, name="scope"):
    inputs: Sequence[ext.Operand[Any]]
    outputs: Sequence[ext.Result[Any]]
    body: ext.Region

    def verify_region_invariants(self):
        return report_invalid(self, lambda: check_region(self))


SCOPE = "guest.scope"


def one_for_each_operand(operands, attributes):
    return [BodyParameter(operand.type) for operand in operands]


@pytest.fixture(scope="module", autouse=True)
def guest_dialect():
    with in_context():
        Guest.load()


@pytest.fixture(autouse=True)
def module(monkeypatch):
    """Each test builds into a module of its own, and its registrations end with it."""
    monkeypatch.setattr(region_registry, "_hooks", dict(region_registry._hooks))
    with in_context(), ir.Location.file("kernel.py", 7, 5):
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            yield module


def finish(op, *values):
    with ir.InsertionPoint(body_of(op)):
        emit.op("tirx.yield", values)


def verify(module):
    with mlir_errors_as_compile_errors():
        return module.operation.verify()


def test_registering_makes_a_region_op_and_asking_does_not_call_the_hook():
    calls = []
    assert not is_region_op(SCOPE)
    register_region_op(SCOPE, lambda *arguments: calls.append(arguments))
    assert is_region_op(SCOPE)
    assert calls == []


def test_having_a_region_does_not_make_a_region_op():
    assert not any(map(is_region_op, ["tirx.for", "tirx.call", "scf.if", "tirx.load"]))


def test_an_op_is_registered_once():
    with pytest.raises(ValueError, match="already registered"):
        register_region_op("tirx.launch_thread", one_for_each_operand)


def test_the_hook_decides_from_operands_and_attributes(module):
    def hook(operands, attributes):
        return [BodyParameter(operands[0].type), BodyParameter(attributes["extra"].value, "second")]

    register_region_op(SCOPE, hook)
    op, parameters = build_region(SCOPE, [emit.word(3)], {"extra": types.parse("f32")})
    finish(op)
    assert verify(module)
    assert [str(parameter.value.type) for parameter in parameters] == ["i64", "f32"]
    assert [parameter.value for parameter in parameters] == list(body_of(op).arguments)
    assert parameters[1].value.location.name_str == "second"


def test_no_parameters_is_a_valid_answer(module):
    register_region_op(SCOPE, lambda operands, attributes: [])
    op, parameters = build_region(SCOPE, [emit.word(3)])
    finish(op)
    assert verify(module)
    assert len(parameters) == len(body_of(op).arguments) == 0


def test_each_region_gets_fresh_parameters():
    extent = emit.word(4)
    (_, [first]), (_, [second]) = (
        build_region("tirx.launch_thread", [extent], {"tag": "vthread"}) for _ in range(2)
    )
    assert first is not second
    assert first.value != second.value


def test_a_hook_may_not_hand_out_a_parameter_again():
    kept = [BodyParameter(types.index())]
    register_region_op(SCOPE, lambda operands, attributes: kept)
    build_region(SCOPE)
    with pytest.raises(CompileError, match="the results of its hook to be fresh"):
        build_region(SCOPE)


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (lambda: [BodyParameter(types.index())] * 2, "distinct"),
        (lambda: [BodyParameter(None)], "typed body parameters"),
        (lambda: [types.index()], "typed body parameters"),
        (lambda: None, "typed body parameters"),
    ],
)
def test_a_hook_must_give_distinct_typed_parameters(answer, complaint):
    register_region_op(SCOPE, lambda operands, attributes: answer())
    with pytest.raises(CompileError, match=f"the results of its hook to be {complaint}"):
        build_region(SCOPE)


@pytest.mark.parametrize("count", [None, 0, 1])
def test_an_unregistered_op_is_an_error_even_with_explicit_parameters(module, count):
    explicit = None if count is None else [BodyParameter(types.index())] * count
    with pytest.raises(CompileError, match=r"kernel.py:7:5: .* is not a registered region op"):
        build_region(SCOPE, body_parameters=explicit)
    assert len(module.body.operations) == 0


def test_explicit_parameters_keep_their_identity():
    register_region_op(SCOPE, one_for_each_operand)
    mine = [BodyParameter(types.integer(64), "row"), BodyParameter(types.index(), "column")]
    op, given = build_region(SCOPE, [emit.word(1), emit.index(2)], body_parameters=mine)
    assert list(map(id, given)) == list(map(id, mine))
    assert [parameter.value for parameter in mine] == list(body_of(op).arguments)


@pytest.mark.parametrize("spellings", [[], ["i32"], ["i64", "i64"]])
def test_explicit_parameters_match_the_hook_in_count_and_type(spellings):
    register_region_op(SCOPE, one_for_each_operand)
    explicit = [BodyParameter(types.parse(spelling)) for spelling in spellings]
    with pytest.raises(CompileError, match=r"expects body parameters of types \(i64\)"):
        build_region(SCOPE, [emit.word(1)], body_parameters=explicit)


def test_explicit_parameters_are_distinct_and_fresh():
    register_region_op(SCOPE, one_for_each_operand)
    one, parameter = emit.word(1), BodyParameter(types.integer(64))
    with pytest.raises(CompileError, match="explicit parameters to be distinct"):
        build_region(SCOPE, [one, one], body_parameters=[parameter, parameter])
    build_region(SCOPE, [one], body_parameters=[parameter])
    with pytest.raises(CompileError, match="explicit parameters to be fresh"):
        build_region(SCOPE, [one], body_parameters=[parameter])


@pytest.fixture
def scope():
    """A `guest.scope` of one operand and one result, which yields its parameter."""
    register_region_op(SCOPE, one_for_each_operand)
    op, [parameter] = build_region(SCOPE, [emit.word(1)], result_types=[types.integer(64)])
    finish(op, parameter.value)
    return op


def test_results_are_visible_after_the_region(module, scope):
    emit.arith("addi", scope.results[0], 1)
    assert verify(module)
    assert str(ir.Module.parse(str(module))) == str(module)


def test_results_are_not_visible_inside_the_region(scope, module):
    body_of(scope).operations[0].operands[0] = scope.results[0]
    with pytest.raises(CompileError, match="does not dominate"):
        verify(in_function(module))


def test_operands_belong_to_the_enclosing_scope(scope, module):
    scope.operands[0] = body_of(scope).arguments[0]
    with pytest.raises(CompileError, match="does not dominate"):
        verify(in_function(module))


def test_parameters_are_not_visible_after_the_region(scope, module):
    emit.arith("addi", body_of(scope).arguments[0], 1)
    with pytest.raises(CompileError, match="does not dominate"):
        verify(in_function(module))


def in_function(module):
    """Move everything into a function: directly in a module, the order of ops means nothing."""
    ops = list(module.body.operations)
    signature = {"sym_name": "holder", "function_type": ir.FunctionType.get([], [])}
    function = emit.op("func.func", attributes=signature, regions=1)
    with ir.InsertionPoint(emit.new_block(function.regions[0])):
        move_before(ops, emit.op("func.return"))
    return module


def test_a_region_yields_its_results(module):
    register_region_op(SCOPE, one_for_each_operand)
    finish(build_region(SCOPE, result_types=[types.index()])[0])
    with pytest.raises(CompileError, match=r"expects yielded values of types \(index\), got \(\)"):
        verify(module)


BUILT_IN = {
    "tirx.launch_thread": (1, {"tag": "threadIdx.x"}),
    "tirx.device_entry": (0, {}),
    "tirx.device_scope": (0, {}),
    "tirx.device_context": (2, {}),
    "tirx.compute_scope": (0, {"label": "helper"}),
    "tirx.parallel_launch": (0, {}),
}


def build_built_in(name, extra=None, **options):
    count, attributes = BUILT_IN[name]
    return build_region(name, [emit.word(1)] * count, attributes | (extra or {}), **options)


@pytest.mark.parametrize("name", BUILT_IN)
def test_only_launch_thread_has_a_parameter(module, name):
    op, parameters = build_built_in(name)
    finish(op)
    assert is_region_op(name)
    assert verify(module)
    assert len(parameters) == (name == "tirx.launch_thread")


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_built_in_op_has_results(module, name):
    one = emit.word(1)
    finish(build_built_in(name, result_types=[one.type])[0], one)
    with pytest.raises(CompileError, match="expects exactly 0 results"):
        verify(module)


@pytest.mark.parametrize("name", BUILT_IN)
def test_only_device_entry_and_device_scope_take_other_attributes(module, name):
    if name in ("tirx.device_entry", "tirx.device_scope"):
        finish(build_built_in(name, {"hint": 1})[0])
        assert verify(module)
    else:
        with pytest.raises(CompileError, match="does not take the attribute 'hint'"):
            build_built_in(name, {"hint": 1})


@pytest.mark.parametrize("spelling", ["i8", "i32", "i64", "index"])
def test_a_thread_index_has_the_type_of_the_extent(spelling):
    extent = emit.constant(types.parse(spelling), 4)
    _, [thread] = build_region("tirx.launch_thread", [extent], {"tag": "blockIdx.x"})
    assert thread.value.type == extent.type


@pytest.mark.parametrize("spellings", [["i1"], ["f32"], ["vector<4xi32>"], [], ["i32", "i32"]])
def test_an_extent_is_one_scalar_integer_wider_than_one_bit(spellings):
    extents = [emit.constant(types.parse(spelling), 1) for spelling in spellings]
    with pytest.raises(CompileError, match="expects one extent"):
        build_region("tirx.launch_thread", extents, {"tag": "blockIdx.x"})


@pytest.mark.parametrize("tag", ["", None, 3])
def test_a_tag_is_a_string_that_is_not_empty(tag):
    with pytest.raises(CompileError, match="'tag' to be a string that is not empty"):
        build_region("tirx.launch_thread", [emit.word(1)], {"tag": tag})


def test_tags_that_start_with_vthread_are_virtual():
    tags = ["vthread", "vthread.x", "vthread_s", "threadIdx.x", "my.vthread"]
    assert list(map(is_virtual_thread, tags)) == [True, True, True, False, False]
