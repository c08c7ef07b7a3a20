"""Removing the divisions by which TOPI and schedules take a fused index apart again."""

from tirx_dialect import symbols, types
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find
from tirx_lowering.gpu.positions import S_TIR
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.editing import erase_unused
from tirx_lowering.stir.forms import QUOTIENT, REMAINDER, Forms, build, leaves


def _divisions(form: Affine) -> int:
    return sum(
        (atom.operation in (QUOTIENT, REMAINDER)) + sum(map(_divisions, atom.operands))
        for atom in form.terms
    )


def _is_cancelled(division: ir.OpView, forms: Forms) -> bool:
    result = division.result
    if not types.is_integer(result.type):
        return False
    form, bits = forms.of(result), types.bit_width(result.type)
    values = [leaf.value for leaf in leaves(form)]
    if result in values or any(types.bit_width(value.type) > bits for value in values):
        return False
    return _divisions(form) <= _divisions(forms.of(division.operands[0]))


def cancel_divisions_among(divisions: list[ir.OpView]) -> None:
    forms, replaced = Forms(), []
    for division in divisions:
        if _is_cancelled(division, forms):
            with ir.InsertionPoint(division), division.location:
                simpler = build(forms.of(division.result), division.result.type)
            division.result.replace_all_uses_with(simpler)
            replaced.append(division.result)
    erase_unused(replaced)


@register_pass("tirx-cancel-divisions", opt_level=1)
def cancel_divisions(module: ir.OpView) -> None:
    """Compute `(i * n + j) // n` as `i`, and its remainder as `j`, where `j` stays below `n`.

    Only functions that came from S-TIR are changed.
    """
    functions = [op for op in symbols.functions(module) if S_TIR in op.attributes]
    cancel_divisions_among([op for each in functions for op in find(each, QUOTIENT, REMAINDER)])
