"""The one rule that makes the widths of integers agree."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import constant_integer


def check_fits(number: int, dtype: DType, what: str = "constant") -> None:
    least, greatest = dtype.limits
    if not least <= number <= greatest:
        raise CompileError.here(f"the {what} {number} does not fit in {dtype.scalar}")


def legalize_widths(
    integers: Sequence[ir.Value], dtype: DType | None = None, signed: Sequence[bool] | None = None
) -> list[ir.Value]:
    """Integers, or vectors of them, all at one width: that of `dtype`, or else of the widest.

    `dtype` is for what a variable decides, such as its loop's bounds. Each integer is extended as
    its entry in `signed` says, by default as signed. A constant that does not fit is refused.
    """
    widths = [types.bit_width(types.element(integer.type)) for integer in integers]
    bits = max(widths) if dtype is None else dtype.bits
    legal = []
    for integer, width, is_signed in zip(
        integers, widths, signed or [True] * len(widths), strict=True
    ):
        if dtype and width > bits and (known := constant_integer(integer)) is not None:
            check_fits(known if is_signed else known % (1 << width), dtype)
        legal.append(emit.resize(integer, types.integer(bits), signed=is_signed))
    return legal
