"""Barriers and warp synchronisation.

Like all that a probe calls, these take a group of lanes: the bits of those that are active, and the
stamp of lane 0 without its time. Lanes are consecutive threads.
"""

import contextlib
from collections.abc import Iterator

from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.gpu.limits import MAX_THREADS
from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.sanitizer.session import (
    WARPS,
    Problem,
    Session,
    start_phase,
    status,
    thread_count,
    thread_of,
    tick,
)
from tirx_lowering.runtime.words import WORD_BYTES, Word, maximum

_WHOLE_WARP = (1 << WARP_SIZE) - 1


@contextlib.contextmanager
def each_lane(code: Code, lanes: Word) -> Iterator[Word]:
    rest = code.variable(lanes)
    with code.forever():
        code.break_if(rest.equals(0))
        lane = rest.lowest_bit()
        rest.set(rest & rest - 1)
        yield lane


def _add_lanes(by_warp: Word, lanes: Word, stamp: Word) -> None:
    warp, bits = thread_of(stamp) // WARP_SIZE, lanes << thread_of(stamp) % WARP_SIZE
    by_warp[warp] |= bits & _WHOLE_WARP
    by_warp[warp + 1] |= bits >> WARP_SIZE


def is_among(by_warp: Word, thread: Word) -> Word:
    return (by_warp[thread // WARP_SIZE] >> thread % WARP_SIZE) & 1


@routine(SANITIZER + "excuse")
def excuse(code: Code, session: Word, lanes: Word, stamp: Word) -> None:
    """The block's later barriers do not wait for these threads."""
    _add_lanes(session.at(Session.EXCUSED), lanes, stamp)


@routine(SANITIZER + "arrive")
def arrive(code: Code, session: Word, lanes: Word, stamp: Word) -> None:
    _add_lanes(session.at(Session.ARRIVED), lanes, stamp)


def _share_acquired(code: Code, session: Word) -> None:
    acquired, latest = session.at(Session.ACQUIRED), code.variable(0)
    with code.count(0, WARPS) as warp:
        latest.set(maximum(latest, acquired[warp]))
    with code.count(0, WARPS) as warp:
        acquired[warp] = latest


@routine(SANITIZER + "depart")
def depart(code: Code, session: Word, lanes: Word, stamp: Word) -> int:
    """The first threads to leave a barrier check that all came, and start the next phase."""
    arrived, lane, count = session.at(Session.ARRIVED), lanes.lowest_bit(), thread_count(session)
    code.return_if(is_among(arrived, thread_of(stamp) + lane).equals(0))
    with code.count(0, (count + WARP_SIZE - 1) // WARP_SIZE) as warp:
        absent = (arrived[warp] | session[warp + Session.EXCUSED]) ^ -1
        session[Session.CULPRIT] = thread = warp * WARP_SIZE + absent.lowest_bit()
        is_missed = (thread < count) & (thread < (warp + 1) * WARP_SIZE)
        code.return_if(is_missed, status(Problem.DIVERGED, lane))
    code.call("memset", arrived, 0, WARPS * WORD_BYTES)
    start_phase(session)
    with code.if_(session[Session.IS_SUBTLE]):
        _share_acquired(code, session)
    return 0


def _clocks_of(session: Word, thread: Word) -> Word:
    """For each lane of a thread's warp, the time before which the thread sees all that it did."""
    return session[Session.WARP_CLOCKS].at(thread * WARP_SIZE)


@routine(SANITIZER + "sync_warp")
def sync_warp(code: Code, session: Word, lanes: Word, stamp: Word) -> int:
    first, now, members = thread_of(stamp), tick(session), session.at(Session.VALUES)
    session[Session.IS_SUBTLE] = 1
    common = code.variable(lanes)
    with each_lane(code, lanes) as lane:
        common.set(common & members[lane])
    with code.if_(common.equals(_WHOLE_WARP)):
        session[first // WARP_SIZE + Session.WARP_SYNCED] = now
        code.return_()
    with code.if_(session[Session.WARP_CLOCKS].equals(0)):
        session[Session.WARP_CLOCKS] = code.call("calloc", MAX_THREADS * WARP_SIZE, WORD_BYTES)
        code.return_if(session[Session.WARP_CLOCKS].equals(0), Problem.EXHAUSTED)
    with each_lane(code, lanes) as lane, each_lane(code, members[lane] & _WHOLE_WARP) as member:
        own, learnt = _clocks_of(session, first + lane), _clocks_of(session, first + member)
        with code.count(0, WARP_SIZE) as other:
            own[other] = maximum(own[other], learnt[other])
        own[member] = now
    return 0


@routine()
def is_synced(code: Code, session: Word, thread: Word, earlier: Word) -> Word:
    """Whether warp synchronisation has put another thread's stamp before a thread of its block."""
    warp, other = thread // WARP_SIZE, thread_of(earlier)
    code.return_if(warp.differs(other // WARP_SIZE))
    code.return_if(earlier < session[warp + Session.WARP_SYNCED], 1)
    code.return_if(session[Session.WARP_CLOCKS].equals(0))
    return earlier < _clocks_of(session, thread)[other % WARP_SIZE]
