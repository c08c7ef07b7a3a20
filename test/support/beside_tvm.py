"""Running a program of apache-tvm through both compilers."""

import numpy as np
import tvm

import tirx_mlir


def numbers(*shape, dtype="int32"):
    """Small whole numbers, on which float arithmetic is exact in any order."""
    return np.random.default_rng(sum(shape)).integers(0, 9, shape).astype(dtype)


def after_passes(program, pipeline):
    module = tirx_mlir.from_tvm(program)
    tirx_mlir.run_passes(module, pipeline)
    return module


def assert_agrees_with_tvm(program, *arguments, reference=None):
    """All the arrays end up as TVM's build of the program, or of `reference`, leaves them."""
    theirs = [tvm.runtime.tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]
    tvm.tirx.build(program if reference is None else reference, "llvm")["main"](*theirs)
    tirx_mlir.compile(program)["main"](*arguments)
    for got, expected in zip(arguments, theirs, strict=True):
        if isinstance(got, np.ndarray):
            np.testing.assert_array_equal(got, expected.numpy())
    assert str(tirx_mlir.from_tvm(tvm.ir.save_json(program))) == str(tirx_mlir.from_tvm(program))
