"""Reading a reduction block as accumulators, and a rule that combines two sets of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.stir import parts_of
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    constant_integer,
    find,
    name_of,
    producer,
    users,
)
from tirx_lowering.stir.forms import Forms

# What leaves a value unchanged, for the ops that count a value again if it is given again.
_ACCUMULATING = {"addf": 0, "addi": 0, "xori": 0, "mulf": 1, "muli": 1}
_CHOOSING = {
    "maximumf": -math.inf,
    "maxsi": -math.inf,
    "maxui": 0,
    "ori": 0,
    "minimumf": math.inf,
    "minsi": math.inf,
    "minui": -1,
    "andi": -1,
}
_SELECTING = ("arith.cmpf", "arith.cmpi", "arith.select", "arith.andi", "arith.ori")
_CASTS = ("arith.extf", "arith.extsi", "arith.extui", "arith.truncf", "arith.trunci")
_NOT_A_REDUCER = "it must be a sum, a product, a minimum, a maximum or a selection"


def _refusal(problem: str) -> CompileError:
    return CompileError.here(f"this block cannot be reduced across threads: {problem}")


def _again(op: ir.OpView, operands: Sequence[ir.Value | None]) -> ir.Value:
    """Build an op like another. None stands for the constant that the other has there."""
    pairs = zip(operands, op.operands, strict=True)
    values = [old.owner.clone().result if new is None else new for new, old in pairs]
    return emit.value(name_of(op), values, op.result.type, attributes_of(op))


@dataclass
class Accumulator:
    store: ir.OpView
    loads: list[ir.OpView]
    init: ir.OpView | None
    """The store that starts it, if the block has one."""

    @property
    def _writing(self) -> ir.OpView | None:
        """The cast between the type that it is computed in and the one that memory holds."""
        return producer(self.store.operands[1], *_CASTS)

    @property
    def updated(self) -> ir.Value:
        return self.store.operands[1] if self._writing is None else self._writing.operands[0]

    @property
    def operation(self) -> str:
        """The `arith` op that alone updates it, or nothing."""
        op = producer(self.updated, *(f"arith.{name}" for name in _ACCUMULATING | _CHOOSING))
        is_direct = op is not None and any(value in self.current for value in op.operands)
        return name_of(op).removeprefix("arith.") if op is not None and is_direct else ""

    @property
    def current(self) -> list[ir.Value]:
        """The values that the block reads it as."""
        if self._writing is None:
            return [load.result for load in self.loads]
        readings = [user for load in self.loads for user in users(load.result)]
        is_bool = types.element(self.updated.type) == types.integer(1)
        for op in readings:
            is_cast = name_of(op) in (["arith.cmpi"] if is_bool else _CASTS)
            if not is_cast or op.result.type != self.updated.type:
                raise _refusal(_NOT_A_REDUCER)
        return [op.result for op in readings]

    def from_memory(self, value: ir.Value) -> ir.Value:
        if self._writing is None:
            return value
        reading = self.current[0].owner
        return _again(reading, [value, None][: len(reading.operands)])

    def to_memory(self, value: ir.Value) -> ir.Value:
        return value if self._writing is None else _again(self._writing, [value])

    @property
    def constant_start(self) -> ir.OpView | None:
        """The constant that it starts from, if every thread can start from that."""
        start = None if self.init is None else producer(self.init.operands[1], "arith.constant")
        if start is not None and self.operation in _ACCUMULATING:
            number = getattr(start.attributes["value"], "value", None)
            return start if number == _ACCUMULATING[self.operation] else None
        return start

    def neutral(self) -> ir.Value:
        """Build what a thread starts from, as memory holds it."""
        if (start := self.constant_start) is not None:
            return start.clone().result
        if not self.operation:
            raise _refusal("its init must set constants")
        number = (_ACCUMULATING | _CHOOSING)[self.operation]
        # The narrower type's limit is one that both types can hold.
        type_ = min(self.updated.type, self.store.operands[1].type, key=_bits)
        if math.isinf(number) and not isinstance(types.element(type_), ir.FloatType):
            number = types.integer_limits(_bits(type_), signed=True)[number > 0]
        constant = emit.constant(type_, number)
        return self.to_memory(constant) if type_ == self.updated.type else constant


def _bits(type_: ir.Type) -> int:
    return types.bit_width(types.element(type_))


def _accumulator(block: ir.OpView, store: ir.OpView, forms: Forms) -> Accumulator:
    tensor = store.operands[0]
    accesses = [op for op in find(block, *LOADS, *STORES) if op.operands[0] == tensor]
    places = [list(map(forms.of, Access.of(op).indices)) for op in accesses]
    loads = [op for op in accesses if name_of(op) == "tirx.load" and op.parent == block]
    inits = [op for op in accesses if name_of(op) == "tirx.store" and op.parent.name == "stir.init"]
    if len(loads) + len(inits[:1]) + 1 != len(accesses) or not loads:
        raise _refusal("it must update each tensor that it writes once, from its old value")
    if any(place != places[0] for place in places) or accesses[-1] != store:
        raise _refusal("it must read and write one element of each accumulator, in that order")
    return Accumulator(store, loads, inits[0] if inits else None)


class Reducer:
    """Raises a CompileError unless a block adds, multiplies or selects what each step gives."""

    def __init__(self, block: ir.OpView, forms: Forms) -> None:
        stores = parts_of(block, "tirx.store")
        if not stores or find(block, "stir.block", "stir.match", "tirx.for", "tirx.while"):
            raise _refusal("its body must be stores alone")
        self.accumulators = [_accumulator(block, store, forms) for store in stores]
        self._number_of = {
            value: number for number, each in enumerate(self.accumulators) for value in each.current
        }
        self._steps: list[tuple[ir.OpView, dict[int, int]]] = []
        depending = set(self._number_of)
        stored = {each.store.operands[1] for each in self.accumulators}
        stored -= {each.updated for each in self.accumulators}
        for op in body_of(block).operations:
            is_final = name_of(op) == "tirx.store" or not stored.isdisjoint(op.results)
            if not is_final and not depending.isdisjoint(op.operands):
                self._steps.append((op, self._contributions(op, depending)))
                depending.update(op.results)
        if not depending.issuperset(each.updated for each in self.accumulators):
            raise _refusal("it must update each tensor that it writes once, from its old value")

    def _contributions(self, op: ir.OpView, depending: set[ir.Value]) -> dict[int, int]:
        """For each operand that is the step's own value, the accumulator that it is set against."""
        is_whole = any(each.operation and each.updated.owner == op for each in self.accumulators)
        is_negation = name_of(op) == "arith.xori" and constant_integer(op.operands[1]) is not None
        if is_negation and not is_whole and _bits(op.result.type) == 1:
            return {}
        if not is_whole and name_of(op) not in _SELECTING:
            raise _refusal(_NOT_A_REDUCER)
        *condition, left, right = op.operands
        found = {
            len(condition) + side: self._number_of.get(rival, -1)
            for side, (operand, rival) in enumerate(((left, right), (right, left)))
            if operand not in depending
        }
        if -1 in found.values() or not depending.issuperset(condition) or (is_whole and not found):
            raise _refusal("each step must give one value for each accumulator")
        return found

    def allow_any_order(self) -> None:
        """A part of a sum may overflow where no running total did."""
        for op, _ in self._steps:
            if "overflowFlags" in op.attributes:
                op.attributes["overflowFlags"] = emit.fixed_attribute("#arith.overflow<none>")

    def combine(self, left: list[ir.Value], right: list[ir.Value]) -> list[ir.Value]:
        """Build the update of the accumulators `left` by a step that gives `right`."""
        left, right = (
            list(map(Accumulator.from_memory, self.accumulators, side)) for side in (left, right)
        )
        copies = {value: left[number] for value, number in self._number_of.items()}
        for op, given in self._steps:
            operands = [
                right[given[at]] if at in given else copies.get(value)
                for at, value in enumerate(op.operands)
            ]
            copies[op.result] = _again(op, operands)
        return [each.to_memory(copies[each.updated]) for each in self.accumulators]
