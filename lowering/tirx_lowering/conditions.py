"""Building conditions and branches, and reading the conditions that hold at an op."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, body_of, name_of, producer, terminator


def all_of(truths: Iterable[ir.Value]) -> ir.Value:
    """There must be at least one."""
    return functools.reduce(functools.partial(emit.arith, "andi"), truths)


def any_of(truths: Iterable[ir.Value]) -> ir.Value:
    """There must be at least one."""
    return functools.reduce(functools.partial(emit.arith, "ori"), truths)


def empty_branch(condition: ir.Value, attributes: emit.Attributes | None = None) -> ir.OpView:
    """Build an `scf.if` with nothing in it, and give the op that its body ends with."""
    branch = emit.op("scf.if", [condition], (), attributes, regions=2)
    with ir.InsertionPoint(emit.new_block(branch.regions[0])):
        return emit.op("scf.yield")


def branch_without_results(
    branch: ir.OpView, take: Callable[[Sequence[ir.Value]], None]
) -> ir.OpView:
    """Build an `scf.if` with another's bodies, which end by giving `take` what they yielded."""
    plain = emit.op("scf.if", list(branch.operands), regions=2)
    for side in (0, 1):
        body_of(branch, side).append_to(plain.regions[side])
        end = terminator(body_of(plain, side))
        with ir.InsertionPoint(end):
            take(list(end.operands))
            emit.op("scf.yield")
        end.erase()
    return plain


def conjuncts(*conditions: ir.Value) -> Iterator[ir.Value]:
    """What the conditions are an `and` of, from left to right and once each."""
    pending, seen = list(reversed(conditions)), set[ir.Value]()
    while pending:
        if (truth := pending.pop()) not in seen:
            seen.add(truth)
            if both := producer(truth, "arith.andi"):
                pending += reversed(list(both.operands))
            else:
                yield truth


def comparisons_at(op: ir.OpView) -> Iterator[tuple[int, ir.OpView]]:
    """The comparisons of integers that hold whenever an op runs, each after its predicate."""
    conditions = [
        condition
        for inner, outer in itertools.pairwise([op, *ancestors(op)])
        if name_of(outer) in ("scf.if", "stir.block") and inner.operation.block == body_of(outer)
        for condition in outer.operands
    ]
    for truth in reversed(list(conjuncts(*conditions))):
        if test := producer(truth, "arith.cmpi"):
            yield test.attributes["predicate"].value, test
