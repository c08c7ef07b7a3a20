"""Making, loading and saving the arrays that a kernel takes."""

import importlib
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tirx_lowering.signature import Parameter

Array = NDArray[Any]


def numpy_dtype(parameter: Parameter) -> np.dtype[Any]:
    name = parameter.dtype.scalar
    if parameter.dtype.lanes > 1 or parameter.dtype.is_handle:
        raise ValueError(f"{parameter.label} holds {parameter.dtype}, which numpy cannot")
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    try:
        dtype: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ModuleNotFoundError:
        raise ValueError(f"{parameter.label} holds {name}, which needs ml_dtypes") from None
    return dtype


def random(
    parameter: Parameter, shape: tuple[int, ...], generator: np.random.Generator, bound: int
) -> Array:
    """Floats from 0 to 1. Integers are from 1 to below `bound`, to suit as indices and divisors."""
    if parameter.dtype.is_integer:
        return generator.integers(1, max(bound, 2), shape, numpy_dtype(parameter))
    values = generator.random(shape, np.float32)
    return np.asarray(values < 0.5 if parameter.dtype.is_bool else values, numpy_dtype(parameter))


def laid_out(array: Array, parameter: Parameter) -> Array:
    """A copy of the array with the constant strides of the parameter, and otherwise row-major."""
    dense = np.array(array, array.dtype.newbyteorder("="), order="C")
    geometry = parameter.geometry
    if geometry is None or geometry.row_major or len(geometry.sizes) != dense.ndim:
        return dense
    strides = list(geometry.strides)
    reach = sum(abs(s) * (n - 1) for s, n in zip(strides, dense.shape, strict=True) if s and n)
    steps = [0] * dense.ndim
    for axis in reversed(range(dense.ndim)):
        stride = strides[axis]
        steps[axis] = reach + 1 if stride is None else stride
        reach += (reach + 1) * max(dense.shape[axis] - 1, 0) if stride is None else 0
    start = sum(-s * (n - 1) for s, n in zip(steps, dense.shape, strict=True) if s < 0 and n)
    storage = np.zeros(reach + 1, dense.dtype)[start:]
    view = np.lib.stride_tricks.as_strided(
        storage, dense.shape, [s * dense.itemsize for s in steps]
    )
    view[...] = dense
    return view


def load(path: str, parameter: Parameter) -> Array:
    """A `.npy` file. It holds bfloat16 and float8 as raw bytes, which get the parameter's dtype."""
    with open(path, "rb") as file:
        try:
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: not a valid .npy file ({error})") from None
    wanted = numpy_dtype(parameter)
    return array.view(wanted) if array.dtype == _as_stored(wanted) else array


def _as_stored(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isbuiltin == 1 else np.dtype(f"V{dtype.itemsize}")


def as_npy(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array.view(_as_stored(np.dtype(array.dtype.type))))
    return stream.getvalue()
