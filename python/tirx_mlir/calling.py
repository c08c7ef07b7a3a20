"""Calling an entry point from Python, also with the arrays that plain DLPack turns away."""

import ctypes
from collections.abc import Callable
from typing import Any

from tirx_dialect.dtype import DType
from tirx_lowering.ffi import DLTensor
from tirx_lowering.signature import Parameter, Signature

_VERSIONED_HEADER_BYTES = 32
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _adapt(argument: Any, parameter: Parameter, signature: Signature) -> Any:
    """A read-only numpy array, or one of an `ml_dtypes` dtype, as a tensor on the same memory."""
    import numpy as np
    import tvm_ffi

    if not isinstance(argument, np.ndarray):
        return argument
    if not argument.flags.writeable and (parameter.written or parameter.escapes):
        verb = "writes it" if parameter.written else "passes it to code that may write it"
        raise ValueError(signature.complaint(parameter, f"is read-only, but the function {verb}"))
    try:
        dtype = DType.parse(argument.dtype.name if argument.dtype.isnative else argument.dtype.str)
    except ValueError:
        problem = f"has the dtype {argument.dtype} but must be {parameter.type_text}"
        raise TypeError(signature.complaint(parameter, problem)) from None
    try:
        capsule = argument.view(f"u{argument.itemsize}").__dlpack__(max_version=(1, 0))
    except BufferError as error:
        raise ValueError(signature.complaint(parameter, f"cannot be passed ({error})")) from None
    tensor = _capsule_pointer(capsule, b"dltensor_versioned") + _VERSIONED_HEADER_BYTES
    ctypes.c_uint32.from_address(tensor + DLTensor.DTYPE).value = dtype.dlpack_word
    return tvm_ffi.from_dlpack(capsule)


def make_callable(address: int, signature: Signature, owner: object) -> Callable[..., Any]:
    """The entry point at `address` as a Python function, which keeps `owner` alive."""
    import tvm_ffi

    packed = tvm_ffi.Function.__from_extern_c__(address, keep_alive_object=owner)

    def call(*arguments: Any) -> Any:
        try:
            return packed(*arguments)
        except BufferError as error:
            # TVM-FFI marks an error that came from inside the call, which must not run twice.
            if hasattr(error, "__tvm_ffi_error__"):
                raise
        if len(arguments) != len(signature.parameters):
            return packed(*[None] * len(arguments))
        return packed(*map(_adapt, arguments, signature.parameters, [signature] * len(arguments)))

    call.__name__ = call.__qualname__ = signature.name
    call.__doc__ = str(signature)
    return call
