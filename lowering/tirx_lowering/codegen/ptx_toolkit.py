"""NVIDIA's libdevice and ptxas, from the wheels of the `cuda` extra."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import llvmlite.binding as llvm

_SYMBOL = re.compile(r"@((?!llvm\.)[\w.$]+)")
_ASSEMBLY_ATTRIBUTES = re.compile(r"( asm .*) #\d+")
_NUMBERED = re.compile(r" #\d+|, !srcloc !\d+")
_LOOP_HINT = re.compile(r"!llvm\.loop !\d+")


class ToolkitMissingError(ImportError):
    """The `cuda` extra is not installed."""


class AssemblyError(Exception):
    """What ptxas said of PTX that it refused."""


@functools.cache
def _installed(distribution: str, file: str) -> Path:
    import importlib.metadata  # Slow, and a CPU's pipeline imports this module too.

    try:
        return Path(str(importlib.metadata.distribution(distribution).locate_file(file)))
    except importlib.metadata.PackageNotFoundError:
        problem = f"compiling for CUDA needs {distribution}: pip install 'tirx-mlir[cuda]'"
        raise ToolkitMissingError(problem) from None


def ptxas() -> Path:
    return _installed("nvidia-cuda-nvcc", "nvidia/cu13/bin/ptxas")


@functools.cache
def _libdevice() -> llvm.ModuleRef:
    path = _installed("nvidia-nvvm", "nvidia/cu13/nvvm/libdevice/libdevice.10.bc")
    return llvm.parse_bitcode(path.read_bytes(), context=llvm.create_context())


def libdevice_type(name: str) -> str | None:
    """The LLVM type of a libdevice function, if there is one of this name."""
    try:
        return str(_libdevice().get_function(name).global_value_type)
    except NameError:
        return None


@functools.cache
def _definition(name: str) -> str:
    """A function or a global as text that needs none of its module's numbered attributes."""
    if libdevice_type(name) is None:
        return next(str(held) for held in _libdevice().global_variables if held.name == name)
    text = str(_libdevice().get_function(name))
    inlining = "noinline" if "noinline" in text.partition("\n")[0] else "alwaysinline"
    text = _NUMBERED.sub("", _ASSEMBLY_ATTRIBUTES.sub(r"\1 nounwind memory(none)", text))
    # Each of libdevice's loop hints says to keep a slow path short.
    text = _LOOP_HINT.sub("!llvm.loop !0", text)
    return re.sub(r"^(define .*) \{$", rf"\1 {inlining} nounwind {{", text, flags=re.MULTILINE)


def libdevice_excerpt(functions: Iterable[str]) -> str:
    """A module of these functions and what they use. Linking all of libdevice takes 40 ms."""
    pending, texts = list(functions), dict[str, str]()
    while pending:
        if (name := pending.pop()) not in texts:
            texts[name] = _definition(name)
            pending += _SYMBOL.findall(texts[name])
    hints = ["!0 = distinct !{!0, !1}", '!1 = !{!"llvm.loop.unroll.disable"}']
    return "\n".join([*_struct_types(), *texts.values(), *hints])


@functools.cache
def _struct_types() -> list[str]:
    return [str(type_) for type_ in _libdevice().struct_types if type_.name]


def assemble(ptx: str, architecture: str) -> bytes:
    """PTX as a cubin."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.ptx").write_text(ptx, encoding="utf-8")
        command = [
            str(ptxas()),
            f"-arch={architecture}",
            "--register-usage-level=10",
            "kernels.ptx",
        ]
        done = subprocess.run(
            [*command, "-o", "kernels.cubin"],
            cwd=folder,
            capture_output=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise AssemblyError(done.stderr.strip() or f"ptxas died with status {done.returncode}")
        return Path(folder, "kernels.cubin").read_bytes()
