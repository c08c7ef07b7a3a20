"""Reading and adding the symbols of a module."""

from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import as_dict, attribute_value, body_of, enclosing, name_of

IMPORTED_LLVM = "tirx.imported_llvm"
"""On an extern function: modules of LLVM IR, as text, that define it."""


def function_of(op: ir.OpView) -> ir.OpView:
    if (function := enclosing(op, "func.func")) is None:
        raise CompileError.at(op.location, "this code must be inside a 'func.func'")
    return function


def symbol_name(op: ir.OpView) -> str:
    return str(op.attributes["sym_name"].value)


def function_table(module: ir.OpView) -> dict[str, ir.OpView]:
    """Each `func.func` of a module, defined or only declared, by name."""
    ops = body_of(module).operations
    return {symbol_name(op): op for op in ops if name_of(op) == "func.func"}


def callee_name(call: ir.OpView) -> str:
    return str(call.attributes["callee"].value)


def is_declaration(function: ir.OpView) -> bool:
    return len(function.regions[0].blocks) == 0


def functions(module: ir.OpView) -> list[ir.OpView]:
    """The `func.func` ops of a module that have a body."""
    return [op for op in function_table(module).values() if not is_declaration(op)]


class Symbols:
    """Adds ops to a module under unique names. No other code may add symbols while it is in use."""

    def __init__(self, module: ir.OpView) -> None:
        self.module = module
        self._table = ir.SymbolTable(module)
        self._externs: dict[tuple[str, ir.Type], ir.OpView] = {}

    def add(self, op_name: str, attributes: emit.Attributes) -> ir.OpView:
        """A new op with one empty region, renamed if its `sym_name` is taken."""
        with ir.InsertionPoint(body_of(self.module)):
            op = emit.op(op_name, (), (), attributes, regions=1)
        self._table.insert(op)
        return op

    def add_function(
        self,
        name: str,
        inputs: Sequence[ir.Type],
        results: Sequence[ir.Type],
        attributes: emit.Attributes,
    ) -> ir.OpView:
        """A new `func.func` that has no body yet."""
        described = {"sym_name": name, "function_type": ir.FunctionType.get(inputs, results)}
        return self.add("func.func", {**described, **attributes})

    def call_extern(
        self,
        symbol: str,
        arguments: Sequence[ir.Value],
        results: Sequence[ir.Type] = (),
        attributes: emit.Attributes | None = None,
    ) -> ir.OpView:
        """Call a C function, declaring it once for each signature that it is called with."""
        inputs = [argument.type for argument in arguments]
        key = symbol, ir.FunctionType.get(inputs, results)
        if key not in self._externs:
            declared = self.add_function(
                symbol, inputs, results, {"sym_visibility": "private", **(attributes or {})}
            )
            if symbol_name(declared) != symbol:
                declared.attributes["tirx.symbol"] = emit.attribute(symbol)
            self._externs[key] = declared
        return call(self._externs[key], arguments)


def linked_name(declaration: ir.OpView) -> str:
    """The C symbol that a function without a body stands for."""
    return str(attribute_value(declaration.attributes, "tirx.symbol", symbol_name(declaration)))


def call(function: ir.OpView, arguments: Sequence[ir.Value]) -> ir.OpView:
    results = function.attributes["function_type"].value.results
    callee = ir.FlatSymbolRefAttr.get(symbol_name(function))
    return emit.op("func.call", arguments, results, {"callee": callee})


def is_entry(function: ir.OpView) -> bool:
    """Whether callers outside the module can reach a function: whether it is public."""
    attributes = function.attributes
    return "sym_visibility" not in attributes or attributes["sym_visibility"].value == "public"


def argument_attributes(function: ir.OpView) -> list[dict[str, ir.Attribute]]:
    if "arg_attrs" not in function.attributes:
        return [{} for _ in body_of(function).arguments]
    return list(map(as_dict, function.attributes["arg_attrs"]))


def set_argument_attributes(function: ir.OpView, attributes: Sequence[emit.Attributes]) -> None:
    function.attributes["arg_attrs"] = emit.attribute(list(attributes))
