"""Moving a piece of a function into a private function of its own."""

from collections.abc import Callable, Sequence

from tirx_dialect import emit, symbols
from tirx_dialect.analysis.memory import (
    VIEWS,
    Use,
    UseAnalysis,
    is_exclusive,
    is_identified,
    is_memory,
)
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, move_before, operations_below, producer
from tirx_lowering.copier import values_in

_RECOMPUTED = ("arith.constant", "tirx.ramp", "tirx.string", "vector.broadcast", *VIEWS)


def gather_captures(holder: ir.OpView, also_copied: Sequence[str] = ()) -> list[ir.Value]:
    """The outer values that the body of `holder` uses.

    Constants and views are first copied in, so that the body still sees what they are.
    """
    block = body_of(holder)
    ops = operations_below(holder)
    inner = values_in(holder, ops)
    start = ir.InsertionPoint(block.operations[0])
    copies: dict[ir.Value, ir.Value] = {}
    captures: dict[ir.Value, None] = {}

    def localise(op: ir.OpView) -> None:
        for position, operand in enumerate(op.operands):
            if operand in inner:
                continue
            if operand not in copies and (source := producer(operand, *_RECOMPUTED, *also_copied)):
                copy = source.clone(ip=False)
                localise(copy)
                start.insert(copy)
                copies.update(zip(source.results, copy.results, strict=True))
            if operand in copies:
                op.operands[position] = copies[operand]
            else:
                captures[operand] = None

    for op in ops:
        localise(op)
    return list(captures)


def rebind(holder: ir.OpView, replacements: dict[ir.Value, ir.Value]) -> None:
    """Replace values in the ops below `holder` only."""
    for op in operations_below(holder):
        for position, operand in enumerate(op.operands):
            if operand in replacements:
                op.operands[position] = replacements[operand]


def _exclusive(captures: Sequence[ir.Value], use_of: Callable[[ir.Value], Use]) -> list[bool]:
    """Which captures are the only way in which the outlined code reaches their memory."""
    if not all(is_identified(value) for value in captures if is_memory(value)):
        return [False] * len(captures)
    return [
        isinstance(value.type, ir.MemRefType)
        and is_exclusive(value)
        and Use.ESCAPES not in use_of(value)
        for value in captures
    ]


def outline(
    ops: Sequence[ir.OpView],
    table: symbols.Symbols,
    name: str,
    *,
    shared_with_other_threads: bool = False,
    attributes: emit.Attributes | None = None,
    use_of: Callable[[ir.Value], Use] | None = None,
) -> None:
    """Replace consecutive ops, whose results have no other users, by a call to a new function.

    `shared_with_other_threads` says that, while the function runs, others write what it reads.
    `use_of` lets a caller that outlines many times follow each tensor only once.
    """
    call_site = ir.InsertionPoint.after(ops[-1])
    function = table.add_function(name, [], [], {"sym_visibility": "private", **(attributes or {})})
    block = emit.new_block(function.regions[0])
    with ir.InsertionPoint(block):
        end = emit.op("func.return")
    with call_site:
        placeholder = symbols.call(function, [])
    move_before(ops, end)
    captures = gather_captures(function)
    exclusive = _exclusive(captures, use_of or UseAnalysis(table.module).of)
    rebind(function, {value: block.add_argument(value.type, value.location) for value in captures})
    function.attributes["function_type"] = emit.attribute(
        ir.FunctionType.get(block.arguments.types, [])
    )
    if not shared_with_other_threads:
        symbols.set_argument_attributes(function, [{"llvm.noalias": alone} for alone in exclusive])
    with ir.InsertionPoint(placeholder):
        symbols.call(function, captures)
    placeholder.erase()
