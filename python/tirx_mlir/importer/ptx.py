"""The `tirx.ptx.*` operators, all by one rule, as inline PTX.

A call holds the operands, perhaps a guard, one modifier for each slot of the instruction, and a
list of flags. TVM's instruction table says what each is. The PTX is made only of the table's own
words, of register numbers and of integers.
"""

import importlib
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tirx_dialect import emit
from tirx_dialect.dtype import BOOL, HANDLE, UINT32
from tirx_dialect.errors import CompileError
from tirx_mlir.builder import calls, unrolled
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr, cast
from tirx_mlir.builder.inline_ptx import Assembly
from tirx_mlir.builder.tensors import Tensor
from tirx_mlir.importer.kernels import device_operator
from tirx_mlir.importer.nodes import Node, kind
from tirx_mlir.importer.operators import values
from tirx_mlir.importer.reader import Reader

MAX_IMMEDIATE_CHOICES = 64
# The table's types that must be in a true `.b8` register. Other bytes may sit in a wider one.
_BYTE_REGISTERS = (
    *("e2m1x2", "cvt_scale_ue8m0", "tma_size_b8", "st_async_b8reg", "mbarrier_report_b8reg"),
)

Slot = Any
"""An operand's description in TVM's table."""


@dataclass(frozen=True)
class _Place:
    """The tensor element that a destination register stands for."""

    tensor: Tensor
    indices: list[Expr]


_Lane = Expr | _Place | None
"""One register of an operand. None is PTX's `_`."""


def _table() -> Any:
    try:
        return importlib.import_module("tvm_tirx.backend.cuda.ptx.table")
    except ModuleNotFoundError:
        raise CompileError.here(
            "reading a PTX instruction needs apache-tvm-tirx installed"
        ) from None


class _Instruction:
    def __init__(self, reader: Reader, call: Node) -> None:
        self._reader, self._table = reader, _table()
        self._entry = self._table.TABLE.get(str(call.op.name).removeprefix("tirx.ptx."))
        if self._entry is None:
            raise CompileError.here(f"'{call.op.name}' is not in TVM's table of PTX instructions")
        self._name, arguments = str(self._entry.ptx_name), list(call.args)
        if (split := len(arguments) - len(self._entry.slots) - 1) < 0:
            raise self._refusal("lacks its modifiers")
        *words, flags = map(reader.text, arguments[split:])
        self._modifiers = self._checked_modifiers(words)
        self._name = ".".join([self._name, *filter(None, words)])
        self._flags = flags.split(",")
        self._read_operands(arguments[:split])

    def _refusal(self, problem: str) -> CompileError:
        return CompileError.here(f"the PTX instruction '{self._name}' {problem}")

    def _checked_modifiers(self, words: list[str]) -> dict[str, str]:
        modifiers = {}
        for slot, word in zip(self._entry.slots, words, strict=True):
            if word not in slot.choices and (word or not slot.optional):
                raise self._refusal(f"cannot have '{word}' as its {slot.name}")
            modifiers[slot.name] = word
        if self._entry.check and (problem := self._entry.check(modifiers)):
            raise self._refusal(f"is not valid: {problem}")
        return modifiers

    def _read_operands(self, arguments: list[Node]) -> None:
        layout = self._table.operand_layout(self._entry, self._modifiers)
        positions = range(sum(count for _, _, count in layout))
        given = [position for position in positions if f"s{position}" not in self._flags]
        is_guarded = "pred" in self._flags
        if len(arguments) != (expected := len(given) + is_guarded):
            raise self._refusal(f"takes {expected} operands, got {len(arguments)}")
        nodes = dict(zip(given, arguments, strict=False))
        self._lanes: dict[Slot, list[_Lane]] = {
            slot: [self._read_lane(slot, nodes.get(first + lane)) for lane in range(count)]
            for slot, first, count in layout
        }
        self._guard = cast(self._reader.value(arguments[-1]), BOOL) if is_guarded else None

    def _read_lane(self, slot: Slot, node: Node | None) -> _Lane:
        if node is None:
            if not slot.sinkable:
                raise self._refusal(f"cannot discard its operand '{slot.name}'")
            return None
        reader, dtype = self._reader, self._reader.dtype(node)
        if slot.kind == "imm":
            fits = dtype.is_integer and dtype.lanes == 1
        elif slot.kind == "reg":
            is_truth = self._register_class(slot) == "pred" and slot.rw == "r"
            fits = is_truth or str(dtype) in self._table.operand_dtypes(slot, self._modifiers)
        else:
            is_short = slot.kind == "addr" and self._space(slot).startswith(("shared", "tmem"))
            fits = dtype == (UINT32 if is_short else HANDLE)
        if not fits:
            raise self._refusal(f"cannot take {dtype} as its operand '{slot.name}'")
        if slot.rw == "r":
            return reader.value(node)
        if kind(node) != "ir.TensorLoad":
            raise self._refusal(f"needs a tensor element for its result '{slot.name}'")
        return _Place(reader.tensor(node.source), [reader.value(index) for index in node.indices])

    def _space(self, slot: Slot) -> str:
        return str(self._table.operand_space(slot, self._modifiers))

    def _register_class(self, slot: Slot) -> str | None:
        token = self._table.operand_type(slot, self._modifiers) if slot.kind == "reg" else None
        return "pred" if token == "pred" else "b8" if token in _BYTE_REGISTERS else None

    def _choices(self, slot: Slot, immediate: Expr) -> list[int]:
        known = immediate.known
        numbers = unrolled.possible_values(immediate.value) if known is None else [known]
        if numbers is None:
            raise self._refusal(f"needs '{slot.name}' to be a constant once loops are unrolled")
        for number in numbers:
            if slot.choices is not None and str(number) not in slot.choices:
                raise self._refusal(f"cannot have {number} as its operand '{slot.name}'")
            check = self._entry.imm_check
            if check and (problem := check(self._modifiers, slot.name, number)):
                raise self._refusal(f"is not valid: {problem}")
        return numbers

    def emit(self) -> None:
        """An immediate that follows an unrolled loop picks among copies; unrolling leaves one."""
        immediates = {
            slot: lanes[0]
            for slot, lanes in self._lanes.items()
            if slot.kind == "imm" and isinstance(lanes[0], Expr)
        }
        choices = [self._choices(slot, immediate) for slot, immediate in immediates.items()]
        if math.prod(map(len, choices)) > MAX_IMMEDIATE_CHOICES:
            raise self._refusal(f"has immediates with more than {MAX_IMMEDIATE_CHOICES} values")
        if all(len(numbers) == 1 for numbers in choices):
            self._emit_with({slot: n for slot, (n,) in zip(immediates, choices, strict=True)})
            return
        for numbers in itertools.product(*choices):
            chosen, matches = dict(zip(immediates, numbers, strict=True)), emit.boolean(True)
            for slot, number in chosen.items():
                is_equal = emit.compare("eq", immediates[slot].value, number)
                matches = emit.arith("andi", matches, is_equal)
            with emit.if_then(matches):
                self._emit_with(chosen)

    def _emit_with(self, immediates: Mapping[Slot, int]) -> None:
        slots = [slot for slot in self._entry.operands if self._lanes.get(slot) != []]
        places = [p for lanes in self._lanes.values() for p in lanes if isinstance(p, _Place)]
        assembly = Assembly(len(places))
        texts = [
            str(immediates.get(slot, slot.literal))
            if slot.kind == "imm"
            else self._spell(assembly, slot)
            for slot in slots
        ]
        # Tensor memory is beyond the reach of ordinary loads and stores.
        has_address = any(slot.kind == "addr" and self._space(slot) != "tmem" for slot in slots)
        results = assembly.emit(
            self._name,
            _joined(list(zip(slots, texts, strict=True))),
            self._guard,
            has_effects=self._entry.asm_volatile,
            touches_memory=has_address or self._entry.orders_memory,
        )
        for place, result in zip(places, results, strict=True):
            place.tensor.store(place.indices, result)

    def _spell(self, assembly: Assembly, slot: Slot) -> str:
        register_class, names = self._register_class(slot), []
        for lane in self._lanes[slot]:
            if isinstance(lane, _Place):
                is_read = slot.rw == "rw" or "keep" in self._flags
                initial = lane.tensor.load(lane.indices) if is_read else None
                names.append(assembly.output(lane.tensor.dtype, register_class, initial))
            else:
                names.append("_" if lane is None else assembly.input(lane, register_class))
        is_vector = slot.lanes != 1 if slot.vector is None else slot.vector
        if is_vector:
            return "{" + ", ".join(names) + "}"
        return f"[{names[0]}]" if slot.kind == "addr" and slot.bracket is None else names[0]


_Spelled = list[tuple[Slot, str]]


def _merged(operands: _Spelled, group: str, join: Callable[[list[str]], str]) -> _Spelled:
    """Make one operand of the neighbours that name the same `group`."""
    merged = []
    for name, run in itertools.groupby(operands, lambda pair: getattr(pair[0], group)):
        members = list(run)
        merged += members if name is None else [(members[0][0], join([t for _, t in members]))]
    return merged


def _joined(operands: _Spelled) -> list[str]:
    """PTX writes some neighbours as `p|q`, and others as `[map, {x, y}]`."""
    piped = _merged(operands, "pipe", "|".join)
    return [text for _, text in _merged(piped, "bracket", lambda texts: f"[{', '.join(texts)}]")]


@device_operator("tirx.ptx.*")
def _instruction(reader: Reader, call: Node) -> None:
    _Instruction(reader, call).emit()


@device_operator("tirx.ptx.addr", stateless=True)
def _displaced_address(reader: Reader, call: Node) -> Expr:
    """ptxas folds a constant addition into the instruction by itself."""
    base, offset = values(reader, call)
    if base.dtype.is_handle:
        return calls.offset_pointer(base, offset)
    return build.binary("add", base, cast(offset, base.dtype))
