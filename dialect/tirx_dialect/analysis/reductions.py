"""Loops that keep updating the same float elements."""

import math

from tirx_dialect import types
from tirx_dialect.analysis.dependence import LaneDependences
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    find,
    is_defined_in,
    name_of,
    producer,
    users,
)

MIN_LONG_STEPS = 64
"""LLVM may unroll a shorter reduction whole, and then vectorise the loop around it."""


def count_of(loop: ir.OpView) -> float:
    """How many iterations a loop has, or infinity if that is not known."""
    values = constant_range(loop)
    return math.inf if values is None else length(values)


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
    dependences = LaneDependences(loop, 1)
    return [store for store in stores if dependences.stride_of(store) == 0]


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


def running_extremum(loop: ir.OpView) -> ir.OpView | None:
    """The min or max of a long serial loop that only takes the extremum of consecutive elements.

    Its order does not matter, so LLVM vectorises such a loop by itself.
    """
    if not is_loop_of_kind(loop, "serial") or count_of(loop) < MIN_LONG_STEPS:
        return None
    ops = list(body_of(loop).operations)
    stores = [op for op in ops if name_of(op) in STORES]
    if len(stores) != 1 or any(len(op.regions) for op in ops):
        return None
    result = Access.of(stores[0])
    assert result.stored is not None
    update = producer(result.stored, "arith.minimumf", "arith.maximumf")
    if update is None or update.result.type not in (types.parse("f32"), types.parse("f64")):
        return None
    loads, dependences = [op for op in ops if name_of(op) in LOADS], LaneDependences(loop, 1)
    previous = [op for op in loads if may_alias(op.operands[0], result.tensor)]
    is_plain = (
        [list(users(op.result)) for op in previous] == [[update]]
        and running_stores(loop) == stores
        and all(dependences.stride_of(op) in (0, 1) for op in loads)
        and not any(
            name_of(around) == "gpu.launch" or is_loop_of_kind(around, "vectorized")
            for around in ancestors(loop)
        )
    )
    return update if is_plain else None
