"""Whole functions and modules."""

import contextlib
from collections.abc import Mapping

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.context import more_frames
from tirx_dialect.errors import UnsupportedError
from tirx_mlir.builder.statements import Returns
from tirx_mlir.importer import blocks as blocks
from tirx_mlir.importer import foreign_calls as foreign_calls
from tirx_mlir.importer import gpu_arithmetic as gpu_arithmetic
from tirx_mlir.importer import gpu_fragments as gpu_fragments
from tirx_mlir.importer import gpu_operators as gpu_operators
from tirx_mlir.importer import gpu_reductions as gpu_reductions
from tirx_mlir.importer import gpu_stir as gpu_stir
from tirx_mlir.importer import ptx as ptx
from tirx_mlir.importer import stir_operators as stir_operators
from tirx_mlir.importer import tiles as tiles
from tirx_mlir.importer import vocabulary
from tirx_mlir.importer.imported_code import ImportedCode
from tirx_mlir.importer.nodes import (
    Node,
    attributes_of,
    dtype_of,
    functions_of,
    kind,
    location_of,
    source_of,
)
from tirx_mlir.importer.parameters import bind_parameters, describe
from tirx_mlir.importer.reader import MAX_EXPRESSION_DEPTH, Reader
from tirx_mlir.importer.statements import always_returns
from tirx_mlir.importer.variables import Definition, Variables

FUNCTION_KINDS = ("tirx.Function", "tirx.PrimFunc")
PROGRAM_KINDS = (*FUNCTION_KINDS, "ir.IRModule")
FLAGS = ("tirx.noalias", "tirx.is_entry_func")
_FRAMES_PER_NODE = 8


def _function_location(node: Node) -> ir.Location:
    """TVM's parser gives a function no location, so take its first parameter's or statement's."""
    statements = [] if node.body is None else list(node.body.seq)[:1]
    known = (location_of(source_of(part)) for part in (node, *node.params, *statements))
    return next(filter(None, known), ir.Location.unknown())


def _global_symbol(node: Node) -> str | None:
    symbol = attributes_of(node.attrs).get("global_symbol")
    return symbol if isinstance(symbol, str) else None


def function_attributes(name: str, node: Node, symbol: str | None) -> dict[str, object]:
    """The attributes of a `func.func`, which is an entry if it has a `symbol`."""
    given = attributes_of(node.attrs)
    attributes: dict[str, object] = {
        flag: bool(getattr(value := given.pop(flag, False), "value", value)) for flag in FLAGS
    }
    if given.get("calling_conv", 0) != 0:
        problem = f"TVM has already given '{name}' a calling convention"
        raise UnsupportedError.here(f"{problem}; compile it from before MakePackedAPI")
    linked = given.pop("global_symbol", name)
    attributes |= {"global_symbol": symbol, "tirx.attrs": given or None}
    attributes["tirx.s_tir"] = getattr(node, "is_s_tir", False)
    attributes["sym_visibility"] = None if symbol else "private"
    attributes["tirx.symbol"] = linked if node.body is None else None
    return attributes


class ProgramReader:
    """A function that is both an entry and called from within is read twice, once in each role."""

    reader_type = Reader

    def __init__(self, module: ir.OpView, functions: dict[str, Node], strict: bool) -> None:
        self.table = symbols.Symbols(module)
        self.imported_code = ImportedCode()
        self._nodes = functions
        self._private: dict[str, ir.OpView] = {}
        self._unread: list[tuple[ir.OpView, Node, str]] = []
        self._definitions: dict[int, Definition] | None = {} if strict else None

    def defines(self, name: str) -> bool:
        return name in self._nodes and self._nodes[name].body is not None

    def callee(self, name: str) -> tuple[ir.OpView, Node] | None:
        if name not in self._nodes:
            return None
        node = self._function(name)
        if name not in self._private:
            self._private[name] = self._declare(name, node, symbol=None)
        return self._private[name], node

    def _function(self, name: str) -> Node:
        if kind(self._nodes[name]) == "tirx.PrimFunc":
            self._nodes[name] = vocabulary.function(self._nodes[name])
        return self._nodes[name]

    def read(self, entries: dict[str, str], *, only_called: bool = False) -> None:
        for name, symbol in entries.items():
            self._declare(name, self._function(name), symbol)
        for name in () if only_called else list(self._nodes):
            if name not in entries:
                self.callee(name)
        while self._unread:
            function, node, name = self._unread.pop(0)
            with function.location:
                self._read_body(function, node, name)
        self.imported_code.attach(self.table.module)

    def _declare(self, name: str, node: Node, symbol: str | None) -> ir.OpView:
        with _function_location(node):
            attributes = function_attributes(name, node, symbol)
            parameters = [describe(Reader(self, Variables(name)), held) for held in node.params]
            result = dtype_of(node.ret_type)
            if kind(node.ret_type) == "ir.TupleType" and len(node.ret_type.fields):
                raise UnsupportedError.here(f"'{name}' returns a tuple, which is not supported")
            function = self.table.add_function(
                name or "function",
                [parameter.type for parameter in parameters],
                [] if result is None else [result.type],
                attributes,
            )
            symbols.set_argument_attributes(function, [p.attributes for p in parameters])
        if node.body is not None:
            self._unread.append((function, node, name))
        return function

    def _read_body(self, function: ir.OpView, node: Node, name: str) -> None:
        reader = self.reader_type(self, Variables(name, self._definitions))
        reader.returns = Returns(function, dtype_of(node.ret_type))
        parameters = [describe(reader, variable) for variable in node.params]
        block = ir.Block.create_at_start(
            function.regions[0], [p.type for p in parameters], [p.location for p in parameters]
        )
        with ir.InsertionPoint(block):
            bind_parameters(reader, parameters, list(block.arguments))
            prologue = len(block.operations)
            returns = self.read_statements(reader, function, node)
            reader.returns.finish(list(block.operations)[prologue:], returns)

    def read_statements(self, reader: Reader, function: ir.OpView, node: Node) -> bool:
        """Emit a function's statements, and tell whether every path through them returns."""
        reader.block(node.body)
        return always_returns(node.body)


def deep_recursion() -> contextlib.AbstractContextManager[None]:
    """Room for Python to recurse through the deepest expression that is accepted."""
    return more_frames(_FRAMES_PER_NODE * MAX_EXPRESSION_DEPTH)


def import_program(
    program: Node, *, strict: bool = False, reading: type[ProgramReader] = ProgramReader
) -> ir.Module:
    """A TVM function or module as tirx IR, not yet verified. The MLIR context must be current.

    `strict` refuses every second definition of a variable, even those that TVM's compiler takes.
    """
    if kind(program) != "ir.IRModule":
        functions = {_global_symbol(program) or "main": program}
    else:
        functions = functions_of(program)
    for name, node in functions.items():
        if kind(node) not in FUNCTION_KINDS:
            advice = "; compile a model with compile_relax" * kind(node).startswith("relax.")
            raise UnsupportedError.at(
                None, f"'{name}' is a {kind(node)}, not a TIRx function{advice}"
            )
    defined = {name: node for name, node in functions.items() if node.body is not None}
    entries = {name: symbol for name, node in defined.items() if (symbol := _global_symbol(node))}
    if not entries and len(defined) == 1:
        entries = {name: name for name in defined}
    module = ir.Module.create()
    with deep_recursion():
        reading(module.operation.opview, functions, strict).read(entries)
    return module


def import_kernel(functions: Mapping[str, Node], name: str, symbol: str) -> ir.Module:
    """One of a model's functions as the only entry, with those that it calls."""
    module = ir.Module.create()
    with deep_recursion():
        program = ProgramReader(module.operation.opview, dict(functions), strict=False)
        program.read({name: symbol}, only_called=True)
    return module
