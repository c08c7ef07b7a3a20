"""From a program to a library."""

from dataclasses import dataclass

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.codegen import objects, ptx, targets
from tirx_lowering.llvm.entries import entry_functions
from tirx_lowering.pass_context import PassContext, checked_level
from tirx_lowering.pass_manager import required_beyond, run_pipeline
from tirx_lowering.signature import Signature
from tirx_mlir import jit
from tirx_mlir.library import Library
from tirx_mlir.sources import private_copy


@dataclass
class Lowered:
    """A program in the llvm dialect."""

    module: ir.OpView
    target: targets.Target
    signatures: dict[str, Signature]


def _level(opt_level: int | None) -> int:
    return PassContext.current().opt_level if opt_level is None else checked_level(opt_level)


def lower(source: object, target: str = "cpu", opt_level: int | None = None) -> Lowered:
    """Run `tirx-to-llvm` for a target, on a copy of the source."""
    opt_level = _level(opt_level)
    with in_context():
        resolved = targets.resolve(target)
    root = private_copy(source)
    with in_context():
        to_core = resolved.core_pipeline(opt_level)
        to_llvm = f"tirx-core-to-llvm{{opt-level={opt_level}}}"
        extra = required_beyond(f"{to_core},{to_llvm}")
        run_pipeline(root, ",".join([*extra, to_core]), verify_each=False)
        signatures = {name: Signature.of(entry) for name, entry in entry_functions(root).items()}
        run_pipeline(root, to_llvm, verify_each=False)
    return Lowered(root, resolved, signatures)


def compile(source: object, target: str = "cpu", opt_level: int | None = None) -> Library:
    """Compile a TVM program, an MLIR module or a file.

    `target` is `cpu`, for this machine with all its features, `cpu:<LLVM CPU name>`, `cuda` (which
    is `cuda:sm_80`) or `cuda:sm_<number>`. Results do not depend on `opt_level`, which is from 0 to
    3; by default it is the `PassContext`'s, or 3. Raises `CompileError` for a refused program.
    """
    opt_level = _level(opt_level)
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
