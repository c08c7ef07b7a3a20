"""Barriers among virtual threads, which one real thread runs in turn."""

import contextlib
from collections.abc import Iterator, Sequence

from tirx_dialect import emit
from tirx_dialect.analysis.memory import may_alias, root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import (
    attribute_value,
    body_of,
    constant_integer,
    find,
    is_defined_in,
    name_of,
    producer,
    terminator,
)
from tirx_lowering.addressing import Number
from tirx_lowering.gpu.positions import has_barrier
from tirx_lowering.gpu.splitting import Position, Splitter
from tirx_lowering.prepare.regions import VIRTUAL_THREADS
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_INDEX = "builtin.unrealized_conversion_cast"
"""With no operand, this stands for the virtual thread's index until its loops exist."""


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

    def is_position(self, op: ir.OpView) -> bool:
        return name_of(op) == _INDEX and not len(op.operands)

    @contextlib.contextmanager
    def loop(self) -> Iterator[Position]:
        with emit.loop(self._bounds, {"kind": "unrolled"}) as variable:
            self.variables.append(variable)
            yield Position([emit.to_index(variable)], [])


def _can_communicate(loop: ir.OpView) -> bool:
    """Whether the body both writes and reads an outer tensor that other threads can see."""

    def visible(names: Sequence[str]) -> set[ir.Value]:
        roots = {root_of(op.operands[0]) for op in find(loop, *names)}
        return {root for root in roots if not is_defined_in(root, loop) and not _is_local(root)}

    written = visible([*STORES, "llvm.atomicrmw", "llvm.cmpxchg"])
    return any(may_alias(read, other) for read in visible(LOADS) for other in written)


def _is_local(root: ir.Value) -> bool:
    alloc = producer(root, "tirx.alloc")
    return alloc is not None and attribute_value(alloc.attributes, "scope") == "local"


def _run_in_step(loop: ir.OpView) -> None:
    threads, variable = _VirtualThreads(loop), body_of(loop).arguments[0]
    with ir.InsertionPoint.at_block_begin(body_of(loop)):
        variable.replace_all_uses_with(emit.value(_INDEX, (), variable.type))
    Splitter(loop, threads).run()
    loop.erase()
    for each in threads.variables:
        for op in filter(threads.is_position, find(each.owner.owner, _INDEX)):
            replace(op, [each])


@register_pass("tirx-synchronize-virtual-threads")
def synchronize_virtual_threads(module: ir.OpView) -> None:
    """Make each barrier inside a loop of virtual threads hold for the virtual threads too.

    If they can exchange data, the loop is cut at its barriers, and its tensors are kept for each of
    them. Otherwise they run one after another, with a barrier between, and reuse the same tensors.
    """
    for loop in find(module, "tirx.for"):
        if VIRTUAL_THREADS not in loop.attributes:
            continue
        del loop.attributes[VIRTUAL_THREADS]
        if has_barrier(loop):
            with ir.InsertionPoint(loop), loop.location:
                if _can_communicate(loop):
                    _run_in_step(loop)
                else:
                    with ir.InsertionPoint(terminator(body_of(loop))):
                        emit.op("gpu.barrier")
