"""Inline PTX as the `tirx.ptx.*` operators, by reading back what `builder.inline_ptx` wrote."""

import re
from collections.abc import Iterator

from tvm_tirx import ir as tvm
from tvm_tirx.backend.cuda import ptx

from tirx_dialect import types
from tirx_dialect.bindings import LLVMStructType, ir
from tirx_dialect.dtype import BOOL, UINT32, DType
from tirx_dialect.traversal import attribute_value
from tirx_mlir.exporter import terms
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
        self._truths = {copies[name] for name in re.findall(r"\.pred (t\d+)", rest)}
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

    def fits(self, word: str, slot: Node, modifiers: dict[str, str]) -> bool:
        if slot.kind == "imm":
            return word == str(slot.literal) or (
                slot.literal is None and word.lstrip("-").isdigit()
            )
        if not word.startswith("$"):
            return word == "_" and bool(slot.sinkable)
        is_truth = slot.kind == "reg" and ptx.table.operand_type(slot, modifiers) == "pred"
        return (word in self._inputs, word in self._truths) == (slot.rw == "r", is_truth)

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


def _spellings(instruction: str) -> list[str]:
    """An instruction under the name of each family of TVM's table that may hold it."""
    spelled = (
        entry.family + instruction.removeprefix(entry.ptx_name)
        for entry in ptx.TABLE.values()
        if f"{instruction}.".startswith(f"{entry.ptx_name}.")
    )
    return list(dict.fromkeys(spelled))


def _call_from_table(instruction: str, assembly: _Assembly) -> Node:
    for spelling in _spellings(instruction):
        try:
            forms = ptx.instruction_forms(spelling)
        except (KeyError, ValueError):
            continue
        for entry, modifiers in forms:
            slots = list(_slots(entry, modifiers))
            pairs = list(zip(assembly.operands, slots, strict=False))
            if len(slots) == len(assembly.operands) and all(
                assembly.fits(word, slot, modifiers) for word, (slot, _) in pairs
            ):
                passed = [
                    assembly.argument(w, slot, modifiers) for w, (slot, given) in pairs if given
                ]
                make = ptx.PTXNamespace()[spelling]
                return make(*passed, pred=assembly.guard, preserve_dst=assembly.keeps_outputs)
    raise no_counterpart(f"this form of '{instruction}'")


def _cuda_helper(writer: Writer, op: ir.OpView, instruction: str) -> tuple[str, list[Node]] | None:
    """The operator and arguments for assembly that the importer wrote for one of CUDA's helpers."""
    if register := instruction.partition(" %")[2]:
        return "mov_sreg", [types.bit_width(op.result.type), register]
    if instruction == "trap":
        return "trap_when_assert_failed", [terms.constant(BOOL, False)]
    if instruction == "nanosleep.u32":
        return "nano_sleep", [writer.value(op.operands[0], False)]
    if " bra " in op.attributes["asm_string"].value and instruction.startswith("mbarrier.try_wait"):
        name = "mbarrier_wait" + "_acquire_cluster" * (".cluster." in instruction)
        return name, [writer.value(op.operands[0], False), writer.value(op.operands[1], True)]
    return None


@exports("llvm.inline_asm")
def _instruction(writer: Writer, op: ir.OpView) -> Term | None:
    if (instruction := attribute_value(op.attributes, "tirx.ptx")) is None:
        raise no_counterpart("assembly text other than one PTX instruction")
    if helper := _cuda_helper(writer, op, instruction):
        dtype = dtype_for(op.result.type) if len(op.results) else None
        return writer.run(f"tirx.cuda.{helper[0]}", dtype, *helper[1])
    assembly = _Assembly(writer, op, instruction)
    writer.emit(tvm.Evaluate, _call_from_table(instruction, assembly))
    outputs = assembly.outputs()
    if len(outputs) > 1:
        writer.others[op.result] = outputs
    return outputs[0] if len(outputs) == 1 else None
