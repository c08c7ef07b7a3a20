"""Probes for races, for reads of what nothing wrote, and for views that leave their tensor."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import ALLOCATIONS
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, is_used, name_of
from tirx_lowering.addressing import Number, add
from tirx_lowering.runtime.sanitizer.session import Touch
from tirx_lowering.sanitizer.accesses import MemoryAccess, Run, accesses_in, name_for
from tirx_lowering.sanitizer.flags import WrittenFlags
from tirx_lowering.sanitizer.origins import (
    address_of,
    byte_offset,
    byte_range,
    distance_from_root,
    root_of,
)
from tirx_lowering.sanitizer.probes import WATCHED, Kind, Phrase, Prober
from tirx_lowering.sanitizer.races import Races
from tirx_lowering.sanitizer.roots import Role, Roots, regions_around

TRACKED = "tirx.tracked"
"""On an allocation that has shadow memory: whether the sanitizer sees all the writes to it."""
GRANULE = "tirx.granule"
"""On the module: the bytes of its narrowest access that has shadow memory."""


def _subject(access: MemoryAccess, run: Run, offset: Number, moves: bool) -> Phrase:
    """The element that an access touches. If it `moves`, the runtime points at the faulty part."""
    indexed = access.as_indexed()
    name = Phrase() + name_for(indexed.memory)
    if not indexed.indices:
        return Phrase("byte ") + Phrase.number(offset) + " of " + name
    step = indexed.scalar_bytes * indexed.element_lanes if moves else None
    return name + Phrase.listing(run.indices or indexed.indices, step)


@contextlib.contextmanager
def _active_runs(access: MemoryAccess) -> Iterator[Run]:
    with access.each_run() as run, contextlib.ExitStack() as guards:
        if run.active is not None:
            guards.enter_context(emit.if_then(run.active))
        yield run


class _Instrumenter:
    def __init__(self, module: ir.OpView) -> None:
        self._module, self._roots = module, Roots(module)
        self._accesses = accesses_in(module)
        self._orders_by_atomics = bool(find(module, "llvm.fence")) or any(
            access.is_ordering for access in self._accesses
        )
        self._races = Races(module)
        self._prober = Prober(module)

    def _plan(self, access: MemoryAccess) -> tuple[Kind, Touch] | None:
        """The probe that an access needs for shadow memory, if any."""
        root = root_of(access.memory)
        role, touch = self._roots.role(root), Touch.WRITES if access.writes else Touch.READS
        is_fresh = role is Role.ALLOCATED and self._roots.sees_all_writes(root)
        if access.reads and (is_fresh or role is Role.UNKNOWN):
            touch |= Touch.NEEDS_WRITTEN
        if access.is_atomic:
            is_heeded = self._orders_by_atomics and any(map(is_used, access.op.results))
            touch |= Touch.IS_ATOMIC | (Touch.ACQUIRES if is_heeded else 0)
        if role is Role.UNKNOWN:
            return Kind.ACCESS, touch | Touch.BY_ORIGIN
        may_race = role in (Role.ALLOCATED, Role.OUTSIDE) and self._races.are_possible(access)
        if not (is_fresh or may_race):
            return None
        if access.writes and self._races.is_repeated(access):
            return Kind.ACCESS, touch | Touch.REPEATS
        if access.is_atomic or self._is_teams_own(access.op):
            return Kind.ACCESS, touch
        if access.writes:
            return Kind.WRITE, touch
        return Kind.READ if may_race else Kind.PEEK, touch

    @staticmethod
    def _is_teams_own(op: ir.OpView) -> bool:
        """Whether every worker of a team may run an op."""
        return any(name_of(region) == "tirx.parallel_launch" for region in regions_around(op)[:1])

    def run(self) -> None:
        plans = list(map(self._plan, self._accesses))
        private: dict[ir.Value, list[int]] = defaultdict(list)
        for access in self._accesses:
            if self._roots.role(root := root_of(access.memory)) is Role.PRIVATE:
                private[root].append(access.scalar_bytes)
        for alloc in find(self._module, *ALLOCATIONS):
            if self._roots.role(alloc.result) is Role.ALLOCATED:
                alloc.attributes[TRACKED] = ir.BoolAttr.get(
                    self._roots.sees_all_writes(alloc.result)
                )
            if WATCHED in alloc.attributes:
                del alloc.attributes[WATCHED]
        shadowed = [a.scalar_bytes for a, plan in zip(self._accesses, plans, strict=True) if plan]
        self._module.attributes[GRANULE] = emit.attribute(min(shadowed, default=8))
        flags = {root: WrittenFlags(root, min(sizes)) for root, sizes in private.items()}
        for access, plan in zip(self._accesses, plans, strict=True):
            root = root_of(access.memory)
            is_view = root != access.memory and types.is_strided(root.type)
            if plan or is_view or root in flags:
                with ir.InsertionPoint(access.op), access.op.location, _active_runs(access) as run:
                    self._probe(access, run, plan, flags.get(root))

    def _probe(
        self,
        access: MemoryAccess,
        run: Run,
        plan: tuple[Kind, Touch] | None,
        flags: WrittenFlags | None,
    ) -> None:
        root = root_of(access.memory)
        offset = add(distance_from_root(access.memory), run.skipped_bytes)
        if access.memory.type != types.pointer():
            offset = add(offset, byte_offset(access.memory, run.indices))
        if root != access.memory and types.is_strided(root.type):
            subject = Phrase(f"out of bounds: {access.action} ")
            subject += _subject(access, run, offset, moves=False)
            self._check_inside(root, offset, run.size, subject)
        if flags and (is_unwritten := flags.note(access, run, offset)) is not None:
            subject = Phrase(f"uninitialised memory: {access.action} ")
            subject += _subject(access, run, offset, moves=False) + ", which nothing wrote"
            self._prober.fault_if(is_unwritten, subject)
        if plan:
            kind, touch = plan
            origin = address_of(root)
            values = [add(origin, offset), *[origin] * (Touch.BY_ORIGIN in touch)]
            subject = _subject(access, run, offset, moves=True)
            self._prober.add(kind, values, [run.size, touch], action=access.action, subject=subject)

    def _check_inside(self, root: ir.Value, offset: Number, size: int, subject: Phrase) -> None:
        low, high = byte_range(root)
        start, end = emit.to_index(offset), emit.to_index(add(high, -size))
        is_outside = emit.arith(
            "ori", emit.compare("slt", start, low), emit.compare("sgt", start, end)
        )
        subject += Phrase(", at byte ") + Phrase.number(offset) + f" of {name_for(root)}"
        self._prober.fault_if(is_outside, subject + ", which ends at byte " + Phrase.number(high))


def probe_memory(module: ir.OpView) -> None:
    _Instrumenter(module).run()
