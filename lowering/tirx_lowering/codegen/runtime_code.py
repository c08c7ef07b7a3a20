"""The runtime as LLVM IR and as object code."""

import functools

import llvmlite.binding as llvm

from tirx_dialect.bindings import ir, translate_module_to_llvmir
from tirx_dialect.context import in_context
from tirx_lowering.codegen import machine as machines
from tirx_lowering.codegen import objects, targets
from tirx_lowering.codegen.machine import Machine
from tirx_lowering.runtime import names
from tirx_lowering.runtime.parts import FOR_THE_TARGET, SANITIZER, build_part, parts_defining


@functools.cache
def _text(part: str, target: targets.Target, is_exported: bool) -> str:
    # The check is inline assembly, which llvmlite reads only for this machine's architecture.
    is_checked = is_exported and target.is_x86 <= targets.host().is_x86
    features = target.features if is_checked else frozenset()
    with in_context():
        module = build_part(part, target.machine.triple, features)
        return str(translate_module_to_llvmir(module.operation))


@functools.cache
def runtime_object(part: str, target: targets.Target, *, is_exported: bool) -> bytes:
    """Most parts run on any CPU of the architecture."""
    # In this process, LLVM's optimising back end would take six times as long to save 60 ns a call.
    machine, level = Machine(target.machine.triple, ""), int(is_exported)
    if part in FOR_THE_TARGET:
        machine, level = target.machine, 2
    with in_context():
        module = machines.parse(_text(part, target, is_exported), machine)
        if part == SANITIZER:
            machines.optimise(module, machine, level)
        elif level:  # The plainest back end keeps every value on the stack, tidied or not.
            machines.tidy(module, machine)
        return bytes(machines.target_machine(machine, level).emit_object(module))


def with_runtime(module: ir.OpView, target: targets.Target) -> str:
    """A module's LLVM IR, with the runtime that it calls linked in as internal functions."""
    with in_context():
        context = llvm.create_context()
        linked = machines.parse(objects.translate(module), target.machine, context)
        for part in parts_defining(objects.undefined_symbols(module)):
            linked.link_in(machines.parse(_text(part, target, True), target.machine, context))
        for function in linked.functions:
            if function.name.startswith(names.PREFIX):
                function.linkage = "internal"
        return str(linked)
