"""bfloat16 values travel through LLVM as 16-bit integers."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import descendants, name_of, types_below
from tirx_lowering.registry import register_pass

_NEED_THE_REAL_TYPE = ("llvm.atomicrmw", "llvm.call", "llvm.call_intrinsic", "llvm.inline_asm")


@functools.cache
def _as_integer(type_: ir.Type) -> ir.Type:
    if isinstance(type_, ir.FunctionType):
        inputs, results = (list(map(_as_integer, side)) for side in (type_.inputs, type_.results))
        return ir.FunctionType.get(inputs, results)
    if isinstance(type_, ir.MemRefType):
        element = _as_integer(type_.element_type)
        return ir.MemRefType.get(type_.shape, element, type_.layout, type_.memory_space)
    is_bfloat16 = isinstance(types.element(type_), ir.BF16Type)
    return types.like(type_, types.integer(16)) if is_bfloat16 else type_


def _cast_result(op: ir.OpView) -> None:
    """Keep an op's result as it is, and give its users the bits."""
    with ir.InsertionPoint.after(op), op.location:
        bits = emit.value("arith.bitcast", [op.result], _as_integer(op.result.type))
    op.result.replace_all_uses_except(bits, bits.owner.operation)


@register_pass("tirx-carry-bfloat16-as-integers")
def carry_bfloat16_as_integers(module: ir.OpView) -> None:
    """Give every bf16 value and memref the type i16, except in calls to other code.

    No bf16 arithmetic may be left. LLVM 22 aborts on some plain moves of its own `bfloat`, and
    calls a rounding function that few systems have for others.
    """
    if all(_as_integer(type_) == type_ for type_ in types_below(module)):
        return
    ops = [
        op for function in symbols.functions(module) for op in (*descendants(function), function)
    ]
    foreign = {
        op: [v.type for v in op.operands] for op in ops if name_of(op) in _NEED_THE_REAL_TYPE
    }
    for op in ops:
        if op in foreign or name_of(op) == "arith.constant":
            if len(op.results) == 1 and _as_integer(op.result.type) != op.result.type:
                _cast_result(op)
            continue
        blocks = [block for region in op.regions for block in region.blocks]
        for value in (*op.results, *(argument for block in blocks for argument in block.arguments)):
            value.set_type(_as_integer(value.type))
    for function in symbols.function_table(module).values():
        retyped = _as_integer(function.attributes["function_type"].value)
        function.attributes["function_type"] = emit.attribute(retyped)
    for op, wanted in foreign.items():
        with ir.InsertionPoint(op), op.location:
            for position, (operand, type_) in enumerate(zip(op.operands, wanted, strict=True)):
                if operand.type != type_:
                    op.operands[position] = emit.value("arith.bitcast", [operand], type_)
