"""Bringing loop nests into the form that the other passes look for."""

import collections
import functools

from tirx_dialect import emit, symbols
from tirx_dialect.analysis.accesses import is_counter
from tirx_dialect.analysis.affine import cannot_wrap
from tirx_dialect.analysis.loops import constant_range, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    constant_integer,
    enclosing,
    find,
    inline_body,
    name_of,
    producer,
    users,
)
from tirx_lowering.addressing import Number
from tirx_lowering.optimiser.nests import (
    Nests,
    as_type,
    counting,
    holder_in,
    is_cell,
    likely_count,
    statements,
)
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.divisions import cancel_divisions_among
from tirx_lowering.transforms.inlining import inline

_DIVISIONS = ("arith.floordivsi", "arith.divsi", "tirx.floormod", "arith.remsi")
_RESIZINGS = ("arith.extsi", "arith.index_cast", "arith.trunci")
_MAX_ROUNDS = 6
_MAX_UNROLLED, _MIN_LONG_COUNT = 4, 16
_MAX_INLINED_OPS = 1024


Split = tuple[Number, Number]
"""The counts of an outer and an inner loop."""


def _is_size(value: ir.Value) -> bool:
    """Whether a value is a sum or product of extents and positive constants."""
    if op := producer(value, "arith.muli", "arith.addi", *_RESIZINGS):
        return all(map(_is_size, op.operands))
    return producer(value, "memref.dim") is not None or (constant_integer(value) or 0) > 0


def _factors(nests: Nests, loop: ir.OpView, divisor: ir.Value) -> Split | None:
    """A loop's count as a product, of which the divisor is the second factor."""
    end, form_of = loop.operands[1], nests.accesses.affine.of
    if (size := constant_integer(divisor)) is not None:
        if size < 2:
            return None
        if (count := constant_integer(end)) is not None:
            return (count // size, size) if size < count and count % size == 0 else None
    product = producer(end, "arith.muli")
    if product is None or not cannot_wrap(product):
        return None
    for outer, inner in (list(product.operands), list(product.operands)[::-1]):
        if form_of(inner) == form_of(divisor) and (_is_size(inner) or _is_size(outer)):
            return outer, size or inner
    return None


def _wanted_split(nests: Nests, division: ir.OpView) -> tuple[ir.OpView, Split] | None:
    """A loop, and a split of it that would fold a division in an index."""
    for term, coefficient in nests.accesses.affine.of(division.operands[0]).terms.items():
        if coefficient != 1 or not is_counter(term) or (loop := term.owner.owner) not in nests:
            continue
        if constant_integer(loop.operands[0]) != 0:
            continue
        split = _factors(nests, loop, division.operands[1])
        if split and not all(nests.accesses.is_linear(t, term) for t in nests.of(loop).touches):
            return loop, split
    return None


def _split(loop: ir.OpView, split: Split) -> None:
    by = split[1] if isinstance(split[1], int) else "a size"
    remark(loop, f"is split by {by}, which removes a division from its indices")
    type_, attributes = loop.operands[0].type, attributes_of(loop)
    with ir.InsertionPoint(loop), loop.location:
        count, size = (as_type(number, type_) for number in split)
        with (
            counting(count, type_, attributes=attributes) as high,
            counting(size, type_, attributes={**attributes, "kind": "serial"}) as low,
        ):
            variable = emit.arith("addi", emit.arith("muli", high, size, nsw=True), low, nsw=True)
        inline_body(body_of(loop), low.owner.operations[-1], variable)
    loop.erase()


def _remove_divisions(root: ir.OpView) -> None:
    for _ in range(_MAX_ROUNDS):
        cancel_divisions_among(
            [op for op in find(root, *_DIVISIONS) if enclosing(op, "gpu.launch") is None]
        )
        if not (remaining := find(root, *_DIVISIONS)):
            return
        nests = Nests(root, is_edited=True)
        wanted = list(filter(None, (_wanted_split(nests, op) for op in remaining)))
        # Of a loop's constant divisors, the greatest goes first.
        wanted.sort(key=lambda pair: pair[1][1] if isinstance(pair[1][1], int) else 0)
        for loop, split in list(dict(wanted).items()):
            _split(loop, split)
        if not wanted:
            return


def _updates_a_few_results(nests: Nests, loop: ir.OpView) -> bool:
    """Whether a very short loop picks elements that a long one beside or around it updates."""
    if count_of(loop) > _MAX_UNROLLED or find(loop, "tirx.for") or not nests.is_independent(loop):
        return False
    stored = {touch.tensor for touch in nests.of(loop).touches if touch.writes}
    parent = enclosing(loop, "tirx.for")
    near = [] if parent is None or parent not in nests else [parent, *statements(parent)]
    return any(
        op in nests
        and likely_count(op) >= _MIN_LONG_COUNT
        and any(t.tensor in stored for t in nests.of(op).carried(nests.of(op).shared))
        for op in near
    )


def _unroll(loop: ir.OpView) -> None:
    for number in constant_range(loop) or ():
        with ir.InsertionPoint(loop), loop.location:
            copy, value = loop.clone(), emit.constant(loop.operands[0].type, number)
        inline_body(body_of(copy), loop, value)
        copy.erase()
    loop.erase()


def _by_holder(accesses: list[ir.OpView], block: ir.Block) -> dict[ir.OpView, list[ir.OpView]]:
    grouped = collections.defaultdict(list)
    for access in accesses:
        grouped[holder_in(access, block)].append(access)
    return grouped


def _initialises(nests: Nests, holder: ir.OpView, accesses: list[ir.OpView]) -> bool:
    """Whether an op is a loop, each iteration of which assigns a variable before it reads it."""
    if holder not in nests:
        return False
    inner = _by_holder(accesses, body_of(holder))
    first = functools.reduce(
        lambda a, b: a if a.operation.is_before_in_block(b.operation) else b, inner
    )
    return name_of(first) == "tirx.store" or all(
        _initialises(nests, *pair) for pair in inner.items()
    )


def _is_only_used_deeper(alloc: ir.OpView) -> bool:
    block = alloc.operation.block
    return is_cell(alloc.result) and all(op.operation.block != block for op in users(alloc.result))


def _privatise(nests: Nests, alloc: ir.OpView) -> None:
    """Give a variable of their own to loops that only use one for scratch."""
    pending = [alloc]
    while pending:
        alloc = pending.pop()
        holders = list(_by_holder(users(alloc.result), alloc.operation.block).items())
        if not holders or not all(_initialises(nests, *pair) for pair in holders):
            continue
        for holder, accesses in holders:
            with ir.InsertionPoint.at_block_begin(body_of(holder)):
                pending.append(alloc.clone())
            for access in accesses:
                access.operands[0] = pending[-1].result
        alloc.erase()


@register_pass("tirx-inline-into-loops", opt_level=2)
def inline_into_loops(module: ir.OpView) -> None:
    """Run `tirx-inline` if a loop calls a function of the module, whose code it would not see."""
    calls = [call for call in find(module, "func.call") if enclosing(call, "tirx.for") is not None]
    table = symbols.function_table(module) if calls else {}
    if not all(symbols.is_declaration(table[symbols.callee_name(call)]) for call in calls):
        inline(module, max_ops=_MAX_INLINED_OPS)


@register_pass("tirx-simplify-loops", opt_level=2, nestable=True)
def simplify_loops(root: ir.OpView) -> None:
    """Remove loops of one iteration, and divisions by constants that loop bounds decide.

    A loop is split where that removes a division from an index, as after a reshape or with packed
    weights. A loop over up to four accumulators is unrolled. A variable that each iteration assigns
    before reading it moves into the loop.
    """
    if any(count_of(loop) == 1 for loop in find(root, "tirx.for")):
        for loop in [loop for loop in Nests(root).loops if count_of(loop) == 1]:
            inline_body(body_of(loop), loop, loop.operands[0])
            loop.erase()
    if any(count_of(loop) <= _MAX_UNROLLED for loop in find(root, "tirx.for")):
        nests = Nests(root, is_edited=True)
        for loop in [loop for loop in nests.loops if _updates_a_few_results(nests, loop)]:
            _unroll(loop)
    _remove_divisions(root)
    if cells := [op for op in find(root, "tirx.alloc") if _is_only_used_deeper(op)]:
        nests = Nests(root, is_edited=True)
        for alloc in cells:
            _privatise(nests, alloc)
