"""The table in which an entry point describes its parameters to `check_arguments`.

It has a header and then one record for each parameter. What the check finds goes into an array of
the same length, each parameter's at the position of its record.
"""

import enum
from dataclasses import dataclass

from tirx_dialect.dtype import UINT64
from tirx_lowering import ffi
from tirx_lowering.signature import Parameter, Signature

ANY = -(1 << 63)
"""For a size, stride or offset that may have any value."""


class Header(enum.IntEnum):
    COUNT = 0
    NOALIAS = 1
    LENGTH = 2


class Kind(enum.IntEnum):
    TENSOR = 0
    INTEGER = 1
    UINT64 = 2
    BOOL = 3
    FLOAT = 4
    HANDLE = 5


class Record(enum.IntEnum):
    """The words of a record. The shape is followed by as many strides."""

    KIND = 0
    LABEL = 1
    TYPE_TEXT = 2
    RANK = 3
    LEAST = 4
    GREATEST = 5
    DTYPE = 6
    ELEMENT_BYTES = 7
    ALIGNMENT = 8
    ROW_MAJOR = 9
    WRITTEN = 10
    OFFSET = 11
    DEVICE_TYPE = 12
    SHAPE = 13


class Found(enum.IntEnum):
    """The words that the check fills in. An empty tensor's byte range is empty."""

    VALUE = 0
    OFFSET = 1
    LOW_ADDRESS = 2
    HIGH_ADDRESS = 3
    DEVICE = 4
    SHAPE = Record.SHAPE


def _kind(parameter: Parameter) -> Kind:
    dtype = parameter.dtype
    if parameter.geometry is not None:
        return Kind.TENSOR
    if dtype.is_integer:
        return Kind.UINT64 if dtype == UINT64 else Kind.INTEGER
    return Kind.BOOL if dtype.is_bool else Kind.FLOAT if dtype.is_float else Kind.HANDLE


def _record(parameter: Parameter, label: int, type_text: int, device_type: int) -> list[int]:
    dtype, geometry = parameter.dtype, parameter.geometry
    fields = {Record.KIND: int(_kind(parameter)), Record.LABEL: label, Record.TYPE_TEXT: type_text}
    least, greatest = dtype.limits
    fields |= {Record.LEAST: least, Record.GREATEST: min(greatest, (1 << 63) - 1)}
    extents: list[int] = []
    if geometry is not None:
        offset, *extents = (
            ANY if known is None else known
            for known in (geometry.offset, *geometry.sizes, *geometry.strides)
        )
        fields |= {
            Record.RANK: len(geometry.sizes),
            Record.DTYPE: dtype.dlpack_word,
            Record.ELEMENT_BYTES: dtype.byte_size,
            Record.ALIGNMENT: dtype.bits // 8,
            Record.ROW_MAJOR: geometry.row_major,
            Record.WRITTEN: parameter.written,
            Record.OFFSET: offset,
            Record.DEVICE_TYPE: device_type,
        }
    return [fields.get(Record(field), 0) for field in range(Record.SHAPE)] + extents


@dataclass
class ArgumentTable:
    words: list[int]
    text: bytes
    """The signature, then each label and type, each ending in a zero byte. Records give offsets."""
    starts: list[int]

    @staticmethod
    def of(signature: Signature) -> "ArgumentTable":
        text = bytearray()

        def add_text(string: str) -> int:
            start = len(text)
            text.extend(string.replace("\0", "\\0").encode() + b"\0")
            return start

        add_text(str(signature))
        device_type = ffi.CUDA_DEVICE if signature.on_device else ffi.CPU_DEVICE
        words, starts = [len(signature.parameters), int(signature.noalias)], []
        for parameter in signature.parameters:
            starts.append(len(words))
            label, type_text = add_text(parameter.label), add_text(parameter.type_text)
            words += _record(parameter, label, type_text, device_type)
        return ArgumentTable(words, bytes(text), starts)
