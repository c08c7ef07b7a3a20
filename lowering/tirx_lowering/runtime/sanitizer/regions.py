"""Parallel loops, teams and kernels: regions, whose units may run at once.

A unit is an iteration or a block. Units run one after another here, so an access races with this
one if it was made after a running region started and before that region's running unit did.
"""

import enum

from tirx_lowering.runtime.errors import FAILED, fail
from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.sanitizer.session import NEVER, WARPS, Session, start_phase, tick
from tirx_lowering.runtime.words import WORD_BYTES, Word, choose

EVERY_WORKER = -1
"""The worker of the code in a team that is outside its parallel loops."""
NO_ROOM = "the sanitizer has no memory left"


class Kind(enum.IntEnum):
    LOOP = 0
    TEAM = 1
    KERNEL = 2


class Region(enum.IntEnum):
    OUTER = 0
    KIND = 1
    LABEL = 2
    START = 3
    UNITS = 4
    COUNT = 5
    ROOM = 6
    WORDS = 7


class Unit(enum.IntEnum):
    START = 0
    NUMBER = 1
    WORKER = 2
    """In a team, units with the same value here run on the same worker."""
    WORDS = 3


def running_unit(region: Word) -> Word:
    return region[Region.UNITS].at((region[Region.COUNT] - 1) * Unit.WORDS)


@routine()
def unit_at(code: Code, region: Word, stamp: Word) -> Word:
    """The unit that was running at a time since the region's start."""
    low, high = code.variable(0), code.variable(region[Region.COUNT])
    with code.forever():
        code.break_if(high - low <= 1)
        middle = (low + high) >> 1
        has_started = region[Region.UNITS][middle * Unit.WORDS + Unit.START] <= stamp
        low.set(choose(has_started, middle, low))
        high.set(choose(has_started, high, middle))
    return region[Region.UNITS].at(low * Unit.WORDS)


@routine()
def settle(code: Code, session: Word) -> None:
    """Set the times that accesses compare with, after a unit has started or a region has ended."""
    session[Session.FIRST_START] = session[Session.PHASE_START] = NEVER
    with code.if_(session[Session.IS_SUBTLE]):
        code.call("memset", session.at(Session.ACQUIRED), 0, WARPS * WORD_BYTES)
    session[Session.IS_SUBTLE] = 0
    code.return_if((innermost := session[Session.REGION]).equals(0))
    session[Session.UNIT_START] = running_unit(innermost)[Unit.START]
    session[Session.IS_SUBTLE] = innermost[Region.OUTER].differs(0) | innermost[Region.KIND].equals(
        Kind.TEAM
    )
    outermost = code.variable(innermost)
    with code.forever():
        code.break_if(outermost[Region.OUTER].equals(0))
        outermost.set(outermost[Region.OUTER])
    session[Session.FIRST_START] = outermost[Region.START]


@routine(SANITIZER + "enter_region")
def enter(code: Code, session: Word, kind: Word, label: Word) -> int:
    region = code.call("calloc", Region.WORDS, WORD_BYTES)
    with code.if_(region.equals(0)):
        fail(code, "MemoryError", NO_ROOM)
    region[Region.OUTER], region[Region.KIND] = session[Session.REGION], kind
    region[Region.LABEL], region[Region.START] = label, tick(session)
    session[Session.REGION] = region
    return 0


@routine(SANITIZER + "start_unit")
def start_unit(code: Code, session: Word, number: Word, worker: Word) -> int:
    region = session[Session.REGION]
    with code.if_((count := region[Region.COUNT]).equals(region[Region.ROOM])):
        region[Region.ROOM] = room = 2 * count + 16
        units = code.call("realloc", region[Region.UNITS], room * (Unit.WORDS * WORD_BYTES))
        with code.if_(units.equals(0)):
            fail(code, "MemoryError", NO_ROOM)
        region[Region.UNITS] = units
    with code.if_((now := tick(session)) > NEVER // 2):
        fail(code, "RuntimeError", "the call has more iterations than the sanitizer can count")
    region[Region.COUNT] = count + 1
    unit = running_unit(region)
    unit[Unit.START], unit[Unit.NUMBER], unit[Unit.WORKER] = now, number, worker
    code.call(settle, session)
    with code.if_(region[Region.KIND].equals(Kind.KERNEL)):
        code.call("memset", session.at(Session.EXCUSED), 0, WARPS * WORD_BYTES)
        start_phase(session)
    return 0


@routine(SANITIZER + "team_barrier")
def team_barrier(code: Code, session: Word) -> Word:
    team = session[Session.REGION]
    team[Region.START], team[Region.COUNT] = tick(session), 0
    return code.call(start_unit, session, 0, EVERY_WORKER)


@routine()
def pop(code: Code, session: Word) -> None:
    region = session[Session.REGION]
    session[Session.REGION] = region[Region.OUTER]
    code.call("free", region[Region.UNITS])
    code.call("free", region)


@routine(SANITIZER + "leave_region")
def leave(code: Code, session: Word) -> int:
    code.call(pop, session)
    code.call(settle, session)
    with code.if_(session[Session.REGION].equals(0) & session[Session.HELD_REPORT].differs(0)):
        code.call("TVMFFIErrorSetRaisedFromCStr", "RuntimeError", session[Session.HELD_REPORT])
        code.return_(FAILED)
    return 0
