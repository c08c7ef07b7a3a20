"""Checking a GPU kernel without a GPU: run it on the CPU, and assemble it for NVIDIA's."""

import contextlib

import pytest

import tirx_mlir
from kernels import run
from tirx_lowering.codegen.ptx_toolkit import ToolkitMissingError


def assemble(program, architecture="sm_90"):
    """A program's PTX, which ptxas has accepted. Without ptxas, the rest of the test is skipped."""
    try:
        return tirx_mlir.compile(program, f"cuda:{architecture}").ptx
    except ToolkitMissingError as missing:
        pytest.skip(str(missing))


def run_and_assemble(program, *arguments, architecture="sm_90", holding=""):
    """Run a program on the CPU. If there is a ptxas, it must accept PTX that holds some text."""
    run(program, *arguments)
    with contextlib.suppress(ToolkitMissingError):
        assert holding in tirx_mlir.compile(program, f"cuda:{architecture}").ptx
