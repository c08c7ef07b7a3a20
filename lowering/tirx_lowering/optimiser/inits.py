"""Moving what only a loop's first iteration does to before the loop."""

import contextlib

from tirx_dialect import emit
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_range
from tirx_dialect.analysis.memory import may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, name_of, producer
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.conditions import all_of, conjuncts
from tirx_lowering.copier import Copier
from tirx_lowering.optimiser.nests import Nests, statements, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.registry import register_pass

_EQUAL = emit.INTEGER_PREDICATES.index("eq")

Path = list[tuple[ir.OpView, ir.Value | None]]
"""Loops from the outermost: each with the test for its first iteration, or else independent."""


def _is_first_iteration(nests: Nests, condition: ir.Value, loop: ir.OpView) -> bool:
    test, form_of = producer(condition, "arith.cmpi"), nests.accesses.affine.of
    if test is None or test.attributes["predicate"].value != _EQUAL:
        return False
    gap = form_of(test.operands[0]) - form_of(test.operands[1])
    wanted = Affine({variable_of(loop): 1}) - form_of(loop.operands[0])
    return gap in (wanted, wanted * -1)


def _first_statement(loop: ir.OpView) -> ir.OpView | None:
    return next((op for op in statements(loop) if name_of(op) != "tirx.alloc"), None)


def _can_leave(nests: Nests, branch: ir.OpView, loop: ir.OpView) -> bool:
    touches, moved = nests.of(loop).touches, nests.accesses.touches(branch)
    passed = touches[: touches.index(moved[0])] if moved else []
    return not any(map(nests.of(loop).is_private, moved)) and not any(
        store.writes and may_alias(store.root, load.root) for store in moved for load in passed
    )


def _path_to(nests: Nests, branch: ir.OpView) -> Path:
    """The loops that a branch can move out of. Each starts with the next, or with the branch."""
    tests = [test for test in conjuncts(branch.operands[0]) if producer(test, "arith.cmpi")]
    tests = [test for test in tests if test.owner.attributes["predicate"].value == _EQUAL]
    path, passed, inner = Path(), Path(), branch
    while tests and (loop := inner.parent.opview) in nests and _first_statement(loop) == inner:
        test = next((test for test in tests if _is_first_iteration(nests, test, loop)), None)
        passed, inner = [(loop, test), *passed], loop
        if test is not None:
            between = (each for each, its_test in passed if its_test is None)
            if not all(map(nests.is_independent, between)) or not _can_leave(nests, branch, loop):
                break
            tests.remove(test)
            path, passed = passed + path, []
    return path


def _hoist(branch: ir.OpView, path: Path) -> None:
    outermost, decided = path[0][0], {test for _, test in path}
    with ir.InsertionPoint(outermost), branch.location, contextlib.ExitStack() as opened:
        copier = Copier.of(outermost)
        for loop, test in path:
            if test is None:
                copier = opened.enter_context(copier.loops([loop]))
                continue
            remark(loop, "has what only its first iteration does moved before it")
            copier.values[variable_of(loop)] = begin = copier.value(loop.operands[0])
            if not constant_range(loop):
                runs = emit.compare("slt", begin, copier.value(loop.operands[1]))
                opened.enter_context(emit.if_then(runs))
        if others := [test for test in conjuncts(branch.operands[0]) if test not in decided]:
            opened.enter_context(emit.if_then(all_of(list(map(copier.value, others)))))
        copier.copy_body(branch)
    branch.erase()


@register_pass("tirx-hoist-inits", opt_level=2, nestable=True)
def hoist_inits(root: ir.OpView) -> None:
    """Move `if k == begin: ...` from the start of a loop's body to before the loop.

    It may stand at the start of independent loops inside that one, which are copied around it.
    """
    preserve()
    if any(op.attributes["predicate"].value == _EQUAL for op in find(root, "arith.cmpi")):
        nests = Nests(root)
        for branch in filter(None, list(map(_first_statement, nests.loops))):
            is_plain = name_of(branch) == "scf.if" and not len(branch.regions[1].blocks)
            if is_plain and (path := _path_to(nests, branch)):
                _hoist(branch, path)
                preserve(False)
                nests.forget()
