"""Running many threads on one, by cutting their code at the barriers.

Each stretch between two barriers becomes a loop over the threads. What is the same for all threads
stays outside those loops. A value or a tensor that a later stretch needs is recomputed there or
kept for each thread. Control flow that holds a barrier stays outside too: as it is if all threads
provably agree, and otherwise for as long as any thread is in it, with a flag that says which are.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    ancestors,
    attributes_of,
    body_of,
    descendants,
    find,
    name_of,
    producer,
    terminator,
    users,
)
from tirx_lowering.addressing import Number
from tirx_lowering.conditions import empty_branch
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.gpu.cells import (
    Cell,
    for_to_while,
    from_storage,
    results_through_cells,
    storage_type,
    to_storage,
)
from tirx_lowering.gpu.effects import address_escapes, effects_in
from tirx_lowering.gpu.host_values import can_trap
from tirx_lowering.gpu.positions import PER_BLOCK, has_barrier, is_shared
from tirx_lowering.rewriting import replace

LANES_LAST = "tirx.lanes_last"
"""On a tensor that is kept per thread with the lane as its last index, which no other lane uses."""

_PURE = (*VIEWS, *PER_BLOCK, "tirx.ramp", "tirx.string", "ub.poison", "vector.broadcast")
_PLACEHOLDER = "builtin.unrealized_conversion_cast"
_MAX_RECOMPUTED_OPS = 24


@dataclass
class Position:
    """Which thread a loop is at, as indices around those of a tensor that is kept per thread."""

    outer: list[ir.Value]
    inner: list[ir.Value]


class Threads(Protocol):
    """A set of threads to run."""

    outer_sizes: Sequence[Number]
    inner_sizes: Sequence[Number]
    keeps_barriers: bool

    def is_position(self, op: ir.OpView) -> bool:
        """Whether an op, which has no operands, tells the threads apart."""

    def loop(self) -> contextlib.AbstractContextManager[Position]:
        """Build a loop over the threads."""


@dataclass(eq=False)
class _Stretch:
    start: ir.OpView
    """The first op of the loop over the threads."""
    end: ir.OpView
    position: Position
    copies: dict[ir.Value, ir.Value] = field(default_factory=dict)
    can_fail: bool = False
    """Whether it holds a check, which what may trap must not be moved ahead of."""


def is_directly_indexed(tensor: ir.Value) -> bool:
    """Whether only scalar loads and stores use a tensor, so that its layout is free."""
    return all(
        name_of(user) in LOADS + STORES
        and "vector_element" not in user.attributes
        and types.lanes(user.operands[-1].type) == 1
        for user in users(tensor)
    )


def _is_cheap(op: ir.OpView) -> bool:
    is_integer = not isinstance(types.element(op.results[0].type), ir.FloatType)
    return name_of(op) in _PURE or (
        name_of(op).startswith(("arith.", "tirx.floormod")) and is_integer
    )


class Splitter:
    """Moves the ops of `holder`'s body, whose threads `threads` describes, to before `holder`."""

    def __init__(self, holder: ir.OpView, threads: Threads) -> None:
        self._holder, self._threads = holder, threads
        with ir.InsertionPoint(holder):
            self._top = emit.index(0).owner
        self._stretch_of: dict[ir.OpView, _Stretch] = {}
        self._open: _Stretch | None = None
        self._kept: dict[ir.Value, ir.Value] = {}
        self._lasting_allocations: dict[ir.OpView, None] = {}
        self._exposed_allocations: dict[ir.OpView, None] = {}
        self._originals: dict[ir.Value, ir.Value] = {}
        self._writes = list({e.root: e for e in effects_in(holder) if e.writes}.values())
        failures = find(holder, "tirx.assert", "func.call")
        self._can_fail = {op for failure in failures for op in (failure, *ancestors(failure))}
        self._positions: dict[ir.Block, Position] = {}

    def run(self) -> None:
        for branch in find(self._holder, "scf.if"):
            if len(branch.results) and has_barrier(branch):
                results_through_cells(branch)
        self._split(list(body_of(self._holder).operations)[:-1], self._holder, None)
        if len(self._positions) > 1:
            self._lasting_allocations |= self._exposed_allocations
        for alloc in self._lasting_allocations:
            with alloc.location:
                self._keep_tensor(alloc)

    def _home(self, value: ir.Value) -> _Stretch | None:
        return self._stretch_of.get(value.owner) if isinstance(value, ir.OpResult) else None

    def _agree_on(self, values: Sequence[ir.Value]) -> bool:
        return all(self._home(value) is None for value in values)

    def _is_uniform(self, op: ir.OpView) -> bool:
        if self._threads.is_position(op) or not self._agree_on(op.operands):
            return False
        is_load = name_of(op) == "tirx.load"
        if self._open is not None and self._open.can_fail and (is_load or can_trap(op)):
            return False
        if is_load:
            return not any(write.may_reach(op.operands[0]) for write in self._writes)
        return (
            is_lanewise(name_of(op))
            or name_of(op) in _PURE
            or name_of(op) in ("gpu.thread_id", "gpu.lane_id")
        )

    def _split(self, ops: Sequence[ir.OpView], anchor: ir.OpView, flag: ir.Value | None) -> None:
        """Place `ops` before `anchor`, for the threads whose `flag` is set."""
        for op in ops:
            with op.location:
                if name_of(op) == "gpu.barrier":
                    self._open = None
                    if self._threads.keeps_barriers:
                        op.move_before(anchor)
                    else:
                        op.erase()
                elif has_barrier(op):
                    self._split_control_flow(op, anchor, flag)
                elif self._is_uniform(op):
                    op.move_before(anchor if self._open is None else self._open.start)
                else:
                    self._add(op, self._stretch(anchor, flag))

    def _split_body(self, source: ir.Block, end: ir.OpView, flag: ir.Value | None) -> None:
        self._open = None
        self._split(list(source.operations)[:-1], end, flag)
        self._open = None

    def _split_control_flow(self, op: ir.OpView, anchor: ir.OpView, flag: ir.Value | None) -> None:
        name = name_of(op)
        if name in ("scf.if", "tirx.for") and self._agree_on(op.operands):
            op.move_before(anchor)
            for block in (block for region in op.regions for block in region.blocks):
                self._split_body(block, terminator(block), flag)
        elif name == "tirx.for":
            with ir.InsertionPoint(op):
                marker = emit.op("tirx.function_body", regions=1)
            with ir.InsertionPoint(emit.new_block(marker.regions[0])):
                for_to_while(op)
            op.erase()
            self._split(list(body_of(marker).operations), anchor, flag)
            marker.erase()
        elif name == "scf.if":
            self._split_branches(op, anchor, flag)
        elif name == "tirx.while":
            self._split_while(op, anchor, flag)
        else:
            raise CompileError.here(f"a barrier cannot be inside '{name}'")

    def _new_flag(self, anchor: ir.OpView, outer_flag: ir.Value | None) -> ir.Value:
        """A flag for each thread, clear for those that `outer_flag` leaves out."""
        flag = self._allocate(types.integer(8), [])
        if outer_flag is not None:
            self._open = None
            with self._inside(anchor, None) as stretch:
                self._access(flag, [], stretch, emit.constant(types.integer(8), 0))
            self._open = None
        return flag

    def _set_flag(self, flag: ir.Value, truth: ir.Value, stretch: _Stretch) -> Cell:
        """Set each thread's flag to `truth`. The cell says afterwards whether any is set."""
        with ir.InsertionPoint(stretch.start):
            any_set = Cell(types.integer(1))
            any_set.set(emit.boolean(False))
        self._access(flag, [], stretch, to_storage(truth))
        with emit.if_then(truth):
            any_set.set(emit.boolean(True))
        return any_set

    def _split_branches(self, branch: ir.OpView, anchor: ir.OpView, flag: ir.Value | None) -> None:
        for side, region in enumerate(branch.regions):
            if not len(region.blocks) or len(region.blocks[0].operations) == 1:
                continue
            takes_side = self._new_flag(anchor, flag)
            with self._inside(anchor, flag) as stretch:
                taken = self._fetch(branch.operands[0], stretch, stretch.end)
                any_set = self._set_flag(takes_side, emit.negate(taken) if side else taken, stretch)
            with ir.InsertionPoint(anchor):
                end = empty_branch(any_set.get())
            self._split_body(region.blocks[0], end, takes_side)
        branch.erase()

    def _split_while(self, loop: ir.OpView, anchor: ir.OpView, flag: ir.Value | None) -> None:
        running = self._new_flag(anchor, flag)
        with self._inside(anchor, flag) as stretch:
            self._access(running, [], stretch, emit.constant(types.integer(8), 1))
        with ir.InsertionPoint(anchor):
            together = emit.op("tirx.while", regions=2)
        with ir.InsertionPoint(emit.new_block(together.regions[0])):
            test_end = emit.op("tirx.yield", [emit.boolean(False)])
        self._open = None
        self._split(list(body_of(loop).operations)[:-1], test_end, running)
        with self._inside(test_end, running) as stretch:
            goes_on = self._fetch(terminator(body_of(loop)).operands[0], stretch, stretch.end)
            any_set = self._set_flag(running, goes_on, stretch)
        with ir.InsertionPoint(test_end):
            test_end.operands[0] = any_set.get()
        with ir.InsertionPoint(emit.new_block(together.regions[1])):
            self._split_body(body_of(loop, 1), emit.op("tirx.yield"), running)
        loop.erase()

    def _stretch(self, anchor: ir.OpView, flag: ir.Value | None) -> _Stretch:
        """The open loop over the threads, or a new one before `anchor`."""
        if self._open is None:
            with ir.InsertionPoint(anchor), contextlib.ExitStack() as nest:
                start = emit.index(0).owner
                position = nest.enter_context(self._threads.loop())
                stretch = self._open = _Stretch(start, start, position)
                if flag is not None:
                    is_set = from_storage(self._access(flag, [], stretch), types.integer(1))
                    nest.enter_context(emit.if_then(is_set))
                stretch.end = emit.index(0).owner
            self._positions[stretch.end.operation.block] = position
        return self._open

    @contextlib.contextmanager
    def _inside(self, anchor: ir.OpView, flag: ir.Value | None) -> Iterator[_Stretch]:
        stretch = self._stretch(anchor, flag)
        with ir.InsertionPoint(stretch.end):
            yield stretch

    def _add(self, op: ir.OpView, stretch: _Stretch) -> None:
        op.move_before(stretch.end)
        for user in [op, *descendants(op)] if len(op.regions) else [op]:
            for position, operand in enumerate(user.operands):
                if self._home(operand) not in (None, stretch):
                    user.operands[position] = self._fetch(operand, stretch, op)
        self._stretch_of[op] = stretch
        stretch.can_fail |= op in self._can_fail
        if name_of(op) == "tirx.alloc" and (is_shared(op) or address_escapes(op.result)):
            self._exposed_allocations[op] = None

    def _can_recompute(self, value: ir.Value) -> bool:
        pending, seen = [value], set[ir.Value]()
        while pending and len(seen) <= _MAX_RECOMPUTED_OPS:
            current = pending.pop()
            current = self._originals.get(current, current)
            if self._home(current) is not None and current not in seen:
                seen.add(current)
                if not self._threads.is_position(current.owner) and not _is_cheap(current.owner):
                    return False
                pending += current.owner.operands
        return not pending

    def _fetch(self, value: ir.Value, stretch: _Stretch, before: ir.OpView) -> ir.Value:
        """A value of an earlier stretch, as this thread has it in `stretch`."""
        value = self._originals.get(value, value)
        if (home := self._home(value)) is None or home is stretch:
            return value
        if alloc := producer(value, "tirx.alloc"):
            self._lasting_allocations[alloc] = None
            return value
        if value not in stretch.copies:
            if name_of(value.owner) in VIEWS or self._can_recompute(value):
                operands = [
                    self._fetch(operand, stretch, before) for operand in value.owner.operands
                ]
                copy = value.owner.clone(ip=ir.InsertionPoint(before))
                for position, operand in enumerate(operands):
                    copy.operands[position] = operand
                stretch.copies[value] = copy.results[value.result_number]
            else:
                stretch.copies[value] = self._reload(value, home, stretch, before)
            self._originals[stretch.copies[value]] = value
        return stretch.copies[value]

    def _reload(
        self, value: ir.Value, home: _Stretch, stretch: _Stretch, before: ir.OpView
    ) -> ir.Value:
        lanes = range(types.lanes(value.type))
        if value not in self._kept:
            self._kept[value] = self._allocate(storage_type(value.type), [len(lanes)])
            with ir.InsertionPoint(home.end):
                for lane in lanes:
                    held = to_storage(emit.extract(value, lane))
                    self._access(self._kept[value], [emit.index(lane)], home, held)
        with ir.InsertionPoint(before):
            loaded = [
                self._access(self._kept[value], [emit.index(lane)], stretch) for lane in lanes
            ]
            return emit.from_lanes([from_storage(v, types.element(value.type)) for v in loaded])

    def _allocate(
        self,
        scalar: ir.Type,
        sizes: Sequence[Number],
        like: ir.OpView | None = None,
        lanes_last: bool = True,
    ) -> ir.Value:
        """A tensor of `sizes` for each thread. With the lanes last, accesses are contiguous."""
        outer, inner = self._threads.outer_sizes, self._threads.inner_sizes
        sizes = [*outer, *sizes, *inner] if lanes_last else [*outer, *inner, *sizes]
        type_ = types.memref(scalar, [size if isinstance(size, int) else None for size in sizes])
        dynamic = [size for size in sizes if not isinstance(size, int)]
        attributes: dict[str, object] = (
            {"scope": "local"} if like is None else {**attributes_of(like)}
        )
        attributes[LANES_LAST] = lanes_last and bool(inner)
        with ir.InsertionPoint(self._top):
            return emit.value("tirx.alloc", dynamic, type_, attributes)

    @staticmethod
    def _access(
        tensor: ir.Value,
        indices: Sequence[ir.Value],
        stretch: _Stretch,
        stored: ir.Value | None = None,
    ) -> ir.Value:
        """Load or store this thread's element. Gives the loaded value."""
        return next(
            iter(_emit_for_thread(Access(tensor, list(indices), stored), stretch.position)), None
        )

    def _keep_tensor(self, alloc: ir.OpView) -> None:
        """Give each thread its own copy of a tensor that lives across a barrier."""
        tensor, dynamic = alloc.result, iter(alloc.operands)
        sizes = [next(dynamic) if n is None else n for n in types.geometry(tensor.type).sizes]
        is_direct = is_directly_indexed(tensor)
        kept = self._allocate(tensor.type.element_type, sizes, alloc, lanes_last=is_direct)
        for use in list(tensor.uses):
            user, number = use.owner, use.operand_number
            blocks = (op.operation.block for op in (user, *ancestors(user)))
            position = next(self._positions[block] for block in blocks if block in self._positions)
            with ir.InsertionPoint(user), user.location:
                if is_direct:
                    access = dataclasses.replace(Access.of(user), tensor=kept)
                    replace(user, _emit_for_thread(access, position))
                else:
                    user.operands[number] = part_of(kept, [*position.outer, *position.inner], alloc)
        alloc.erase()


def part_of(whole: ir.Value, leading: Sequence[ir.Value], alloc: ir.OpView) -> ir.Value:
    """The tensor at some leading indices of `whole`, with the type that `alloc` gives."""
    indices = [*leading, *[emit.index(0)] * alloc.result.type.rank]
    start = Access(whole, indices).emit_address()
    return emit.value("tirx.view", [start, *alloc.operands], alloc.result.type)


def _emit_for_thread(access: Access, position: Position) -> list[ir.Value]:
    access.indices = [*position.outer, *access.indices, *position.inner]
    return access.emit()


def is_index_placeholder(op: ir.OpView) -> bool:
    """Whether an op stands for an iteration's index until the loops over the iterations exist."""
    return name_of(op) == _PLACEHOLDER and not len(op.operands)


def split_iterations(
    loop: ir.OpView,
    threads: Threads,
    indices: Sequence[ir.Value],
    variable_at: Callable[[ir.Value], ir.Value],
) -> None:
    """Replace a loop by `threads` running its body. `indices` gains each new loop's variable."""
    variable = body_of(loop).arguments[0]
    with ir.InsertionPoint.at_block_begin(body_of(loop)):
        variable.replace_all_uses_with(variable_at(emit.value(_PLACEHOLDER, (), variable.type)))
    Splitter(loop, threads).run()
    loop.erase()
    for index in indices:
        for op in filter(is_index_placeholder, find(index.owner.owner, _PLACEHOLDER)):
            replace(op, [index])
