"""`tirx.spawn` becomes a call to the thread pool, with a task function and a closure."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import LLVMStructType, ir
from tirx_dialect.traversal import body_of, inline_body
from tirx_lowering.addressing import Placement, cast, data_pointer, descriptor_type, memref_at
from tirx_lowering.cpu.outlining import gather_captures, rebind
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.runtime import names

GLUE = "tirx.glue"
"""Marks a function that only unpacks arguments, and so is not worth optimising."""


def _is_only_a_pointer(type_: ir.Type) -> bool:
    return (
        isinstance(type_, ir.MemRefType)
        and type_.has_static_shape
        and types.is_strided(type_)
        and types.geometry(type_).row_major
    )


def _pack(value: ir.Value, field: ir.Type) -> ir.Value:
    return data_pointer(value) if _is_only_a_pointer(value.type) else cast(value, field)


def _unpack(field: ir.Value, type_: ir.Type) -> ir.Value:
    if _is_only_a_pointer(type_):
        return memref_at(field, type_, Placement.filled(type_, []))
    return cast(field, type_)


def _field_type(type_: ir.Type) -> ir.Type:
    """The LLVM type that a closure holds a value as."""
    if isinstance(type_, ir.MemRefType):
        return types.pointer() if _is_only_a_pointer(type_) else descriptor_type(type_)
    scalar = types.element(type_)
    is_float8 = isinstance(scalar, ir.FloatType) and scalar.width == 8
    if is_float8 or isinstance(scalar, ir.IndexType):
        return types.like(type_, types.integer(types.bit_width(scalar)))
    return type_


def _lower_spawn(table: symbols.Symbols, spawn: ir.OpView) -> list[ir.Value]:
    function, word, pointer = symbols.function_of(spawn), types.integer(64), types.pointer()
    captures = gather_captures(spawn)
    fields = [_field_type(value.type) for value in captures]
    struct = LLVMStructType.get_literal(fields)

    def field_pointer(closure: ir.Value, field: int) -> ir.Value:
        path = {"elem_type": struct, "rawConstantIndices": ir.DenseI32ArrayAttr.get([0, field])}
        return emit.value("llvm.getelementptr", [closure], pointer, path)

    name, inputs = f"{symbols.symbol_name(function)}.task", [word, word, pointer]
    task = table.add_function(name, inputs, [word], {"sym_visibility": "private", GLUE: True})
    block = emit.new_block(task.regions[0], inputs)
    first, last, received = block.arguments
    with ir.InsertionPoint(block):
        unpacked = {
            value: _unpack(
                emit.value("llvm.load", [field_pointer(received, at)], field), value.type
            )
            for at, (value, field) in enumerate(zip(captures, fields, strict=True))
        }
        end = emit.op("func.return", [first])
    rebind(spawn, unpacked)
    (failed,) = inline_body(body_of(spawn), end, first, last)
    with ir.InsertionPoint(end):
        end.operands[0] = emit.convert("extui", failed, word)

    with ir.InsertionPoint.at_block_begin(body_of(function)):
        closure = emit.value("llvm.alloca", [emit.word(1)], pointer, {"elem_type": struct})
    for at, (value, field) in enumerate(zip(captures, fields, strict=True)):
        emit.op("llvm.store", [_pack(value, field), field_pointer(closure, at)])
    reference = {"value": ir.FlatSymbolRefAttr.get(symbols.symbol_name(task))}
    address = emit.value("func.constant", (), task.attributes["function_type"].value, reference)
    operands = [cast(address, pointer), closure]
    if "team" not in spawn.attributes:
        operands += [spawn.operands[0], emit.word("nested" in spawn.attributes)]
    routine = names.RUN_TEAM if "team" in spawn.attributes else names.RUN_LOOP
    return [emit.compare("ne", table.call_extern(routine, operands, [word]).result, 0)]


@register_pass("tirx-lower-spawn")
def lower_spawn(module: ir.OpView) -> None:
    """Turn each `tirx.spawn` into a task function, a closure on the stack and a runtime call."""
    apply_rules(module, {"tirx.spawn": functools.partial(_lower_spawn, symbols.Symbols(module))})
