"""From an llvm-dialect module to LLVM IR, object code and shared libraries."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import llvmlite.binding as llvm

from tirx_dialect import symbols
from tirx_dialect.bindings import ir, translate_module_to_llvmir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_dialect.symbols import symbol_name
from tirx_dialect.traversal import body_of, descendants, name_of
from tirx_lowering.codegen import machine as machines
from tirx_lowering.codegen.imported_llvm import imported_functions, with_imports
from tirx_lowering.codegen.isolation import ChildFailedError, call_isolated
from tirx_lowering.codegen.llvm_text import allow_negative_indices, downgrade
from tirx_lowering.codegen.machine import Machine
from tirx_lowering.cpu.interleaving import HAS_SCALAR_COPIES
from tirx_lowering.llvm.legality import refuse_ops
from tirx_lowering.llvm.linkage import INTRINSIC_PREFIX
from tirx_lowering.reporting import listening

_STAND_IN = re.escape(f"@{INTRINSIC_PREFIX}")
# LLVM's parser itself declares, checks and mangles an intrinsic that has no declaration.
_INTRINSIC = re.compile(
    rf'("[^"]*")|^declare [^"\n]*{_STAND_IN}.*|({_STAND_IN}\d+\.)', re.MULTILINE
)
_RARE_INTRINSICS = r"(?:coro|eh|experimental\.(?!noalias)|matrix|ssa|vp|vscale)"
_SUSPECT = re.compile(rf"llvm\.(?:inline_asm|intr\.{_RARE_INTRINSICS})")
_MAY_ABORT = re.compile(
    rf' asm\s(?!sideeffect "(?:cpuid|xgetbv)",)|"target-(?:cpu|features)"|@llvm\.{_RARE_INTRINSICS}'
)
"""What only hand-written llvm-dialect code holds, and LLVM may answer by ending the process."""


def translate(
    module: ir.OpView, dialects: tuple[str, ...] = ("llvm.",), processor: str = "a CPU"
) -> str:
    """A module of the llvm dialect alone, as LLVM IR that llvmlite and LLVM 22 read."""
    with in_context(), mlir_errors_as_compile_errors():
        # Some other dialects translate too, to what the back end would abort on.
        refuse_ops(
            module,
            lambda name: not name.startswith(dialects),
            f"cannot be compiled for {processor}",
        )
        module.operation.verify()
        complaints: list[str] = []
        with listening(complaints.append):
            translated = translate_module_to_llvmir(module.operation)
        if translated is None:
            refused = CompileError.at(module.location, "this is not valid LLVM IR")
            raise CompileError("\n".join(complaints)) if complaints else refused
        text = allow_negative_indices(downgrade(translated))
        if _intrinsics(module):
            text = _INTRINSIC.sub(lambda match: match[1] or "@" * bool(match[2]), text)
        return with_imports(module, text)


def _declarations(module: ir.OpView) -> dict[str, ir.Location]:
    return {
        symbol_name(op): op.location
        for op in body_of(module).operations
        if name_of(op) in ("llvm.func", "llvm.mlir.global")
        if symbols.is_declaration(op) and "value" not in op.attributes
        if name_of(op) == "llvm.func" or "external" in str(op.attributes["linkage"])
    }


def undefined_symbols(module: ir.OpView) -> dict[str, ir.Location]:
    """The C functions and globals that a module uses, each with the place of a use."""
    imported = imported_functions(module)
    return {
        name: place
        for name, place in _declarations(module).items()
        if not name.startswith(INTRINSIC_PREFIX) and name not in imported
    }


def _intrinsics(module: ir.OpView) -> dict[str, ir.Location]:
    return {
        name.removeprefix(INTRINSIC_PREFIX).partition(".")[2]: place
        for name, place in _declarations(module).items()
        if name.startswith(INTRINSIC_PREFIX)
    }


def _tuned(machine: Machine, module: ir.OpView, text: str) -> Machine:
    """Keep LLVM from gathering the loads of interleaved reductions, which AMD runs slowly.

    The setting would also turn our own masked gathers into branches, so code with those is spared.
    """
    applies = machine.cpu.startswith("znver") and HAS_SCALAR_COPIES in module.attributes
    if not applies or "@llvm.masked.gather" in text:
        return machine
    features = ",".join(filter(None, (machine.features, "+prefer-no-gather")))
    return Machine(machine.triple, machine.cpu, features)


def _blame(module: ir.OpView, machine: Machine, complaint: str) -> CompileError:
    """LLVM's complaint, at the op that is most likely to have caused it."""
    what, place = "this", module.location
    if intrinsics := _intrinsics(module):
        name = max(intrinsics, key=lambda name: len(name) * (name in complaint))
        what, place = f"this call to '{name}'", intrinsics[name]
    elif suspect := next((op for op in descendants(module) if _SUSPECT.match(name_of(op))), None):
        place = suspect.location
    problem = f"LLVM cannot compile {what} for the CPU '{machine.cpu}'"
    return CompileError.at(place, f"{problem}: {complaint}")


def emit_code(
    module: ir.OpView,
    machine: Machine,
    opt_level: int,
    text: str | None = None,
    assembly: bool = False,
) -> bytes:
    """Object code or assembly for an llvm-dialect module, or for `text` that was made from it."""
    with in_context():
        text = text or translate(module)
        job = text, _tuned(machine, module, text), opt_level, assembly
        if not (_intrinsics(module) or imported_functions(module) or _MAY_ABORT.search(text)):
            try:
                return machines.compile_text(*job)
            except RuntimeError as refusal:
                raise _blame(module, machine, " ".join(str(refusal).split())) from None
        try:
            return call_isolated(machines.compile_text, *job)
        except ChildFailedError as failure:
            raise _blame(module, machine, str(failure)) from None


def linker_flags(triple: str) -> list[str]:
    if "apple" in triple:
        return ["-undefined", "dynamic_lookup"]
    # Pool threads sleep inside the library's code, so it must never be unloaded.
    return ["-Wl,-z,nodelete", "-Wl,-z,noexecstack", "-Wl,-Bsymbolic", "-lm", "-ldl", "-pthread"]


def link_shared_library(objects: Sequence[bytes], triple: str, path: Path) -> None:
    """Link with the C compiler that `CC` names. A failure leaves any old file at `path` whole."""
    cross_advice = f" (set CC to a C compiler for {triple})"
    compiler = shlex.split(os.environ.get("CC") or "cc")
    parent = path.parent.resolve(strict=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".tirx-") as folder:
        inputs = [Path(folder, f"{number}.o") for number in range(len(objects))]
        for file, content in zip(inputs, objects, strict=True):
            file.write_bytes(content)
        output = Path(folder, "library")
        command = [
            *compiler,
            "-shared",
            "-o",
            str(output),
            *map(str, inputs),
            *linker_flags(triple),
        ]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        except FileNotFoundError:
            raise OSError(
                f"exporting links with a C compiler, and '{compiler[0]}' was not found; set CC"
            ) from None
        if done.returncode:
            advice = "" if triple == llvm.get_process_triple() else cross_advice
            raise OSError(f"'{compiler[0]}' could not link the library{advice}:\n{done.stderr}")
        output.replace(path)
