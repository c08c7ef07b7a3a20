"""What compiling a program gives, and its form in the cache."""

import json
from dataclasses import dataclass
from typing import Any

from tirx_dialect.dtype import DType
from tirx_dialect.types import Geometry
from tirx_lowering.signature import Parameter, Signature


def _as_json(record: object) -> object:
    return str(record) if isinstance(record, DType) else vars(record)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(held) if isinstance(held, list) else held for name, held in fields.items()}


def _parameter(fields: dict[str, Any]) -> Parameter:
    geometry = fields["geometry"] and Geometry(**_with_tuples(fields["geometry"]))
    parsed = {"dtype": DType.parse(fields["dtype"]), "geometry": geometry}
    return Parameter(**_with_tuples(fields | parsed))


def _signature(fields: dict[str, Any]) -> Signature:
    return Signature(parameters=tuple(map(_parameter, fields.pop("parameters"))), **fields)


@dataclass(frozen=True)
class Compiled:
    code: bytes
    """An object file."""
    undefined: list[str]
    """The C functions that it calls."""
    signatures: dict[str, Signature]
    ptx: str = ""
    cubin: bytes = b""

    def to_bytes(self) -> bytes:
        """A line of JSON, then the object file and the cubin."""
        header = [len(self.code), self.undefined, self.signatures, self.ptx]
        return b"".join(
            [json.dumps(header, default=_as_json).encode(), b"\n", self.code, self.cubin]
        )

    @staticmethod
    def from_bytes(content: bytes) -> "Compiled":
        header, _, binaries = content.partition(b"\n")
        size, undefined, described, ptx = json.loads(header)
        signatures = {name: _signature(fields) for name, fields in described.items()}
        return Compiled(binaries[:size], undefined, signatures, ptx, binaries[size:])
