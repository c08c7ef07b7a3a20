"""The limits of a launch, which every NVIDIA GPU from sm_80 on has, and which hold on a CPU too."""

import functools
from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import ancestors, constant_integer, find, name_of
from tirx_lowering.addressing import Number, as_number, multiply
from tirx_lowering.conditions import all_of
from tirx_lowering.gpu.host_values import HostValues
from tirx_lowering.gpu.positions import OF_NEST, TAGS, axis_of

MAX_THREADS = 1024
PARTIAL_NEST = "tirx.partial_nest"
"""On the `scf.if` that keeps the other threads out of a nest with a smaller extent: its tag."""

_MAX_EXTENTS = ((1 << 31) - 1, 65535, 65535, 1024, 1024, 64)


def _check(count: Number, limit: int, what: str) -> None:
    message = ["the launch has ", f" {what}, but at most {limit} are allowed"]
    if not isinstance(count, int):
        operands = [emit.compare("sle", count, limit), emit.to_word(count)]
        emit.op("tirx.assert", operands, (), {"kind": "ValueError", "message": message})
    elif count > limit:
        raise CompileError.here(str(count).join(message))


def check_limits(extents: Sequence[ir.Value]) -> None:
    """Refuse positive extents that are too large: now if they are constant, or else at the call."""
    numbers = [as_number(extent) for extent in extents]
    for tag, count, limit in zip(TAGS, numbers, _MAX_EXTENTS, strict=True):
        _check(count, limit, f"{'blocks' if tag.startswith('block') else 'threads'} along {tag}")
    _check(functools.reduce(multiply, numbers[3:]), MAX_THREADS, "threads in a block")


def is_not_empty(extents: Sequence[ir.Value]) -> ir.Value | None:
    """Whether a launch has any thread. None if it always has."""
    open_extents = [extent for extent in extents if (constant_integer(extent) or 0) <= 0]
    tests = [emit.compare("sgt", extent, 0) for extent in open_extents]
    return all_of(tests) if tests else None


def _meets_another_barrier(guard: ir.OpView, launch: ir.OpView) -> bool:
    """Whether `guard` holds a barrier, while a thread that skips it may reach one outside."""
    barriers, inner = find(launch, "gpu.barrier"), find(guard, "gpu.barrier")
    if not inner or barriers[-1] != inner[-1]:
        return bool(inner)
    loops = [op for op in ancestors(guard) if name_of(op) in LOOPS and launch in ancestors(op)]
    return any(len(find(loop, "gpu.barrier")) > len(inner) for loop in loops)


def _count_only_the_nest(guard: ir.OpView, tag: str) -> None:
    extent = guard.operands[0].owner.operands[1]
    for op in find(guard, "gpu.block_dim"):
        if OF_NEST in op.attributes and TAGS[3 + axis_of(op)] == tag:
            with ir.InsertionPoint.after(op), op.location:
                count = emit.arith("minsi", op.result, emit.to_index(extent))
            op.result.replace_all_uses_except(count, count.owner.operation)


def check_partial_barriers(launch: ir.OpView) -> None:
    """Refuse a barrier that part of a block skips: a GPU would take their next one for it.

    A reduction in such a part is cut down to the threads that run it.
    """
    for guard in find(launch, "scf.if"):
        if PARTIAL_NEST not in guard.attributes:
            continue
        tag = guard.attributes[PARTIAL_NEST].value
        del guard.attributes[PARTIAL_NEST]
        _count_only_the_nest(guard, tag)
        if not _meets_another_barrier(guard, launch):
            continue
        with ir.InsertionPoint(launch), find(guard, "gpu.barrier")[0].location:
            extent = HostValues(launch).get(guard.operands[0].owner.operands[1])
            assert extent is not None
            whole = launch.operands[TAGS.index(tag)]
            message = f"a barrier needs the whole block, but its nest has fewer threads along {tag}"
            if constant_integer(extent) is not None and constant_integer(whole) is not None:
                raise CompileError.here(message)
            is_whole = emit.compare("eq", emit.to_index(extent), whole)
            emit.op("tirx.assert", [is_whole], (), {"kind": "ValueError", "message": [message]})
