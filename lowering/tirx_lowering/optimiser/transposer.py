"""Functions that transpose a matrix in memory with vector shuffles."""

import contextlib
from collections.abc import Iterator

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_lowering.addressing import Number, add, multiply
from tirx_lowering.core.accesses import load_at, store_at
from tirx_lowering.core.loops import SETTLED, no_unrolling
from tirx_lowering.optimiser.nests import counting

Side = tuple[ir.Value, Number]
"""A pointer to a matrix, and the bytes from one of its rows to the next."""

_SHUFFLE_BITS = 128
"""Shuffles are cheapest within groups of this many bits."""
_MAX_ROWS = 16
_PANEL_BYTES = 256


def rows_at_once(bits: int, vector_bits: int) -> int:
    return min(_MAX_ROWS, vector_bits // bits)


def _transposed(vectors: list[ir.Value]) -> list[ir.Value]:
    """Transpose the square that each 128-bit group of some vectors makes, by repeated zips."""
    side, lanes = len(vectors), types.lanes(vectors[0].type)
    zips = [
        [
            group + half + pair + which
            for group in range(0, lanes, side)
            for pair in range(side // 2)
            for which in (0, lanes)
        ]
        for half in (0, side // 2)
    ]
    for _ in range(side.bit_length() - 1):
        pairs = zip(vectors[: side // 2], vectors[side // 2 :], strict=True)
        vectors = [emit.shuffle(*pair, picks) for pair in pairs for picks in zips]
    return vectors


@contextlib.contextmanager
def _pieces(extent: Number, length: int, start: Number = 0) -> Iterator[Number]:
    """A loop over pieces of one length. The last moves back over the one before, to fit."""
    if isinstance(extent, int) and extent == length:
        yield start
        return
    hints = {SETTLED: True, "annotations": no_unrolling()}
    with counting(extent, types.integer(64), length, hints) as first:
        if length > 1 and not (isinstance(extent, int) and extent % length == 0):
            first = emit.arith("minsi", first, add(extent, -length))
        yield add(start, first)


def _at(side: Side, row: Number, byte: Number) -> ir.Value:
    return emit.offset_pointer(side[0], add(multiply(row, side[1]), byte))


def _by_elements(bits: int, source: Side, target: Side, rows: Number, columns: Number) -> None:
    with _pieces(rows, 1) as row, _pieces(columns, 1) as column:
        element = load_at(_at(source, row, multiply(column, bits // 8)), types.integer(bits))
        store_at(_at(target, column, multiply(row, bits // 8)), element)


def _by_squares(
    bits: int, height: int, source: Side, target: Side, rows: Number, columns: Number
) -> None:
    side, size = _SHUFFLE_BITS // bits, bits // 8
    piece = types.with_lanes(types.integer(bits), side)
    # In panels, the rows being written stay few enough for the cache and the TLB to hold.
    panel = _PANEL_BYTES // size
    width = min(columns, panel) if isinstance(columns, int) else None
    with contextlib.ExitStack() as loops:
        if width is None:
            left = loops.enter_context(counting(columns, types.integer(64), panel, {SETTLED: True}))
            length: Number = emit.arith(
                "minsi", emit.arith("subi", emit.to_word(columns), left), panel
            )
        else:
            left, length = loops.enter_context(_pieces(columns, width)), width
        row = loops.enter_context(_pieces(rows, height))
        column = loops.enter_context(_pieces(length, side, left))
        corner = _at(source, row, multiply(column, size)), source[1]
        vectors = [
            emit.concatenate(
                [load_at(_at(corner, n, 0), piece) for n in range(first, height, side)]
            )
            for first in range(side)
        ]
        corner = _at(target, column, multiply(row, size)), target[1]
        for offset, vector in enumerate(_transposed(vectors)):
            store_at(_at(corner, offset, 0), vector)


class Transposer:
    """Adds the functions to a module as they are called, one for each set of constants."""

    def __init__(self, module: ir.OpView, vector_bits: int) -> None:
        self._module, self._vector_bits = module, vector_bits
        self._functions: dict[tuple[int | None, ...], ir.OpView] = {}

    def call(self, bits: int, source: Side, target: Side, rows: Number, columns: Number) -> None:
        """Copy element `[row, column]` of one matrix to `[column, row]` of another."""
        numbers = [source[1], target[1], rows, columns]
        known = [number if isinstance(number, int) else None for number in numbers]
        if (key := (bits, *known)) not in self._functions:
            self._functions[key] = self._define(bits, known)
        unknown = [number for number in numbers if not isinstance(number, int)]
        symbols.call(self._functions[key], [source[0], target[0], *unknown])

    def _define(self, bits: int, known: list[int | None]) -> ir.OpView:
        inputs = [types.pointer()] * 2 + [types.integer(64)] * known.count(None)
        attributes = {"sym_visibility": "private", "no_inline": True}
        function = symbols.Symbols(self._module).add_function("transpose", inputs, [], attributes)
        block = emit.new_block(function.regions[0], inputs)
        source, target, *rest = block.arguments
        given = iter(rest)
        source_stride, target_stride, rows, columns = (
            next(given) if n is None else n for n in known
        )
        job = (source, source_stride), (target, target_stride), rows, columns
        side, height = _SHUFFLE_BITS // bits, rows_at_once(bits, self._vector_bits)
        while isinstance(rows, int) and side < height > rows:
            height //= 2
        needs = (rows, height), (columns, side)
        with ir.InsertionPoint(block):
            tests = [
                emit.compare("sge", have, need) for have, need in needs if not isinstance(have, int)
            ]
            if any(isinstance(have, int) and have < need for have, need in needs):
                _by_elements(bits, *job)
            elif tests:
                is_large = tests[0] if len(tests) == 1 else emit.arith("andi", *tests)
                emit.if_else(
                    is_large,
                    lambda: _by_squares(bits, height, *job),
                    lambda: _by_elements(bits, *job),
                )
            else:
                _by_squares(bits, height, *job)
            emit.op("func.return")
        return function
