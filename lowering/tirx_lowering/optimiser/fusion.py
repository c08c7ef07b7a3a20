"""Fusing producers with their consumers, and shrinking the tensors between them."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import AccessAnalysis
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    find,
    inline_body,
    move_before,
    name_of,
    terminator,
    users,
)
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.core.allocations import SCRATCH
from tirx_lowering.cpu.forwarding import forward_scalar
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.optimiser.contractions import tiled_loops
from tirx_lowering.optimiser.nests import Nests, holder_in, is_only_indexed, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.optimiser.transposes import crosswise_loads
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_MAX_FUSED_ACCESSES = 96


def _can_move_up(op: ir.OpView) -> bool:
    return is_lanewise(name_of(op)) or name_of(op) in ("tirx.alloc", "memref.dim")


@dataclass
class _Nest:
    levels: list[ir.OpView]
    """The independent loops that it could share, from the outermost."""
    whole: range
    """The levels that a later pass tiles together, so that all or none of them may be shared."""
    before: Sequence[ir.OpView] = ()
    """The ops between it and the nest before it."""
    shared: int = 0
    """How many levels it shares with the nest before it."""


def _as_nest(nests: Nests, loop: ir.OpView) -> _Nest:
    chain, levels = nests.chain(loop), []
    for level in chain:
        if not nests.is_independent(level):
            break
        levels.append(level)
        if not all(map(_can_move_up, list(body_of(level).operations)[:-2])):
            break
    tiled = tiled_loops(nests, levels)
    if not tiled and len(levels) > 1 and (found := crosswise_loads(nests, levels)):
        tiled = list(found[:2])
    return _Nest(levels, range(min(map(levels.index, tiled), default=len(levels)), len(levels)))


def _can_share(nests: Nests, earlier: ir.OpView, later: ir.OpView) -> bool:
    """Whether two loops are alike, and each iteration needs only its own twin to come first."""
    affine, first, second = nests.accesses.affine, nests.of(earlier), nests.of(later)
    return (
        earlier.attributes["kind"] == later.attributes["kind"]
        and all(
            mine.type == theirs.type and affine.of(mine) == affine.of(theirs)
            for mine, theirs in zip(earlier.operands, later.operands, strict=True)
        )
        and all(
            span == (0, 0) for *_, span in first.conflicts(first.touches, second.touches, second)
        )
    )


def _sharing(run: Sequence[_Nest], level: int) -> Iterator[_Nest]:
    """The last nests of a run, which are already fused down to a level."""
    for nest in reversed(run):
        yield nest
        if nest.shared <= level:
            return


def _depth(nests: Nests, run: Sequence[_Nest], new: _Nest) -> int:
    if not run or not run[-1].levels or not new.levels:
        return 0
    before = [t for nest in _sharing(run, 0) for t in nests.of(nest.levels[0]).touches]
    touches = nests.of(new.levels[0]).touches
    is_consumer = not {t.root for t in before if t.writes}.isdisjoint(t.root for t in touches)
    if not is_consumer or len(before) + len(touches) > _MAX_FUSED_ACCESSES:
        return 0
    depth = 0
    while depth < min(len(new.levels), len(run[-1].levels)) and all(
        _can_share(nests, nest.levels[depth], new.levels[depth]) for nest in _sharing(run, depth)
    ):
        depth += 1
    while depth and (
        torn := [
            n for n in (new, *_sharing(run, depth - 1)) if n.whole.start < depth < n.whole.stop
        ]
    ):
        depth = torn[0].whole.start
    return depth


def _merge(into: list[ir.OpView], nest: _Nest) -> list[ir.OpView]:
    """Fuse a nest into the open loops of those before it, and give the loops that are open then."""
    remark(nest.levels[nest.shared - 1], "is fused with the loop before it")
    between = nest.before
    for kept, merged in zip(into, nest.levels[: nest.shared], strict=False):
        move_before(between, kept)
        between = list(body_of(merged).operations)[:-2]
        inline_body(body_of(merged), terminator(body_of(kept)), variable_of(kept))
        merged.erase()
    return into[: nest.shared] + nest.levels[nest.shared :]


@register_pass("tirx-fuse-loops", opt_level=2, nestable=True)
def fuse_loops(root: ir.OpView) -> None:
    """Fuse neighbouring independent loops of equal bounds, if one uses what the other stores.

    Nests fuse as deep as each iteration needs only its own twin. The loops of a contraction or of a
    transposition fuse all together or not at all, so that they can still be tiled.
    """
    nests, runs = Nests(root), []
    loops_in = collections.Counter(loop.operation.block for loop in nests.loops)
    for block in [block for block, count in loops_in.items() if count > 1]:
        run: list[_Nest] = []
        between: list[ir.OpView] = []
        for op in block.operations:
            if op in nests:
                nest = _as_nest(nests, op)
                nest.before, nest.shared, between = between, _depth(nests, run, nest), []
                run.append(nest)
            elif _can_move_up(op):
                between.append(op)
            else:
                runs.append(run)
                run = []
    for run in runs:
        open_loops: list[ir.OpView] = []
        for nest in run:
            open_loops = _merge(open_loops, nest) if nest.shared else nest.levels
    preserve(not any(nest.shared for run in runs for nest in run))


def _shrink(accesses: AccessAnalysis, nests: Nests, alloc: ir.OpView) -> tuple[ir.Block, list[int]]:
    """The innermost block that a tensor can move into, and the dimensions that it then keeps."""
    ops, block = users(alloc.result), alloc.operation.block
    kept = list(range(alloc.result.type.rank))
    while (
        len(holders := {holder_in(op, block) for op in ops}) == 1
        and (loop := holders.pop()) in nests
    ):
        own = Affine({variable_of(loop): 1})
        axis = next(
            (n for n in kept if all(accesses.touch(op).forms[n] == own for op in ops)), None
        )
        if axis is None:
            break
        kept.remove(axis)
        block = body_of(loop)
    return block, kept


@register_pass("tirx-shrink-temporaries", opt_level=2, nestable=True)
def shrink_temporaries(root: ir.OpView) -> None:
    """Move a tensor into the loop that holds all its uses, if each iteration has its own slice.

    It loses the dimension that the loop's variable indexed, down to a single variable, and
    vanishes if that is assigned only once.
    """
    allocs = [
        op
        for op in find(root, "tirx.alloc")
        if list(op.result.type.shape) != [1] and is_only_indexed(op.result)
    ]
    nests = Nests(root)
    planned = [(op, *_shrink(nests.accesses, nests, op)) for op in allocs]
    planned = [(op, block, kept) for op, block, kept in planned if block != op.operation.block]
    preserve(not planned)
    for alloc, block, kept in planned:
        sizes, given = types.geometry(alloc.result.type).sizes, iter(alloc.operands)
        extents = [next(given) if size is None else size for size in sizes]
        kept = [axis for axis in kept if sizes[axis] != 1]
        remark(alloc, f"shrinks to {len(kept)} of its {len(sizes)} dimensions")
        with ir.InsertionPoint.at_block_begin(block), alloc.location:
            type_ = types.memref(alloc.result.type.element_type, [sizes[n] for n in kept] or [1])
            dynamic = [extents[axis] for axis in kept if sizes[axis] is None]
            small = emit.value(
                "tirx.alloc", dynamic, type_, {**attributes_of(alloc), SCRATCH: True}
            )
        for op in users(alloc.result):
            with ir.InsertionPoint(op), op.location:
                access = Access.of(op)
                indices = [access.indices[axis] for axis in kept] or [emit.index(0)]
                replace(op, dataclasses.replace(access, tensor=small, indices=indices).emit())
        alloc.erase()
        forward_scalar(small.owner)
