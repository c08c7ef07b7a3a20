"""The pragmas by which a schedule brings along the code of its extern functions."""

import re

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.errors import UnsupportedError
from tirx_lowering.reporting import emit_warning

PRAGMAS = _LLVM, _C = "pragma_import_llvm", "pragma_import_c"
_DEFINITION = re.compile(r'^\s*define\b[^@\n]*@"?([^"(\n]+)"?\(', re.MULTILINE)


class ImportedCode:
    def __init__(self) -> None:
        self._texts: dict[str, None] = {}

    def collect(self, annotations: emit.Attributes) -> None:
        if _C in annotations:
            problem = f"the C code of {_C} is not compiled; load it as a shared library"
            emit_warning(ir.Location.current, problem)
        if (text := annotations.get(_LLVM)) is None:
            return
        if not isinstance(text, str) or text.endswith((".ll", ".bc")):
            raise UnsupportedError.here(f"{_LLVM} takes the text of LLVM IR, not a file's name")
        self._texts[text] = None

    def attach(self, module: ir.OpView) -> None:
        """Give each extern function that is defined all the texts, which may call each other."""
        if not (defined := {name for text in self._texts for name in _DEFINITION.findall(text)}):
            return
        for function in symbols.function_table(module).values():
            if symbols.is_declaration(function) and symbols.linked_name(function) in defined:
                function.attributes[symbols.IMPORTED_LLVM] = emit.attribute(list(self._texts))
