"""Making the CPython builtin through which calls on numpy arrays skip Python and DLPack."""

import ctypes
import functools
import struct
from collections.abc import Callable
from typing import Any, cast

from tirx_lowering.runtime import names, python_entry
from tirx_lowering.runtime.python_entry import Plan, Step
from tirx_lowering.signature import Parameter, Signature
from tirx_mlir import jit

_METH_FASTCALL = 0x80
_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_char_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


@functools.cache
def _replay_function() -> Callable[..., object]:
    import tvm_ffi

    return tvm_ffi.Function.__from_extern_c__(jit.runtime_address(names.REPLAY_OUTCOME))


def _replay(*outcome: int) -> object:
    return _replay_function()(*outcome)


@functools.cache
def _numpy_dtype(name: str) -> object:
    """The object that arrays of a dtype share, kept alive; None if numpy has no such dtype."""
    import numpy as np

    return np.dtype(name) if name in np.sctypeDict else None


def _rank(parameter: Parameter) -> int:
    return len(parameter.geometry.sizes) if parameter.geometry else 0


def _step(parameter: Parameter) -> list[int]:
    dtype = parameter.dtype
    fields = {
        Step.NUMPY_DTYPE: id(_numpy_dtype(str(dtype)) if parameter.geometry else None),
        Step.RANK: _rank(parameter),
        Step.FLAGS: python_entry.ARRAY_IS_WRITEABLE * parameter.may_be_written,
        Step.DLPACK_DTYPE: dtype.dlpack_word,
        Step.LOG2_BYTES: dtype.byte_size.bit_length() - 1,
    }
    return [fields[Step(field)] for field in range(Step.WORDS)]


def _plan(address: int, signature: Signature, general: object) -> bytes:
    import numpy as np

    objects = {
        Plan.GENERAL_CALL: general,
        Plan.REPLAY: _replay,
        Plan.NONE: None,
        Plan.TRUE: True,
        Plan.BOOL_TYPE: bool,
        Plan.INT_TYPE: int,
        Plan.FLOAT_TYPE: float,
        Plan.ARRAY_TYPE: np.ndarray,
    }
    fields = {field: id(held) for field, held in objects.items()}
    fields |= {Plan.ENTRY: address, Plan.COUNT: len(signature.parameters)}
    words = [fields[Plan(field)] for field in range(Plan.STEPS)]
    words += [word for parameter in signature.parameters for word in _step(parameter)]
    return struct.pack(f"{len(words)}Q", *words)


def _address(text: bytes) -> int | None:
    return ctypes.cast(ctypes.c_char_p(text), ctypes.c_void_p).value


def make_builtin(
    address: int, signature: Signature, general: Callable[..., Any]
) -> Callable[..., Any]:
    """A faster `general`, which must call the entry point at `address` and keep it loaded."""
    room = sum(python_entry.tensor_words(_rank(each)) for each in signature.parameters)
    if len(signature.parameters) > python_entry.MAX_ARGUMENTS or room > python_entry.TENSOR_WORDS:
        return general
    name, doc = signature.name.encode(), str(signature).encode()
    function = jit.runtime_address(names.CALL_FROM_PYTHON)
    # A `PyMethodDef`. The collector may empty a ctypes struct before the builtin dies; not bytes.
    definition = struct.pack("PPiP", _address(name), function, _METH_FASTCALL, _address(doc))
    held = (_plan(address, signature, general), general, definition, name, doc)
    return cast(Callable[..., Any], _new_builtin(definition, held, None))
