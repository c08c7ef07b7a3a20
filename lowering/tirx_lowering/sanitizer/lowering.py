"""Probes become calls to the runtime, one for each group of threads."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError, source_positions
from tirx_dialect.ops.warps import WARP_OPS
from tirx_dialect.traversal import attribute_value, body_of, descendants, find, name_of
from tirx_lowering.core.pointers import string_address
from tirx_lowering.cpu.blocks import THREADS
from tirx_lowering.cpu.thread_widening import ThreadWidener, is_worth_widening
from tirx_lowering.cpu.widening import Lanes
from tirx_lowering.rewriting import replace
from tirx_lowering.runtime.names import SANITIZER
from tirx_lowering.runtime.sanitizer import reports
from tirx_lowering.runtime.sanitizer.session import (
    LANE_SHIFT,
    MAX_SITES,
    OFFSET_SHIFT,
    SITE_SHIFT,
    THREAD_SHIFT,
    Problem,
    Session,
)
from tirx_lowering.sanitizer.memory import GRANULE
from tirx_lowering.sanitizer.probes import SYMBOL, Kind, Probe, is_probe, printable, probes_in
from tirx_lowering.sanitizer.scopes import FunctionSession

_FAULTS = {Kind.FAULT: Problem.FATAL, Kind.SURVIVABLE_FAULT: Problem.SURVIVABLE}
_NEVER_FAIL = (Kind.ARRIVE, Kind.EXCUSE)


class _Sites:
    """The places that a module can report, each with the strings of `reports.Text`."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, ...], int] = {}

    def number(self, probe: Probe) -> int:
        place, *callers = map(printable, source_positions(ir.Location.current) or ["<unknown>:0"])
        notes = "".join(f"\n{caller}: note: called from here" for caller in callers)
        texts = place, probe.action, probe.subject, notes
        if self._numbers.setdefault(texts, len(self._numbers)) >= MAX_SITES:
            raise CompileError.here(f"the sanitizer can check at most {MAX_SITES} operations")
        return self._numbers[texts]

    def text(self) -> str:
        return "\0".join(text for texts in self._numbers for text in texts)


class _Group(Protocol):
    """The threads that run a probe together."""

    def bits(self, active: ir.Value) -> ir.Value:
        """A word with a bit for each running lane in which an i1 holds."""

    def all_lanes(self, value: ir.Value) -> ir.Value: ...

    def one_lane(self, value: ir.Value, lane: ir.Value) -> ir.Value: ...

    def is_alike(self, value: ir.Value) -> bool:
        """Whether several lanes are known to hold one value."""


class _OneThread:
    def bits(self, active: ir.Value) -> ir.Value:
        return emit.to_word(active, signed=False)

    def all_lanes(self, value: ir.Value) -> ir.Value:
        return value

    def one_lane(self, value: ir.Value, lane: ir.Value) -> ir.Value:
        return value

    def is_alike(self, value: ir.Value) -> bool:
        return False


def _first_and_last(bits: ir.Value) -> ir.Value:
    ends = emit.math("cttz", bits), emit.arith("xori", emit.math("ctlz", bits), 63)
    return emit.arith("ori", *(emit.arith("shli", emit.word(1), end) for end in ends))


def _lower(session: FunctionSession, sites: _Sites, probe: Probe, group: _Group) -> None:
    if probe.kind is Kind.LAUNCH:
        for axis, extent in enumerate(probe.values):
            session.store(Session.GRID + axis, extent)
        return
    lanes, site = group.bits(probe.active), sites.number(probe) << SITE_SHIFT

    def first_stamp() -> ir.Value:
        thread = group.one_lane(probe.thread, emit.word(0))
        return emit.arith("addi", emit.arith("shli", thread, THREAD_SHIFT), site)

    def report(status: ir.Value, lane: ir.Value) -> None:
        for position, shown in enumerate(probe.shown):
            session.store(Session.SHOWN + position, group.one_lane(shown, lane))
        session.call_or_fail(reports.report, first_stamp(), status)

    if probe.kind in _FAULTS:
        with emit.if_then(emit.compare("ne", lanes, 0)):
            lane = emit.math("cttz", lanes)
            report(
                emit.arith("ori", emit.arith("shli", lane, LANE_SHIFT), _FAULTS[probe.kind]), lane
            )
        return
    for field, value in zip((Session.VALUES, Session.OTHERS), probe.values, strict=False):
        session.store(field, group.all_lanes(value))
    if probe.kind in (Kind.READ, Kind.PEEK) and group.is_alike(probe.values[0]):
        # Shadow memory keeps only two readers.
        lanes = _first_and_last(lanes)
    status = session.call(SANITIZER + probe.kind, lanes, first_stamp(), *probe.constants)
    if probe.kind not in _NEVER_FAIL:
        with emit.if_then(emit.compare("ne", status, 0)):
            place = emit.arith("andi", status, (1 << OFFSET_SHIFT) - 1)
            report(status, emit.arith("shrui", place, LANE_SHIFT))


class _ProbingWidener(ThreadWidener):
    """The `_Group` of a vector's lanes."""

    def __init__(self, loop: ir.OpView, lanes: int, lower: Callable[[Probe, _Group], None]) -> None:
        super().__init__(loop, lanes)
        self._lower = lower
        self._running: ir.Value | None = None

    def _emit(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        if not is_probe(op):
            return super()._emit(op, mask)
        self._running = mask
        self._lower(Probe.of(op), self)
        return []

    def bits(self, active: ir.Value) -> ir.Value:
        truths = self._within(self._running, self._vector_of(active))
        packed = emit.value("vector.bitcast", [truths], types.parse(f"vector<1xi{self._lanes}>"))
        return emit.to_word(emit.extract(packed, 0), signed=False)

    def all_lanes(self, value: ir.Value) -> ir.Value:
        return self._vector_of(value)

    def one_lane(self, value: ir.Value, lane: ir.Value) -> ir.Value:
        return self._in_lane(value, lane)

    def is_alike(self, value: ir.Value) -> bool:
        return self._get(value).is_uniform


def _lower_function(function: ir.OpView, lower: Callable[[Probe, _Group], None]) -> None:
    loops = find(function, "tirx.for")
    for loop in loops:
        # Copies of the probes would only slow the compiler down.
        if THREADS not in loop.attributes:
            loop.attributes["kind"] = emit.attribute("serial")
    for loop in [loop for loop in loops if THREADS in loop.attributes]:
        ops, lanes = descendants(loop), length(constant_range(loop) or range(0))
        if any(name_of(op) in WARP_OPS for op in ops) or (lanes > 1 and is_worth_widening(ops)):
            with ir.InsertionPoint(loop), loop.location:
                _ProbingWidener(loop, lanes, lower).emit_body(loop.operands[0], None)
            loop.erase()
    for call in probes_in(function):
        with ir.InsertionPoint(call), call.location:
            lower(Probe.of(call), _OneThread())
        call.erase()


def lower_probes(module: ir.OpView) -> None:
    for launch in find(module, "gpu.launch"):
        raise CompileError.at(launch.location, "run tirx-gpu-to-cpu first")
    table, sites, placeholders = symbols.Symbols(module), _Sites(), []
    granule = attribute_value(module.attributes, GRANULE, 1)
    for function in symbols.functions(module):
        session = FunctionSession(function, table, granule)
        placeholders.append(session.sites.owner)
        _lower_function(function, functools.partial(_lower, session, sites))
    # One global for all: its address tells the runtime which functions share a session.
    with ir.InsertionPoint(body_of(module)), module.location:
        address = string_address(table, sites.text().encode(errors="backslashreplace")).owner
    for placeholder in placeholders:
        replace(placeholder, address.clone(ip=ir.InsertionPoint(placeholder)).results)
    address.erase()
    for function in symbols.function_table(module).values():
        if symbols.is_declaration(function) and symbols.linked_name(function) == SYMBOL:
            function.erase()
