"""LLVM's optimiser and back ends, through llvmlite. Nothing here needs MLIR."""

import functools
import re
from dataclasses import dataclass

import llvmlite.binding as llvm

from tirx_lowering.codegen import FINISHED_LOOPS

_COUNTED_ALLOCA = re.compile(r"(\n  %\d+ = alloca )(\w+), i64 (\d+)")


@dataclass(frozen=True)
class Machine:
    """A processor, as LLVM names it."""

    triple: str
    cpu: str
    features: str = ""


@functools.cache
def initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()


@functools.cache
def target_machine(machine: Machine, opt_level: int) -> llvm.TargetMachine:
    initialise()
    return llvm.Target.from_triple(machine.triple).create_target_machine(
        cpu=machine.cpu, features=machine.features, opt=opt_level, reloc="pic", codemodel="small"
    )


def parse(text: str, machine: Machine, context: llvm.ContextRef | None = None) -> llvm.ModuleRef:
    # A context of its own takes the module's types and constants with it when it goes.
    module = llvm.parse_assembly(text, context=context or llvm.create_context())
    module.triple = machine.triple
    module.data_layout = str(target_machine(machine, 0).target_data)
    return module


def _run_once(
    passes: llvm.ModulePassManager, module: llvm.ModuleRef, builder: llvm.PassBuilder
) -> None:
    passes.run(module, builder)
    # llvmlite's own `close` never reaches this method, which would leak up to 75 kB a module.
    llvm.NewPassManager._dispose(passes)
    passes.detach()


def optimise(module: llvm.ModuleRef, machine: Machine, opt_level: int, slp: bool = True) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=opt_level)
    tuning.loop_vectorization, tuning.slp_vectorization = opt_level > 1, slp and opt_level > 1
    builder = llvm.create_pass_builder(target_machine(machine, opt_level), tuning)
    _run_once(builder.getModulePassManager(), module, builder)


def tidy(module: llvm.ModuleRef, machine: Machine, has_hot_loops: bool = False) -> None:
    """The few passes that code needs if it was written by hand, or if its loops are finished."""
    builder = llvm.create_pass_builder(
        target_machine(machine, 1), llvm.create_pipeline_tuning_options(speed_level=1)
    )
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_sroa_pass()
    if has_hot_loops:
        passes.add_dead_arg_elimination_pass()
        passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    if has_hot_loops:
        passes.add_loop_rotate_pass()
        passes.add_loop_unroll_pass()
        passes.add_simplify_cfg_pass()
    _run_once(passes, module, builder)


def compile_text(text: str, machine: Machine, opt_level: int, assembly: bool = False) -> bytes:
    """LLVM IR as an object file, or as assembly text."""
    is_finished = f'!{{!"{FINISHED_LOOPS}"}}' in text
    if is_finished:
        # SROA passes over an allocation with a count, and here no pass runs before it.
        text = _COUNTED_ALLOCA.sub(r"\1[\3 x \2]", text)
    module = parse(text, machine)
    module.verify()
    if is_finished:
        tidy(module, machine, has_hot_loops=True)
    else:
        optimise(module, machine, opt_level)
        try:
            module.verify()
        except RuntimeError:
            # LLVM 22's SLP vectoriser can put a use before its definition, and the back end aborts.
            optimise(module := parse(text, machine), machine, opt_level, slp=False)
    # LLVM's level-0 back end for x86 aborts on some shuffles of loads, and on some casts of bools.
    # Higher ones add a second scheduler, which finished loops do not gain by.
    back_end = target_machine(machine, 1 if is_finished else max(opt_level, 1))
    return bytes(
        back_end.emit_assembly(module).encode() if assembly else back_end.emit_object(module)
    )
