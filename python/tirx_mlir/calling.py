"""Calling an entry point from Python, also with the arrays that plain DLPack turns away."""

import contextlib
import ctypes
import functools
from collections.abc import Callable
from typing import Any

from tirx_dialect.bindings import capsule_pointer
from tirx_dialect.dtype import DType
from tirx_lowering.ffi import DLTensor
from tirx_lowering.signature import Parameter, Signature
from tirx_mlir.native_calling import make_builtin

_VERSIONED_HEADER_BYTES = 32


def _adapt(argument: Any, parameter: Parameter, signature: Signature) -> Any:
    """A read-only numpy array, or one of an `ml_dtypes` dtype, as a tensor on the same memory."""
    import numpy as np
    import tvm_ffi

    if not isinstance(argument, np.ndarray):
        return argument
    if parameter.geometry is None and not parameter.dtype.is_handle:
        problem = f"must be {parameter.type_text}, not an array"
        raise TypeError(signature.complaint(parameter, problem))
    if not argument.flags.writeable and parameter.may_be_written:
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
    tensor = capsule_pointer(capsule, b"dltensor_versioned") + _VERSIONED_HEADER_BYTES
    ctypes.c_uint32.from_address(tensor + DLTensor.DTYPE).value = dtype.dlpack_word
    return tvm_ffi.from_dlpack(capsule)


def _as_python_scalar(argument: Any, parameter: Parameter) -> Any:
    """TVM-FFI takes `np.bool_` and `ml_dtypes` scalars for objects, and keeps a huge int an int."""
    if parameter.geometry is not None:
        return argument
    import numpy as np

    if isinstance(argument, np.generic):
        argument = argument.item()
    if parameter.dtype.is_float and isinstance(argument, int):
        with contextlib.suppress(OverflowError):
            return float(argument)
    return argument


def _make_general(address: int, signature: Signature, owner: object) -> Callable[..., Any]:
    """A function that takes whatever TVM-FFI does, and every numpy array and scalar."""

    @functools.cache
    def packed_function() -> Callable[..., Any]:
        import tvm_ffi

        return tvm_ffi.Function.__from_extern_c__(address, keep_alive_object=owner)

    parameters, count = signature.parameters, len(signature.parameters)
    has_scalars = any(parameter.geometry is None for parameter in parameters)

    def call(*arguments: Any) -> Any:
        packed = packed_function()
        if len(arguments) != count:
            return packed(*[None] * len(arguments))
        if has_scalars:
            arguments = tuple(map(_as_python_scalar, arguments, parameters))
        try:
            return packed(*arguments)
        except BufferError as error:
            # TVM-FFI marks an error that came from inside the call, which must not run twice.
            if hasattr(error, "__tvm_ffi_error__"):
                raise
        return packed(*map(_adapt, arguments, parameters, [signature] * count))

    call.__name__ = call.__qualname__ = signature.name
    call.__doc__ = str(signature)
    return call


def make_callable(address: int, signature: Signature, owner: object) -> Callable[..., Any]:
    """The entry point at `address` as a Python function, which keeps `owner` alive."""
    return make_builtin(address, signature, _make_general(address, signature, owner))
