"""Removing the functions that no entry reaches."""

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import attribute_value, find
from tirx_lowering.registry import register_pass, suggestion

_LINKED_TO = "tirx.linked_to"


def _exported_name(function: ir.OpView) -> str:
    return str(attribute_value(function.attributes, "global_symbol", symbols.symbol_name(function)))


@register_pass("tirx-remove-unused-functions")
def remove_unused_functions(module: ir.OpView, *, entries: str = "") -> None:
    """Erase each function, public or not, that the `entries` cannot reach.

    `entries` lists function names or global symbols, with commas between. By default it is every
    public function. Upstream's `symbol-dce` does the work, so unused private globals go too.
    """
    table = symbols.function_table(module)
    exported = {_exported_name(f): name for name, f in table.items() if symbols.is_entry(f)}
    known = {name: name for name in table} | exported
    wanted = [entry.strip() for entry in entries.split(",")] if entries else list(exported)
    for entry in wanted:
        if entry not in known:
            problem = f"no function is named '{entry}'{suggestion(entry, known)}"
            raise CompileError.at(module.location, problem)
    roots = {known[entry] for entry in wanted}
    visibility = {name: f.attributes.get("sym_visibility") for name, f in table.items()}
    for name, function in table.items():
        function.attributes["sym_visibility"] = emit.attribute(
            "public" if name in roots else "private"
        )
    # These calls reach an entry through the linker, where symbol-dce would not see them.
    for call in find(module, "tirx.call_packed"):
        if "linked" in call.attributes and (callee := exported.get(symbols.callee_name(call))):
            call.attributes[_LINKED_TO] = ir.FlatSymbolRefAttr.get(callee)
    manager = PassManager.parse("builtin.module(symbol-dce)")
    manager.enable_verifier(False)
    manager.run(module.operation)
    for call in find(module, "tirx.call_packed"):
        if _LINKED_TO in call.attributes:
            del call.attributes[_LINKED_TO]
    for name, function in symbols.function_table(module).items():
        if visibility[name] is None:
            del function.attributes["sym_visibility"]
        else:
            function.attributes["sym_visibility"] = visibility[name]
