"""Linking in the LLVM IR that a program brings along for its extern functions."""

import llvmlite.binding as llvm

from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.symbols import IMPORTED_LLVM, symbol_name
from tirx_dialect.traversal import body_of
from tirx_lowering.codegen.isolation import ChildFailedError, call_isolated


def imported_functions(module: ir.OpView) -> dict[str, ir.OpView]:
    """The declarations that carry their definitions, by name."""
    ops = body_of(module).operations
    return {symbol_name(op): op for op in ops if IMPORTED_LLVM in op.attributes}


def _link(text: str, imports: list[str]) -> str:
    program, defined = llvm.parse_assembly(text), set()
    for each in imports:
        (imported := llvm.parse_assembly(each)).verify()
        imported.triple, imported.data_layout = program.triple, program.data_layout
        defined |= {function.name for function in imported.functions if not function.is_declaration}
        program.link_in(imported)
    for function in program.functions:
        if function.name in defined:
            function.linkage = "internal"
    return str(program)


def with_imports(module: ir.OpView, text: str) -> str:
    """A module's LLVM IR, with the imported functions defined and private to it."""
    if not (functions := list(imported_functions(module).values())):
        return text
    try:
        imports = {each.value: None for op in functions for each in op.attributes[IMPORTED_LLVM]}
    except (AttributeError, TypeError):
        raise CompileError.at(functions[0].location, f"{IMPORTED_LLVM} must list strings") from None
    try:
        return call_isolated(_link, text, list(imports))
    except ChildFailedError as failure:
        problem = f"the imported LLVM IR cannot be linked: {failure}"
        raise CompileError.at(functions[0].location, problem) from None
