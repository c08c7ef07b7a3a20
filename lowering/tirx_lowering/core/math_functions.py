"""Each inexact math function becomes one fixed implementation, before anything can fold it."""

import functools
from collections.abc import Callable, Sequence

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import name_of
from tirx_lowering.core.approximations import (
    exponentials,
    inverse_hyperbolic,
    inverse_trigonometry,
    logarithms,
    powers,
    trigonometry,
    wide_trigonometry,
)
from tirx_lowering.core.approximations.number import Number, select_rarely
from tirx_lowering.core.calls import EFFECT
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

EXACT_FUNCTIONS = tuple(
    f"math.{name}"
    for name in (
        *("absf", "ceil", "copysign", "floor", "fma", "isfinite", "isinf", "isnan"),
        *("round", "roundeven", "rsqrt", "sqrt", "trunc"),
    )
)
"""Ops with one right answer, which LLVM gives on every path."""

LIBRARY_FUNCTIONS = {
    "math.powf": "pow",
    **{
        f"math.{name}": name
        for name in (
            *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh"),
            *("erf", "erfc", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2"),
            *("sin", "sinh", "tan", "tanh"),
        )
    },
}
"""Each op's name in the C library."""

INEXACT_FUNCTIONS = ("tirx.math", *LIBRARY_FUNCTIONS)

APPROXIMATIONS: dict[str, Callable[..., Number]] = {
    "exp": exponentials.exp,
    "exp2": exponentials.exp2,
    "exp10": exponentials.exp10,
    "sigmoid": exponentials.sigmoid,
    "tanh": exponentials.tanh,
    "sinh": exponentials.sinh,
    "cosh": exponentials.cosh,
    "erf": exponentials.erf,
    "log": logarithms.log,
    "log2": logarithms.log2,
    "log10": logarithms.log10,
    "log1p": logarithms.log1p,
    "asinh": inverse_hyperbolic.asinh,
    "acosh": inverse_hyperbolic.acosh,
    "atanh": inverse_hyperbolic.atanh,
    "pow": powers.power,
    "hypot": powers.hypot,
    "sin": trigonometry.sin,
    "cos": trigonometry.cos,
    "tan": trigonometry.tan,
    "asin": inverse_trigonometry.asin,
    "acos": inverse_trigonometry.acos,
    "atan": inverse_trigonometry.atan,
    "atan2": inverse_trigonometry.atan2,
}
"""The functions that are expanded in place, as they are on f32."""

_FOR_MODERATE_ANGLES = {
    "sin": wide_trigonometry.sin,
    "cos": wide_trigonometry.cos,
    "tan": wide_trigonometry.tan,
}

WIDE_APPROXIMATIONS: dict[str, Callable[..., Number]] = {
    **APPROXIMATIONS,
    "exp2": exponentials.wide_exp2,
    "exp10": exponentials.wide_exp10,
    "erf": exponentials.wide_erf,
    "log2": logarithms.wide_log2,
    "log10": logarithms.wide_log10,
    **_FOR_MODERATE_ANGLES,
}
"""The same functions on f64."""

_SLOW_WITHOUT_FMA = ("exp2", "log", "log2", "pow")
"""On f64, even a vector of these is then no quicker than the C library."""


def _call_library(table: symbols.Symbols, function: str, operands: Sequence[ir.Value]) -> ir.Value:
    type_ = operands[0].type
    scalar = types.element(type_)
    symbol = function + ("f" if isinstance(scalar, ir.F32Type) else "")
    results = []
    for lane in range(types.lanes(type_)):
        call = table.call_extern(symbol, [emit.extract(v, lane) for v in operands], [scalar])
        call.attributes[EFFECT] = emit.attribute("pure")
        results.append(call.result)
    whole = emit.from_lanes(results)
    return whole if whole.type == type_ else emit.as_vector(whole)


def evaluate(table: symbols.Symbols, function: str, operands: Sequence[ir.Value]) -> ir.Value:
    if function == "sigmoid":
        (x,) = operands
        # exp of a number that is not positive cannot overflow.
        small = evaluate(table, "exp", [emit.arith("negf", emit.math("absf", x))])
        numerator = emit.select(emit.compare("olt", x, 0.0), small, 1.0)
        return emit.arith("divf", numerator, emit.arith("addf", small, 1.0))
    return _call_library(table, function, operands)


def check_computable(op: ir.OpView) -> None:
    type_ = op.result.type
    is_flat = not isinstance(type_, ir.VectorType) or (type_.rank == 1 and not type_.scalable)
    if not is_flat or not isinstance(types.element(type_), ir.F32Type | ir.F64Type):
        raise CompileError.here(f"'{name_of(op)}' cannot be computed on {type_}")


def _function_of(op: ir.OpView) -> str:
    return LIBRARY_FUNCTIONS.get(name_of(op)) or op.attributes["function"].value


def is_expanded(op: ir.OpView) -> bool:
    """Whether an inexact function becomes arithmetic, and not a call for each lane."""
    return _function_of(op) in APPROXIMATIONS


def calls_library(op: ir.OpView) -> bool:
    """Whether an op becomes a call for each lane."""
    return not is_expanded(op) if name_of(op) in INEXACT_FUNCTIONS else name_of(op) == "arith.remf"


def _lower_function(table: symbols.Symbols, fma: bool, op: ir.OpView) -> list[ir.Value]:
    check_computable(op)
    function = _function_of(op)
    x, *others = (Number(value, fma) for value in op.operands)
    call = functools.partial(_call_library, table, function, list(op.operands))
    if not is_expanded(op) or (x.is_wide and not fma and function in _SLOW_WITHOUT_FMA):
        return [call()]
    result = (WIDE_APPROXIMATIONS if x.is_wide else APPROXIMATIONS)[function](x, *others)
    if x.is_wide and function in _FOR_MODERATE_ANGLES:
        is_huge = abs(x) > wide_trigonometry.LARGEST_ANGLE
        result = select_rarely(is_huge, lambda: x.holding(call()), result)
    return [result.value]


def _guard_copysign(op: ir.OpView) -> list[ir.Value]:
    # LLVM 22 aborts if only the sign bit of a widened bfloat16 is read. Doubling reads them all.
    size, sign = op.operands
    return [emit.math("copysign", size, emit.arith("addf", sign, sign))]


@register_pass("tirx-lower-math")
def lower_math(module: ir.OpView, *, fma: bool = True) -> None:
    """Replace each inexact math function on f32 or f64 by arithmetic or by calls to the C library.

    `exp`, `exp2`, `exp10`, the logarithms, `pow`, `hypot`, `sigmoid`, `erf`, the trigonometric and
    hyperbolic functions and their inverses become arithmetic that vectorizes and is within 2 ULP.
    It uses `math.fma` if `fma` is set. The rest, such as `cbrt`, `erfc` and `expm1`, become one
    call per lane, which is opaque to LLVM. On f64, so do `sin`, `cos` and `tan` of an angle beyond
    1.3e7, and without `fma`, `exp2`, `log`, `log2` and `pow`. Either way a function gives the same
    bits on scalars, vectors and constants.
    """
    rule = functools.partial(_lower_function, symbols.Symbols(module), fma)
    rules = dict.fromkeys(INEXACT_FUNCTIONS, rule)
    apply_rules(module, {**rules, "math.copysign": _guard_copysign})
