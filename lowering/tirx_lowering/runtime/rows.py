"""Rows: words that hold a vector of eight, on which a `Word`'s operators act lane by lane."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.runtime.words import WORD_BYTES, Operand, Word, raw

ROW_WORDS = 8
ROW_BYTES = ROW_WORDS * WORD_BYTES


def _row_type() -> ir.Type:
    return types.with_lanes(types.integer(64), ROW_WORDS)


def counting_from(first: Operand) -> Word:
    numbers = [emit.scalar_attribute(types.integer(64), lane) for lane in range(ROW_WORDS)]
    held = {"value": ir.DenseElementsAttr.get(numbers, _row_type())}
    return Word(emit.value("llvm.mlir.constant", (), _row_type(), held)) + first


def load_row(address: Word) -> Word:
    pointer = emit.word_to_pointer(raw(address))
    return Word(emit.value("llvm.load", [pointer], _row_type(), {"alignment": WORD_BYTES}))


def store_row(address: Word, row: Word) -> None:
    operands = [raw(row), emit.word_to_pointer(raw(address))]
    emit.op("llvm.store", operands, (), {"alignment": WORD_BYTES})


def lanes_where(truths: Word) -> Word:
    """A bit for each lane of a row of zeros and ones."""
    bits = emit.value("llvm.trunc", [raw(truths)], types.like(_row_type(), types.integer(1)))
    packed = emit.value("llvm.bitcast", [bits], types.integer(ROW_WORDS))
    return Word(emit.value("llvm.zext", [packed], types.integer(64)))
