"""Inserting the barriers that an S-TIR schedule leaves implicit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import ancestors, body_of, enclosing, find, name_of, producer
from tirx_lowering.gpu.collectives import SYNCHRONIZED
from tirx_lowering.gpu.conflicts import Conflicts, Rounds
from tirx_lowering.gpu.divergence import Divergence
from tirx_lowering.gpu.effects import Effect, effects_in, effects_on_operands
from tirx_lowering.gpu.guards import lift_barriers
from tirx_lowering.gpu.positions import has_barrier, is_shared, scheduled_launches, use_position_ops
from tirx_lowering.registry import register_pass


@dataclass
class _Exposure:
    """The accesses of some code that no barrier of its own separates from the code around it."""

    head: list[tuple[ir.OpView, Effect]] = field(default_factory=list)
    """Each with the op before which a barrier for it would go."""
    tail: list[Effect] = field(default_factory=list)
    is_cut: bool = False
    """Whether every way through holds a barrier."""


def _on_shared_memory(effects: Iterator[Effect]) -> Iterator[Effect]:
    for effect in effects:
        alloc = None if effect.root is None else producer(effect.root, "tirx.alloc")
        if alloc is not None and is_shared(alloc) and SYNCHRONIZED not in alloc.attributes:
            yield effect


def _round_count(loop: ir.OpView) -> int | None:
    values = constant_range(loop) if name_of(loop) == "tirx.for" else None
    return None if values is None else length(values)


class _Planner:
    def __init__(self, launch: ir.OpView) -> None:
        self.divergence = Divergence.of_threads(launch)
        self._conflicts = Conflicts(launch, self.divergence)
        copies = (effects_in(scope) for scope in find(launch, "tirx.async_copy_scope"))
        self._copied = {
            e.root: None for each in copies for e in _on_shared_memory(each) if e.writes
        }
        self.places: list[ir.OpView] = []
        """The ops that need a barrier before them."""

    def _must_wait(
        self,
        earlier: Sequence[Effect],
        later: Effect,
        place: ir.OpView,
        rounds: Rounds | None = None,
    ) -> bool:
        """Plan a barrier before `place`, if `later` needs one and may have one."""
        if enclosing(place, "tirx.manual_sync") is not None:
            return False
        if not any(self._conflicts.may_conflict(each, later, rounds) for each in earlier):
            return False
        if any(name_of(op) in LOOPS and self.divergence.divides(op) for op in ancestors(place)):
            raise CompileError.at(
                later.op.location,
                "this may need a barrier, but the threads run its loop different numbers of times; "
                "if it needs none, mark the loop as synchronized by hand",
            )
        self.places.append(place)
        return True

    def sequence(self, ops: Sequence[ir.OpView]) -> _Exposure:
        whole = _Exposure()
        for op in ops:
            part = self._exposure_of(op)
            if any(self._must_wait(whole.tail, effect, op) for _, effect in part.head):
                whole.tail, whole.is_cut = [], True
            if not whole.is_cut:
                whole.head += [(op, effect) for _, effect in part.head]
            if part.is_cut:
                whole.tail, whole.is_cut = [], True
            whole.tail += part.tail
        return whole

    def _exposure_of(self, op: ir.OpView) -> _Exposure:
        name = name_of(op)
        if name == "gpu.barrier":
            return _Exposure(is_cut=True)
        if name == "tirx.async_wait":
            # This is when the other threads' copies arrive.
            return _Exposure(tail=[Effect(op, root, writes=True) for root in self._copied])
        if not len(op.regions):
            effects = list(_on_shared_memory(effects_on_operands(op)))
            return _Exposure([(op, effect) for effect in effects], effects)
        blocks = [list(block.operations) for region in op.regions for block in region.blocks]
        if name in LOOPS:
            return self._loop(op, blocks)
        parts = [self.sequence(ops) for ops in blocks]
        return _Exposure(
            [entry for part in parts for entry in part.head],
            [effect for part in parts for effect in part.tail],
            len(parts) == len(op.regions) and all(part.is_cut for part in parts),
        )

    def _loop(self, loop: ir.OpView, blocks: Sequence[Sequence[ir.OpView]]) -> _Exposure:
        ops, count = [op for block in blocks for op in block], _round_count(loop)
        body = self.sequence(ops)
        if count is None or count > 1:
            rounds = Rounds(loop, adjacent=body.is_cut)
            for place, effect in body.head:
                if self._must_wait(body.tail, effect, place, rounds):
                    before = set(ops[: ops.index(place)])
                    early = [entry for entry in body.head if entry[0] in before]
                    body = _Exposure(early, body.tail, is_cut=True)
                    break
        if name_of(loop) == "tirx.while":
            # The last thing that this loop runs is its test.
            for op in blocks[0]:
                body.tail += _on_shared_memory(
                    (effects_in if len(op.regions) else effects_on_operands)(op)
                )
        return _Exposure(body.head, body.tail, body.is_cut and bool(count))


def _insert_before(ops: Sequence[ir.OpView], launch: ir.OpView, divergence: Divergence) -> None:
    """Put a barrier that every thread reaches before each op."""
    doomed: set[ir.OpView] = set()
    for op in ops:
        with ir.InsertionPoint(op), op.location:
            emit.op("gpu.barrier")
        doomed.update(outer for outer in ancestors(op) if divergence.divides(outer))
    branches = [
        branch
        for branch in find(launch, "scf.if")
        if not doomed.isdisjoint([branch, *ancestors(branch)]) and has_barrier(branch)
    ]
    for branch in branches:
        lift_barriers(branch)


@register_pass("tirx-insert-barriers", nestable=True)
def insert_barriers(module: ir.OpView) -> None:
    """In S-TIR kernels, put a barrier between accesses to shared memory that threads may race on.

    It goes as late, and in as few loops, as it can. None goes inside a `tirx.manual_sync`. A branch
    that only some threads take is cut in two around it, and a loop that the threads run different
    numbers of times is refused if it needs one.
    """
    for launch in scheduled_launches(module):
        with launch.location:
            use_position_ops(launch)
        if any(map(is_shared, find(enclosing(launch, "func.func"), "tirx.alloc"))):
            planner = _Planner(launch)
            planner.sequence(list(body_of(launch).operations))
            _insert_before(planner.places, launch, planner.divergence)
