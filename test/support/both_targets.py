"""Checking a GPU kernel without a GPU: run it on the CPU, and assemble it for NVIDIA's."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import tirx_mlir
from kernels import run


def assemble(program, architecture="sm_90"):
    """A program's PTX, which ptxas has accepted if it is installed."""
    ptx = tirx_mlir.compile(program, f"cuda:{architecture}").ptx
    if ptxas := shutil.which("ptxas"):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernel.ptx").write_text(ptx)
            command = [ptxas, f"-arch={architecture}", "-O0", "kernel.ptx"]
            outcome = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert outcome.returncode == 0, outcome.stderr
    return ptx


def run_and_assemble(program, *arguments, architecture="sm_90"):
    """Run a program on the CPU, and give its PTX."""
    run(program, *arguments)
    return assemble(program, architecture)
