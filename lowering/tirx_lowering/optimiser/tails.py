"""Undoing a split whose factor does not divide the loop, so that only its tail needs a mask."""

from tirx_dialect import emit
from tirx_dialect.analysis.affine import Affine, AffineAnalysis
from tirx_dialect.analysis.loops import constant_bounds, is_signed
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.traversal import (
    body_of,
    constant_integer,
    enclosing,
    find,
    inline_body,
    is_defined_in,
    name_of,
    producer,
)
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.conditions import conjuncts
from tirx_lowering.copier import Copier
from tirx_lowering.cpu.widening import is_lanewise, may_trap
from tirx_lowering.optimiser.merging import is_only_used_whole
from tirx_lowering.optimiser.nests import DIVERGENT, sole_branch, variable_of
from tirx_lowering.optimiser.remarks import label, remark
from tirx_lowering.registry import register_pass

_LESS = emit.INTEGER_PREDICATES.index("slt")


def _is_split(outer: ir.OpView, inner: ir.OpView) -> bool:
    if not is_loop_of_kind(outer, "serial") or not is_signed(outer) or not is_signed(inner):
        return False
    (begin, _, step), (first, factor, stride) = map(constant_bounds, (outer, inner))
    beside = [op for op in list(body_of(outer).operations)[:-1] if op != inner]
    return (
        (begin, step, first, stride) == (0, 1, 0, 1)
        and (factor or 0) > 0
        and variable_of(outer).type == variable_of(inner).type
        and all(is_lanewise(name_of(op)) and not may_trap(op) for op in beside)
        and not find(inner, *LOOPS, *DIVERGENT, "tirx.return")
    )


def _tail_test(outer: ir.OpView, inner: ir.OpView) -> ir.OpView | None:
    """The comparison `outer * factor + inner < end` that guards all that a split loop does."""
    guard = sole_branch(inner) if _is_split(outer, inner) else None
    if guard is None or len(guard.regions[1].blocks):
        return None
    affine, high, low = AffineAnalysis(), variable_of(outer), variable_of(inner)
    whole = Affine({high: constant_bounds(inner)[1] or 0, low: 1})
    for test in filter(None, (producer(c, "arith.cmpi") for c in conjuncts(guard.operands[0]))):
        position, end = test.operands
        is_fixed = producer(end, "arith.constant") or not is_defined_in(end, outer)
        is_tail = test.attributes["predicate"].value == _LESS and affine.of(position) == whole
        if is_tail and is_fixed and end.type == low.type:
            return test if is_only_used_whole(affine, whole, high, low) else None
    return None


def _rejoin(outer: ir.OpView, inner: ir.OpView, test: ir.OpView) -> None:
    remark(inner, f"is joined with {label(outer)} again, and loses the test for its tail")
    with ir.InsertionPoint(outer), outer.location:
        end, factor = map(Copier.of(outer).value, (test.operands[1], inner.operands[1]))
        reach = emit.arith("muli", emit.to_word(outer.operands[1]), emit.to_word(factor))
        count, most = constant_bounds(outer)[1], constant_integer(end)
        if count is None or most is None or most > count * (constant_integer(factor) or 0):
            end = emit.resize(
                emit.arith("minsi", emit.to_word(end), emit.arith("maxsi", reach, 0)), end.type
            )
        inner.operands[1] = end
        test.result.replace_all_uses_with(emit.boolean(True))
    inline_body(body_of(outer), outer, outer.operands[0])
    outer.erase()


@register_pass("tirx-rejoin-tails", opt_level=2, nestable=True)
def rejoin_tails(root: ir.OpView) -> None:
    """Make one vectorized loop of a serial one around a vectorized one that is guarded by its end.

    A schedule's split leaves such a guard, which would put a mask on every vector.
    """
    preserve()
    loops = find(root, "tirx.for") if find(root, "scf.if") else []
    for inner in [loop for loop in loops if is_loop_of_kind(loop, "vectorized")]:
        outer = inner.parent.opview
        if enclosing(inner, "gpu.launch") is None and (test := _tail_test(outer, inner)):
            preserve(False)
            _rejoin(outer, inner, test)
