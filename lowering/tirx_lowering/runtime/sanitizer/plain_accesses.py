"""Quick checks for accesses with neither atomics nor origins. They leave any doubt to `accesses`.

Lanes whose bytes follow one another are checked a row of granules at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, Routine
from tirx_lowering.runtime.rows import counting_from, lanes_where, load_row, store_row
from tirx_lowering.runtime.sanitizer.accesses import Outcome, each_granule, touch_granule
from tirx_lowering.runtime.sanitizer.session import (
    ATOMIC,
    THREAD_BITS,
    THREAD_SHIFT,
    Session,
    Touch,
)
from tirx_lowering.runtime.sanitizer.shadow import GRANULES, Cells, Chunk, chunk_for, ready_chunk
from tirx_lowering.runtime.sanitizer.threads import each_lane
from tirx_lowering.runtime.words import ROW_WORDS, Operand, Word, choose


class _Times:
    """The times that show, for most stamps, that they are ordered."""

    def __init__(self, session: Word) -> None:
        self._first, self._unit = session[Session.FIRST_START], session[Session.UNIT_START]
        self._phase, self.are_exact = session[Session.PHASE_START], session[Session.IS_SUBTLE] < 1

    def order(self, earlier: Word, stamp: Word) -> Word:
        is_own = (earlier < self._phase) | ((earlier ^ stamp) & THREAD_BITS).equals(0)
        return (earlier < self._first) | ((earlier >= self._unit) & is_own)


@dataclass
class _Step:
    """One granule, or one row of them."""

    code: Code
    times: _Times
    chunk: Word
    cells: Cells
    stamp: Word
    least_writer: Word
    """1 if the memory must have been written, and else 0."""
    active: Word | None = None
    """Which lanes of a row the access touches."""

    def load(self, cell: Word) -> Word:
        return cell[0] if self.active is None else load_row(cell)

    def store(self, cell: Word, wanted: Operand = 1) -> None:
        if self.active is None:
            cell[0] = choose(wanted, self.stamp, cell[0])
        else:
            store_row(cell, choose(self.active & wanted, self.stamp, load_row(cell)))

    def holds(self, truth: Word) -> Word:
        return truth if self.active is None else lanes_where(self.active & (truth ^ 1)).equals(0)


def _peek(step: _Step) -> Word:
    """A read that no write can race with need only find its memory written."""
    return step.holds(step.load(step.cells.writer).differs(0))


def _read(step: _Step) -> Word:
    writer, first, latest = map(step.load, step.cells)
    replaces_first = step.times.order(first, step.stamp)
    follows_write = (writer >= step.least_writer) & step.times.order(writer, step.stamp)
    is_clear = ((first | latest) & ATOMIC).equals(0) & (replaces_first | step.times.are_exact)
    with step.code.if_(is_plain := step.holds(follows_write & is_clear)):
        step.store(step.cells.first_sharer, replaces_first)
        step.store(step.cells.latest_sharer, replaces_first ^ 1)
    return is_plain


def _write(step: _Step) -> Word:
    writer, *sharers = step.cells
    is_plain = step.code.variable(step.holds(step.times.order(step.load(writer), step.stamp)))
    with step.code.if_(step.chunk[Chunk.HAS_SHARERS]):
        first, latest = (step.times.order(step.load(cell), step.stamp) for cell in sharers)
        is_plain.set(is_plain & step.holds(first & latest))
    with step.code.if_(is_plain):
        step.store(writer)
    return is_plain


def _lane_by_lane(name: str, attempt: Callable[[_Step], Word]) -> Routine:
    def build(code: Code, session: Word, lanes: Word, stamp: Word, size: Word, touch: Word) -> Word:
        outcome, times = Outcome(code, session), _Times(session)
        shift, first_stamp = session[Session.GRANULE_SHIFT], stamp + session[Session.NOW]
        least_writer = (touch & Touch.NEEDS_WRITTEN).differs(0)
        key, chunk = code.variable(-1), code.variable(0)
        with each_lane(code, lanes) as lane, each_granule(code, size, shift) as at:
            address, own = session[lane + Session.VALUES] + at, first_stamp + (lane << THREAD_SHIFT)
            granule = address >> shift
            with code.if_(key.differs(granule & -GRANULES)):
                key.set(granule & -GRANULES)
                chunk.set(chunk_for(code, session, granule, attempt is _read))
            step = _Step(code, times, chunk, Cells.of(chunk, granule), own, least_writer)
            with code.if_(attempt(step).equals(0)):
                outcome.note(code.call(touch_granule, session, address, own, touch), lane, at)
        return outcome.status.now()

    return Routine(f"tirx.{name}_lane_by_lane", build, is_inlined=False)


def _follow_one_another(code: Code, session: Word, lanes: Word, start: Word, size: Word) -> Word:
    strays = code.variable(size & size - 1)
    with code.if_(lanes & lanes - 1), code.count(0, lanes.highest_bit() // ROW_WORDS + 1) as row:
        first = row * ROW_WORDS
        expected = (counting_from(first) << size.lowest_bit()) + start
        differ = lanes_where(load_row(session.at(first + Session.VALUES)).differs(expected))
        strays.set(strays | (differ << first) & lanes)
    return strays.equals(0)


def _plain_access(name: str, attempt: Callable[[_Step], Word]) -> Routine:
    def build(code: Code, session: Word, lanes: Word, stamp: Word, size: Word, touch: Word) -> Word:
        times, shift = _Times(session), session[Session.GRANULE_SHIFT]
        least_writer = (touch & Touch.NEEDS_WRITTEN).differs(0)
        first_stamp, lane_shift = stamp + session[Session.NOW], size.lowest_bit() - shift
        start = session[lanes.lowest_bit() + Session.VALUES] - lanes.lowest_bit() * size
        origin = start >> shift
        low = origin + (lanes.lowest_bit() << lane_shift)
        end = origin + ((lanes.highest_bit() + 1) << lane_shift)
        row = code.variable(low & -ROW_WORDS)
        is_worth_rows = (end - low > 1) & _follow_one_another(code, session, lanes, start, size)
        with code.if_(is_worth_rows), code.forever():
            code.break_if((chunk := ready_chunk(code, session, row, attempt is _read)).equals(0))
            granules = counting_from(row)
            lane = ((granules - origin) >> lane_shift) & 63
            active = (granules >= low) & (granules < end) & (lanes >> lane)
            own = first_stamp + (lane << THREAD_SHIFT)
            step = _Step(code, times, chunk, Cells.of(chunk, row), own, least_writer, active)
            code.break_if(attempt(step).equals(0))
            row.set(row + ROW_WORDS)
            code.return_if(row >= end)
        # Doing again what the rows have done changes nothing.
        return code.call(_lane_by_lane(name, attempt), session, lanes, stamp, size, touch)

    return Routine(SANITIZER + name, build)


ROUTINES = tuple(map(_plain_access, ("peek", "read", "write"), (_peek, _read, _write)))
