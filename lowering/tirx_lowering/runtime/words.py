"""A small language of 64-bit words, in which the runtime is written.

Running a routine's Python function emits its llvm-dialect body. Addresses are words too, which the
C ABIs of x86-64 and AArch64 pass exactly as they pass pointers.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import LLVMFunctionType, ir
from tirx_dialect.traversal import body_of
from tirx_lowering.addressing import struct_field
from tirx_lowering.core.pointers import address_of_symbol, string_address
from tirx_lowering.gpu.intrinsics import ATOMIC_OPERATIONS, ORDERINGS
from tirx_lowering.llvm.linkage import call_attributes

WORD_BYTES = 8
_SEQUENTIALLY_CONSISTENT = ORDERINGS["sc"]
_ATOMIC_KINDS = {"exchange": ATOMIC_OPERATIONS["exch"], "add": ATOMIC_OPERATIONS["add"]}


def _word_type() -> ir.Type:
    return types.integer(64)


@functools.cache
def _holding(number: int) -> dict[str, ir.Attribute]:
    return {"value": emit.scalar_attribute(_word_type(), number)}


def raw(operand: "Operand") -> ir.Value:
    if isinstance(operand, Word):
        return operand.read()
    return ir.Operation.create("llvm.mlir.constant", [_word_type()], (), _holding(operand)).result


def _spread(scalar: ir.Value, row: ir.Type) -> ir.Value:
    unset = emit.value("llvm.mlir.poison", (), row)
    first = emit.value("llvm.insertelement", [unset, scalar, raw(0)], row)
    picks = {"mask": ir.DenseI32ArrayAttr.get([0] * types.lanes(row))}
    return emit.value("llvm.shufflevector", [first, unset], row, picks)


def _alike(*operands: "Operand") -> list[ir.Value]:
    """The operands' values, all as rows if any is one."""
    values = list(map(raw, operands))
    rows = [value.type for value in values if isinstance(value.type, ir.VectorType)]
    return [v if not rows or v.type == rows[0] else _spread(v, rows[0]) for v in values]


def _binary(name: str) -> Callable[["Operand", "Operand"], "Word"]:
    def combine(left: "Operand", right: "Operand") -> "Word":
        operands = _alike(left, right)
        return Word(emit.value(f"llvm.{name}", operands, operands[0].type))

    return combine


def _test(predicate: int, operands: list[ir.Value]) -> ir.Value:
    truth = types.like(operands[0].type, types.integer(1))
    return emit.value("llvm.icmp", operands, truth, {"predicate": predicate})


def _comparison(predicate: int) -> Callable[["Operand", "Operand"], "Word"]:
    def compare(left: "Operand", right: "Operand") -> "Word":
        operands = _alike(left, right)
        return Word(emit.value("llvm.zext", [_test(predicate, operands)], operands[0].type))

    return compare


def _truth(condition: "Operand") -> ir.Value:
    return _test(1, _alike(condition, 0))


class Word:
    """A signed integer or an address. Comparisons give 0 or 1; `word[k]` is the kth word at it."""

    def __init__(self, value: ir.Value) -> None:
        self._value = value

    def read(self) -> ir.Value:
        return self._value

    def __bool__(self) -> bool:
        raise TypeError("a Word has no value yet; use Code.if_")

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("mul")
    __sub__, __floordiv__, __mod__ = _binary("sub"), _binary("sdiv"), _binary("srem")
    __and__, __or__, __rshift__ = _binary("and"), _binary("or"), _binary("ashr")
    __lshift__, __xor__ = _binary("shl"), _binary("xor")
    equals, differs = _comparison(0), _comparison(1)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, (2, 3, 4, 5))

    def __neg__(self) -> "Word":
        return self * -1

    def at(self, words: "Operand") -> "Word":
        """The address of `self[words]`."""
        if isinstance(words, int) and not words:
            return Word(self.read())
        return self + words * WORD_BYTES

    def _pointer(self) -> ir.Value:
        return emit.word_to_pointer(self.read())

    def __getitem__(self, words: "Operand") -> "Word":
        return Word(emit.value("llvm.load", [self.at(words)._pointer()], _word_type()))

    def __setitem__(self, words: "Operand", value: "Operand") -> None:
        emit.op("llvm.store", [raw(value), self.at(words)._pointer()])

    def load_int32(self) -> "Word":
        narrow = emit.value("llvm.load", [self._pointer()], types.integer(32))
        return Word(emit.value("llvm.sext", [narrow], _word_type()))

    def load_byte(self) -> "Word":
        narrow = emit.value("llvm.load", [self._pointer()], types.integer(8))
        return Word(emit.value("llvm.zext", [narrow], _word_type()))

    def as_c_int(self) -> "Word":
        """A C function that returns an int leaves the upper half of the word undefined."""
        narrow = emit.value("llvm.trunc", [self.read()], types.integer(32))
        return Word(emit.value("llvm.sext", [narrow], _word_type()))

    def _count_zeros(self, name: str) -> "Word":
        attributes = {"is_zero_poison": ir.BoolAttr.get(True)}
        return Word(emit.value(f"llvm.intr.{name}", [self.read()], _word_type(), attributes))

    def lowest_bit(self) -> "Word":
        """The position of the lowest set bit, which there must be."""
        return self._count_zeros("cttz")

    def highest_bit(self) -> "Word":
        return self._count_zeros("ctlz") ^ 63

    def to_double_bits(self) -> "Word":
        double = emit.value("llvm.sitofp", [self.read()], types.parse("f64"))
        return Word(emit.value("llvm.bitcast", [double], _word_type()))

    def atomic_load(self) -> "Word":
        ordered = {"ordering": _SEQUENTIALLY_CONSISTENT, "alignment": WORD_BYTES}
        return Word(emit.value("llvm.load", [self._pointer()], _word_type(), ordered))

    def atomic(self, kind: str, operand: "Operand") -> "Word":
        """`exchange` or `add` at this address; gives the old value."""
        attributes = {"bin_op": _ATOMIC_KINDS[kind], "ordering": _SEQUENTIALLY_CONSISTENT}
        operands = [self._pointer(), raw(operand)]
        return Word(emit.value("llvm.atomicrmw", operands, _word_type(), attributes))

    def compare_and_swap(self, expected: "Operand", new: "Operand") -> "Word":
        """Whether the word at this address was `expected`, and so is now `new`."""
        attributes = dict.fromkeys(
            ("success_ordering", "failure_ordering"), _SEQUENTIALLY_CONSISTENT
        )
        operands = [self._pointer(), raw(expected), raw(new)]
        pair = emit.value(
            "llvm.cmpxchg", operands, types.parse("!llvm.struct<(i64, i1)>"), attributes
        )
        swapped = struct_field(pair, 1, types.integer(1))
        return Word(emit.value("llvm.zext", [swapped], _word_type()))


Operand = Word | int


class Variable(Word):
    """A mutable word. It is read anew wherever it is used."""

    def read(self) -> ir.Value:
        return emit.value("llvm.load", [self._value], _word_type())

    def set(self, value: Operand) -> None:
        emit.op("llvm.store", [raw(value), self._value])


def choose(condition: Operand, chosen: Operand, otherwise: Operand) -> Word:
    _, *sides = _alike(condition, chosen, otherwise)
    return Word(emit.value("llvm.select", [_truth(condition), *sides], sides[0].type))


def minimum(left: Word, right: Operand) -> Word:
    return choose(left < right, left, right)


def maximum(left: Word, right: Operand) -> Word:
    return choose(left > right, left, right)


@dataclass(frozen=True)
class Routine:
    """A function of words. `build` takes a `Code` and the parameters, and may return the result."""

    symbol: str
    build: Callable[..., Operand | None]
    is_inlined: bool = True
    """Whether LLVM may inline it."""

    @property
    def arity(self) -> int:
        return self.build.__code__.co_argcount - 1


def routine(symbol: str = "") -> Callable[[Callable[..., Any]], Routine]:
    return lambda build: Routine(symbol or f"tirx.{build.__name__}", build)


class RuntimeModule:
    """An llvm-dialect module that gains each routine and C declaration when it is first needed."""

    def __init__(
        self, triple: str, exported: Sequence[Routine], required_features: frozenset[str]
    ) -> None:
        self.triple, self.required_features = triple, required_features
        self.module = ir.Module.create()
        self.table = symbols.Symbols(self.module.operation.opview)
        self._exported = exported
        self._known: set[str] = set()
        for each in exported:
            self.define(each)

    def add_once(self, op_name: str, symbol: str, attributes: emit.Attributes) -> ir.OpView | None:
        if symbol in self._known:
            return None
        self._known.add(symbol)
        return self.table.add(op_name, {"sym_name": symbol, **attributes})

    def define(self, defined: Routine) -> None:
        inputs = [_word_type()] * defined.arity
        linkage = "external" if defined in self._exported else "internal"
        attributes = {
            "function_type": LLVMFunctionType.get(_word_type(), inputs),
            "linkage": emit.fixed_attribute(f"#llvm.linkage<{linkage}>"),
            "no_unwind": True,
            "no_inline": not defined.is_inlined,
        }
        if (function := self.add_once("llvm.func", defined.symbol, attributes)) is not None:
            block = emit.new_block(function.regions[0], inputs)
            with contextlib.closing(Code(self, function)) as code:
                result = defined.build(code, *map(Word, block.arguments))
                emit.op("llvm.return", [raw(0 if result is None else result)])


class Code:
    """The body of one routine, under construction."""

    def __init__(self, runtime: RuntimeModule, function: ir.OpView) -> None:
        self.triple, self.required_features = runtime.triple, runtime.required_features
        self._runtime = runtime
        self._entry = self._block = body_of(function)
        self._position = contextlib.ExitStack()
        self._position.enter_context(ir.InsertionPoint(self._block))
        self._loop_ends: list[ir.Block] = []

    def close(self) -> None:
        self._position.close()

    def _continue_in(self, block: ir.Block) -> None:
        self._position.close()
        self._position.enter_context(ir.InsertionPoint(block))
        self._block = block

    @staticmethod
    def _jump(target: ir.Block) -> None:
        ir.Operation.create("llvm.br", successors=[target])

    def _stack_words(self, count: int) -> ir.Value:
        with ir.InsertionPoint.at_block_begin(self._entry):
            return emit.value(
                "llvm.alloca", [raw(count)], types.pointer(), {"elem_type": _word_type()}
            )

    def variable(self, initial: Operand) -> Variable:
        variable = Variable(self._stack_words(1))
        variable.set(initial)
        return variable

    def scratch(self, words: int) -> Word:
        """The address of uninitialised stack memory."""
        return Word(emit.pointer_to_word(self._stack_words(words)))

    def static(self, name: str, words: int) -> Word:
        """The address of zeroed memory that all of the module's routines share."""
        attributes = {
            "global_type": types.parse(f"!llvm.array<{words} x i64>"),
            "linkage": emit.fixed_attribute("#llvm.linkage<internal>"),
            "value": emit.fixed_attribute(f"dense<0> : tensor<{words}xi64>"),
            "alignment": 128,
        }
        self._runtime.add_once("llvm.mlir.global", f"tirx.{name}", attributes)
        return Word(emit.pointer_to_word(address_of_symbol(f"tirx.{name}")))

    def text(self, text: str) -> Word:
        return Word(emit.pointer_to_word(string_address(self._runtime.table, text.encode())))

    def address_of(self, callee: Routine) -> Word:
        self._runtime.define(callee)
        return Word(emit.pointer_to_word(address_of_symbol(callee.symbol)))

    def call(
        self, callee: Routine | Word | str, *arguments: Operand | str, variadic_after: int = 0
    ) -> Word:
        """Call a routine, a function pointer or a C function by name."""
        words = [raw(self.text(a) if isinstance(a, str) else a) for a in arguments]
        fixed = [_word_type()] * (variadic_after or len(words))
        type_ = LLVMFunctionType.get(_word_type(), fixed, is_var_arg=bool(variadic_after))
        attributes: dict[str, object] = {"var_callee_type": type_ if variadic_after else None}
        if isinstance(callee, Word):
            words.insert(0, emit.word_to_pointer(callee.read()))
        elif isinstance(callee, Routine):
            self._runtime.define(callee)
            attributes["callee"] = ir.FlatSymbolRefAttr.get(callee.symbol)
        else:
            attributes["callee"] = self._declare(callee, type_)
        attributes |= call_attributes(len(words))
        return Word(emit.value("llvm.call", words, _word_type(), attributes))

    def call_for_pair(self, name: str, argument: Word) -> list[Word]:
        """Call a C function that returns a struct of two words."""
        pair = self._call_c(name, types.parse("!llvm.struct<(i64, i64)>"), raw(argument))
        return [Word(struct_field(pair, field, _word_type())) for field in (0, 1)]

    def call_for_double(self, name: str, argument: Word) -> Word:
        """Call a C function that returns a double, and give its bits."""
        double = self._call_c(name, types.parse("f64"), raw(argument))
        return Word(emit.value("llvm.bitcast", [double], _word_type()))

    def call_with_double(self, name: str, bits: Word) -> Word:
        double = emit.value("llvm.bitcast", [raw(bits)], types.parse("f64"))
        return Word(self._call_c(name, _word_type(), double))

    def _call_c(self, name: str, result: ir.Type, argument: ir.Value) -> ir.Value:
        callee = self._declare(name, LLVMFunctionType.get(result, [argument.type]))
        return emit.value("llvm.call", [argument], result, {"callee": callee, **call_attributes(1)})

    def _declare(self, name: str, type_: ir.Type) -> ir.Attribute:
        self._runtime.add_once("llvm.func", name, {"function_type": type_, "no_unwind": True})
        return ir.FlatSymbolRefAttr.get(name)

    def instruction(self, text: str, constraints: str, *inputs: Operand) -> list[Word]:
        """Inline assembly with two or more outputs, as LLVM spells it."""
        outputs = range(constraints.count("="))
        struct = types.parse(f"!llvm.struct<({', '.join('i64' for _ in outputs)})>")
        attributes = {"asm_string": text, "constraints": constraints, "has_side_effects": True}
        held = emit.value("llvm.inline_asm", list(map(raw, inputs)), struct, attributes)
        return [Word(struct_field(held, field, _word_type())) for field in outputs]

    def pause(self) -> None:
        """Tell the core that it is spinning. llvmlite has no assembler for other architectures."""
        name, operands = "llvm.x86.sse2.pause", []
        if not self.triple.startswith("x86"):
            yield_hint = emit.value("llvm.trunc", [raw(1)], types.integer(32))
            name, operands = "llvm.aarch64.hint", [yield_hint]
        type_ = LLVMFunctionType.get(types.parse("!llvm.void"), [each.type for each in operands])
        attributes = {"callee": self._declare(name, type_), **call_attributes(len(operands))}
        emit.op("llvm.call", operands, (), attributes)

    def return_(self, result: Operand = 0) -> None:
        emit.op("llvm.return", [raw(result)])
        self._continue_in(self._block.create_after())

    @contextlib.contextmanager
    def if_(self, condition: Operand) -> Iterator[None]:
        taken = self._block.create_after()
        following = taken.create_after()
        operands, attributes = [_truth(condition)], emit.segments(1, 0, 0)
        ir.Operation.create("llvm.cond_br", (), operands, attributes, [taken, following])
        self._continue_in(taken)
        yield
        self._jump(following)
        self._continue_in(following)

    @contextlib.contextmanager
    def forever(self) -> Iterator[None]:
        start = self._block.create_after()
        self._loop_ends.append(start.create_after())
        self._jump(start)
        self._continue_in(start)
        yield
        self._jump(start)
        self._continue_in(self._loop_ends.pop())

    def break_if(self, condition: Operand) -> None:
        with self.if_(condition):
            self._jump(self._loop_ends[-1])
            self._continue_in(self._block.create_after())

    def return_if(self, condition: Operand, result: Operand = 0) -> None:
        with self.if_(condition):
            self.return_(result)

    @contextlib.contextmanager
    def count(self, first: Operand, last: Operand) -> Iterator[Word]:
        """Loop over `[first, last)`."""
        counter = self.variable(first)
        with self.forever():
            current = counter + 0
            self.break_if(current >= last)
            yield current
            counter.set(current + 1)
