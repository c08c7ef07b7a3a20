"""A compiled program: calling it, and exporting it."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tirx_dialect.context import in_context
from tirx_lowering import ffi
from tirx_lowering.codegen import objects
from tirx_lowering.codegen.targets import Target
from tirx_lowering.runtime.parts import parts_defining
from tirx_mlir import jit
from tirx_mlir.calling import make_callable
from tirx_mlir.compiled import Compiled


class Library(Mapping[str, Callable[..., Any]]):
    """The entry functions of a compiled program, by name."""

    def __init__(self, compiled: Compiled, target: Target) -> None:
        self.signatures = compiled.signatures
        self._compiled, self._target = compiled, target
        self._functions: dict[str, Callable[..., Any]] = {}

    @property
    def ptx(self) -> str:
        """The PTX of the CUDA kernels; empty if there are none."""
        return self._compiled.ptx

    @property
    def cubin(self) -> bytes:
        """The machine code of the CUDA kernels; empty if there are none."""
        return self._compiled.cubin

    def _load(self) -> dict[str, Callable[..., Any]]:
        if missing := self._target.missing_here:
            raise RuntimeError(
                f"code for '{self._target.name}' cannot run on this CPU, "
                f"which lacks {', '.join(missing)}"
            )
        symbols = {name: ffi.ENTRY_PREFIX + name for name in self}
        loaded = jit.LoadedCode(self._compiled.code, self._compiled.undefined, symbols.values())
        return {
            name: make_callable(loaded.addresses[symbols[name]], signature, owner=loaded)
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
        return f"<Library for {self._target.name}: {listed}>"

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a shared library for `tvm_ffi.load_module`, which needs no compiler to run."""
        machine = self._target.machine
        runtime = [
            objects.runtime_object(part, machine)
            for part in parts_defining(self._compiled.undefined)
        ]
        # A child forked meanwhile would hold the linker's pipes open, and keep us waiting.
        with in_context():
            objects.link_shared_library([self._compiled.code, *runtime], machine.triple, Path(path))
