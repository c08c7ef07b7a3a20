"""Two spellings of a call inside a tirx region.

MLIR tools that do not know our ops cannot look for a symbol from inside one. So stored IR names
each callee at the top of its function, and our passes work on plain calls.
"""

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, attributes_of, body_of, find, name_of, producer
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules, erase_if_unused

NAME_CALLEES_FIRST = "tirx-name-callees-first"


@register_pass(NAME_CALLEES_FIRST)
def name_callees_first(module: ir.OpView) -> None:
    """Make each call inside a tirx op go through a `func.constant` at the top of its function.

    Stock `mlir-opt` can then verify the call. Imported IR has this form. Any other tirx pass first
    turns such calls back into `func.call`.
    """
    table = symbols.function_table(module)
    callees: dict[tuple[str, str], ir.Value] = {}

    def through_value(call: ir.OpView) -> list[ir.Value] | None:
        around = list(ancestors(call))
        function = next((op for op in around if name_of(op) == "func.func"), None)
        if function is None or not any(name_of(op).startswith("tirx.") for op in around):
            return None
        if (key := (symbols.symbol_name(function), symbols.callee_name(call))) not in callees:
            type_ = table[key[1]].attributes["function_type"].value
            with ir.InsertionPoint.at_block_begin(body_of(function)):
                named = {"value": call.attributes["callee"]}
                callees[key] = emit.value("func.constant", (), type_, named)
        kept = {name: held for name, held in attributes_of(call).items() if name != "callee"}
        operands = [callees[key], *call.operands]
        return list(emit.op("func.call_indirect", operands, call.results.types, kept).results)

    apply_rules(module, {"func.call": through_value})


def call_directly(root: ir.OpView) -> None:
    """Turn each call of a `func.constant` into a `func.call`."""
    constants: dict[ir.OpView, None] = {}

    def directly(call: ir.OpView) -> list[ir.Value] | None:
        callee, *arguments = call.operands
        if (constant := producer(callee, "func.constant")) is None:
            return None
        constants[constant] = None
        attributes = {**attributes_of(call), "callee": constant.attributes["value"]}
        return list(emit.op("func.call", arguments, call.results.types, attributes).results)

    if find(root, "func.call_indirect"):
        apply_rules(root, {"func.call_indirect": directly})
    for constant in constants:
        erase_if_unused(constant)
