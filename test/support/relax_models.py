"""Building small Relax models, and running them on numpy arrays."""

import numpy as np
import tvm
from tvm import relax


def model_of(build, *types):
    """A module whose `main` gives `build` of its parameters. Each type is a shape and a dtype."""
    builder = relax.BlockBuilder()
    inputs = [relax.Var(f"x{i}", relax.TensorType(*type_)) for i, type_ in enumerate(types)]
    with builder.function("main", inputs):
        with builder.dataflow():
            output = builder.emit_output(build(*inputs))
        builder.emit_func_output(output)
    return builder.get()


def run_model(executable, *arrays):
    """The outputs of `main`, as a list of arrays."""
    result = relax.VirtualMachine(executable, tvm.cpu())["main"](*map(tvm.runtime.tensor, arrays))
    outputs = [result] if isinstance(result, tvm.runtime.Tensor) else result
    return [np.asarray(output.numpy()) for output in outputs]
