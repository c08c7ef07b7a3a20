"""Write kernels in Python: `from tirx_mlir.script import ir as I, tirx as T`."""

import textwrap
from collections.abc import Mapping

from tirx_dialect.errors import CompileError
from tirx_mlir.script import ir, tirx
from tirx_mlir.script.programs import Function, Module
from tirx_mlir.script.source_text import remember

__all__ = ["Function", "Module", "from_source", "ir", "tirx"]


def from_source(text: str, extra_vars: Mapping[str, object] | None = None) -> Function | Module:
    """Run Python source, in which `T` and `I` are defined, and give its last function or module."""
    file = remember(text := textwrap.dedent(text.removeprefix("\ufeff")))
    namespace = {"__name__": file, "T": tirx, "I": ir, **(extra_vars or {})}
    exec(compile(text, file, "exec", dont_inherit=True), namespace)
    made = [held for held in namespace.values() if isinstance(held, Function | Module)]
    if not made:
        raise CompileError(f"{file}: error: the source defines no T.function or I.ir_module")
    return max(made, key=lambda program: program.serial)
