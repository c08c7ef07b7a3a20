"""Inline PTX as the `tirx.ptx.*` operators, by reading back what `builder.inline_ptx` wrote."""

import re
from collections.abc import Iterator

from tvm_tirx import ir as tvm
from tvm_tirx.backend.cuda import ptx

from tirx_dialect import types
from tirx_dialect.bindings import LLVMStructType, ir
from tirx_dialect.dtype import BOOL, DType
from tirx_dialect.traversal import attribute_value
from tirx_mlir.builder.threads import UINT32
from tirx_mlir.exporter.cells import Cell
from tirx_mlir.exporter.terms import Term, cast, dtype_for, no_counterpart, reinterpret
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import Node

_OPERAND = re.compile(r"[^\s,{}\[\]|]+")
_COPY = re.compile(r"(?:setp|selp|cvt)\S* (?:(t\d+), (\$\d+)|(\$\d+),[ 01,]* (t\d+))")


def _resized(term: Term, dtype: DType) -> Term:
    """The low bits of a scalar as another dtype."""
    if term.dtype.is_integer and dtype.is_integer:
        return cast(term, dtype)
    if term.dtype.bits != dtype.bits:
        term = cast(reinterpret(term, DType(f"uint{term.dtype.bits}")), DType(f"uint{dtype.bits}"))
    return reinterpret(term, dtype)


class _Assembly:
    """An `llvm.inline_asm`, taken apart. Registers are numbered as in its text, outputs first."""

    def __init__(self, writer: Writer, op: ir.OpView, instruction: str) -> None:
        self._writer, text = writer, op.attributes["asm_string"].value
        line = re.search(
            rf"(?:@(t\d+) )?{re.escape(instruction)}(?: (?!t\d+, \$\d+, 0;)([^;]*))?;", text
        )
        if line is None:
            raise no_counterpart(f"this assembly text around '{instruction}'")
        rest = text[: line.start()] + text[line.end() :]
        copies = {a or d: b or c for a, b, c, d in _COPY.findall(rest)}
        self.operands = [copies.get(word, word) for word in _OPERAND.findall(line[2] or "")]
        self._results = list(op.results.types)
        if self._results and isinstance(self._results[0], LLVMStructType):
            self._results = list(self._results[0].body)
        inputs = [writer.value(operand, reused=True) for operand in op.operands]
        self._inputs = {f"${n}": term for n, term in enumerate(inputs, len(self._results))}
        tied = [word for word in op.attributes["constraints"].value.split(",") if word.isdigit()]
        self._initial = {
            f"${n}": term for n, term in zip(reversed(tied), reversed(inputs), strict=False)
        }
        self.guard = line[1] and cast(self._inputs[copies[line[1]]], BOOL).node
        self._cells: dict[str, Cell] = {}

    def argument(self, word: str, slot: Node, modifiers: dict[str, str]) -> Node:
        if word == "_" or slot.kind == "imm":
            return ptx.PTXNamespace.SINK if word == "_" else int(word)
        if slot.kind != "reg":
            address = self._inputs[word]
            return (address if address.dtype.is_handle else cast(address, UINT32)).node
        is_truth = ptx.table.operand_type(slot, modifiers) == "pred"
        dtype = UINT32 if is_truth else DType.parse(ptx.table.operand_dtypes(slot, modifiers)[0])
        if slot.rw == "r":
            given = self._inputs[word]
            return (cast(given, BOOL) if is_truth else _resized(given, dtype)).node
        self._cells[word] = cell = Cell(self._writer, dtype, slot.name)
        if word in self._initial:
            cell.set(_resized(self._initial[word], dtype))
        return cell.get().node

    @property
    def keeps_outputs(self) -> bool:
        return self.guard is not None and bool(self._initial)

    def outputs(self) -> list[Term]:
        held = (self._cells[f"${number}"].get() for number in range(len(self._results)))
        return [
            _resized(term, dtype_for(type_))
            for term, type_ in zip(held, self._results, strict=True)
        ]


def _slots(entry: Node, modifiers: dict[str, str]) -> Iterator[tuple[Node, bool]]:
    """The slot of each word of an instruction's operands, and whether a call passes it."""
    lanes = {slot: count for slot, _, count in ptx.table.operand_layout(entry, modifiers)}
    for slot in entry.operands:
        yield from [(slot, slot in lanes)] * lanes.get(slot, 1)


def _special_register(writer: Writer, op: ir.OpView, name: str) -> Term | None:
    dtype = dtype_for(op.result.type)
    return writer.run("tirx.cuda.mov_sreg", dtype, types.bit_width(op.result.type), name)


@exports("llvm.inline_asm")
def _instruction(writer: Writer, op: ir.OpView) -> Term | None:
    if (instruction := attribute_value(op.attributes, "tirx.ptx")) is None:
        raise no_counterpart("assembly text other than one PTX instruction")
    if register := instruction.partition(" %")[2]:
        return _special_register(writer, op, register)
    assembly = _Assembly(writer, op, instruction)
    try:
        forms = ptx.instruction_forms(instruction)
    except KeyError:
        forms = ()
    for entry, modifiers in forms:
        if len(slots := list(_slots(entry, modifiers))) == len(assembly.operands):
            break
    else:
        raise no_counterpart(f"this form of '{instruction}'")
    arguments = [
        assembly.argument(word, slot, modifiers)
        for word, (slot, is_passed) in zip(assembly.operands, slots, strict=True)
        if is_passed
    ]
    make = ptx.PTXNamespace()[instruction]
    writer.emit(
        tvm.Evaluate, make(*arguments, pred=assembly.guard, preserve_dst=assembly.keeps_outputs)
    )
    outputs = assembly.outputs()
    if len(outputs) > 1:
        writer.others[op.result] = outputs
    return outputs[0] if len(outputs) == 1 else None
