"""Rebuilding the code of a nest in another place, for other values of its loop variables."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    bottom_up,
    is_defined_in,
    name_of,
    operations_below,
)

Relocation = Callable[[list[ir.Value]], tuple[ir.Value, list[ir.Value]]]
"""From the indices into a tensor, another tensor and the indices into that."""


def values_in(nest: ir.OpView, ops: Sequence[ir.Operation] = ()) -> set[ir.Value]:
    """Every value that the regions of an op define. `ops` are those below it, if known."""
    found: set[ir.Value] = set()
    for op in [*(ops or operations_below(nest)), nest]:
        found.update(op.results)
        if len(op.regions):
            found.update(a for region in op.regions for b in region.blocks for a in b.arguments)
    return found - set(nest.results)


def free_values(op: ir.OpView) -> list[ir.Value]:
    """The values from outside an op that it, or any op inside it, uses."""
    if not len(op.regions):
        return list(op.operands)
    own = values_in(op, ops := operations_below(op))
    used = (operand for user in [op, *ops] for operand in user.operands)
    return [value for value in dict.fromkeys(used) if value not in own]


def computation_of(value: ir.Value, nest: ir.OpView) -> Iterator[ir.OpView]:
    """The ops of a nest that go into a value."""
    pending, seen = [value], {value}
    while pending:
        current = pending.pop()
        if isinstance(current, ir.OpResult) and is_defined_in(current, nest):
            yield current.owner
            fresh = [needed for needed in free_values(current.owner) if needed not in seen]
            seen.update(fresh)
            pending += fresh


@dataclass
class Copier:
    """Copies ops of a nest to the insertion point, and leaves the nest as it is.

    A value that no copied op gave is computed again where it is first needed.
    """

    inside: set[ir.Value]
    values: dict[ir.Value, ir.Value] = field(default_factory=dict)
    relocations: dict[ir.Value, Relocation] = field(default_factory=dict)
    suppliers: dict[ir.Value, Callable[["Copier"], ir.Value]] = field(default_factory=dict)
    """For the values that are fetched, rather than computed again."""
    diverted: dict[ir.OpView, Callable[["Copier"], None]] = field(default_factory=dict)
    """For the ops that are not copied, what stands in their place."""

    @staticmethod
    def of(nest: ir.OpView) -> "Copier":
        return Copier(values_in(nest))

    def fork(self) -> "Copier":
        """A copier for an inner block, whose values this one must not see."""
        tables = self.values, self.relocations, self.suppliers, self.diverted
        return Copier(self.inside, *(table.copy() for table in tables))  # type: ignore[arg-type]

    def value(self, old: ir.Value) -> ir.Value:
        if old not in self.inside:
            return old
        known = self.values.get(old)
        return bottom_up(old, self.values, self._needs, self._derive) if known is None else known

    def _needs(self, old: ir.Value) -> list[ir.Value]:
        needed = () if old in self.suppliers else free_values(old.owner)
        return [v for v in needed if v in self.inside and v not in self.relocations]

    def _derive(self, old: ir.Value) -> ir.Value:
        if old in self.suppliers:
            return self.suppliers[old](self)
        self.copy(old.owner)
        return self.values[old]

    def copy_all(self, ops: Iterable[ir.OpView]) -> None:
        for op in ops:
            self.copy(op)

    def copy(self, op: ir.OpView) -> None:
        if self.diverted and op in self.diverted:
            self.diverted[op](self)
            return
        operands = list(op.operands)
        if operands and operands[0] in self.relocations:
            with op.location:
                results = self.access(op).emit()
        elif len(op.regions):
            results = self._copy_with_regions(op)
        else:
            given = [self.value(operand) for operand in operands]
            copy = op.clone()
            for position, (old, new) in enumerate(zip(operands, given, strict=True)):
                if new is not old:
                    copy.operands[position] = new
            results = copy.results
        self.values.update(zip(op.results, results, strict=True))

    def access(self, op: ir.OpView, stored: ir.Value | None = None) -> Access:
        """The parts that a copy of a load or store would have, but for any other stored value."""
        old = Access.of(op)
        indices = [self.value(index) for index in old.indices]
        if old.tensor in self.relocations:
            tensor, indices = self.relocations[old.tensor](indices)
        else:
            tensor = self.value(old.tensor)
        if stored is None and old.stored is not None:
            stored = self.value(old.stored)
        return dataclasses.replace(old, tensor=tensor, indices=indices, stored=stored)

    def _copy_with_regions(self, op: ir.OpView) -> list[ir.Value]:
        operands, count = [self.value(operand) for operand in op.operands], len(op.regions)
        with op.location:
            copy = emit.op(name_of(op), operands, op.results.types, attributes_of(op), count)
            for old_region, region in zip(op.regions, copy.regions, strict=True):
                for old in old_region.blocks:
                    inner, block = self.fork(), emit.new_block(region, old.arguments.types)
                    inner.values.update(zip(old.arguments, block.arguments, strict=True))
                    with ir.InsertionPoint(block):
                        inner.copy_all(old.operations)
        return list(copy.results)

    @contextlib.contextmanager
    def loops(
        self, loops: Iterable[ir.OpView], changes: emit.Attributes | None = None
    ) -> Iterator["Copier"]:
        """Open empty copies of some loops, each inside the last, and give a copier for there."""
        inner = self.fork()
        with contextlib.ExitStack() as opened:
            for loop in loops:
                bounds = [inner.value(bound) for bound in loop.operands]
                opened.enter_context(loop.location)
                variable = opened.enter_context(
                    emit.loop(bounds, {**attributes_of(loop), **(changes or {})})
                )
                inner.values[body_of(loop).arguments[0]] = variable
            yield inner

    def copy_body(self, loop: ir.OpView) -> None:
        self.copy_all(list(body_of(loop).operations)[:-1])
