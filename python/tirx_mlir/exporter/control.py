"""Branches, loops and exits."""

from collections.abc import Sequence
from dataclasses import dataclass

from tvm_tirx import ir as tvm
from tvm_tirx.ir import prim

from tirx_dialect import types
from tirx_dialect.analysis import loops
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT32, INT64
from tirx_dialect.ops.control import LOOP_KINDS, exit_target, is_loop_of_kind
from tirx_dialect.ops.regions import enclosing_team
from tirx_dialect.traversal import (
    ancestors,
    as_dict,
    attribute_value,
    body_of,
    constant_integer,
    find,
    name_of,
    producer,
)
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.attributes import entries, given_name
from tirx_mlir.exporter.cells import Cell
from tirx_mlir.exporter.terms import Term, binary, cast, constant, dtype_for, no_counterpart
from tirx_mlir.exporter.values import common_dtype
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import Node, kind

_SMALL = 1 << 30


def sequence(statements: Sequence[Node]) -> Node:
    return tvm.SeqStmt(statements or [tvm.Evaluate(terms.integer(0).node)])


def _cells_for(writer: Writer, values: Sequence[ir.Value], stem: str) -> list[Cell]:
    return [
        Cell(writer, common_dtype(writer, value), given_name(value) or stem) for value in values
    ]


def _assign(writer: Writer, cells: Sequence[Cell], values: Sequence[ir.Value]) -> None:
    for cell, value in zip(cells, values, strict=True):
        cell.set(writer.value_as(value, cell.dtype))


def _read(writer: Writer, values: Sequence[ir.Value], cells: Sequence[Cell]) -> None:
    """Give each value what its cell holds now."""
    for value, cell in zip(values, cells, strict=True):
        if writer.is_used(value):
            writer.define(value, writer.bound(cell.get(), given_name(value)))


def as_expression(statements: Sequence[Node], result: Node) -> Node | None:
    """`result` inside a `Let` for each statement, if they all just bind numbers."""
    if any(kind(each) != "ir.Bind" or kind(each.var.ty) != "ir.PrimType" for each in statements):
        return None
    for binding in reversed(statements):
        result = prim.Let(binding.var, binding.value, result)
    return result


@exports("scf.if")
def _if(writer: Writer, op: ir.OpView) -> Term | None:
    condition, effects = writer.condition(op.operands[0]), writer.effects
    sides: list[tuple[list[Node], list[Term]]] = []
    for region in (region for region in op.regions if len(region.blocks)):
        with writer.nested() as statements:
            yielded = [writer.value(value) for value in writer.write(region.blocks[0])]
        sides.append((statements, yielded))
    dtypes = [
        next((term for term in pair if term.known is None), pair[0]).dtype
        for pair in zip(*(yielded for _, yielded in sides), strict=True)
    ]
    if len(dtypes) == 1 and not dtypes[0].is_handle and writer.effects == effects:
        lazy = [as_expression(body, cast(term, dtypes[0]).node) for body, (term,) in sides]
        if all(side is not None for side in lazy):
            return writer.loaded(terms.call("prim.if_then_else", dtypes[0], condition, *lazy))
    cells = [Cell(writer, dtype, "chosen") for dtype in dtypes]
    bodies = []
    for statements, yielded in sides:
        with writer.nested() as stores:
            for cell, term in zip(cells, yielded, strict=True):
                cell.set(term)
        bodies.append(statements + stores)
    otherwise = sequence(bodies[1]) if len(bodies) == 2 and bodies[1] else None
    writer.emit(tvm.If, condition, sequence(bodies[0]), otherwise)
    _read(writer, op.results, cells)
    return None


def _can_be_counted(loop: ir.OpView) -> bool:
    """Whether 64 bits hold the distance that a loop covers, if it is ever to end."""
    step = loops.constant_bounds(loop)[2]
    return types.bit_width(loop.operands[0].type) < 64 or (step is not None and step < _SMALL)


def _kind_for_tvm(loop: ir.OpView) -> str:
    """A loop's kind, or `serial` where TVM's compiler would refuse that kind or get it wrong."""
    wanted = str(attribute_value(loop.attributes, "kind", "serial"))
    if wanted == "parallel" and enclosing_team(loop) is not None:
        return wanted
    if not _can_be_counted(loop):
        return "serial"
    if wanted == "parallel":
        is_nested = any(is_loop_of_kind(outer, "parallel") for outer in ancestors(loop))
        return "serial" if is_nested or find(loop, "tirx.assert", "tirx.return") else wanted
    if wanted in ("unrolled", "vectorized"):
        has_exit = bool(find(loop, "tirx.break", "tirx.continue", "tirx.return"))
        is_counted = loops.constant_range(loop) is not None or _is_scalable(loop.operands[1])
        return wanted if is_counted and not has_exit else "serial"
    return wanted


def _is_scalable(count: ir.Value) -> bool:
    """Whether a count is a multiple of `vscale`, which TVM vectorises to scalable vectors."""
    while op := producer(count, "arith.muli", "arith.index_cast", "arith.trunci"):
        count = min(op.operands, key=lambda factor: constant_integer(factor) is not None)
    return producer(count, "vector.vscale") is not None


def _counted_from_zero(
    writer: Writer, loop: ir.OpView, variable: Term, begin: Term, end: Term, step: Term
) -> tuple[Term, Term, Term]:
    """A counter of the iterations, their number, and the variable's value by that counter."""
    dtype, steps = variable.dtype, loops.constant_range(loop)
    is_small = steps is not None and max(abs(steps.start), abs(steps.stop)) < _SMALL
    wide = dtype if dtype.bits == 64 else INT32 if is_small else INT64
    if steps is not None:
        count = terms.integer(loops.length(steps))
    else:
        # A loop that does not run may have any step.
        step = step if (step.known or 0) > 0 else writer.bound(binary("max", step, 1))
        begin = writer.bound(begin)
        count = binary("sub", cast(binary("max", end, begin), wide), cast(begin, wide))
        if step.known != 1:
            padded = binary("add", count, binary("sub", cast(step, wide), 1))
            count = binary("floordiv", padded, cast(step, wide))
    counter = terms.variable(f"{variable.node.name}_count", count.dtype)
    value = cast(counter, wide)
    value = value if step.known == 1 else binary("mul", value, cast(step, wide))
    value = value if begin.known == 0 else binary("add", value, cast(begin, wide))
    return counter, count, cast(value, dtype)


@exports("tirx.for", "scf.for")
def _for(writer: Writer, op: ir.OpView) -> None:
    parameter, *carried = body_of(op).arguments
    dtype = dtype_for(parameter.type, signed=loops.is_signed(op))
    name = attribute_value(op.attributes, "name") or given_name(parameter) or writer.fresh_name("i")
    cells = _cells_for(writer, op.operands[3:], "carried")
    _assign(writer, cells, op.operands[3:])
    begin, end, step = (writer.value_as(bound, dtype) for bound in op.operands[:3])
    hints = entries(as_dict(op.attributes.get("annotations")))
    loop_kind = _kind_for_tvm(op)
    counter = value = terms.variable(name, dtype)
    # TVM's compiler refuses or ignores the begin and the step of other kinds of loop.
    is_irregular = loop_kind != "serial" and (begin.known, step.known) != (0, 1)
    if is_irregular and _can_be_counted(op):
        counter, end, value = _counted_from_zero(writer, op, counter, begin, end, step)
        begin, step = constant(end.dtype, 0), constant(end.dtype, 1)
    with writer.nested() as body:
        writer.define(parameter, writer.bound(value, name))
        _read(writer, carried, cells)
        _assign(writer, cells, writer.write(body_of(op)))
    bounds = (term.node for term in (counter, begin, end, step))
    writer.emit(tvm.For, *bounds, LOOP_KINDS.index(loop_kind), sequence(body), hints)
    _read(writer, op.results, cells)
    _pass_on_return(writer, op)


def _break_if(writer: Writer, truth: Term) -> None:
    writer.emit(tvm.If, truth.node, tvm.Break(), None)


def _break_unless(writer: Writer, truth: Term) -> None:
    _break_if(writer, binary("xor", truth, True))


@exports("tirx.while")
def _while(writer: Writer, op: ir.OpView) -> None:
    effects = writer.effects
    with writer.nested() as test:
        truth = writer.value(*writer.write(body_of(op)))
    condition = as_expression(test, truth.node) if writer.effects == effects else None
    with writer.nested() as body:
        if condition is None:
            _break_unless(writer, truth)
        writer.write(body_of(op, 1))
    if condition is None:
        condition, body = constant(BOOL, True).node, test + body
    writer.emit(tvm.While, condition, sequence(body))
    _pass_on_return(writer, op)


@exports("scf.while")
def _while_with_values(writer: Writer, op: ir.OpView) -> None:
    before, after = body_of(op), body_of(op, 1)
    carried, passed = (
        _cells_for(writer, op.operands, "carried"),
        _cells_for(writer, op.results, "passed"),
    )
    _assign(writer, carried, op.operands)
    with writer.nested() as body:
        _read(writer, before.arguments, carried)
        truth, *values = writer.write(before)
        _assign(writer, passed, values)
        _break_unless(writer, writer.value(truth))
        _read(writer, after.arguments, passed)
        _assign(writer, carried, writer.write(after))
    writer.emit(tvm.While, constant(BOOL, True).node, sequence(body))
    _read(writer, op.results, passed)
    _pass_on_return(writer, op)


@exports("tirx.break", "tirx.continue")
def _leave_iteration(writer: Writer, op: ir.OpView) -> None:
    for outer in ancestors(op):
        if outer == exit_target(op):
            break
        if name_of(outer) in ("scf.for", "scf.while") or outer in writer.exits:
            raise no_counterpart(f"an exit through '{name_of(outer)}'")
    writer.emit(tvm.Break if name_of(op) == "tirx.break" else tvm.Continue)


@dataclass
class _Exit:
    """A function body within a function is a loop of one round, which a return breaks out of."""

    results: list[Cell]
    returned: Cell


def _pass_on_return(writer: Writer, loop: ir.OpView) -> None:
    body = next((outer for outer in ancestors(loop) if outer in writer.exits), None)
    if body is not None and any(exit_target(op) == body for op in find(loop, "tirx.return")):
        _break_if(writer, writer.exits[body].returned.get())


def write_return(writer: Writer, values: Sequence[ir.Value]) -> None:
    """A TIRx return always carries a value."""
    dtype = writer.result
    returned = constant(INT32, 0) if dtype is None else writer.value_as(values[0], dtype)
    writer.emit(tvm.Return, returned.node)


@exports("tirx.return")
def _return(writer: Writer, op: ir.OpView) -> None:
    if (leaving := writer.exits.get(exit_target(op))) is None:
        write_return(writer, op.operands)
        return
    _assign(writer, leaving.results, op.operands)
    leaving.returned.set(constant(BOOL, True))
    writer.emit(tvm.Break)


def ends_function(op: ir.OpView) -> bool:
    """Whether this is a `tirx.function_body` whose function then just returns its results."""
    ops = op.operation.block.operations
    if name_of(op) != "tirx.function_body" or op != ops[-2] or name_of(ops[-1]) != "func.return":
        return False
    return list(ops[-1].operands) == list(op.results)


@exports("tirx.function_body")
def _function_body(writer: Writer, op: ir.OpView) -> None:
    block = body_of(op)
    if ends_function(op):
        fallback = writer.write(block)
        if fallback and not any(name_of(each) == "tirx.return" for each in block.operations):
            write_return(writer, fallback)
        return
    leaving = _Exit(_cells_for(writer, op.results, "result"), Cell(writer, BOOL, "returned"))
    leaving.returned.set(constant(BOOL, False))
    writer.exits[op] = leaving
    with writer.nested() as body:
        _assign(writer, leaving.results, writer.write(block))
    once = terms.variable(writer.fresh_name("once"), INT32)
    bounds = (terms.integer(number).node for number in (0, 1, 1))
    writer.emit(tvm.For, once.node, *bounds, LOOP_KINDS.index("serial"), sequence(body))
    _read(writer, op.results, leaving.results)


@exports("tirx.assert", "cf.assert")
def _assert(writer: Writer, op: ir.OpView) -> None:
    """A TIRx message is constant, so a `?` stands for each value that it would show."""
    error = tvm.StringImm(attribute_value(op.attributes, "kind", "RuntimeError"))
    parts = op.attributes["message"] if name_of(op) == "tirx.assert" else [op.attributes["msg"]]
    shown = len(op.operands) - 1
    message = [tvm.StringImm(part.value + "?" * (n < shown)) for n, part in enumerate(parts)]
    writer.emit(tvm.AssertStmt, writer.condition(op.operands[0]), error, message)
