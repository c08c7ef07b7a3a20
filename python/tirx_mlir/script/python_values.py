"""Dtypes and numbers, as Python and numpy give them."""

import numbers

from tirx_dialect.dtype import DType
from tirx_mlir.script.nodes import error


class DTypeName(str):
    """A dtype as a string, such as `float32x4`."""

    @property
    def bits(self) -> int:
        return parsed_dtype(self).bits

    @property
    def lanes(self) -> int:
        return parsed_dtype(self).lanes


def parsed_dtype(name: object) -> DType:
    if isinstance(name, type):  # Such as `np.float32`.
        name = name.__name__
    try:
        return DType.parse(str(name))
    except ValueError as refusal:
        raise error(str(refusal)) from None


def is_numpy_dtype(held: object) -> bool:
    """Whether it is like `np.float32`, or like an array's dtype."""
    module = (held if isinstance(held, type) else type(held)).__module__
    return module == "numpy.dtypes" or (isinstance(held, type) and module in ("numpy", "ml_dtypes"))


def plain_number(value: object) -> float | None:
    """A number of Python or numpy as a bool, an int or a float. None for anything else."""
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, numbers.Integral):
        return value if isinstance(value, bool) else int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def described(value: object) -> str:
    """A value in a message. TVM's own objects print just as ours are written."""
    is_tvms = type(value).__module__.partition(".")[0] in ("tvm", "tvm_tirx")
    return f"{value!r}" + ", which is TVM's; take every `T` from tirx_mlir.script" * is_tvms
