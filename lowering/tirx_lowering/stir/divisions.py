"""Removing the divisions by which TOPI and schedules take a fused index apart again."""

from collections.abc import Iterator

from tirx_dialect import symbols, types
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.ranges import contains, limits
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find
from tirx_lowering.gpu.positions import S_TIR
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.editing import erase_unused
from tirx_lowering.stir.forms import QUOTIENT, REMAINDER, Forms, build, interval_of, leaves

_MAX_DEPTH = 8


def _divisions(form: Affine) -> int:
    return sum(1 for _ in _dividends(form))


def _dividends(form: Affine) -> Iterator[Affine]:
    for atom in form.terms:
        yield from atom.operands[:1] if atom.operation in (QUOTIENT, REMAINDER) else ()
        for operand in atom.operands:
            yield from _dividends(operand)


def _is_computed(form: Affine, within: ir.Value, forms: Forms, depth: int = _MAX_DEPTH) -> bool:
    """Whether a form is that of a value from which `within` is computed."""
    if forms.of(within) == form:
        return True
    operands = within.owner.operands if depth and isinstance(within, ir.OpResult) else ()
    return any(
        types.is_integer(operand.type) and _is_computed(form, operand, forms, depth - 1)
        for operand in operands
    )


def _is_cancelled(division: ir.OpView, forms: Forms) -> bool:
    result = division.result
    if not types.is_integer(result.type):
        return False
    form, bits = forms.of(result), types.bit_width(result.type)
    values = [leaf.value for leaf in leaves(form)]
    if result in values or any(types.bit_width(value.type) > bits for value in values):
        return False
    if _divisions(form) > _divisions(forms.of(division.operands[0])):
        return False
    # `(i - 9) // 16` has the form `(i + 7) // 16 - 1`, whose dividend may overflow.
    return all(
        contains(limits(result), interval_of(dividend)) or _is_computed(dividend, result, forms)
        for dividend in _dividends(form)
    )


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
