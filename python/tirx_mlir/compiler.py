"""From a program to a library."""

import os
from dataclasses import dataclass

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context, shared_context
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_lowering.codegen import objects, ptx, targets
from tirx_lowering.llvm.entries import entry_functions
from tirx_lowering.pass_manager import run_pipeline
from tirx_lowering.signature import Signature
from tirx_mlir import jit
from tirx_mlir.library import Library
from tirx_mlir.sources import from_tvm, load, parse


def _private_copy(source: object) -> ir.OpView:
    """A verified `builtin.module` op that the pipeline may change."""
    if not isinstance(source, ir.Module):
        module = load(source) if isinstance(source, str | os.PathLike) else from_tvm(source)
    elif source.context is not shared_context():
        module = parse(source.operation.get_asm(enable_debug_info=True))
    else:
        with in_context(), mlir_errors_as_compile_errors():
            source.operation.verify()
            return source.operation.clone(ip=False)
    return module.operation.opview


@dataclass
class Lowered:
    """A program in the llvm dialect."""

    module: ir.OpView
    target: targets.Target
    signatures: dict[str, Signature]


def lower(source: object, target: str = "cpu", opt_level: int = 3) -> Lowered:
    """Run `tirx-to-llvm` for a target, on a copy of the source."""
    if opt_level not in (0, 1, 2, 3):
        raise ValueError(f"opt_level must be 0, 1, 2 or 3, not {opt_level!r}")
    with in_context():
        resolved = targets.resolve(target)
    root = _private_copy(source)
    with in_context():
        run_pipeline(root, resolved.core_pipeline(int(opt_level)), verify_each=False)
        signatures = {name: Signature.of(entry) for name, entry in entry_functions(root).items()}
        run_pipeline(root, "tirx-core-to-llvm", verify_each=False)
    return Lowered(root, resolved, signatures)


def compile(source: object, target: str = "cpu", opt_level: int = 3) -> Library:
    """Compile a TVM program, an MLIR module or a file.

    `target` is `cpu`, for this machine with all its features, `cpu:<LLVM CPU name>`, `cuda` (which
    is `cuda:sm_80`) or `cuda:sm_<number>`. Results do not depend on `opt_level`, which is from 0 to
    3. Raises `CompileError` for a refused program.
    """
    lowered = lower(source, target, opt_level)
    with in_context():
        root = lowered.module
        if not lowered.signatures:
            raise CompileError.at(None, "the program has no public function")
        kernels = ptx.embed_kernels(root, opt_level)
        undefined = objects.undefined_symbols(root)
        if not lowered.target.missing_here:
            jit.check_resolvable(undefined)
        code = objects.emit_code(root, lowered.target.machine, opt_level)
    return Library(code, list(undefined), lowered.signatures, lowered.target, kernels)
