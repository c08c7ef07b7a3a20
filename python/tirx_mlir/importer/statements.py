"""Statement nodes."""

import contextlib
import functools
from collections.abc import Iterator

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import INT64
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_dialect.ops.control import LOOP_KINDS
from tirx_dialect.traversal import constant_integer
from tirx_mlir.builder import statements as build
from tirx_mlir.builder.expressions import Expr, cast, condition, matched
from tirx_mlir.builder.tensors import Tensor
from tirx_mlir.importer.nodes import Node, attributes_of, identity, kind
from tirx_mlir.importer.operators import make_tensor
from tirx_mlir.importer.reader import MAX_LOOP_DEPTH, Reader, handles

# These regions take a string as their first operand, which MLIR keeps in an attribute.
LEADING_STRINGS = {"tirx.launch_thread": "tag", "tirx.compute_scope": "label"}
_LAUNCHES = ("tirx.launch_thread", "tirx.device_entry", "tirx.device_scope")


@handles("ir.SeqStmt")
def _sequence(reader: Reader, node: Node) -> None:
    for statement in node.seq:
        reader.statement(statement)


@handles("ir.Evaluate")
def _evaluate(reader: Reader, node: Node) -> None:
    reader.discarded = identity(node.value)
    if kind(node.value) != "ir.IntImm":
        reader.item(node.value)


def _label(value: ir.Value, name: str) -> None:
    """Keep the first name that a computed value is given, in its op's location."""
    is_computed = isinstance(value, ir.OpResult) and constant_integer(value) is None
    if is_computed and not isinstance(value.owner.location, ir.NameLoc):
        value.owner.location = ir.Location.name(name, value.owner.location)


@handles("ir.Bind")
def _bind(reader: Reader, node: Node) -> None:
    name = str(node.var.name)
    item = make_tensor(reader, node.value, name) or reader.item(node.value)
    if name and isinstance(item, Expr):
        _label(item.value, name)
    if item is None:
        raise CompileError.here(f"'{name}' is bound to a call that has no result")
    reader.bind(node.var, item)


@handles("ir.TensorStore")
def _store(reader: Reader, node: Node) -> None:
    stored = reader.value(node.value)
    reader.tensor(node.dest).store([reader.value(index) for index in node.indices], stored)


@contextlib.contextmanager
def _loop_body(reader: Reader) -> Iterator[None]:
    reader.loop_depth += 1
    if reader.loop_depth > MAX_LOOP_DEPTH:
        raise UnsupportedError.here(f"loops nest more than {MAX_LOOP_DEPTH} deep")
    with reader.scope():
        yield
    reader.loop_depth -= 1


@contextlib.contextmanager
def open_loop(reader: Reader, node: Node) -> Iterator[None]:
    """Emit a `For` around what the caller emits."""
    bounds = [reader.value(bound) for bound in (node.begin, node.end, node.step)]
    hints = reader.annotations(node)
    described = LOOP_KINDS[int(node.kind)], str(node.var.name), hints
    with build.for_loop(reader.dtype(node.var), bounds, *described) as variable, _loop_body(reader):
        reader.bind(node.var, variable, "binding" if "thread_binding" in hints else "loop")
        yield


@handles("ir.For")
def _for(reader: Reader, node: Node) -> None:
    with open_loop(reader, node):
        reader.block(node.body)


@handles("ir.While")
def _while(reader: Reader, node: Node) -> None:
    with build.while_loop(functools.partial(reader.value, node.condition)), _loop_body(reader):
        reader.block(node.body)


@handles("ir.If")
def _if(reader: Reader, node: Node) -> None:
    cases = [case for case in (node.then_case, node.else_case) if case is not None]
    choice = condition(reader.value(node.condition), "a condition")
    emit.if_else(choice, *(functools.partial(reader.block, case) for case in cases))


@handles("ir.Break", "ir.Continue")
def _loop_exit(reader: Reader, node: Node) -> None:
    name = kind(node).removeprefix("ir.").lower()
    if not reader.loop_depth:
        raise CompileError.here(f"'{name}' is not inside a loop")
    emit.op(f"tirx.{name}")


@handles("ir.Return")
def _return(reader: Reader, node: Node) -> None:
    reader.returns.add(None if node.value is None else reader.value(node.value))


@handles("ir.AssertStmt")
def _assert(reader: Reader, node: Node) -> None:
    message = [reader.text(part) for part in node.message_parts]
    build.assert_that(reader.value(node.condition), reader.text(node.error_kind), message)


def _extents(reader: Reader, node: Node, arguments: list[Node]) -> list[ir.Value]:
    """The operands of a launch, which takes them all at one type and reads them as signed."""
    extents = [reader.value(argument) for argument in arguments]
    if node.op.name == "tirx.launch_thread" and len(node.body_params) == 1:
        extents = matched(extents, reader.dtype(node.body_params[0]))
    dtypes = {extent.dtype for extent in extents}
    if len(dtypes) > 1 or any(dtype.is_integer and not dtype.is_signed for dtype in dtypes):
        extents = [cast(extent, INT64) for extent in extents]
    return [extent.value for extent in extents]


def _operand(reader: Reader, node: Node) -> ir.Value:
    return (item if isinstance(item := reader.item(node), Tensor) else reader.value(node)).value


@contextlib.contextmanager
def open_region(reader: Reader, node: Node) -> Iterator[list[ir.Value]]:
    """Emit a `RegionStmt` around what the caller emits, given the body's parameters."""
    name, arguments, attributes = str(node.op.name), list(node.args), attributes_of(node.attrs)
    if name in LEADING_STRINGS and arguments and LEADING_STRINGS[name] not in attributes:
        attributes[LEADING_STRINGS[name]] = reader.text(arguments.pop(0))
    if name in _LAUNCHES:
        operands = _extents(reader, node, arguments)
    else:
        operands = [_operand(reader, argument) for argument in arguments]
    if len(node.result_vars):
        raise CompileError.here(f"the region '{name}' cannot have results")
    with build.region(name, operands, attributes) as parameters, reader.scope():
        if name in _LAUNCHES and len(node.body_params) == len(parameters) == 1:
            index = reader.dtype(node.body_params[0])
            parameters = [emit.resize(parameters[0], index.type)]
        # TIRx has no `index`, so the body sees an int64.
        yield [emit.to_word(p) if p.type == types.index() else p for p in parameters]


def bind_body_parameters(reader: Reader, node: Node, parameters: list[ir.Value]) -> None:
    variables = list(node.body_params)
    if [reader.dtype(v).type for v in variables] != [p.type for p in parameters]:
        raise CompileError.here(f"the body parameters do not match what '{node.op.name}' gives")
    for variable, parameter in zip(variables, parameters, strict=True):
        reader.bind(variable, Expr(parameter, reader.dtype(variable)))


@handles("ir.RegionStmt")
def _region(reader: Reader, node: Node) -> None:
    with open_region(reader, node) as parameters:
        bind_body_parameters(reader, node, parameters)
        reader.block(node.body)


def always_returns(node: Node) -> bool:
    """Whether every path through a statement ends in a return, as far as its form shows."""
    described = kind(node)
    if described == "ir.SeqStmt":
        return any(map(always_returns, node.seq))
    if described == "ir.If":
        return always_returns(node.then_case) and always_returns(node.else_case)
    return described == "ir.Return"
