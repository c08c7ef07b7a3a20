"""Checking and recording accesses. A routine takes a group of lanes, with addresses in `VALUES`."""

import contextlib
from collections.abc import Iterator, Sequence

from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.sanitizer import shadow
from tirx_lowering.runtime.sanitizer.regions import (
    EVERY_WORKER,
    Kind,
    Region,
    Unit,
    running_unit,
    unit_at,
)
from tirx_lowering.runtime.sanitizer.session import (
    ATOMIC,
    SITE_BITS,
    THREAD_BITS,
    THREAD_SHIFT,
    TICK,
    Problem,
    Session,
    Touch,
    status,
    thread_of,
    tick,
    time_of,
)
from tirx_lowering.runtime.sanitizer.shadow import Cells, Tensor
from tirx_lowering.runtime.sanitizer.threads import each_lane, is_synced
from tirx_lowering.runtime.words import Word, choose, maximum, raw

_LONG_AGO = 2
"""A stamp that every access follows."""


@routine()
def _is_shared_by_workers(code: Code, session: Word, team: Word, address: Word) -> Word:
    """Each worker has its own of a tensor that a team's body allocates."""
    tensor = code.call(shadow.tensor_at, session, address, address, address)
    code.return_if(tensor.equals(0), 1)
    return tensor[Tensor.REGION].differs(team)


@routine()
def _is_unordered(code: Code, session: Word, earlier: Word, stamp: Word, address: Word) -> int:
    thread = thread_of(stamp)
    code.return_if(earlier < session[Session.FIRST_START])
    code.return_if(earlier < session[thread // WARP_SIZE + Session.ACQUIRED])
    with code.if_(earlier >= session[Session.PHASE_START]):
        code.return_if(thread_of(earlier).equals(thread))
        code.return_(code.call(is_synced, session, thread, earlier).equals(0))
    region = code.variable(session[Session.REGION])
    with code.forever():
        code.break_if(earlier >= region[Region.START])
        region.set(region[Region.OUTER])
    unit = running_unit(region)
    with code.if_(region[Region.KIND].differs(Kind.TEAM)):
        code.return_(earlier < unit[Unit.START])
    worker = code.call(unit_at, region, earlier)[Unit.WORKER]
    code.return_if(worker.equals(unit[Unit.WORKER]) & worker.differs(EVERY_WORKER))
    code.return_(code.call(_is_shared_by_workers, session, region, address))
    return 0


def _acquire(code: Code, session: Word, sharers: Sequence[Word], stamp: Word) -> None:
    """An atomic that sees another's update follows what was done before that update."""
    acquired = session.at(thread_of(stamp) // WARP_SIZE + Session.ACQUIRED)
    for sharer in sharers:
        with code.if_(sharer[0] & ATOMIC):
            acquired[0] = maximum(acquired[0], time_of(sharer[0]))
            session[Session.IS_SUBTLE] = 1


def _end_if_repeated(code: Code, session: Word, writer: Word, stamp: Word) -> None:
    """A write that a second thread makes in one phase counts as made before the phase."""
    before_phase, differences = session[Session.PHASE_START] - TICK, writer[0] ^ stamp
    is_by_others = (differences & THREAD_BITS).differs(0) | time_of(writer[0]).equals(before_phase)
    with code.if_((writer[0] >= before_phase) & (differences & SITE_BITS).equals(0) & is_by_others):
        writer[0] = before_phase + (stamp & TICK - 1)
        code.return_()


@routine()
def touch_granule(code: Code, session: Word, address: Word, stamp: Word, touch: Word) -> Word:
    """Any access to one granule. Gives a `Problem`."""
    granule = address >> session[Session.GRANULE_SHIFT]
    writer, *sharers = Cells.of(shadow.chunk_for(code, session, granule, True), granule)
    writes, is_atomic = ((touch & flag).differs(0) for flag in (Touch.WRITES, Touch.IS_ATOMIC))

    def check(earlier: Word) -> None:
        session[Session.CULPRIT] = earlier
        code.return_if(code.call(_is_unordered, session, earlier, stamp, address), Problem.RACE)

    with code.if_(touch & Touch.ACQUIRES):
        _acquire(code, session, sharers, stamp)
    with code.if_(touch & Touch.REPEATS):
        _end_if_repeated(code, session, writer, stamp)
    check(writer[0])
    for sharer in sharers:
        # Reads go together, as do atomic updates; an atomic read goes with both.
        clashes = choose(sharer[0] & ATOMIC, is_atomic.equals(0), writes)
        with code.if_(clashes):
            check(sharer[0])
    is_unwritten = writer[0].equals(0) & (touch & Touch.NEEDS_WRITTEN).differs(0)
    with code.if_(writes > is_atomic):
        # In a team's own code, the write races with itself.
        check(stamp)
        writer[0] = stamp
    with code.if_(writes.equals(is_atomic)):
        keeps_first = code.call(_is_unordered, session, sharers[0][0], stamp, address)
        choose(keeps_first, sharers[1], sharers[0])[0] = stamp + is_atomic
        writer[0] = maximum(writer[0], is_atomic * _LONG_AGO)
    return is_unwritten * Problem.UNWRITTEN


class Outcome:
    """The status of a group. A race ends it at once, and an unwritten read lets it finish."""

    def __init__(self, code: Code, session: Word) -> None:
        self._code, self._session = code, session
        self.status = code.variable(0)

    def note(self, problem: Word, lane: Word, offset: Word) -> None:
        with self._code.if_(problem):
            found = status(problem, lane, offset)
            self._code.return_if(problem.differs(Problem.UNWRITTEN), found)
            with self._code.if_((self.status | self._session[Session.HELD_REPORT]).equals(0)):
                self.status.set(found)


@contextlib.contextmanager
def each_granule(code: Code, size: Word, shift: Word) -> Iterator[Word]:
    """Gives its offset in bytes."""
    offset = code.variable(0)
    with code.forever():
        yield offset.now()
        offset.set(offset + (Word(raw(1)) << shift))
        code.break_if(offset >= size)


@routine(SANITIZER + "access")
def access(code: Code, session: Word, lanes: Word, stamp: Word, size: Word, touch: Word) -> Word:
    outcome, own_touch = Outcome(code, session), code.variable(touch)
    with each_lane(code, lanes) as lane:
        address = session[lane + Session.VALUES]
        is_tracked = code.variable(1)
        with code.if_(touch & Touch.BY_ORIGIN):
            origin, end = session[lane + Session.OTHERS], address + size
            tensor = code.call(shadow.tensor_at, session, origin, address, end)
            is_tracked.set(tensor)
            with code.if_(tensor):
                session[Session.CULPRIT] = tensor
                is_inside = shadow.holds(tensor, address, end)
                code.return_if(is_inside.equals(0), status(Problem.OUTSIDE, lane))
                kept = choose(tensor[Tensor.STARTS_UNWRITTEN], -1, ~int(Touch.NEEDS_WRITTEN))
                own_touch.set(touch & kept)
        with code.if_(touch & Touch.IS_ATOMIC):
            tick(session)
        own = stamp + session[Session.NOW] + (lane << THREAD_SHIFT)
        with code.if_(is_tracked), each_granule(code, size, session[Session.GRANULE_SHIFT]) as at:
            outcome.note(code.call(touch_granule, session, address + at, own, own_touch), lane, at)
    return outcome.status.now()
