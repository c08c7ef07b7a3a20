"""The state of one sanitized call, and the numbers that it shares with instrumented code."""

import enum

from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.gpu.limits import MAX_THREADS
from tirx_lowering.runtime.words import Operand, Word
from tirx_lowering.signature import MAX_RANK

# From its lowest bit, a stamp holds whether the access is atomic, its site, its thread and a time.
ATOMIC = 1
SITE_SHIFT, THREAD_SHIFT, TIME_SHIFT = 1, 17, 27
MAX_SITES = 1 << THREAD_SHIFT - SITE_SHIFT
SITE_BITS = (1 << THREAD_SHIFT) - 1
THREAD_BITS = (1 << TIME_SHIFT) - (1 << THREAD_SHIFT)
TICK = 1 << TIME_SHIFT
NEVER = (1 << 63) - 1

# From its lowest bit, a status holds a `Problem`, a lane, and how many bytes into the access it is.
LANE_SHIFT, OFFSET_SHIFT = 4, 9

BUCKETS = 4096
WARPS = MAX_THREADS // WARP_SIZE


class Problem(enum.IntEnum):
    NONE = 0
    SURVIVABLE = enum.auto()
    """The instrumented code found a fault, after which it could safely go on."""
    FATAL = enum.auto()
    OUTSIDE = enum.auto()
    UNWRITTEN = enum.auto()
    RACE = enum.auto()
    DIVERGED = enum.auto()
    EXHAUSTED = enum.auto()


class Touch(enum.IntFlag):
    """What an access does. It is a read if it does not write."""

    READS = 0
    WRITES = enum.auto()
    IS_ATOMIC = enum.auto()
    ACQUIRES = enum.auto()
    NEEDS_WRITTEN = enum.auto()
    """It uses the old value, and all the writes to its tensor are seen."""
    BY_ORIGIN = enum.auto()
    """Its tensor is known only at run time, as the one that the pointer in `OTHERS` is in."""
    REPEATS = enum.auto()
    """Several threads of a block may make this write, with one value."""


class Session(enum.IntEnum):
    """The position of each field, in words."""

    OUTER = 0
    USERS = 1
    SITES = 2
    """The text of the module's sites: the strings of `reports.Text` for each in turn."""
    GRANULE_SHIFT = 3
    """Shadow memory has a cell for every two to this power bytes."""
    NOW = 4
    REGION = 5
    FIRST_START = 6
    """When the outermost running region started. All that is earlier is ordered."""
    UNIT_START = 7
    """When the innermost running iteration or block started."""
    PHASE_START = 8
    """When the running block passed its last barrier."""
    IS_SUBTLE = 9
    """Whether more than those three times can order two accesses."""
    TENSORS = 10
    CHUNKS = 11
    SPARE_CHUNKS = 12
    HELD_REPORT = 13
    """The message about an unwritten read, which waits in case a write turns out to race."""
    CULPRIT = 14
    """The stamp, tensor or thread that the last problem is about."""
    WARP_CLOCKS = 15
    GRID = 16
    BLOCK = GRID + 3
    VALUES = 24
    """One word for each lane: its address, or its mask of members."""
    OTHERS = VALUES + WARP_SIZE
    SHOWN = OTHERS + WARP_SIZE
    ACQUIRED = SHOWN + 2 * MAX_RANK + 4
    """For each warp, the time up to which atomics have ordered all accesses before its own."""
    WARP_SYNCED = ACQUIRED + WARPS
    ARRIVED = WARP_SYNCED + WARPS
    """For each warp, a bit for each lane that waits at a barrier."""
    EXCUSED = ARRIVED + WARPS + 1
    TABLE = EXCUSED + WARPS + 1
    WORDS = TABLE + BUCKETS


def thread_of(stamp: Word) -> Word:
    return (stamp >> THREAD_SHIFT) & MAX_THREADS - 1


def time_of(stamp: Word) -> Word:
    return stamp & -TICK


def tick(session: Word) -> Word:
    session[Session.NOW] = now = session[Session.NOW] + TICK
    return now


def start_phase(session: Word) -> None:
    """The tick before a phase is for the writes that all its threads make."""
    tick(session)
    session[Session.PHASE_START] = tick(session)


def thread_count(session: Word) -> Word:
    return session[Session.BLOCK] * session[Session.BLOCK + 1] * session[Session.BLOCK + 2]


def status(problem: Operand, lane: Word, offset: Operand = 0) -> Word:
    return (lane << LANE_SHIFT) + problem + offset * (1 << OFFSET_SHIFT)
