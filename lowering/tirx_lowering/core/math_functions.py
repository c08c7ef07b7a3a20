"""Each inexact math function becomes one fixed implementation, before anything can fold it."""

import functools
from collections.abc import Callable, Sequence

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import name_of
from tirx_lowering.core.approximations import exponentials, logarithms, trigonometry
from tirx_lowering.core.approximations.number import Number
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
    "asinh": logarithms.asinh,
    "acosh": logarithms.acosh,
    "atanh": logarithms.atanh,
    "pow": logarithms.power,
    "sin": trigonometry.sin,
    "cos": trigonometry.cos,
    "tan": trigonometry.tan,
}
"""The functions that are expanded in place on f32."""

WIDE_APPROXIMATIONS: dict[str, Callable[..., Number]] = {
    "sigmoid": exponentials.sigmoid,
    "tanh": exponentials.wide_tanh,
}
"""Those that are on f64."""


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


def _approximation_of(op: ir.OpView) -> Callable[..., Number] | None:
    tables = {"f32": APPROXIMATIONS, "f64": WIDE_APPROXIMATIONS}
    return tables.get(str(types.element(op.result.type)), {}).get(_function_of(op))


def is_expanded(op: ir.OpView) -> bool:
    """Whether an inexact function becomes arithmetic, and not a call for each lane."""
    return _approximation_of(op) is not None


def calls_library(op: ir.OpView) -> bool:
    """Whether an op becomes a call for each lane. A narrow float goes through f32."""
    if name_of(op) not in INEXACT_FUNCTIONS:
        return name_of(op) == "arith.remf"
    is_wide = types.bit_width(types.element(op.result.type)) == 64
    return _function_of(op) not in (WIDE_APPROXIMATIONS if is_wide else APPROXIMATIONS)


def _lower_function(table: symbols.Symbols, fma: bool, op: ir.OpView) -> list[ir.Value]:
    check_computable(op)
    if approximation := _approximation_of(op):
        return [approximation(*(Number(value, fma) for value in op.operands)).value]
    return [evaluate(table, _function_of(op), list(op.operands))]


def _guard_copysign(op: ir.OpView) -> list[ir.Value]:
    # LLVM 22 aborts if only the sign bit of a widened bfloat16 is read. Doubling reads them all.
    size, sign = op.operands
    return [emit.math("copysign", size, emit.arith("addf", sign, sign))]


@register_pass("tirx-lower-math")
def lower_math(module: ir.OpView, *, fma: bool = True) -> None:
    """Replace each inexact math function on f32 or f64 by arithmetic or by calls to the C library.

    On f32, `exp`, `exp2`, `exp10`, `log`, `log2`, `log10`, `log1p`, `pow`, `sin`, `cos`, `tan`,
    `sigmoid`, `erf` and the hyperbolic functions and their inverses become arithmetic that
    vectorizes and is within 2 ULP. So do `tanh` and `sigmoid` on f64, within 3 ULP. It uses
    `math.fma` if `fma` is set. The rest become one call per lane, which is opaque to LLVM. Either
    way a function gives the same bits on scalars, vectors and constants.
    """
    rule = functools.partial(_lower_function, symbols.Symbols(module), fma)
    rules = dict.fromkeys(INEXACT_FUNCTIONS, rule)
    apply_rules(module, {**rules, "math.copysign": _guard_copysign})
