"""Compile TVM's tensor IR through MLIR."""

import importlib
from typing import TYPE_CHECKING

from tirx_dialect.errors import CompileError
from tirx_mlir import passes
from tirx_mlir.analysis import check_pure, check_well_formed, is_pure, is_well_formed
from tirx_mlir.compiler import compile
from tirx_mlir.library import Library
from tirx_mlir.parsing import parse
from tirx_mlir.passes import PassContext, register_pass, run_passes
from tirx_mlir.relax import compile_relax
from tirx_mlir.sources import from_tvm, load

if TYPE_CHECKING:
    from tirx_mlir.exporter import to_tvm
else:

    def __getattr__(name):
        # Few programs need the exporter, which is slow to import.
        if name != "to_tvm":
            raise AttributeError(f"module 'tirx_mlir' has no attribute '{name}'")
        return importlib.import_module("tirx_mlir.exporter").to_tvm


__all__ = [
    "CompileError",
    "Library",
    "PassContext",
    "check_pure",
    "check_well_formed",
    "compile",
    "compile_relax",
    "from_tvm",
    "is_pure",
    "is_well_formed",
    "load",
    "parse",
    "passes",
    "register_pass",
    "run_passes",
    "to_tvm",
]
