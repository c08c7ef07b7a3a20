"""A compiled program: calling it, and exporting it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tirx_dialect.context import in_context
from tirx_lowering import ffi
from tirx_lowering.codegen import objects
from tirx_lowering.codegen.runtime_code import runtime_object
from tirx_lowering.codegen.targets import Target
from tirx_lowering.runtime import names
from tirx_lowering.runtime.parts import parts_defining
from tirx_mlir import jit
from tirx_mlir.calling import make_callable
from tirx_mlir.compiled import Compiled


class Library(Mapping[str, Callable[..., Any]]):
    """The entry functions of a compiled program, by name."""

    def __init__(self, compiled: Compiled, target: Target) -> None:
        self.signatures = compiled.signatures
        self.compiled, self.target = compiled, target
        self._functions: dict[str, Callable[..., Any]] = {}

    @property
    def ptx(self) -> str:
        """The PTX of the CUDA kernels; empty if there are none."""
        return self.compiled.ptx

    @property
    def cubin(self) -> bytes:
        """The machine code of the CUDA kernels; empty if there are none."""
        return self.compiled.cubin

    def load_code(self) -> jit.LoadedCode:
        """A fresh copy of the code in this process, with the address of each entry point."""
        self.target.check_runs_here()
        symbols = [ffi.ENTRY_PREFIX + name for name in self]
        symbols += [names.CUDA_MODULES + min(self)] * bool(self.cubin)
        return jit.LoadedCode(self.compiled.code, self.compiled.undefined, symbols)

    def _load(self) -> dict[str, Callable[..., Any]]:
        loaded = self.load_code()
        return {
            name: make_callable(loaded.addresses[ffi.ENTRY_PREFIX + name], signature, owner=loaded)
            for name, signature in self.signatures.items()
        }

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self.signatures:
            raise KeyError(f"no function '{name}'; the library has {', '.join(self)}")
        if not self._functions:
            with in_context():
                self._functions = self._functions or self._load()
        return self._functions[name]

    def __contains__(self, name: object) -> bool:
        return name in self.signatures

    def __iter__(self) -> Iterator[str]:
        return iter(self.signatures)

    def __len__(self) -> int:
        return len(self.signatures)

    def __getstate__(self) -> dict[str, object]:
        """Loaded functions belong to this process, so a copy loads its own."""
        return {**vars(self), "_functions": {}}

    def __repr__(self) -> str:
        listed = "; ".join(dict.fromkeys(map(str, self.signatures.values())))
        return f"<Library for {self.target.name}: {listed}>"

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a shared library for `tvm_ffi.load_module`, which needs no compiler to run."""
        files, triple = object_files([self]), self.target.machine.triple
        # A child forked meanwhile would hold the linker's pipes open, and keep us waiting.
        with in_context():
            objects.link_shared_library(files, triple, Path(path))


def object_files(libraries: Sequence[Library]) -> list[bytes]:
    """The code of libraries for one machine, and one copy of the runtime that they call."""
    parts = parts_defining([name for each in libraries for name in each.compiled.undefined])
    runtime = [runtime_object(part, libraries[0].target, is_exported=True) for part in parts]
    return [*(each.compiled.code for each in libraries), *runtime]
