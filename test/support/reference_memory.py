"""Tensors for the reference evaluator, which check every access."""

import math
from dataclasses import dataclass

import numpy as np

from reference_numbers import UndefinedError, is_float


def split_dtype(type_):
    """The scalar dtype and the lanes of a TVM type."""
    scalar, _, lanes = str(type_.dtype).partition("x")
    return scalar, int(lanes or 1)


@dataclass(frozen=True)
class Pointer:
    """`written` has a byte for each of `memory`, or is None if all of it holds values."""

    memory: np.ndarray
    written: bytearray | None
    offset: int = 0


class Tensor:
    """`tiles` are the extents and strides of a layout, and `first` its offset."""

    def __init__(self, data, dtype, shape, tiles=(), first=0):
        self.data, self.dtype, self.shape, self._tiles, self._first = (
            data,
            dtype,
            shape,
            tiles,
            first,
        )
        self._size = np.dtype(dtype).itemsize
        room = data.memory[data.offset :]
        self._elements = room[: len(room) // self._size * self._size].view(dtype)
        self._number = float if is_float(dtype) else int

    @staticmethod
    def of(array):
        return Tensor(
            Pointer(array.reshape(-1).view(np.uint8), None), array.dtype.name, array.shape
        )

    @staticmethod
    def allocated(dtype, shape):
        size = math.prod(shape) * np.dtype(dtype).itemsize
        return Tensor(Pointer(np.zeros(size, np.uint8), bytearray(size)), dtype, shape)

    def _position(self, indices):
        flat = 0
        for index, extent in zip(indices, self.shape, strict=True):
            if not 0 <= index < extent:
                raise UndefinedError(f"the index {indices} in a tensor of {self.shape}")
            flat = flat * extent + index
        if self._tiles:
            digits = np.unravel_index(flat, [extent for extent, _ in self._tiles])
            flat = self._first + sum(
                int(d) * s for d, (_, s) in zip(digits, self._tiles, strict=True)
            )
        if not 0 <= flat < len(self._elements):
            raise UndefinedError("a view reaches outside its memory")
        return flat

    def _bytes(self, position):
        start = self.data.offset + position * self._size
        return slice(start, start + self._size)

    def address(self, indices):
        return Pointer(
            self.data.memory, self.data.written, self._bytes(self._position(indices)).start
        )

    def load(self, indices):
        position, written = self._position(indices), self.data.written
        if written is not None and 0 in written[self._bytes(position)]:
            raise UndefinedError("a read of memory that nothing wrote")
        return self._number(self._elements.item(position))

    def store(self, indices, number):
        position = self._position(indices)
        self._elements[position] = number
        if self.data.written is not None:
            self.data.written[self._bytes(position)] = b"\1" * self._size
