"""The MLIR Python bindings. No other module names the wheel that supplies them."""

import contextlib
import ctypes

from torch_mlir import ir, rewrite
from torch_mlir._mlir_libs import _mlirDialectsLLVM
from torch_mlir._mlir_libs import _mlirDialectsTransform as transform
from torch_mlir._mlir_libs._mlir import globals as mlir_globals
from torch_mlir._mlir_libs._mlirDialectsLLVM import (
    FunctionType as LLVMFunctionType,
)
from torch_mlir._mlir_libs._mlirDialectsLLVM import (
    StructType as LLVMStructType,
)
from torch_mlir.dialects import ext
from torch_mlir.passmanager import PassManager

__all__ = [
    "LLVMFunctionType",
    "LLVMStructType",
    "PassManager",
    "capsule_pointer",
    "ext",
    "ir",
    "mlir_globals",
    "rewrite",
    "transform",
    "translate_module_to_llvmir",
]

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_c_api = ctypes.PyDLL(_mlirDialectsLLVM.__file__)


def _call_c(name: str, *pointers: int) -> int:
    function = getattr(_c_api, name)
    function.restype = ctypes.c_void_p
    return function(*map(ctypes.c_void_p, pointers)) or 0


def translate_module_to_llvmir(module: ir.Operation) -> str | None:
    """The bindings' function of this name leaks its text, and crashes where this gives None."""
    op = capsule_pointer(module._CAPIPtr, b"torch_mlir.ir.Operation._CAPIPtr")
    with contextlib.ExitStack() as cleanup:
        context = _call_c("LLVMContextCreate")
        cleanup.callback(_call_c, "LLVMContextDispose", context)
        if not (translated := _call_c("mlirTranslateModuleToLLVMIR", op, context)):
            return None
        text = _call_c("LLVMPrintModuleToString", translated)
        cleanup.callback(_call_c, "LLVMDisposeMessage", text)
        return ctypes.string_at(text).decode()
