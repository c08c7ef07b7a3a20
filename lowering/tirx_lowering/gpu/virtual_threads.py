"""Barriers among virtual threads, which one real thread runs in turn."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import STORES
from tirx_dialect.ops.control import LOOPS, exit_target, is_loop_of_kind
from tirx_dialect.ops.warps import WARP_OPS
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    constant_integer,
    descendants,
    enclosing,
    find,
    inline_body,
    is_defined_in,
    is_used,
    move_before,
    name_of,
    producer,
    terminator,
)
from tirx_lowering.addressing import Number
from tirx_lowering.conditions import empty_branch
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.gpu.cells import Cell
from tirx_lowering.gpu.divergence import Divergence
from tirx_lowering.gpu.effects import Effect, effects_in
from tirx_lowering.gpu.memory import size_tensors_on_host
from tirx_lowering.gpu.positions import has_barrier, scheduled_launches
from tirx_lowering.gpu.splitting import Position, is_index_placeholder, split_iterations
from tirx_lowering.prepare.regions import VIRTUAL_THREADS
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import erase_if_unused

_MAY_END = "tirx.may_end"
"""On a loop of virtual threads that may return. In turn, they would miss each other's barriers."""
_CUT = "tirx.cut"
"""On a barrier that is there only to have the loop of virtual threads cut."""


class _VirtualThreads:
    keeps_barriers = True

    def __init__(self, loop: ir.OpView) -> None:
        self._bounds = list(loop.operands)
        count = constant_integer(self._bounds[1])
        self.outer_sizes: Sequence[Number] = [
            emit.to_index(self._bounds[1]) if count is None else max(count, 0)
        ]
        self.inner_sizes: Sequence[Number] = []
        self.variables: list[ir.Value] = []

    is_position = staticmethod(is_index_placeholder)

    @contextlib.contextmanager
    def loop(self) -> Iterator[Position]:
        with emit.loop(self._bounds, {"kind": "unrolled"}) as variable:
            self.variables.append(variable)
            yield Position([emit.to_index(variable)], [])


def _virtual_thread_loops(root: ir.OpView) -> list[ir.OpView]:
    return [loop for loop in find(root, "tirx.for") if VIRTUAL_THREADS in loop.attributes]


def refuse_returns_beside_warp_ops(launch: ir.OpView) -> None:
    """A real warp waits for a lane that has not ended, even if its virtual thread has."""
    for loop in _virtual_thread_loops(launch):
        if find(loop, *WARP_OPS, "llvm.inline_asm"):
            for op in find(loop, "tirx.thread_return"):
                problem = "on a GPU, a virtual thread that has warp ops or PTX cannot return early"
                raise CompileError.at(op.location, problem)


def end_virtual_threads_alone(launch: ir.OpView) -> None:
    """Make a return end one virtual thread at once, and the real thread after all of them."""
    for loop in _virtual_thread_loops(launch):
        for op in find(loop, "tirx.return"):
            if exit_target(op) in ancestors(loop):
                raise CompileError.at(op.location, "a virtual thread cannot return from a helper")
        if not (returns := find(loop, "tirx.thread_return")):
            continue
        loop.attributes[_MAY_END] = emit.attribute(True)
        *ops, end = body_of(loop).operations
        with ir.InsertionPoint(end):
            scope = emit.op("tirx.function_body", regions=1)
        with ir.InsertionPoint(emit.new_block(scope.regions[0])):
            move_before(ops, emit.op("tirx.yield"))
        with ir.InsertionPoint(loop):
            has_ended = Cell(types.integer(1))
            has_ended.set(emit.boolean(False))
        for op in returns:
            with ir.InsertionPoint(op), op.location:
                has_ended.set(emit.boolean(True))
                emit.op("tirx.return")
            op.erase()
        with ir.InsertionPoint.after(loop), emit.if_then(has_ended.get()):
            emit.op("tirx.thread_return")


def _is_visible(root: ir.Value | None, loop: ir.OpView) -> bool:
    return root is None or not (producer(root, "tirx.alloc") and is_defined_in(root, loop))


def _can_communicate(loop: ir.OpView) -> bool:
    """Whether the order matters in which the body reaches memory that is not its own."""

    def spans_barriers(effect: Effect) -> bool:
        inner = itertools.takewhile(lambda op: op != loop, ancestors(effect.op))
        return any(name_of(op) in LOOPS and has_barrier(op) for op in inner)

    effects = [effect for effect in effects_in(loop) if _is_visible(effect.root, loop)]
    return any(
        write.may_reach(other.root) and (other is not write or spans_barriers(write))
        for write in effects
        if write.writes
        for other in effects
    )


def _run_in_step(loop: ir.OpView) -> list[ir.OpView]:
    """Cut a loop at its barriers, and give the loops that it becomes."""
    if (launch := enclosing(loop, "gpu.launch")) is not None:
        size_tensors_on_host(launch)
    threads = _VirtualThreads(loop)
    if (constant_integer(count := loop.operands[1]) or 0) <= 0:
        # What the threads agree on leaves their loops, and must not run if there is none.
        loop.move_before(empty_branch(emit.compare("sgt", count, 0)))
    split_iterations(loop, threads, threads.variables, lambda index: index)
    return [variable.owner.owner for variable in threads.variables]


def _mark_cuts(block: ir.Block, differences: Divergence) -> None:
    """Put a passing barrier around each statement, as deep as the virtual threads agree."""
    for op in list(block.operations):
        if name_of(op) not in ("scf.if", "tirx.for") or len(op.results):
            continue
        for place in (ir.InsertionPoint(op), ir.InsertionPoint.after(op)):
            with place:
                emit.op("gpu.barrier", (), (), {_CUT: True})
        is_nest = not is_loop_of_kind(op, "vectorized") and bool(find(op, "tirx.for"))
        if is_nest and differences.reaches_into(op) and not differences.divides(op):
            for inner in (inner for region in op.regions for inner in region.blocks):
                _mark_cuts(inner, differences)


def _repeats_itself(loop: ir.OpView) -> bool:
    """Whether every round of a loop does the same as the first, to no further effect."""
    effects = [effect for effect in effects_in(loop) if _is_visible(effect.root, loop)]
    return not is_used(body_of(loop).arguments[0]) and not any(
        write.may_reach(other.root) and not (other.writes and name_of(other.op) in STORES)
        for write in effects
        if write.writes
        for other in effects
    )


def _run_once(loop: ir.OpView) -> None:
    inline_body(body_of(loop), loop, loop.operands[0])
    loop.erase()


@register_pass("tirx-distribute-virtual-threads", nestable=True)
def distribute_virtual_threads(module: ir.OpView) -> None:
    """In S-TIR functions, run the virtual threads in step, statement by statement.

    Their loop moves inside the loops whose bounds they agree on. A statement that is the same for
    all of them, such as a fetch into shared memory, runs once.
    """
    for launch in scheduled_launches(module):
        for loop in _virtual_thread_loops(launch):
            if (count := constant_integer(loop.operands[1]) or 0) == 1:
                _run_once(loop)
            elif count > 1 and _MAY_END not in loop.attributes:
                with ir.InsertionPoint(loop), loop.location:
                    _mark_cuts(body_of(loop), Divergence(launch, body_of(loop).arguments))
                    parts = _run_in_step(loop)
                for part in parts:
                    for op in reversed(descendants(part)):
                        if is_lanewise(name_of(op)):
                            erase_if_unused(op)
                    if _repeats_itself(part):
                        _run_once(part)
                for cut in [op for op in find(launch, "gpu.barrier") if _CUT in op.attributes]:
                    cut.erase()


@register_pass("tirx-synchronize-virtual-threads", nestable=True)
def synchronize_virtual_threads(module: ir.OpView) -> None:
    """Make each barrier inside a loop of virtual threads hold for the virtual threads too.

    If they can exchange data, the loop is cut at its barriers, and its tensors are kept for each of
    them. Otherwise they run one after another, with a barrier between, and reuse the same tensors.
    """
    for loop in _virtual_thread_loops(module):
        del loop.attributes[VIRTUAL_THREADS]
        if may_end := _MAY_END in loop.attributes:
            del loop.attributes[_MAY_END]
        if has_barrier(loop):
            with ir.InsertionPoint(loop), loop.location:
                if may_end or _can_communicate(loop):
                    _run_in_step(loop)
                else:
                    with ir.InsertionPoint(terminator(body_of(loop))):
                        emit.op("gpu.barrier")
