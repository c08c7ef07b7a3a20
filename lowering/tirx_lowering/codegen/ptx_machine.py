"""LLVM's NVPTX back end. Nothing here needs MLIR."""

import functools

import llvmlite.binding as llvm

from tirx_lowering.codegen import machine as machines
from tirx_lowering.codegen.machine import Machine

TRIPLE = "nvptx64-nvidia-cuda"


@functools.cache
def _initialise() -> None:
    """These are options of the whole process, but they change no other target's code."""
    machines.initialise()
    # Shared and local addresses in 32 bits, and libdevice's exact square root, as nvcc has them.
    llvm.set_option("tirx", "--nvptx-short-ptr")
    llvm.set_option("tirx", "--nvvm-reflect-add=__CUDA_PREC_SQRT=1")
    # An unrolling hint that cannot be followed is no reason to print a warning.
    llvm.set_option("tirx", "--opt-disable=transform-warning")


def compile_text(text: str, library: str, machine: Machine, opt_level: int) -> str:
    """The LLVM IR of kernels, and of the library functions that they call, as PTX."""
    _initialise()
    context = llvm.create_context()
    module = machines.parse(text, machine, context)
    if library:
        called = machines.parse(library, machine, context)
        defined = [function.name for function in called.functions if not function.is_declaration]
        module.link_in(called)
        for name in defined:
            module.get_function(name).linkage = "internal"
    module.verify()
    machines.optimise(module, machine, opt_level)
    return str(machines.target_machine(machine, opt_level).emit_assembly(module))
