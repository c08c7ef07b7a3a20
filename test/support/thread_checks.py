"""Checking a GPU kernel on the CPU, in each way that it can be compiled."""

import numpy as np
from tvm_tirx.script import tirx as T

import tirx_mlir
from tirx_dialect.context import in_context
from tirx_lowering.codegen import targets

BUILDS = (("cpu", 3), ("cpu", 0), ("cpu:haswell", 3))


def sync():
    return T.gpu_storage_sync("shared")


def builds(program):
    """A program's libraries for the targets that this machine can run."""
    for target, opt_level in BUILDS:
        with in_context():
            can_run = not targets.resolve(target).missing_here
        if can_run:
            yield tirx_mlir.compile(program, target, opt_level)


def check(program, inputs, *expected, tolerance=0, fill=7):
    """Call `main` with the inputs and then one output like each expected array."""
    for library in builds(program):
        outputs = [np.full_like(array, fill, order="C") for array in expected]
        library["main"](*inputs, *outputs)
        for actual, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance)


def integers(*shape, low=-99, high=99):
    return np.random.default_rng(shape).integers(low, high, shape, dtype=np.int32)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)
