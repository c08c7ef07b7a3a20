"""The limits of a launch, which every NVIDIA GPU from sm_80 on has, and which hold on a CPU too."""

import functools
from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import constant_integer
from tirx_lowering.addressing import Number, multiply
from tirx_lowering.gpu.positions import TAGS

MAX_THREADS = 1024
_MAX_EXTENTS = ((1 << 31) - 1, 65535, 65535, 1024, 1024, 64)


def _as_number(extent: ir.Value) -> Number:
    known = constant_integer(extent)
    return extent if known is None else known


def _check(count: Number, limit: int, what: str) -> None:
    message = ["the launch has ", f" {what}, but at most {limit} are allowed"]
    if not isinstance(count, int):
        operands = [emit.compare("sle", count, limit), emit.to_word(count)]
        emit.op("tirx.assert", operands, (), {"kind": "ValueError", "message": message})
    elif count > limit:
        raise CompileError.here(str(count).join(message))


def check_limits(extents: Sequence[ir.Value]) -> None:
    """Refuse positive extents that are too large: now if they are constant, or else at the call."""
    numbers = [_as_number(extent) for extent in extents]
    for tag, count, limit in zip(TAGS, numbers, _MAX_EXTENTS, strict=True):
        _check(count, limit, f"{'blocks' if tag.startswith('block') else 'threads'} along {tag}")
    _check(functools.reduce(multiply, numbers[3:]), MAX_THREADS, "threads in a block")


def is_not_empty(extents: Sequence[ir.Value]) -> ir.Value | None:
    """Whether a launch has any thread. None if it always has."""
    open_extents = [extent for extent in extents if (constant_integer(extent) or 0) <= 0]
    tests = [emit.compare("sgt", extent, 0) for extent in open_extents]
    return functools.reduce(functools.partial(emit.arith, "andi"), tests) if tests else None
