"""Checking and recording which functions are pure."""

from tirx_dialect import symbols
from tirx_dialect.analysis.purity import Offence, PurityAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_lowering.registry import register_pass, suggestion


def first_offence(module: ir.OpView, function: str = "") -> Offence | None:
    """The first offence of the function of this name, or else of any function that has a body."""
    names = [symbols.symbol_name(defined) for defined in symbols.functions(module)]
    if function and function not in names:
        problem = f"the module defines no function '{function}'{suggestion(function, names)}"
        raise CompileError.at(module.location, problem)
    offences = map(PurityAnalysis(module).first_offence, [function] if function else names)
    return next(filter(None, offences), None)


@register_pass("tirx-check-purity")
def check_purity(module: ir.OpView, *, function: str = "") -> None:
    """Fail at the first op that makes `function`, or by default any function, impure.

    A pure function stores only to its own allocations and calls nothing that updates state.
    """
    if (offence := first_offence(module, function)) is not None:
        raise offence.as_error()


@register_pass("tirx-annotate-purity")
def annotate_purity(module: ir.OpView) -> None:
    """Give each function that has a body the bool attribute `tirx.pure`.

    No pass merges or drops a call because of it: a pure function may read its arguments, or assert.
    """
    purity = PurityAnalysis(module)
    for function in symbols.functions(module):
        is_pure = purity.first_offence(symbols.symbol_name(function)) is None
        function.attributes["tirx.pure"] = ir.BoolAttr.get(is_pure)
