"""Compile TVM's tensor IR through MLIR."""

from tirx_dialect.errors import CompileError
from tirx_mlir import passes
from tirx_mlir.analysis import check_pure, check_well_formed, is_pure, is_well_formed
from tirx_mlir.compiler import compile
from tirx_mlir.library import Library
from tirx_mlir.passes import PassContext, register_pass, run_passes
from tirx_mlir.sources import from_tvm, load, parse

__all__ = [
    "CompileError",
    "Library",
    "PassContext",
    "check_pure",
    "check_well_formed",
    "compile",
    "from_tvm",
    "is_pure",
    "is_well_formed",
    "load",
    "parse",
    "passes",
    "register_pass",
    "run_passes",
]
