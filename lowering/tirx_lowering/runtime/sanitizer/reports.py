"""Putting a problem into words, and raising it."""

import enum

from tirx_lowering.runtime.errors import FAILED, fail
from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.sanitizer.regions import (
    EVERY_WORKER,
    NO_ROOM,
    Kind,
    Region,
    Unit,
    unit_at,
)
from tirx_lowering.runtime.sanitizer.session import (
    LANE_SHIFT,
    MAX_SITES,
    OFFSET_SHIFT,
    SITE_SHIFT,
    THREAD_SHIFT,
    Problem,
    Session,
    thread_count,
    thread_of,
)
from tirx_lowering.runtime.sanitizer.shadow import Tensor
from tirx_lowering.runtime.sanitizer.threads import is_among
from tirx_lowering.runtime.words import Operand, Word, choose

NUMBER = "\1"
"""In a site's subject, stands for the next word of `SHOWN`."""
LAST_INDEX = "\2"
"""Stands for an index and the bytes to each step of it, so as to point inside a wide access."""


class Text(enum.IntEnum):
    """The strings of a site."""

    PLACE = 0
    ACTION = 1
    SUBJECT = 2
    CALLERS = 3


def _print(code: Code, stream: Word, pattern: str, *values: Operand) -> None:
    code.call("fprintf", stream, pattern, *values, variadic_after=2)


@routine()
def _text(code: Code, session: Word, stamp: Word, which: Word) -> Word:
    text = code.variable(session[Session.SITES])
    with code.count(0, ((stamp >> SITE_SHIFT) & MAX_SITES - 1) * len(Text) + which):
        text.set(text + code.call("strlen", text) + 1)
    return text.now()


@routine()
def _print_subject(code: Code, stream: Word, session: Word, stamp: Word, offset: Word) -> None:
    text = code.variable(code.call(_text, session, stamp, Text.SUBJECT))
    shown = code.variable(session.at(Session.SHOWN))
    with code.forever():
        code.break_if((byte := text.load_byte()).equals(0))
        text.set(text + 1)
        with code.if_(byte.equals(ord(NUMBER))):
            _print(code, stream, "%lld", shown[0])
            shown.set(shown.at(1))
        with code.if_(byte.equals(ord(LAST_INDEX))):
            _print(code, stream, "%lld", shown[0] + offset // shown[1])
            shown.set(shown.at(2))
        with code.if_(byte > ord(LAST_INDEX)):
            code.call("fputc", byte, stream)


@routine()
def _print_position(code: Code, stream: Word, label: Word, number: Word, extents: Word) -> None:
    x, rest = number % extents[0], number // extents[0]
    _print(code, stream, "%s (%lld, %lld, %lld)", label, x, rest % extents[1], rest // extents[1])


@routine()
def _print_who(code: Code, stream: Word, session: Word, stamp: Word) -> None:
    """The stamp's unit in each running region that it was made in, from the innermost."""
    region, link = code.variable(session[Session.REGION]), code.variable(code.text(", in "))
    with code.forever():
        code.break_if(region.equals(0))
        with code.if_(stamp >= region[Region.START]):
            unit = code.call(unit_at, region, stamp)
            is_kernel = region[Region.KIND].equals(Kind.KERNEL)
            is_whole_team = unit[Unit.WORKER].equals(EVERY_WORKER)
            _print(code, stream, "%s", link)
            link.set(code.text(" of "))
            with code.if_(is_kernel):
                block, grid = session.at(Session.BLOCK), session.at(Session.GRID)
                code.call(_print_position, stream, "thread", thread_of(stamp), block)
                code.call(_print_position, stream, " of block", unit[Unit.NUMBER], grid)
            with code.if_(is_whole_team):
                _print(code, stream, "every worker")
            with code.if_((is_kernel | is_whole_team).equals(0)):
                _print(code, stream, "%s%lld", region[Region.LABEL], unit[Unit.NUMBER])
        region.set(region[Region.OUTER])


def _print_report(code: Code, stream: Word, session: Word, stamp: Word, status: Word) -> None:
    problem, culprit = status & (1 << LANE_SHIFT) - 1, session[Session.CULPRIT]

    def text(which: Text, of: Word = stamp) -> Word:
        return code.call(_text, session, of, which)

    headings = {Problem.RACE: "race", Problem.OUTSIDE: "out of bounds"}
    _print(code, stream, "%s: error: ", text(Text.PLACE))
    for kind, heading in (headings | {Problem.UNWRITTEN: "uninitialised memory"}).items():
        with code.if_(problem.equals(kind)):
            _print(code, stream, f"{heading}: %s ", text(Text.ACTION))
    code.call(_print_subject, stream, session, stamp, status >> OFFSET_SHIFT)
    with code.if_(problem.equals(Problem.OUTSIDE)):
        size = culprit[Tensor.HIGH] - culprit[Tensor.LOW]
        _print(code, stream, ", outside the %lld bytes of %s", size, culprit[Tensor.NAME])
    with code.if_(problem.equals(Problem.UNWRITTEN)):
        _print(code, stream, ", which nothing wrote")
    with code.if_(problem.equals(Problem.DIVERGED)):
        arrivals = code.variable(0)
        with code.count(0, count := thread_count(session)) as thread:
            arrivals.set(arrivals + is_among(session.at(Session.ARRIVED), thread))
        _print(code, stream, "only %lld of %lld threads reach this barrier; ", arrivals, count)
        code.call(_print_position, stream, "thread", culprit, session.at(Session.BLOCK))
        _print(code, stream, " does not, and is awaited")
    code.call(_print_who, stream, session, stamp)
    _print(code, stream, "%s", text(Text.CALLERS))
    with code.if_(problem.equals(Problem.RACE)):
        pattern = "\n%s: note: nothing orders it with this %s the same memory"
        _print(code, stream, pattern, text(Text.PLACE, culprit), text(Text.ACTION, culprit))
        code.call(_print_who, stream, session, culprit)
        _print(code, stream, "%s", text(Text.CALLERS, culprit))
    with code.if_(problem.differs(Problem.RACE) & session[Session.HELD_REPORT].differs(0)):
        _print(code, stream, "\n%s", session[Session.HELD_REPORT])


@routine(SANITIZER + "report")
def report(code: Code, session: Word, first_stamp: Word, status: Word) -> int:
    """Raise the problem, unless the run should go on to see whether it comes from a race."""
    problem = status & (1 << LANE_SHIFT) - 1
    lane = (status & (1 << OFFSET_SHIFT) - 1) >> LANE_SHIFT
    stamp = first_stamp + session[Session.NOW] + (lane << THREAD_SHIFT)
    code.return_if(problem.equals(Problem.SURVIVABLE) & session[Session.HELD_REPORT].differs(0))
    buffer = code.scratch(2)
    with code.if_(problem.equals(Problem.EXHAUSTED)):
        fail(code, "MemoryError", NO_ROOM)
    with code.if_((stream := code.call("open_memstream", buffer, buffer.at(1))).equals(0)):
        fail(code, "MemoryError", NO_ROOM)
    _print_report(code, stream, session, stamp, status)
    code.call("fclose", stream)
    with code.if_(problem.equals(Problem.UNWRITTEN) & session[Session.REGION].differs(0)):
        session[Session.HELD_REPORT] = buffer[0]
        code.return_()
    code.call(
        "TVMFFIErrorSetRaisedFromCStr",
        "RuntimeError",
        choose(buffer[0], buffer[0], code.text(NO_ROOM)),
    )
    code.call("free", buffer[0])
    return FAILED
