"""From a program to a library."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.codegen import objects, ptx, ptx_toolkit, targets
from tirx_lowering.llvm.entries import entry_functions
from tirx_lowering.pass_context import SANITIZER, PassContext, checked_level
from tirx_lowering.pass_manager import required_beyond, run_pipeline, runs_only_our_code
from tirx_lowering.signature import Signature
from tirx_mlir import cache, jit
from tirx_mlir.compiled import Compiled
from tirx_mlir.library import Library
from tirx_mlir.sources import private_copy


@dataclass(frozen=True)
class Options:
    target: targets.Target
    opt_level: int
    sanitize: bool

    @staticmethod
    def checked(target: str, opt_level: int | None, sanitize: bool) -> "Options":
        level = PassContext.current().opt_level if opt_level is None else checked_level(opt_level)
        sanitize = sanitize or SANITIZER in PassContext.current().required
        with in_context():
            resolved = targets.resolve(target)
        if sanitize and resolved.gpu is not None:
            raise ValueError(f"the sanitizer runs kernels on a CPU; use 'cpu', not '{target}'")
        return Options(resolved, level, bool(sanitize))

    @property
    def to_core(self) -> str:
        pipeline = self.target.core_pipeline(self.opt_level)
        return pipeline.replace("{", "{sanitize ", 1) if self.sanitize else pipeline

    @property
    def to_llvm(self) -> str:
        return f"tirx-core-to-llvm{{opt-level={self.opt_level}}}"


@dataclass
class Lowered:
    """A program in the llvm dialect."""

    module: ir.OpView
    target: targets.Target
    signatures: dict[str, Signature]


def _lower(root: ir.OpView, options: Options) -> Lowered:
    with in_context():
        extra = required_beyond(f"{options.to_core},{options.to_llvm}")
        run_pipeline(root, ",".join([*extra, options.to_core]), verify_each=False)
        signatures = {name: Signature.of(entry) for name, entry in entry_functions(root).items()}
        run_pipeline(root, options.to_llvm, verify_each=False)
    return Lowered(root, options.target, signatures)


def lower(
    source: object, target: str = "cpu", opt_level: int | None = None, sanitize: bool = False
) -> Lowered:
    """Run `tirx-to-llvm` for a target, on a copy of the source."""
    options = Options.checked(target, opt_level, sanitize)
    return _lower(private_copy(source), options)


def _build(root: ir.OpView, options: Options) -> Compiled:
    if not (signatures := _lower(root, options).signatures):
        raise CompileError.at(None, "the program has no public function")
    kernels = ptx.embed_kernels(root, options.opt_level) or ptx.DeviceCode("", b"")
    undefined = objects.undefined_symbols(root)
    if not options.target.missing_here:
        jit.check_resolvable(undefined)
    code = objects.emit_code(root, options.target.machine, options.opt_level)
    return Compiled(code, list(undefined), signatures, kernels.ptx, kernels.cubin)


def _cache_key(root: ir.OpView, options: Options) -> Iterator[bytes | str]:
    """The imported program is the key, so that it covers whatever the import depended on."""
    bytecode, context = io.BytesIO(), PassContext.current()
    root.operation.write_bytecode(bytecode)
    yield bytecode.getvalue()
    yield repr((options.to_core, options.target.machine, context.disabled))
    if options.target.gpu is not None:
        with contextlib.suppress(ptx_toolkit.ToolkitMissingError, OSError):
            yield cache.file_stamp(ptx_toolkit.ptxas())


def _build_unless_cached(root: ir.OpView, options: Options) -> Compiled:
    entry = cache.entry_for(lambda: _cache_key(root, options)) if runs_only_our_code() else None
    if entry is None:
        return _build(root, options)
    if (content := entry.read()) is not None:
        compiled = Compiled.from_bytes(content)
        # Only a build can say which line calls a function that is missing.
        if options.target.missing_here or all(map(jit.is_resolvable, compiled.undefined)):
            return compiled
    compiled = _build(root, options)
    entry.write(compiled.to_bytes())
    return compiled


def compile(
    source: object, target: str = "cpu", opt_level: int | None = None, sanitize: bool = False
) -> Library:
    """Compile a TVM program, an MLIR module or a file.

    `target` is `cpu`, for this machine with all its features, `cpu:<LLVM CPU name>`, `cuda` (which
    is `cuda:sm_80`) or `cuda:sm_<number>`. Results do not depend on `opt_level`, which is from 0 to
    3; by default it is the `PassContext`'s, or 3. With `sanitize`, a call raises an error where the
    program goes out of bounds, races or the like. Raises `CompileError` for a refused program.
    """
    options = Options.checked(target, opt_level, sanitize)
    root = private_copy(source)
    with in_context():
        return Library(_build_unless_cached(root, options), options.target)
