"""Probes: calls that stand for a check until it is known how the threads around them will run.

They are calls because every pass keeps a call in its place, and keeps loads behind it.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import as_dict, attribute_value, find, name_of
from tirx_lowering.addressing import Number
from tirx_lowering.runtime.sanitizer.reports import LAST_INDEX, NUMBER
from tirx_lowering.signature import argument_name

SYMBOL = "tirx.probe"
WATCHED = "tirx.watched"
"""On an allocation of the program's own, as opposed to one that a later pass made."""


class Kind(enum.StrEnum):
    """Most name the routine that they call."""

    FAULT = "fault"
    SURVIVABLE_FAULT = "survivable_fault"
    ACCESS = "access"
    READ = "read"
    WRITE = "write"
    PEEK = "peek"
    ARRIVE = "arrive"
    DEPART = "depart"
    EXCUSE = "excuse"
    SYNC_WARP = "sync_warp"
    LAUNCH = "launch"


@dataclass(frozen=True)
class Phrase:
    """Part of a message, with the numbers that it shows at run time."""

    text: str = ""
    numbers: tuple[Number, ...] = ()

    def __add__(self, other: "Phrase | str") -> "Phrase":
        other = Phrase(printable(other)) if isinstance(other, str) else other
        return Phrase(self.text + other.text, self.numbers + other.numbers)

    @staticmethod
    def number(number: Number) -> "Phrase":
        return Phrase(str(number)) if isinstance(number, int) else Phrase(NUMBER, (number,))

    @staticmethod
    def listing(numbers: Sequence[Number], step_of_last: int | None = None) -> "Phrase":
        """`[a, b]`. With a step in bytes, the last moves to where in an access the fault is."""
        phrase = Phrase("[")
        for position, number in enumerate(numbers, start=1):
            is_moved = step_of_last is not None and position == len(numbers)
            phrase += Phrase(", " * (position > 1))
            phrase += (
                Phrase(LAST_INDEX, (number, step_of_last or 1))
                if is_moved
                else Phrase.number(number)
            )
        return phrase + "]"


def printable(text: str) -> str:
    """Escape the control characters, some of which mean something in a site's text."""
    return "".join(each if each >= " " else repr(each)[1:-1] for each in text)


@dataclass(frozen=True)
class Probe:
    """The parts of a probe's call."""

    kind: Kind
    thread: ir.Value
    active: ir.Value
    """Whether the probe does anything in this thread."""
    values: list[ir.Value]
    shown: list[ir.Value]
    constants: list[int]
    action: str
    subject: str

    @staticmethod
    def of(call: ir.OpView) -> "Probe":
        facts = as_dict(call.attributes[SYMBOL])
        thread, active, *rest = call.operands
        kind, count, action, subject = (
            facts[name].value for name in ("kind", "values", "action", "subject")
        )
        constants = [constant.value for constant in facts["constants"]]
        return Probe(
            Kind(kind), thread, active, rest[:count], rest[count:], constants, action, subject
        )


def is_probe(op: ir.OpView) -> bool:
    return name_of(op) == "func.call" and SYMBOL in op.attributes


def probes_in(root: ir.OpView) -> list[ir.OpView]:
    return list(filter(is_probe, find(root, "func.call")))


class Prober:
    """Adds probes to a module, each for thread 0 until a pass gives it its own."""

    def __init__(self, module: ir.OpView) -> None:
        self._table = symbols.Symbols(module)

    def add(
        self,
        kind: Kind,
        values: Sequence[Number] = (),
        constants: Sequence[int] = (),
        *,
        active: ir.Value | None = None,
        action: str = "",
        subject: Phrase | None = None,
    ) -> None:
        subject = subject or Phrase()
        operands = [emit.word(0), emit.boolean(True) if active is None else active]
        operands += map(emit.to_word, (*values, *subject.numbers))
        facts = {"kind": kind.value, "values": len(values), "constants": list(map(int, constants))}
        call = self._table.call_extern(SYMBOL, operands)
        call.attributes[SYMBOL] = emit.attribute(
            facts | {"action": action, "subject": subject.text}
        )

    def fault_if(self, condition: ir.Value, subject: Phrase, *, survivable: bool = False) -> None:
        self.add(
            Kind.SURVIVABLE_FAULT if survivable else Kind.FAULT, active=condition, subject=subject
        )


def tensor_name(tensor: ir.Value) -> str | None:
    """What the user calls a tensor or a pointer argument."""
    if isinstance(tensor, ir.OpResult):
        name = attribute_value(tensor.owner.attributes, "name")
        return None if name is None else str(name)
    if name_of(function := tensor.owner.owner) != "func.func":
        return None
    position = tensor.arg_number
    return argument_name(position, symbols.argument_attributes(function)[position])
