"""Reading the text of inline PTX, and the table of the instructions that have an emulation."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_lowering.gpu.emulation.shared_addresses import pointer_for
from tirx_lowering.gpu.intrinsics import pack, resized_bits, unpack

_STATEMENT = re.compile(r"(?:@(\w+) )?(\S+) ?(.*)")
_OPERAND = re.compile(r"\{[^}]*\}|\[[^]]*\]|[^,\s]+")
_REGISTER = re.compile(r"[$%]?[-\w]+")
_LITERAL = re.compile(r"-?\d+|0x[0-9A-F]+")


def type_of(token: str) -> ir.Type:
    """The scalar type of a PTX type such as `s32`, or of each half of one such as `f16x2`."""
    token = token.removesuffix("x2")
    if token == "pred":
        return types.integer(1)
    return types.parse(token if "f" in token else f"i{token[1:]}")


class _Registers:
    def __init__(self) -> None:
        self.values: dict[str, ir.Value] = {}
        self.writable: dict[str, ir.Type] = {}

    def get(self, name: str) -> ir.Value:
        if _LITERAL.fullmatch(name):
            return emit.word(int(name, 0))
        return self.values[name] if name in self.values else emit.zero(self.writable[name])


@dataclass
class Instruction:
    """One instruction. Each operand is a list of register names, most often of one."""

    parts: re.Match[str]
    operands: list[list[str]]
    registers: _Registers

    def __getitem__(self, group: str) -> str:
        """The part of the opcode that a group of the rule's pattern matched, or nothing."""
        return self.parts[group] or ""

    def all(self, position: int) -> list[ir.Value]:
        return [self.registers.get(name) for name in self.operands[position]]

    def read(self, position: int, token: str = "b32") -> ir.Value:
        return resized_bits(self.all(position)[0], type_of(token))

    def halves(self, position: int, token: str) -> list[ir.Value]:
        """Both scalars of a type such as `f16x2`, or the only one of any other."""
        if token.endswith("x2"):
            return unpack(self.all(position)[0], type_of(token))
        return [self.read(position, token)]

    def pointer(self, position: int, space: str) -> ir.Value:
        (address,) = self.all(position)
        return pointer_for(address) if "shared" in space else resized_bits(address, types.pointer())

    def write(self, *values: ir.Value, signed: bool = False) -> None:
        """Set the registers of the first operand. A wider register extends its value."""
        for name, value in zip(self.operands[0], values, strict=True):
            if name != "_":
                held = resized_bits(value, self.registers.writable[name], signed=signed)
                self.registers.values[name] = held

    def write_halves(self, halves: Sequence[ir.Value], *, signed: bool = False) -> None:
        self.write(pack(list(halves)), signed=signed)


Emulation = Callable[[Instruction], None]
_EMULATIONS: list[tuple[str, Emulation]] = []


class NotEmulatedError(Exception):
    """Raised by an emulation for a form of its instruction that it does not cover."""


def emulates(pattern: str) -> Callable[[Emulation], Emulation]:
    """Register for the opcodes that match in full, so that no modifier is ever overlooked."""

    def register(emulation: Emulation) -> Emulation:
        _EMULATIONS.append((pattern, emulation))
        return emulation

    return register


def _run(opcode: str, operands: list[list[str]], registers: _Registers) -> None:
    for pattern, emulation in _EMULATIONS:
        if parts := re.fullmatch(pattern, opcode):
            return emulation(Instruction(parts, operands, registers))
    raise NotEmulatedError


def _run_guarded(guard: str, opcode: str, operands: list[list[str]], registers: _Registers) -> None:
    written = [name for names in operands[:1] for name in names if name in registers.writable]
    condition, before = registers.get(guard), [registers.get(name) for name in written]

    def when_true() -> list[ir.Value]:
        _run(opcode, operands, registers)
        return [registers.get(name) for name in written]

    branches = [when_true, lambda: before] if written else [when_true]
    after = emit.if_else(condition, *branches, results=[value.type for value in before])
    registers.values.update(zip(written, after, strict=True))


def _run_statement(statement: str, registers: _Registers) -> None:
    parts = _STATEMENT.fullmatch(statement)
    if parts is None or "%" in statement:
        raise NotEmulatedError
    guard, opcode, rest = parts.groups()
    operands = [_REGISTER.findall(operand) for operand in _OPERAND.findall(rest)]
    if opcode == ".reg":
        token, name = rest.split()
        registers.writable[name] = type_of(token.removeprefix("."))
    elif guard:
        _run_guarded(guard, opcode, operands, registers)
    else:
        _run(opcode, operands, registers)


def _bind_operands(op: ir.OpView) -> _Registers:
    registers = _Registers()
    constraints = op.attributes["constraints"].value.split(",")
    count = sum(constraint.startswith("=") for constraint in constraints)
    output_types = list(op.results.types)
    if count > 1:
        output_types = [types.parse(name) for name in re.findall(r"[if]\d+", str(op.result.type))]
    registers.writable = {f"${number}": type_ for number, type_ in enumerate(output_types)}
    for number, operand in enumerate(op.operands, start=count):
        tied_to = constraints[number]
        registers.values[f"${tied_to if tied_to.isdecimal() else number}"] = operand
    return registers


def run_assembly(op: ir.OpView) -> list[ir.Value]:
    """Build what an `llvm.inline_asm` does, and give the values of its outputs."""
    registers, text = _bind_operands(op), op.attributes["asm_string"].value
    outputs = list(registers.writable)
    try:
        for statement in text.removeprefix("{").split(";")[:-1]:
            _run_statement(statement.strip(), registers)
    except NotEmulatedError:
        name = op.attributes["tirx.ptx"].value
        raise CompileError.here(f"the PTX instruction '{name}' cannot run on a CPU") from None
    return [registers.get(name) for name in outputs]
