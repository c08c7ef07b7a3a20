"""A variable that only takes a loop's earlier positions is below the present one."""

from tirx_dialect import emit
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, find, name_of, producer, users
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.nests import Nests, is_cell, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace
from tirx_lowering.stir.forms import Forms

_IF_BELOW = {"slt": True, "sle": True, "ne": True, "sgt": False, "sge": False, "eq": False}
_MAX_CHOICES = 4


def _starts_below(loop: ir.OpView, cell: ir.Value, inside: list[Touch]) -> bool:
    """Whether the only other store to a variable is of a low constant, just before the loop."""
    ours = {touch.op for touch in inside}
    stores = [op for op in users(cell) if name_of(op) == "tirx.store" and op not in ours]
    if len(stores) != 1 or stores[0].operation.block != loop.operation.block:
        return False
    first, begin = constant_integer(stores[0].operands[1]), constant_integer(loop.operands[0])
    is_before = stores[0].operation.is_before_in_block(loop.operation)
    return is_before and first is not None and begin is not None and first < begin


def _is_behind(nests: Nests, forms: Forms, load: ir.OpView, loop: ir.OpView) -> bool:
    cell, position = load.operands[0], forms.of(variable_of(loop))

    def is_old_or_present(value: ir.Value, depth: int = _MAX_CHOICES) -> bool:
        if depth and (choice := producer(value, "arith.select")):
            return all(is_old_or_present(side, depth - 1) for side in list(choice.operands)[1:])
        old = producer(value, "tirx.load")
        return bool(old.operands[0] == cell if old else forms.of(value) == position)

    touches = [touch for touch in nests.of(loop).touches if touch.tensor == cell]
    earlier = touches[: touches.index(nests.accesses.touch(load))]
    return (
        not any(touch.writes for touch in earlier)
        and all(is_old_or_present(touch.op.operands[1]) for touch in touches if touch.writes)
        and _starts_below(loop, cell, touches)
    )


@register_pass("tirx-fold-ties", opt_level=2, nestable=True)
def fold_ties(root: ir.OpView) -> None:
    """Decide a comparison of a loop's variable with a variable that holds an earlier value of it.

    An arg-reduction breaks ties that way, so that it could run in any order. In order, it need not.
    """
    tests = [
        (test, load)
        for test in find(root, "arith.cmpi")
        if (load := producer(test.operands[0], "tirx.load")) and is_cell(load.operands[0])
    ]
    if not tests:
        preserve()
        return
    nests, forms, decided = Nests(root), Forms(), []
    for test, load in tests:
        loop = load.parent.opview
        truth = _IF_BELOW.get(emit.INTEGER_PREDICATES[test.attributes["predicate"].value])
        is_present = loop in nests and forms.of(test.operands[1]) == forms.of(variable_of(loop))
        if truth is not None and is_present and _is_behind(nests, forms, load, loop):
            remark(loop, "needs no test to break ties")
            decided.append((test, truth))
    for test, truth in decided:
        with ir.InsertionPoint(test), test.location:
            replace(test, [emit.boolean(truth)])
    preserve(not decided)
