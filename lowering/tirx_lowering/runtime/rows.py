"""Making, loading and storing rows of words."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.runtime.words import ROW_WORDS, WORD_BYTES, Operand, Row, Word, word_type

ROW_BYTES = ROW_WORDS * WORD_BYTES


def counting_from(first: Operand) -> Word:
    numbers = [emit.scalar_attribute(word_type(), lane) for lane in range(ROW_WORDS)]
    held = {"value": ir.DenseElementsAttr.get(numbers, Row.lanes_of(64))}
    return Row(emit.value("llvm.mlir.constant", (), Row.lanes_of(64), held)) + first


def load_row(address: Word) -> Word:
    aligned = {"alignment": WORD_BYTES}
    return Row(emit.value("llvm.load", [address.pointer()], Row.lanes_of(64), aligned))


def store_row(address: Word, row: Word) -> None:
    emit.op("llvm.store", [row.read(), address.pointer()], (), {"alignment": WORD_BYTES})


def lanes_where(truths: Word) -> Word:
    """A bit for each lane of a row of zeros and ones."""
    bits = emit.value("llvm.trunc", [truths.read()], Row.lanes_of(1))
    packed = emit.value("llvm.bitcast", [bits], types.integer(ROW_WORDS))
    return Word(emit.value("llvm.zext", [packed], word_type()))
