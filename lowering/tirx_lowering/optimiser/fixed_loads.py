"""Loading before a loop what is the same in all its iterations."""

import itertools
import math

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_bounds, constant_range, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    find,
    move_before,
    name_of,
)
from tirx_lowering.copier import Copier
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.optimiser.nests import is_value, under_test, variable_of
from tirx_lowering.optimiser.tiles import from_begin
from tirx_lowering.rewriting import replace

_MAX_WEIGHTS = 25


def _only_if_it_runs(loop: ir.OpView) -> None:
    if not constant_range(loop):
        with ir.InsertionPoint(loop), loop.location:
            under_test(loop, emit.compare("slt", *loop.operands[:2]))


def hoist_loads(loop: ir.OpView) -> None:
    """Move before a loop the loads that it cannot affect, with what gives their indices."""
    ops = list(body_of(loop).operations)
    dependences = Dependences(loop)
    if not any(name_of(op) == "tirx.load" and not dependences.varies(op.result) for op in ops):
        return
    fixed = [op for op in ops if is_value(op) and not any(map(dependences.varies, op.results))]
    _only_if_it_runs(loop)
    move_before(fixed, loop)


def hoist_weights(loop: ir.OpView) -> None:
    """Load once, before a loop of lanes, what its unrolled inner loops load for all lanes alike."""
    if count_of(loop) <= 2 * loop.attributes[LANES].value:
        return
    dependences, weights = Dependences(loop), []
    for load in find(loop, "tirx.load"):
        window = list(itertools.takewhile(lambda outer: outer != loop, ancestors(load)))[::-1]
        is_unrolled = all(is_loop_of_kind(op, "unrolled") and _has_unit_steps(op) for op in window)
        is_few = is_unrolled and math.prod(map(count_of, window)) <= _MAX_WEIGHTS
        if is_few and dependences.is_same_in_all_lanes(load.result):
            weights.append((load, window))
    if weights:
        _only_if_it_runs(loop)
    for load, window in weights:
        sizes = [1, *(int(count_of(each)) for each in window)]
        with ir.InsertionPoint(loop), load.location:
            held = emit.value("tirx.alloc", (), types.memref(load.result.type, sizes))
            with Copier.of(loop).loops(window) as copier:
                Access(held, _place(copier, window), copier.value(load.result)).emit()
        with ir.InsertionPoint(load), load.location:
            replace(load, Access(held, _place(Copier(set()), window)).emit())


def _has_unit_steps(loop: ir.OpView) -> bool:
    return bool(constant_range(loop)) and constant_bounds(loop)[2] == 1


def _place(copier: Copier, window: list[ir.OpView]) -> list[ir.Value]:
    return [emit.index(0), *(from_begin(copier.value(variable_of(op)), op) for op in window)]
