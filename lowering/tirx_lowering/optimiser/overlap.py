"""One test on entry that arguments do not overlap, which the later passes can then assume."""

import itertools
from collections.abc import Iterator

from tirx_dialect import emit, symbols
from tirx_dialect.analysis.loops import is_left_early
from tirx_dialect.analysis.memory import is_identified, may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, find, move_before, name_of, terminator, users
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.core.loops import SETTLED, no_unrolling
from tirx_lowering.cpu.outlining import outline
from tirx_lowering.cpu.vectorize import MAX_OVERLAP_TESTS, all_disjoint
from tirx_lowering.optimiser.nests import DIVERGENT, Nests, holder_in, is_value, steps_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_MIN_STEPS = 64


def _stretches(nests: Nests, block: ir.Block) -> Iterator[list[ir.OpView]]:
    """The runs of ops that end with an open loop, and that give no value to later ones."""

    def is_plain(op: ir.OpView) -> bool:
        return (
            (op in nests and not is_left_early(op))
            or name_of(op) in ("tirx.alloc", "tirx.store")
            or is_value(op)
        )

    for _, group in itertools.groupby(list(block.operations), is_plain):
        ops = list(group)
        while ops and ops[-1] not in nests:
            ops.pop()
        kept = set(ops)
        for op in reversed(ops):
            if any(holder_in(user, block) not in kept for r in op.results for user in users(r)):
                if name_of(op) == "tirx.load" or len(op.regions):
                    kept -= set(ops[: ops.index(op) + 1])
                    break
                kept.discard(op)
        if sum(steps_of(op) for op in kept if op in nests) >= _MIN_STEPS:
            yield [op for op in ops if op in kept]


def _pairs_to_test(nests: Nests, ops: list[ir.OpView]) -> list[tuple[ir.Value, ir.Value]]:
    touches = [touch for op in ops for touch in nests.accesses.touches(op)]
    roots, written = dict.fromkeys(t.root for t in touches), {t.root for t in touches if t.writes}
    if not all(is_identified(root) and isinstance(root.type, ir.MemRefType) for root in roots):
        return []
    arguments = [root for root in roots if isinstance(root, ir.BlockArgument)]
    pairs = itertools.combinations(arguments[: MAX_OVERLAP_TESTS + 2], 2)
    needed = [pair for pair in pairs if not written.isdisjoint(pair) and may_alias(*pair)]
    return needed if max(len(needed), len(arguments)) <= MAX_OVERLAP_TESTS else []


def _version(
    ops: list[ir.OpView], pairs: list[tuple[ir.Value, ir.Value]], table: symbols.Symbols
) -> None:
    name = symbols.symbol_name(symbols.function_of(ops[0]))
    remark(
        ops[-1], "is optimised for arguments that do not overlap, and runs as written if they do"
    )
    with ir.InsertionPoint.after(ops[-1]), ops[-1].location:
        is_apart = all_disjoint(pairs)
        emit.if_else(
            is_apart,
            lambda: None,
            lambda: Copier({r for op in ops for r in _defined(op)}).copy_all(ops),
        )
        (branch,) = users(is_apart)
        for loop in find(branch, "tirx.for"):
            loop.attributes[SETTLED] = emit.attribute(True)
            loop.attributes["annotations"] = emit.attribute(no_unrolling())
        move_before(ops, terminator(body_of(branch)))
        outline(ops, table, f"{name}.apart", attributes={"tirx.noalias": True, "no_inline": True})


def _defined(op: ir.OpView) -> set[ir.Value]:
    return {*op.results, *Copier.of(op).inside}


@register_pass("tirx-test-overlap", opt_level=2)
def test_overlap(module: ir.OpView) -> None:
    """Move loops over arguments that may overlap into a `tirx.noalias` function, behind a test.

    If the address ranges do overlap, a plain copy of the loops runs instead.
    """
    table = symbols.Symbols(module)
    preserve()
    for function in symbols.functions(module):
        if "tirx.noalias" in function.attributes or len(function.regions[0].blocks) > 1:
            continue
        nests = Nests(function, DIVERGENT, is_edited=True)
        stretches = list(_stretches(nests, body_of(function))) if nests.loops else []
        for ops, pairs in [(ops, _pairs_to_test(nests, ops)) for ops in stretches]:
            if pairs:
                preserve(False)
                _version(ops, pairs, table)
