"""Views, pointers and static data in upstream dialects."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_lowering.addressing import (
    Placement,
    data_pointer,
    element_bytes,
    element_pointer,
    memref_at,
    multiply,
)
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules


def memref_operand(op: ir.OpView) -> ir.Value:
    if not isinstance(op.operands[0].type, ir.MemRefType):
        raise CompileError.here("run tirx-lower-layouts first")
    return op.operands[0]


def global_address(
    table: symbols.Symbols, name: str, type_: ir.Type, value: ir.Attribute, *, constant: bool
) -> ir.Value:
    """The address of a new private global."""
    attributes = {
        "sym_name": name,
        "global_type": type_,
        "linkage": emit.fixed_attribute("#llvm.linkage<private>"),
        "constant": constant,
        "value": value,
    }
    held = table.add("llvm.mlir.global", attributes)
    return address_of_symbol(symbols.symbol_name(held))


def address_of_symbol(name: str) -> ir.Value:
    reference = {"global_name": ir.FlatSymbolRefAttr.get(name)}
    return emit.value("llvm.mlir.addressof", (), types.pointer(), reference)


def string_address(table: symbols.Symbols, text: bytes) -> ir.Value:
    array = types.parse(f"!llvm.array<{len(text) + 1} x i8>")
    return global_address(table, "tirx.text", array, ir.StringAttr.get(text + b"\0"), constant=True)


def _lower_view(op: ir.OpView) -> list[ir.Value]:
    pointer, *dynamic = op.operands
    return [memref_at(pointer, op.result.type, Placement.filled(op.result.type, dynamic))]


def _byte_range(memref: ir.Value) -> tuple[ir.Value, ir.Value]:
    lowest, highest = Placement.of(memref).extent()
    start, scale = emit.pointer_to_word(data_pointer(memref)), element_bytes(memref.type)
    low, high = (emit.to_word(multiply(end, scale)) for end in (lowest, highest))
    return emit.arith("addi", start, low), emit.arith("addi", start, high)


def _lower_disjoint(op: ir.OpView) -> list[ir.Value]:
    (low, high), (other_low, other_high) = map(_byte_range, op.operands)
    below, above = emit.compare("ule", high, other_low), emit.compare("ule", other_high, low)
    return [emit.arith("ori", below, above)]


def _lower_static_handle(table: symbols.Symbols, _op: ir.OpView) -> list[ir.Value]:
    word = types.integer(64)
    return [global_address(table, "tirx.handle", word, emit.attribute(0), constant=False)]


@register_pass("tirx-lower-pointers")
def lower_pointers(module: ir.OpView) -> None:
    """Lower `tirx.view`, `address_of`, `data_pointer`, `disjoint`, `string` and `static_handle`.

    Upstream has no op that makes a memref from a pointer, so a view builds a descriptor in the llvm
    dialect and casts it. The casts cancel when the memrefs are lowered.
    """
    table = symbols.Symbols(module)
    rules: dict[str, Rule] = {
        "tirx.view": _lower_view,
        "tirx.address_of": lambda op: [element_pointer(memref_operand(op), list(op.operands)[1:])],
        "tirx.data_pointer": lambda op: [data_pointer(memref_operand(op))],
        "tirx.disjoint": _lower_disjoint,
        "tirx.string": lambda op: [string_address(table, op.attributes["text"].value_bytes)],
        "tirx.static_handle": functools.partial(_lower_static_handle, table),
    }
    apply_rules(module, rules)
