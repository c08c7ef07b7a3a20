"""Transposing a matrix in memory with vector shuffles."""

import contextlib
from collections.abc import Iterator

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.runtime import names
from tirx_lowering.runtime.routines import Code, Routine
from tirx_lowering.runtime.words import Word, minimum

_SHUFFLE_BITS = 128
"""Shuffles are cheapest within groups of this many bits."""
_MAX_HEIGHT, _MAX_VECTOR_BITS = 16, 512
_PANEL_BYTES = 256
"""The rows being written then stay few enough for the cache and the TLB to hold."""


def _load(address: Word, type_: ir.Type) -> ir.Value:
    return emit.value("llvm.load", [address.pointer()], type_, {"alignment": 1})


def _store(address: Word, value: ir.Value) -> None:
    emit.op("llvm.store", [value, address.pointer()], (), {"alignment": 1})


def _shuffle(first: ir.Value, second: ir.Value, picks: list[int]) -> ir.Value:
    result = types.with_lanes(first.type.element_type, len(picks))
    mask = {"mask": ir.DenseI32ArrayAttr.get(picks)}
    return emit.value("llvm.shufflevector", [first, second], result, mask)


def _joined(pieces: list[ir.Value]) -> ir.Value:
    while len(pieces) > 1:
        both = list(range(2 * types.lanes(pieces[0].type)))
        pieces = [_shuffle(a, b, both) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def _transposed(vectors: list[ir.Value]) -> list[ir.Value]:
    """Transpose the square that each 128-bit group of some vectors makes, by repeated zips."""
    side, lanes = len(vectors), types.lanes(vectors[0].type)
    starts = [group + pair for group in range(0, lanes, side) for pair in range(side // 2)]
    zips = [[n + half + other for n in starts for other in (0, lanes)] for half in (0, side // 2)]
    for _ in range(side.bit_length() - 1):
        pairs = zip(vectors[: side // 2], vectors[side // 2 :], strict=True)
        vectors = [_shuffle(*pair, picks) for pair in pairs for picks in zips]
    return vectors


@contextlib.contextmanager
def _pieces(code: Code, extent: Word, length: Word | int) -> Iterator[Word]:
    """A loop over pieces of one length. The last moves back over the one before, to fit."""
    start, last = code.variable(0), extent - length
    with code.forever():
        yield start.now()
        code.break_if(start >= last)
        start.set(minimum(start + length, last))


def _routine(bits: int) -> Routine:
    size, side = bits // 8, _SHUFFLE_BITS // bits

    def transpose(
        code: Code, source: Word, across: Word, target: Word, down: Word, rows: Word, columns: Word
    ) -> None:
        """Copy `[row, column]` to `[column, row]`. `across` and `down` are strides in bytes."""
        piece = types.with_lanes(types.integer(bits), side)
        for height in dict.fromkeys((min(_MAX_HEIGHT, _MAX_VECTOR_BITS // bits), side)):
            with code.if_((rows >= height) & (columns >= side)):
                width = minimum(columns, _PANEL_BYTES // size)
                with _pieces(code, columns, width) as left, _pieces(code, rows, height) as row:
                    first_row, first_column = source + row * across, target + row * size
                    with _pieces(code, width, side) as offset:
                        corner = first_row + (left + offset) * size
                        pieces = [_load(corner + across * n, piece) for n in range(height)]
                        corner = first_column + (left + offset) * down
                        vectors = _transposed([_joined(pieces[n::side]) for n in range(side)])
                        for n, vector in enumerate(vectors):
                            _store(corner + down * n, vector)
                code.return_()
        with code.count(0, rows) as row, code.count(0, columns) as column:
            element = _load(source + row * across + column * size, types.integer(bits))
            _store(target + column * down + row * size, element)

    return Routine(f"{names.TRANSPOSE}{bits}", transpose)


PARTS = {f"transpose{bits}": (_routine(bits),) for bits in (8, 16, 32, 64)}
