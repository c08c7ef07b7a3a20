"""Taking out of a loop the conditions that only its first or last iterations need."""

import functools

from tirx_dialect import emit
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_range
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, producer
from tirx_lowering.optimiser.copier import Copier
from tirx_lowering.optimiser.nests import Nests, statements, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_EQUAL = 0


def _conjuncts(condition: ir.Value, depth: int = 16) -> list[ir.Value]:
    both = producer(condition, "arith.andi") if depth else None
    return (
        [condition]
        if both is None
        else [c for v in both.operands for c in _conjuncts(v, depth - 1)]
    )


def _is_first_iteration(nests: Nests, condition: ir.Value, loop: ir.OpView) -> bool:
    test, form_of = producer(condition, "arith.cmpi"), nests.accesses.affine.of
    if test is None or test.attributes["predicate"].value != _EQUAL:
        return False
    gap = form_of(test.operands[0]) - form_of(test.operands[1])
    wanted = Affine({variable_of(loop): 1}) - form_of(loop.operands[0])
    return gap in (wanted, wanted * -1)


def _hoist_init(nests: Nests, loop: ir.OpView) -> bool:
    branch = next((op for op in statements(loop) if not len(op.results)), None)
    if branch is None or branch.operation.name != "scf.if" or len(branch.regions[1].blocks):
        return False
    tests = _conjuncts(branch.operands[0])
    others = [test for test in tests if not _is_first_iteration(nests, test, loop)]
    sources = [source for test in others for source in nests.accesses.sources(test)]
    if len(others) == len(tests) or any(is_memory(s) or nests.of(loop).changes(s) for s in sources):
        return False
    if any(nests.of(loop).is_private(touch) for touch in nests.accesses.touches(branch)):
        return False
    remark(loop, "has what only its first iteration does moved before it")
    with ir.InsertionPoint(loop), branch.location:
        copier = Copier.of(loop)
        copier.values[variable_of(loop)] = loop.operands[0]
        needed = [copier.value(test) for test in others]
        if not constant_range(loop):
            needed.append(emit.compare("slt", *loop.operands[:2]))
        if needed:
            with emit.if_then(functools.reduce(functools.partial(emit.arith, "andi"), needed)):
                copier.copy_body(branch)
        else:
            copier.copy_body(branch)
    branch.erase()
    return True


@register_pass("tirx-hoist-inits", opt_level=2, nestable=True)
def hoist_inits(root: ir.OpView) -> None:
    """Move `if k == begin: ...` from the start of a loop's body to before the loop.

    A reduction over several loops loses one comparison at each of them.
    """
    if any(op.attributes["predicate"].value == _EQUAL for op in find(root, "arith.cmpi")):
        nests = Nests(root)
        for loop in nests.loops:
            if _hoist_init(nests, loop):
                nests.forget()
