"""Compile TVM's tensor IR through MLIR."""

from tirx_dialect.errors import CompileError
from tirx_mlir.compiler import compile
from tirx_mlir.library import Library
from tirx_mlir.sources import from_tvm, load, parse

__all__ = ["CompileError", "Library", "compile", "from_tvm", "load", "parse"]
