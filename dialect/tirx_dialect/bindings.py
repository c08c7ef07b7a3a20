"""The MLIR Python bindings. No other module names the wheel that supplies them."""

from torch_mlir import ir, rewrite
from torch_mlir._mlir_libs import _mlirDialectsTransform as transform
from torch_mlir._mlir_libs._mlir import globals as mlir_globals
from torch_mlir._mlir_libs._mlirDialectsLLVM import (
    FunctionType as LLVMFunctionType,
)
from torch_mlir._mlir_libs._mlirDialectsLLVM import (
    StructType as LLVMStructType,
)
from torch_mlir._mlir_libs._mlirDialectsLLVM import (
    translate_module_to_llvmir,
)
from torch_mlir.dialects import ext
from torch_mlir.passmanager import PassManager

__all__ = [
    "LLVMFunctionType",
    "LLVMStructType",
    "PassManager",
    "ext",
    "ir",
    "mlir_globals",
    "rewrite",
    "transform",
    "translate_module_to_llvmir",
]
