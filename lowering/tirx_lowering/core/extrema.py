"""A loop's running float min or max, taken on integer keys.

An integer min or max is one quick instruction, and LLVM is free to reorder it.
"""

import dataclasses
import itertools

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import is_signed
from tirx_dialect.analysis.reductions import Extremum, running_extrema
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import attributes_of, body_of, is_defined_in, name_of, terminator, users
from tirx_lowering.cpu.vectorize import all_disjoint

_FRACTION_BITS = {"bf16": 7, "f16": 10, "f32": 23, "f64": 52}


def _flip_negatives(bits: ir.Value) -> ir.Value:
    """Between sign-and-magnitude order and two's complement order, either way."""
    sign = emit.arith("shrsi", bits, bits.type.width - 1)
    return emit.arith("xori", bits, emit.arith("shrui", sign, 1))


def _copy_out(value: ir.Value, loop: ir.OpView) -> ir.Value:
    if not is_defined_in(value, loop):
        return value
    op = value.owner
    operands = [_copy_out(operand, loop) for operand in op.operands]
    copy = emit.op(name_of(op), operands, op.results.types, attributes_of(op))
    return copy.results[value.result_number]


def _take_in_integers(extremum: Extremum) -> None:
    """Keep the extremum's key in a cell during the loop. NaN wins, and -0 is below +0."""
    load, update, store = extremum.load, extremum.updates[0], extremum.store
    loop, chain = extremum.nest, [load, *extremum.updates]
    scalar, is_max = update.result.type, name_of(update) == "arith.maximumf"
    integer = types.integer(scalar.width)
    # NaNs lie past both infinities. This shift wraps those at the losing end round to the other.
    shift = ((1 << _FRACTION_BITS[str(scalar)]) - 1) * (-1 if is_max else 1)

    def key_of(number: ir.Value) -> ir.Value:
        return emit.arith("addi", _flip_negatives(emit.convert("bitcast", number, integer)), shift)

    def element() -> Access:
        return Access(store.operands[0], [_copy_out(i, loop) for i in Access.of(store).indices])

    with ir.InsertionPoint(loop), update.location:
        cell = Access(emit.value("tirx.alloc", (), types.memref(integer, [1])), [emit.index(0)])
        # A loop that does not run need not have a valid element.
        runs = emit.compare("slt" if is_signed(loop) else "ult", *list(loop.operands)[:2])
        with emit.if_then(runs):
            dataclasses.replace(cell, stored=key_of(*element().emit())).emit()
    with ir.InsertionPoint(store), update.location:
        (best,) = cell.emit()
        for earlier, later in itertools.pairwise(chain):
            (candidate,) = (operand for operand in later.operands if operand != earlier.result)
            best = emit.arith("maxsi" if is_max else "minsi", best, key_of(candidate))
        dataclasses.replace(cell, stored=best).emit()
    with ir.InsertionPoint.after(loop), update.location, emit.if_then(runs):
        bits = _flip_negatives(emit.arith("subi", cell.emit()[0], shift))
        dataclasses.replace(element(), stored=emit.convert("bitcast", bits, scalar)).emit()
    for op in (store, *reversed(chain)):
        op.erase()


def take_extrema_in_integers(loop: ir.OpView) -> None:
    """If tensors may overlap, a copy of the loop as it was runs when they do."""
    extrema = running_extrema(loop)
    if pairs := [pair for extremum in extrema for pair in extremum.must_be_disjoint]:

        def copy_loop() -> None:
            loop.clone()

        with ir.InsertionPoint(loop), loop.location:
            is_safe = all_disjoint(pairs)
            emit.if_else(is_safe, lambda: None, copy_loop)
        (branch,) = users(is_safe)
        loop.move_before(terminator(body_of(branch)))
    for extremum in extrema:
        _take_in_integers(extremum)
