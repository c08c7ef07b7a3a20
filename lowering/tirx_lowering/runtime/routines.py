"""The runtime's functions, with their control flow and calls.

Running a routine's Python function emits its llvm-dialect body.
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
from tirx_lowering.llvm.linkage import call_attributes
from tirx_lowering.runtime.words import (
    Address,
    Operand,
    Variable,
    Word,
    constant_of,
    raw,
    truth_of,
    word_type,
)


@functools.cache
def _holding(number: int) -> dict[str, ir.Attribute]:
    return {"value": emit.scalar_attribute(word_type(), number)}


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
        inputs = [word_type()] * defined.arity
        linkage = "external" if defined in self._exported else "internal"
        attributes = {
            "function_type": LLVMFunctionType.get(word_type(), inputs),
            "linkage": emit.fixed_attribute(f"#llvm.linkage<{linkage}>"),
            "no_unwind": True,
            "no_inline": not defined.is_inlined,
        }
        if (function := self.add_once("llvm.func", defined.symbol, attributes)) is not None:
            block = emit.new_block(function.regions[0], inputs)
            with contextlib.closing(Code(self, function)) as code:
                result = defined.build(code, *map(Word, block.arguments))
                if not code.has_returned:
                    code.return_(0 if result is None else result)


class Code:
    """The body of one routine, under construction."""

    def __init__(self, runtime: RuntimeModule, function: ir.OpView) -> None:
        self.triple, self.required_features = runtime.triple, runtime.required_features
        self._runtime = runtime
        self._entry = self._block = body_of(function)
        self._position = contextlib.ExitStack()
        self._position.enter_context(ir.InsertionPoint(self._block))
        self.has_returned = False
        self._loop_ends: list[ir.Block] = []
        self._outer_constants = constant_of.set(functools.cache(self._constant))

    def close(self) -> None:
        constant_of.reset(self._outer_constants)
        self._position.close()

    def _constant(self, number: int) -> ir.Value:
        held, start = _holding(number), ir.InsertionPoint.at_block_begin(self._entry)
        return ir.Operation.create("llvm.mlir.constant", [word_type()], (), held, ip=start).result

    def _continue_in(self, block: ir.Block) -> None:
        self._position.close()
        self._position.enter_context(ir.InsertionPoint(block))
        self._block, self.has_returned = block, False

    def _jump(self, target: ir.Block) -> None:
        if not self.has_returned:
            ir.Operation.create("llvm.br", successors=[target])

    def _branch(self, condition: Operand, if_true: ir.Block, if_false: ir.Block) -> None:
        operands, attributes = [truth_of(condition)], emit.segments(1, 0, 0)
        ir.Operation.create("llvm.cond_br", (), operands, attributes, [if_true, if_false])

    def _stack_words(self, count: int) -> ir.Value:
        words = raw(count)
        with ir.InsertionPoint.after(words.owner):
            return emit.value("llvm.alloca", [words], types.pointer(), {"elem_type": word_type()})

    def variable(self, initial: Operand) -> Variable:
        variable = Variable(self._stack_words(1))
        variable.set(initial)
        return variable

    def scratch(self, words: int) -> Word:
        """The address of uninitialised stack memory."""
        return Address(self._stack_words(words))

    def static(self, name: str, words: int) -> Word:
        """The address of zeroed memory that all of the module's routines share."""
        attributes = {
            "global_type": types.parse(f"!llvm.array<{words} x i64>"),
            "linkage": emit.fixed_attribute("#llvm.linkage<internal>"),
            "value": emit.fixed_attribute(f"dense<0> : tensor<{words}xi64>"),
            "alignment": 128,
        }
        self._runtime.add_once("llvm.mlir.global", f"tirx.{name}", attributes)
        return Address(address_of_symbol(f"tirx.{name}"))

    def text(self, text: str) -> Word:
        return Address(string_address(self._runtime.table, text.encode()))

    def address_of(self, callee: Routine) -> Word:
        self._runtime.define(callee)
        return Address(address_of_symbol(callee.symbol))

    def call(
        self, callee: Routine | Word | str, *arguments: Operand | str, variadic_after: int = 0
    ) -> Word:
        """Call a routine, a function pointer or a C function by name."""
        words = [raw(self.text(a) if isinstance(a, str) else a) for a in arguments]
        fixed = [word_type()] * (variadic_after or len(words))
        type_ = LLVMFunctionType.get(word_type(), fixed, is_var_arg=bool(variadic_after))
        attributes: dict[str, object] = {"var_callee_type": type_ if variadic_after else None}
        if isinstance(callee, Word):
            words.insert(0, callee.pointer())
        elif isinstance(callee, Routine):
            self._runtime.define(callee)
            attributes["callee"] = ir.FlatSymbolRefAttr.get(callee.symbol)
        else:
            attributes["callee"] = self._declare(callee, type_)
        attributes |= call_attributes(len(words))
        return Word(emit.value("llvm.call", words, word_type(), attributes))

    def call_for_pair(self, name: str, argument: Word) -> list[Word]:
        """Call a C function that returns a struct of two words."""
        pair = self._call_c(name, types.parse("!llvm.struct<(i64, i64)>"), raw(argument))
        return [Word(struct_field(pair, field, word_type())) for field in (0, 1)]

    def call_for_double(self, name: str, argument: Word) -> Word:
        """Call a C function that returns a double, and give its bits."""
        double = self._call_c(name, types.parse("f64"), raw(argument))
        return Word(emit.value("llvm.bitcast", [double], word_type()))

    def call_with_double(self, name: str, bits: Word) -> Word:
        double = emit.value("llvm.bitcast", [raw(bits)], types.parse("f64"))
        return Word(self._call_c(name, word_type(), double))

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
        return [Word(struct_field(held, field, word_type())) for field in outputs]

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
        """Nothing may follow this in the same body."""
        emit.op("llvm.return", [raw(result)])
        self.has_returned = True

    @contextlib.contextmanager
    def if_(self, condition: Operand) -> Iterator[None]:
        taken = self._block.create_after()
        following = taken.create_after()
        self._branch(condition, taken, following)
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
        following = self._block.create_after()
        self._branch(condition, self._loop_ends[-1], following)
        self._continue_in(following)

    def return_if(self, condition: Operand, result: Operand = 0) -> None:
        with self.if_(condition):
            self.return_(result)

    @contextlib.contextmanager
    def count(self, first: Operand, last: Operand) -> Iterator[Word]:
        """Loop over `[first, last)`."""
        counter = self.variable(first)
        with self.forever():
            current = counter.now()
            self.break_if(current >= last)
            yield current
            counter.set(current + 1)
