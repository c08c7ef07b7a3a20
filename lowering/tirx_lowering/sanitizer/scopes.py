"""Telling the runtime when calls, tensors and parallel regions begin and end."""

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.loops import is_left_early, is_signed
from tirx_dialect.analysis.memory import ALLOCATIONS
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.ops.regions import enclosing_team
from tirx_dialect.traversal import body_of, find, terminator
from tirx_lowering.addressing import Number, add
from tirx_lowering.core.calls import fail_if, string
from tirx_lowering.cpu.blocks import BLOCKS
from tirx_lowering.cpu.parallel import trip_count
from tirx_lowering.prepare.regions import inline_region
from tirx_lowering.runtime.routines import Routine
from tirx_lowering.runtime.sanitizer import lifetime, regions, shadow
from tirx_lowering.runtime.sanitizer.regions import EVERY_WORKER, NO_ROOM
from tirx_lowering.runtime.sanitizer.session import Session
from tirx_lowering.runtime.words import WORD_BYTES
from tirx_lowering.sanitizer.accesses import name_for
from tirx_lowering.sanitizer.memory import TRACKED
from tirx_lowering.sanitizer.origins import address_of, byte_range
from tirx_lowering.sanitizer.probes import printable


def _as_word(argument: Number | str) -> ir.Value:
    argument = string(argument) if isinstance(argument, str) else argument
    is_pointer = isinstance(argument, ir.Value) and argument.type == types.pointer()
    return emit.pointer_to_word(argument) if is_pointer else emit.to_word(argument)


class FunctionSession:
    """The session of one function, which begins at its top."""

    def __init__(self, function: ir.OpView, table: symbols.Symbols, granule: int) -> None:
        if len(function.regions[0].blocks) > 1:
            problem = "the sanitizer cannot follow a function of several blocks; use scf ops"
            raise CompileError.at(function.location, problem)
        self._function, self._table = function, table
        body, asserts = body_of(function), find(function, "tirx.assert")
        with ir.InsertionPoint.at_block_begin(body), function.location:
            self.sites = emit.zero(types.pointer())
            self._pointer = self._acquire(
                lifetime.begin, lifetime.end, self.sites, granule.bit_length() - 1
            )
            self._word = emit.pointer_to_word(self._pointer)
            words = types.memref(types.integer(64), [Session.WORDS])
            self._words = emit.value("tirx.view", [self._pointer], words)
            end = body.operations[-2]
            for argument in body.arguments if symbols.is_entry(function) else ():
                if types.is_strided(argument.type):
                    self._track(argument)
        self._track_allocations()
        end.move_before(terminator(body))
        for op in asserts:
            self._hold_back(op)
        self._mark_regions()

    def call(self, symbol: str, *arguments: Number | str) -> ir.Value:
        """Call a routine that takes the session first."""
        words = [self._word, *map(_as_word, arguments)]
        return self._table.call_extern(symbol, words, [types.integer(64)]).result

    def call_or_fail(self, routine: Routine, *arguments: Number | str) -> None:
        fail_if(emit.compare("ne", self.call(routine.symbol, *arguments), 0))

    def store(self, field: int, value: ir.Value) -> None:
        place = emit.offset_pointer(self._pointer, field * WORD_BYTES)
        emit.op("llvm.store", [value, place], (), {"alignment": WORD_BYTES})

    def _acquire(self, make: Routine, release: Routine, *arguments: Number | str) -> ir.Value:
        """Something of the runtime's that lasts until the current block is left."""
        words = list(map(_as_word, arguments))
        made = self._table.call_extern(make.symbol, words, [types.pointer()]).result
        has_room = emit.compare("ne", emit.pointer_to_word(made), 0)
        emit.op("tirx.assert", [has_room], (), {"kind": "MemoryError", "message": [NO_ROOM]})
        with ir.InsertionPoint(terminator(made.owner.operation.block)):
            emit.op("tirx.release", [made], (), {"routine": release.symbol})
        return made

    def _track(self, tensor: ir.Value) -> ir.Value:
        low, high = (add(address_of(tensor), end) for end in byte_range(tensor))
        name = printable(name_for(tensor))
        return self._acquire(shadow.track, shadow.forget, self._word, name, low, high)

    def _track_allocations(self) -> None:
        for alloc in find(self._function, *ALLOCATIONS):
            if TRACKED in alloc.attributes:
                with ir.InsertionPoint.after(alloc), alloc.location:
                    facts = [self._track(alloc.result), int(alloc.attributes[TRACKED].value)]
                    self._table.call_extern(shadow.renew.symbol, list(map(_as_word, facts)))
                del alloc.attributes[TRACKED]

    def _hold_back(self, check: ir.OpView) -> None:
        """An assert that fails on what nothing wrote must not hide the race that caused it."""
        with ir.InsertionPoint(check), check.location:
            operands = [self._words, emit.index(Session.HELD_REPORT)]
            is_held = emit.compare("ne", emit.value("tirx.load", operands, types.integer(64)), 0)
            check.operands[0] = emit.arith("ori", check.operands[0], is_held)

    def _enter(self, region: ir.OpView, kind: regions.Kind, label: str) -> None:
        with ir.InsertionPoint(region):
            self.call_or_fail(regions.enter, kind, label)
        with ir.InsertionPoint.after(region):
            self.call_or_fail(regions.leave)

    def _mark_loop(self, loop: ir.OpView) -> None:
        is_kernel = BLOCKS in loop.attributes
        variable, team = body_of(loop).arguments[0], enclosing_team(loop)
        is_shared_out = team is not None and not is_kernel and not is_left_early(team)
        with ir.InsertionPoint.at_block_begin(body_of(loop)):
            number = emit.to_word(variable, signed=is_signed(loop))
            self.call_or_fail(regions.start_unit, number, _worker(loop) if is_shared_out else 0)
        if is_shared_out:
            with ir.InsertionPoint.after(loop):
                self.call_or_fail(regions.start_unit, 0, EVERY_WORKER)
        else:
            name = printable(loop.attributes["name"].value) if "name" in loop.attributes else ""
            kind = regions.Kind.KERNEL if is_kernel else regions.Kind.LOOP
            self._enter(loop, kind, f"iteration {name} = " if name else "iteration ")

    def _mark_team(self, team: ir.OpView) -> None:
        is_parallel = not is_left_early(team)
        if is_parallel:
            self._enter(team, regions.Kind.TEAM, "iteration ")
            with ir.InsertionPoint(team):
                self.call_or_fail(regions.start_unit, 0, EVERY_WORKER)
        for barrier in find(team, "tirx.cpu_parallel_barrier"):
            if is_parallel:
                with ir.InsertionPoint(barrier):
                    self.call_or_fail(regions.team_barrier)
            barrier.erase()
        inline_region(team)
        team.erase()

    def _mark_regions(self) -> None:
        """Afterwards every loop is serial. What an exit can leave runs on one thread anyway."""
        loops = [op for op in find(self._function, "tirx.for") if is_loop_of_kind(op, "parallel")]
        for loop in [op for op in loops if not is_left_early(op)]:
            with loop.location:
                self._mark_loop(loop)
        for loop in loops:
            loop.attributes["kind"] = emit.attribute("serial")
        for team in find(self._function, "tirx.parallel_launch"):
            with team.location:
                self._mark_team(team)


def _worker(loop: ir.OpView) -> ir.Value:
    """A team splits its loops evenly, so those of one length give a worker the same iterations."""
    begin, _, step = (emit.to_word(bound, signed=is_signed(loop)) for bound in loop.operands)
    variable = emit.to_word(body_of(loop).arguments[0], signed=is_signed(loop))
    iteration = emit.arith("divui", emit.arith("subi", variable, begin), step)
    length = emit.select(emit.compare("eq", iteration, 0), 0, trip_count(loop))
    return emit.arith("addi", emit.arith("shli", length, 32), iteration)
