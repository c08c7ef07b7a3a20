"""Checking a program that apache-tvm has scheduled for a GPU, in every way that needs none."""

import inspect

import numpy as np
import tvm
from tvm import te
from tvm.s_tir import dlight

import tirx_mlir
from both_targets import assemble
from simulated_gpu import in_simulation

# TVM reads the whole stack for each of its tensor intrinsics, and for a frame that has no file
# `inspect` searches every module, which under pytest comes to minutes.
_NO_FILES = ("<ast>", "<frozen importlib._bootstrap>", "<frozen importlib._bootstrap_external>")
inspect.modulesbyfile.update(dict.fromkeys(_NO_FILES, "builtins"))

TARGET = tvm.target.Target({"kind": "cuda", "arch": "sm_90", "max_shared_memory_per_block": 49152})


def function_of(compute, *inputs, index_dtype="int64"):
    """The S-TIR of a TOPI expression over inputs, each a shape and a dtype."""
    tensors = [te.placeholder(*each, name=f"in{at}") for at, each in enumerate(inputs)]
    with TARGET:
        return te.create_prim_func([*tensors, compute(*tensors)], index_dtype)


def under_dlight(function, rule):
    with TARGET:
        module = dlight.ApplyDefaultSchedule(rule)(tvm.IRModule({"main": function}))
    assert module["main"].attrs["tirx.is_scheduled"]
    return module


def _aligned(array):
    """A copy that is aligned as a GPU's allocations are."""
    copy = np.from_dlpack(tvm.runtime.empty(array.shape, str(array.dtype)))
    copy[...] = array
    return copy


def check(program, inputs, expected, tolerance=0, *, simulate=True, sanitize=True):
    """Run on the CPU, plainly and with the race detector, and as CUDA's LLVM IR. Gives the PTX."""

    def compare(call):
        call(*map(_aligned, inputs), actual := _aligned(np.full_like(expected, 7)))
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)

    compare(tirx_mlir.compile(program)["main"])
    if sanitize:
        compare(tirx_mlir.compile(program, sanitize=True)["main"])
    ptx = assemble(program)
    if simulate:
        in_simulation(lambda run: compare(lambda *arguments: run(program, *arguments)))
    return ptx
