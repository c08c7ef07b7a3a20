"""Compiled code in forms that other toolchains read. Each holds the runtime that it calls."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.traversal import body_of, name_of
from tirx_lowering.codegen import objects, targets
from tirx_lowering.codegen.ptx import DeviceCode, embed_kernels
from tirx_lowering.codegen.runtime_code import with_runtime
from tirx_mlir.compiler import lower


@dataclass(frozen=True)
class Artifacts:
    """A module of the llvm dialect, and how to compile it."""

    module: ir.OpView
    target: targets.Target
    opt_level: int
    kernels: DeviceCode | None = None

    @staticmethod
    def of(module: ir.Module, target: str = "cpu", opt_level: int = 3) -> "Artifacts":
        """Lowers the module, unless it is in the llvm dialect already."""
        root = module.operation.opview
        with in_context():
            is_lowered = all(
                name_of(op).startswith(("llvm.", "gpu.module")) for op in body_of(root).operations
            )
        if not is_lowered:
            root = lower(module, target, opt_level).module
        kernels = embed_kernels(root, opt_level)
        return Artifacts(root, targets.resolve(target), opt_level, kernels)

    def ptx(self) -> bytes:
        if self.kernels is None:
            raise ValueError("the program has no CUDA kernel, or the target is not cuda")
        return self.kernels.ptx.encode()

    def _text(self) -> str:
        return with_runtime(self.module, self.target)

    def llvm_ir(self) -> bytes:
        """LLVM IR, before LLVM's optimiser."""
        return self._text().encode()

    def assembly(self) -> bytes:
        return objects.emit_code(
            self.module, self.target.machine, self.opt_level, self._text(), assembly=True
        )

    def object_file(self) -> bytes:
        return objects.emit_code(self.module, self.target.machine, self.opt_level, self._text())

    def shared_library(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "library")
            objects.link_shared_library([self.object_file()], self.target.machine.triple, path)
            return path.read_bytes()
