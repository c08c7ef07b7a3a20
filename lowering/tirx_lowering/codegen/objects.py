"""From an llvm-dialect module to LLVM IR, object code and shared libraries."""

import functools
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
from tirx_dialect.traversal import body_of, name_of
from tirx_lowering.codegen import machine as machines
from tirx_lowering.codegen.isolation import ChildFailedError, call_isolated
from tirx_lowering.codegen.llvm_text import allow_negative_indices, downgrade
from tirx_lowering.codegen.machine import Machine
from tirx_lowering.cpu.interleaving import HAS_SCALAR_COPIES
from tirx_lowering.llvm.legality import refuse_ops
from tirx_lowering.llvm.linkage import INTRINSIC_PREFIX
from tirx_lowering.runtime import names
from tirx_lowering.runtime.parts import SANITIZER, build_part, parts_defining

_STAND_IN = re.escape(f"@{INTRINSIC_PREFIX}")
# LLVM's parser itself declares, checks and mangles an intrinsic that has no declaration.
_INTRINSIC = re.compile(
    rf'("[^"]*")|^declare [^"\n]*{_STAND_IN}.*|({_STAND_IN}\d+\.)', re.MULTILINE
)


def translate(
    module: ir.OpView, dialects: tuple[str, ...] = ("llvm.",), processor: str = "a CPU"
) -> str:
    """A module of the llvm dialect alone, as LLVM IR that llvmlite and LLVM 22 read."""
    with in_context(), mlir_errors_as_compile_errors():
        # The translation crashes on whatever it cannot translate.
        refuse_ops(
            module,
            lambda name: not name.startswith(dialects),
            f"cannot be compiled for {processor}",
        )
        module.operation.verify()
        text = allow_negative_indices(downgrade(translate_module_to_llvmir(module.operation)))
        return (
            _INTRINSIC.sub(lambda match: match[1] or "@" * bool(match[2]), text)
            if _intrinsics(module)
            else text
        )


def _declarations(module: ir.OpView) -> dict[str, ir.Location]:
    return {
        symbol_name(op): op.location
        for op in body_of(module).operations
        if name_of(op) == "llvm.func" and symbols.is_declaration(op)
    }


def undefined_symbols(module: ir.OpView) -> dict[str, ir.Location]:
    """The C functions that a module calls, each with the place of a call to it."""
    declared = _declarations(module).items()
    return {name: place for name, place in declared if not name.startswith(INTRINSIC_PREFIX)}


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
        if not (intrinsics := _intrinsics(module)):
            return machines.compile_text(*job)
        try:
            # LLVM aborts on an intrinsic that the CPU lacks.
            return call_isolated(machines.compile_text, *job)
        except ChildFailedError as failure:
            complaint = str(failure)
            name = max(intrinsics, key=lambda name: len(name) * (name in complaint))
            problem = f"LLVM cannot compile this call to '{name}' for the CPU '{machine.cpu}'"
            raise CompileError.at(intrinsics[name], f"{problem}: {complaint}") from None


@functools.cache
def runtime_text(part: str, triple: str) -> str:
    with in_context():
        return str(translate_module_to_llvmir(build_part(part, triple).operation))


@functools.cache
def runtime_object(part: str, target: Machine, opt_level: int = 1) -> bytes:
    """A part of the runtime. All but the sanitizer's run on any CPU of the architecture."""
    triple = target.triple
    machine = target if part == SANITIZER else Machine(triple, "")
    with in_context():
        module = machines.parse(runtime_text(part, triple), machine)
        if part == SANITIZER:
            machines.optimise(module, machine, opt_level := 2)
        else:
            machines.tidy(module, machine)
        return bytes(machines.target_machine(machine, opt_level).emit_object(module))


def with_runtime(module: ir.OpView, text: str, machine: Machine) -> str:
    """`text` with the runtime that it calls linked in, as internal functions."""
    with in_context():
        needed = undefined_symbols(module)
        context = llvm.create_context()
        linked = machines.parse(text, machine, context)
        for part in parts_defining(needed):
            linked.link_in(machines.parse(runtime_text(part, machine.triple), machine, context))
        for function in linked.functions:
            if function.name.startswith(names.PREFIX):
                function.linkage = "internal"
        return str(linked)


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
