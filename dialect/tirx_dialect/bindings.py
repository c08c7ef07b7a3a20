"""The MLIR Python bindings. No other module names the wheel that supplies them."""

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

_c_api = ctypes.PyDLL(_mlirDialectsLLVM.__file__)
_text_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(
    ("mlirTranslateModuleToLLVMIRToString", _c_api)
)
_free_text = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("LLVMDisposeMessage", _c_api))
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def translate_module_to_llvmir(module: ir.Operation) -> str:
    """As the bindings' function of this name, which never frees the text that it gets."""
    text = _text_of(capsule_pointer(module._CAPIPtr, b"torch_mlir.ir.Operation._CAPIPtr"))
    try:
        return ctypes.string_at(text).decode()
    finally:
        _free_text(text)
