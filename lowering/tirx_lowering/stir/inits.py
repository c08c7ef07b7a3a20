"""Turning the init of a reduction into a branch."""

import functools

from tirx_dialect import emit
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.bindings import ir
from tirx_dialect.stir import parts_of
from tirx_dialect.traversal import body_of, find, inline_body
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.editing import empty_branch
from tirx_lowering.stir.forms import QUOTIENT, REMAINDER, Atom, Forms, loop_of


def _variables_at_zero(forms: list[Affine]) -> list[ir.Value] | None:
    """Loop variables that are all zero exactly when the forms all are, if there are such."""
    atoms: dict[Atom, None] = {}
    for form in forms:
        if form.constant or any(n < 0 or atom.interval[0] for atom, n in form.terms.items()):
            return None
        atoms |= dict.fromkeys(form.terms)
    # A fused loop reaches its axes as quotients and remainders.
    for whole in (atom for atom in atoms if atom.operation == QUOTIENT):
        for rest in atoms:
            if rest.operation == REMAINDER and rest.operands == whole.operands:
                others = [Affine({atom: 1}) for atom in atoms if atom not in (whole, rest)]
                return _variables_at_zero([whole.operands[0], *others])
    variables = [atom.value for atom in atoms if not atom.operands and loop_of(atom.value)]
    return variables if len(variables) == len(atoms) else None


def _first_step_tests(block: ir.OpView, forms: Forms) -> list[ir.Value]:
    """Conditions that together mean the first step. They are built before the block."""
    axes = [op for op in parts_of(block, "stir.axis") if op.attributes["kind"].value == "reduce"]
    pairs = [(axis.operands[0], axis.operands[1]) for axis in axes]
    if not all(loop_of(bound) for bound, _ in pairs):
        variables = _variables_at_zero([forms.of(a) - forms.of(b) for a, b in pairs])
        if variables is not None:
            return [emit.compare("eq", variable, 0) for variable in variables]
    return [emit.compare("eq", bound, begin) for bound, begin in pairs]


@register_pass("tirx-lower-inits", nestable=True)
def lower_inits(module: ir.OpView) -> None:
    """Turn each `stir.init` into an `scf.if` on its block's `reduce` axes being at their begins.

    Where that is the same, the condition is that the variables of the loops behind them are zero.
    """
    forms = Forms()
    for init in find(module, "stir.init"):
        block, anchor = init.parent.opview, init
        with ir.InsertionPoint(block), init.location:
            tests = _first_step_tests(block, forms)
            if tests:
                is_first = functools.reduce(functools.partial(emit.arith, "andi"), tests)
                with ir.InsertionPoint(init):
                    anchor = empty_branch(is_first)
        inline_body(body_of(init), anchor)
        init.erase()
