"""64-bit words, the values of the small language in which the runtime is written.

Each operator emits llvm-dialect ops. Addresses are words too, which the C ABIs of x86-64 and
AArch64 pass exactly as they pass pointers. A process's first compile waits for all of this, so a
word stays a pointer or an `i1` for as long as it is used as one.
"""

import functools
from collections.abc import Callable
from contextvars import ContextVar

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.addressing import struct_field
from tirx_lowering.gpu.intrinsics import ATOMIC_OPERATIONS, ORDERINGS

WORD_BYTES = 8
ROW_WORDS = 8
_DYNAMIC_INDEX = -(1 << 31)

constant_of: ContextVar[Callable[[int], ir.Value]] = ContextVar("constant_of")
"""Gives the constants of the routine that is being built."""


def word_type() -> ir.Type:
    return types.integer(64)


def raw(operand: "Operand") -> ir.Value:
    return operand.read() if isinstance(operand, Word) else constant_of.get()(operand)


def truth_of(condition: "Operand") -> ir.Value:
    """An `i1`, or a vector of them for a row."""
    if isinstance(condition, _Truth):
        return condition.bit
    return _test("ne", condition, 0)


@functools.cache
def _predicate(name: str) -> emit.Attributes:
    return {"predicate": emit.attribute(emit.INTEGER_PREDICATES.index(name))}


@functools.cache
def _indexing(words: int) -> emit.Attributes:
    index = ir.DenseI32ArrayAttr.get([words])
    return {"rawConstantIndices": index, "elem_type": emit.attribute(word_type())}


def _kind(*operands: "Operand") -> type["Word"]:
    return Row if Row in map(type, operands) else Word


def _test(predicate: str, left: "Operand", right: "Operand") -> ir.Value:
    kind = _kind(left, right)
    operands = [kind.holding(left), kind.holding(right)]
    return emit.value("llvm.icmp", operands, kind.lanes_of(1), _predicate(predicate))


def _binary(name: str) -> Callable[["Operand", "Operand"], "Word"]:
    def combine(left: "Operand", right: "Operand") -> "Word":
        if isinstance(left, _Truth) and isinstance(right, _Truth) and name in ("and", "or"):
            return _Truth(emit.value(f"llvm.{name}", [left.bit, right.bit], types.integer(1)))
        kind = _kind(left, right)
        operands = [kind.holding(left), kind.holding(right)]
        return kind(emit.value(f"llvm.{name}", operands, kind.lanes_of(64)))

    return combine


def _comparison(predicate: str) -> Callable[["Operand", "Operand"], "Word"]:
    def compare(left: "Operand", right: "Operand") -> "Word":
        bits = _test(predicate, left, right)
        if _kind(left, right) is Row:
            return Row(emit.value("llvm.zext", [bits], Row.lanes_of(64)))
        return _Truth(bits)

    return compare


class Word:
    """A signed integer or an address. Comparisons give 0 or 1; `word[k]` is the kth word at it."""

    def __init__(self, value: ir.Value) -> None:
        self._value = value

    @staticmethod
    def lanes_of(bits: int) -> ir.Type:
        """The type of this kind of word, at some width."""
        return types.integer(bits)

    @staticmethod
    def holding(operand: "Operand") -> ir.Value:
        """An operand as this kind of word."""
        return raw(operand)

    def read(self) -> ir.Value:
        return self._value

    def now(self) -> "Word":
        """The present value, which a later change to a `Variable` leaves alone."""
        return self

    @functools.cached_property
    def _as_pointer(self) -> ir.Value:
        # Made beside the word itself, so that it serves wherever the word does.
        owner = self._value.owner
        is_parameter = isinstance(owner, ir.Block)
        with (ir.InsertionPoint.at_block_begin if is_parameter else ir.InsertionPoint.after)(owner):
            return emit.word_to_pointer(self._value)

    def pointer(self) -> ir.Value:
        return self._as_pointer

    def __bool__(self) -> bool:
        raise TypeError("a Word has no value yet; use Code.if_")

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("mul")
    __sub__, __floordiv__, __mod__ = _binary("sub"), _binary("sdiv"), _binary("srem")
    __and__, __or__, __rshift__ = _binary("and"), _binary("or"), _binary("ashr")
    __lshift__, __xor__ = _binary("shl"), _binary("xor")
    equals, differs = _comparison("eq"), _comparison("ne")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("slt", "sle", "sgt", "sge"))

    def __neg__(self) -> "Word":
        return self * -1

    def at(self, words: "Operand") -> "Word":
        """The address of `self[words]`."""
        if isinstance(words, Word):
            operands, index = [self.pointer(), words.read()], _DYNAMIC_INDEX
        elif words:
            operands, index = [self.pointer()], words
        else:
            return self.now()
        return Address(
            emit.value("llvm.getelementptr", operands, types.pointer(), _indexing(index))
        )

    def __getitem__(self, words: "Operand") -> "Word":
        return Word(emit.value("llvm.load", [self.at(words).pointer()], word_type()))

    def __setitem__(self, words: "Operand", value: "Operand") -> None:
        emit.op("llvm.store", [raw(value), self.at(words).pointer()])

    def load_int32(self) -> "Word":
        narrow = emit.value("llvm.load", [self.pointer()], types.integer(32))
        return Word(emit.value("llvm.sext", [narrow], word_type()))

    def load_byte(self) -> "Word":
        narrow = emit.value("llvm.load", [self.pointer()], types.integer(8))
        return Word(emit.value("llvm.zext", [narrow], word_type()))

    def as_c_int(self) -> "Word":
        """A C function that returns an int leaves the upper half of the word undefined."""
        narrow = emit.value("llvm.trunc", [self.read()], types.integer(32))
        return Word(emit.value("llvm.sext", [narrow], word_type()))

    def _count_zeros(self, name: str) -> "Word":
        attributes = {"is_zero_poison": ir.BoolAttr.get(True)}
        return Word(emit.value(f"llvm.intr.{name}", [self.read()], word_type(), attributes))

    def lowest_bit(self) -> "Word":
        """The position of the lowest set bit, which there must be."""
        return self._count_zeros("cttz")

    def highest_bit(self) -> "Word":
        return self._count_zeros("ctlz") ^ 63

    def to_double_bits(self) -> "Word":
        double = emit.value("llvm.sitofp", [self.read()], types.parse("f64"))
        return Word(emit.value("llvm.bitcast", [double], word_type()))

    def atomic_load(self) -> "Word":
        ordered = {"ordering": ORDERINGS["sc"], "alignment": WORD_BYTES}
        return Word(emit.value("llvm.load", [self.pointer()], word_type(), ordered))

    def atomic(self, kind: str, operand: "Operand") -> "Word":
        """`exch` or `add` at this address; gives the old value."""
        attributes = {"bin_op": ATOMIC_OPERATIONS[kind], "ordering": ORDERINGS["sc"]}
        operands = [self.pointer(), raw(operand)]
        return Word(emit.value("llvm.atomicrmw", operands, word_type(), attributes))

    def compare_and_swap(self, expected: "Operand", new: "Operand") -> "Word":
        """Whether the word at this address was `expected`, and so is now `new`."""
        attributes = dict.fromkeys(("success_ordering", "failure_ordering"), ORDERINGS["sc"])
        operands = [self.pointer(), raw(expected), raw(new)]
        pair = emit.value(
            "llvm.cmpxchg", operands, types.parse("!llvm.struct<(i64, i1)>"), attributes
        )
        return _Truth(struct_field(pair, 1, types.integer(1)))


Operand = Word | int


class Address(Word):
    """A word that is held as a pointer."""

    def read(self) -> ir.Value:
        return emit.pointer_to_word(self._value)

    def pointer(self) -> ir.Value:
        return self._value


class _Truth(Word):
    """0 or 1, held as an `i1`."""

    @property
    def bit(self) -> ir.Value:
        return self._value

    def read(self) -> ir.Value:
        return emit.value("llvm.zext", [self._value], word_type())


class Variable(Word):
    """A mutable word. It is read anew wherever it is used."""

    def read(self) -> ir.Value:
        return emit.value("llvm.load", [self._value], word_type())

    def now(self) -> Word:
        return Word(self.read())

    def pointer(self) -> ir.Value:
        return emit.word_to_pointer(self.read())

    def set(self, value: Operand) -> None:
        emit.op("llvm.store", [raw(value), self._value])


class Row(Word):
    """A vector of words, on which operators act lane by lane. A plain word fills every lane."""

    @staticmethod
    def lanes_of(bits: int) -> ir.Type:
        return types.parse(f"vector<{ROW_WORDS}xi{bits}>")

    @staticmethod
    def holding(operand: Operand) -> ir.Value:
        if isinstance(operand, Row):
            return operand.read()
        unset = emit.value("llvm.mlir.poison", (), Row.lanes_of(64))
        first = emit.value("llvm.insertelement", [unset, raw(operand), raw(0)], unset.type)
        picks = {"mask": ir.DenseI32ArrayAttr.get([0] * ROW_WORDS)}
        return emit.value("llvm.shufflevector", [first, unset], unset.type, picks)


def choose(condition: Operand, chosen: Operand, otherwise: Operand) -> Word:
    kind = _kind(condition, chosen, otherwise)
    operands = [truth_of(condition), kind.holding(chosen), kind.holding(otherwise)]
    return kind(emit.value("llvm.select", operands, kind.lanes_of(64)))


def minimum(left: Word, right: Operand) -> Word:
    return choose(left < right, left, right)


def maximum(left: Word, right: Operand) -> Word:
    return choose(left > right, left, right)
