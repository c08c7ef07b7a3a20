"""Loops that keep updating the same float elements."""

import math
from dataclasses import dataclass

from tirx_dialect.analysis.affine import AffineAnalysis
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    descendants,
    find,
    is_defined_in,
    name_of,
    users,
)

MIN_LONG_STEPS = 64
"""LLVM may unroll a shorter reduction whole, and then vectorise the loop around it."""

_MIN_EXTREMUM_STEPS = 16
_MAX_EXTREMUM_STRIDE = 4
_EXTREMA = ("arith.minimumf", "arith.maximumf")
_STRAIGHT_CODE = (
    *(*LOADS, *STORES, "scf.if", "scf.yield"),
    *("tirx.alloc", "tirx.floormod", "tirx.math", "tirx.yield"),
)


def _stride(dependences: Dependences, access: ir.OpView) -> int | None:
    return dependences.stride_of(dependences.accesses.touch(access))


def running_stores(loop: ir.OpView) -> list[ir.OpView]:
    """The stores of floats that the loop's next iteration reads back from the same place."""
    accesses = find(loop, *LOADS, *STORES)
    carried, overwritten = set[ir.Value](), set[ir.Value]()
    for op in accesses:
        tensor = op.operands[0]
        if name_of(op) in LOADS and tensor not in overwritten:
            carried.add(tensor)
        elif name_of(op) in STORES and op.operation.block == body_of(loop):
            overwritten.add(tensor)
    stores = [
        op
        for op in accesses
        if name_of(op) in STORES and (tensor := op.operands[0]) in carried
        if isinstance(tensor.type.element_type, ir.FloatType) and not is_defined_in(tensor, loop)
    ]
    if not stores:
        return []
    dependences = Dependences(loop)
    return [store for store in stores if _stride(dependences, store) == 0]


def loops_of_one_result(loop: ir.OpView) -> list[ir.OpView]:
    """A reduction's loop, and those around it that go on with its results without restarting."""
    nest, stores = [loop], running_stores(loop)
    for around in ancestors(loop):
        if name_of(around) != "tirx.for" or len(find(around, *STORES)) > len(find(loop, *STORES)):
            break
        if running_stores(around) != stores:
            break
        nest.append(around)
    return nest


@dataclass(frozen=True)
class Extremum:
    """An element that a loop touches only to replace it by its min or max with something."""

    load: ir.OpView
    updates: list[ir.OpView]
    """The ops, all min or all max, that lead from the load to the store."""
    store: ir.OpView
    nest: ir.OpView
    """The loop, or the outermost one around it that does nothing but repeat it on this element."""
    must_be_disjoint: list[tuple[ir.Value, ir.Value]]


def _only_computes(op: ir.OpView) -> bool:
    return name_of(op).startswith(("arith.", "math.")) or name_of(op) in _STRAIGHT_CODE


def is_long_and_straight(loop: ir.OpView, least_steps: int = MIN_LONG_STEPS) -> bool:
    """Whether a long serial loop of one CPU lane has no inner loop, no call and no early exit."""
    return (
        is_loop_of_kind(loop, "serial")
        and count_of(loop) >= least_steps
        and all(map(_only_computes, descendants(loop)))
        and not any(
            name_of(around) == "gpu.launch" or is_loop_of_kind(around, "vectorized")
            for around in ancestors(loop)
        )
    )


def _is_fixed(index: ir.Value, loop: ir.OpView, depth: int = 8) -> bool:
    """Whether a few `arith` ops give an index from what is known before the loop."""
    if not is_defined_in(index, loop):
        return True
    if isinstance(index, ir.BlockArgument) or not name_of(index.owner).startswith("arith."):
        return False
    return depth > 0 and all(_is_fixed(v, loop, depth - 1) for v in index.owner.operands)


def _distances(first: ir.OpView, second: ir.OpView) -> list[int | None]:
    """For each index of two accesses to one tensor, their difference if it is constant."""
    affine = AffineAnalysis()
    pairs = zip(Access.of(first).indices, Access.of(second).indices, strict=True)
    gaps = [affine.of(left) - affine.of(right) for left, right in pairs]
    return [None if gap.terms else gap.constant for gap in gaps]


def _updates_between(load: ir.OpView, store: ir.OpView) -> list[ir.OpView]:
    """The chain of mins, or of maxes, that is all that a loaded value goes into."""
    chain = [load]
    while len(following := users(chain[-1].result)) == 1 and name_of(following[0]) in _EXTREMA:
        chain += following
    is_one_kind = len({name_of(op) for op in chain[1:]}) == 1
    return chain[1:] if is_one_kind and following == [store] else []


def _nest_around(loop: ir.OpView, indices: list[ir.Value]) -> ir.OpView:
    for around in ancestors(loop):
        if not is_loop_of_kind(around, "serial") or not 0 < count_of(loop) < math.inf:
            break
        *beside, _ = (op for op in body_of(around).operations if op != loop)
        only_repeats = all(name_of(op).startswith("arith.") for op in beside)
        if not only_repeats or not all(_is_fixed(index, around) for index in indices):
            break
        loop = around
    return loop


def _extremum(store: ir.OpView, loop: ir.OpView) -> Extremum | None:
    result, accesses = Access.of(store), find(loop, *LOADS, *STORES)
    if str(result.value_type) not in ("f16", "bf16", "f32", "f64"):
        return None
    meeting = [
        op for op in accesses if op.operands[0] == result.tensor and not any(_distances(op, store))
    ]
    if [name_of(op) for op in meeting] != ["tirx.load", "tirx.store"]:
        return None
    load, updates = meeting[0], _updates_between(*meeting)
    is_plain = (
        None not in _distances(load, store)
        and load.operation.block == store.operation.block == body_of(loop)
        and all(_is_fixed(index, loop) for index in result.indices)
    )
    others = dict.fromkeys(op.operands[0] for op in accesses if op.operands[0] != result.tensor)
    pairs = [(result.tensor, other) for other in others if may_alias(result.tensor, other)]
    nest = loop if pairs else _nest_around(loop, result.indices)
    return Extremum(load, updates, store, nest, pairs) if updates and is_plain else None


def running_extrema(loop: ir.OpView) -> list[Extremum]:
    """The extrema that a serial loop takes, if it reads elements that lie close together.

    Their order does not matter, so such a loop can be vectorised along its own direction.
    """
    if not find(loop, *_EXTREMA) or not is_long_and_straight(loop, _MIN_EXTREMUM_STEPS):
        return []
    dependences = Dependences(loop)
    strides = [_stride(dependences, op) for op in find(loop, *LOADS)]
    if any(stride is None or abs(stride) > _MAX_EXTREMUM_STRIDE for stride in strides):
        return []
    return [
        extremum
        for store in running_stores(loop)
        if (extremum := _extremum(store, loop)) is not None
        if all(dependences.can_test(*pair) for pair in extremum.must_be_disjoint)
    ]
