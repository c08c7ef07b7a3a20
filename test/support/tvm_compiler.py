"""Running a program under TVM's own compiler."""

import numpy as np
import tvm_tirx


def run_in_tvm(program, *arguments, entry="main"):
    """Call a function, and give its result. TVM works on aligned copies, which are copied back."""
    library = tvm_tirx.tirx.compile(program, tvm_tirx.target.Target("llvm"))
    held = [tvm_tirx.runtime.tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]
    result = library[entry](*held)
    for argument, copy in zip(arguments, held, strict=True):
        if isinstance(argument, np.ndarray):
            argument[...] = copy.numpy()
    return result


def cuda_source(program):
    target = tvm_tirx.target.Target({"kind": "cuda", "arch": "sm_90"})
    return tvm_tirx.tirx.compile(program, target).mod.imports[0].inspect_source()
