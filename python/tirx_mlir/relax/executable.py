"""A model's bytecode joined with its kernels, to run in this process or to export."""

import ctypes
import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tvm
from tvm import relax

from tirx_lowering import ffi
from tirx_lowering.codegen import objects
from tirx_lowering.codegen.targets import Target
from tirx_mlir import jit
from tirx_mlir.library import Library, object_files
from tirx_mlir.relax.kernels import symbol_of

_loaded: dict[str, jit.LoadedCode] = {}
"""By a digest of the code. Nothing tells when the last virtual machine is done with a kernel."""


def _in_this_process(library: Library) -> Any:
    """A kernel as a module of TVM's, with no need for a linker."""
    prefix = f"tirx_{hashlib.sha256(library.compiled.code).hexdigest()}_"
    if prefix not in _loaded:
        register = ctypes.CDLL(None).TVMFFIEnvModRegisterSystemLibSymbol
        register.argtypes = ctypes.c_char_p, ctypes.c_void_p
        code = _loaded.setdefault(prefix, library.load_code())
        for name in library:
            symbol = ffi.ENTRY_PREFIX + prefix + name
            register(symbol.encode(), code.addresses[ffi.ENTRY_PREFIX + name])
    return tvm.runtime.system_lib(prefix)


class Executable(relax.VMExecutable):
    """What `relax.VirtualMachine` takes. `kernels` has the `Library` of each kernel, by name."""

    def __init__(
        self, model: Any, kernels: Mapping[str, Library], tvm_target: Any, target: Target
    ) -> None:
        self.kernels, self._tvm_target, self._target = kernels, tvm_target, target
        self._graph = model.clone()
        self._foreign = list(model.attrs.get("external_mods", ())) if model.attrs else []
        for name in kernels:
            self._graph[name] = relax.ExternFunc(symbol_of(model[name], name))
        runnable = () if target.missing_here else kernels.values()
        super().__init__(self._linked_with(list(map(_in_this_process, runnable))).mod)

    def _linked_with(self, modules: list[Any]) -> Any:
        graph = self._graph.with_attr("external_mods", [*self._foreign, *modules])
        return relax.build(graph, self._tvm_target, relax_pipeline=None)

    def jit(self, **options: Any) -> Any:
        self._target.check_runs_here()
        # TVM would link a library, for the sake of an empty C module that it adds itself.
        return super().jit(**options) if self._foreign else self.mod

    def export_library(self, file_name: str | os.PathLike[str], **options: Any) -> Any:
        """Write one shared library for `tvm.runtime.load_module`. The options are TVM's."""
        triple = self._target.machine.triple
        with tempfile.TemporaryDirectory() as folder:
            modules = []
            for number, code in enumerate(object_files(list(self.kernels.values()))):
                (path := Path(folder, f"{number}.o")).write_bytes(code)
                modules.append(tvm.runtime.load_static_library(str(path), []))
            if not (file := os.fspath(file_name)).endswith(".tar"):  # That holds unlinked objects.
                options["options"] = [*objects.linker_flags(triple), *options.get("options", ())]
            return self._linked_with(modules).export_library(file, **options)
