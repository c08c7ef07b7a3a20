"""TIRx dtypes, and the MLIR types that hold them."""

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from tirx_dialect import types
from tirx_dialect.bindings import ir


class _Scalar(NamedTuple):
    mlir: str
    dlpack_code: int
    bits: int


_WIDTHS = (8, 16, 32, 64)
_SCALARS = {
    **{f"int{bits}": _Scalar(f"i{bits}", 0, bits) for bits in _WIDTHS},
    **{f"uint{bits}": _Scalar(f"i{bits}", 1, bits) for bits in _WIDTHS},
    **{f"float{bits}": _Scalar(f"f{bits}", 2, bits) for bits in _WIDTHS[1:]},
    "handle": _Scalar("!llvm.ptr", 3, 64),
    "bfloat16": _Scalar("bf16", 4, 16),
    "bool": _Scalar("i1", 6, 8),
    "float8_e3m4": _Scalar("f8E3M4", 7, 8),
    "float8_e4m3": _Scalar("f8E4M3", 8, 8),
    "float8_e4m3b11fnuz": _Scalar("f8E4M3B11FNUZ", 9, 8),
    "float8_e4m3fn": _Scalar("f8E4M3FN", 10, 8),
    "float8_e4m3fnuz": _Scalar("f8E4M3FNUZ", 11, 8),
    "float8_e5m2": _Scalar("f8E5M2", 12, 8),
    "float8_e5m2fnuz": _Scalar("f8E5M2FNUZ", 13, 8),
    "float8_e8m0fnu": _Scalar("f8E8M0FNU", 14, 8),
}
MAX_LANES = 1024


@dataclass(frozen=True)
class DType:
    """A scalar type with its signedness, and a number of lanes. `handle` is any pointer."""

    scalar: str
    lanes: int = 1

    @staticmethod
    @functools.cache
    def parse(name: str) -> "DType":
        """The dtype that TVM spells `name`, such as `float32x4`. Raises ValueError for others."""
        parts = re.fullmatch(r"(.+?)(?:(xvscale)?x([1-9]\d*))?", name)
        if parts is None or parts[1] not in _SCALARS or name.endswith("vscalex1"):
            raise ValueError(f"the dtype '{name}' is not supported")
        lanes = types.Scalable(parts[3]) if parts[2] else int(parts[3] or 1)
        if lanes > MAX_LANES:
            raise ValueError(f"the dtype '{name}' has more than {MAX_LANES} lanes")
        return DType(parts[1], lanes)

    @staticmethod
    def signed_for(type_: ir.Type) -> "DType | None":
        """The dtype that a bare MLIR type stands for. Integers count as signed."""
        spelling = str(types.element(type_)).replace("index", "i64")
        names = (name for name, scalar in _SCALARS.items() if scalar.mlir == spelling)
        return next((DType(name, types.lanes(type_)) for name in names), None)

    def __str__(self) -> str:
        scale = "xvscale" * self.is_scalable
        return self.scalar if self.lanes == 1 else f"{self.scalar}{scale}x{self.lanes}"

    def with_lanes(self, lanes: int) -> "DType":
        return DType(self.scalar, lanes)

    @property
    def bits(self) -> int:
        """The bits that one lane takes in memory."""
        return _SCALARS[self.scalar].bits

    @property
    def byte_size(self) -> int:
        return self.bits // 8 * self.lanes

    @property
    def dlpack_word(self) -> int:
        """The four bytes of a `DLDataType`, read as one little-endian integer."""
        return _SCALARS[self.scalar].dlpack_code | self.bits << 8 | self.lanes << 16

    @property
    def is_scalable(self) -> bool:
        return isinstance(self.lanes, types.Scalable)

    @property
    def is_bool(self) -> bool:
        return self.scalar == "bool"

    @property
    def is_handle(self) -> bool:
        return self.scalar == "handle"

    @property
    def is_float(self) -> bool:
        return "float" in self.scalar

    @property
    def is_signed(self) -> bool:
        return self.scalar.startswith("int")

    @property
    def is_integer(self) -> bool:
        return "int" in self.scalar

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer dtype."""
        return types.integer_limits(self.bits, signed=self.is_signed)

    @property
    def type(self) -> ir.Type:
        """The type of an SSA value of this dtype."""
        return types.with_lanes(types.parse(_SCALARS[self.scalar].mlir), self.lanes)

    @property
    def stored(self) -> "DType":
        """What memory holds: a bool takes a whole byte."""
        return DType("uint8", self.lanes) if self.is_bool else self

    @property
    def trailing_extent(self) -> int:
        """The lanes that a memref spreads over a last dimension. Scalable ones stay a vector."""
        return 1 if self.is_scalable else self.lanes


BOOL, HANDLE = DType("bool"), DType("handle")
INT32, INT64 = DType("int32"), DType("int64")
UINT8, UINT32, UINT64 = DType("uint8"), DType("uint32"), DType("uint64")
FLOAT32, FLOAT64 = DType("float32"), DType("float64")
