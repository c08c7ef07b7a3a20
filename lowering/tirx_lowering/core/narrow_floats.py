"""Arithmetic on float16, bfloat16 and float8 goes through float32."""

import functools
from collections.abc import Callable

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import attribute_value, attributes_of, name_of
from tirx_lowering.core.float_formats import (
    EMULATED,
    integer_to_float64_odd,
    narrow,
    narrow_result,
    to_float32,
)
from tirx_lowering.core.math_functions import EXACT_FUNCTIONS, LIBRARY_FUNCTIONS
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_ARITHMETIC = [
    f"arith.{name}"
    for name in (
        *("addf", "subf", "mulf", "divf", "negf", "cmpf", "fptosi", "fptoui"),
        *("minimumf", "maximumf", "minnumf", "maxnumf"),
    )
]
_FUNCTIONS = [*EXACT_FUNCTIONS, *LIBRARY_FUNCTIONS, "arith.remf", "tirx.math"]


@functools.cache
def _is_emulated(type_: ir.Type) -> bool:
    return str(types.element(type_)) in EMULATED


def _is_narrow(type_: ir.Type) -> bool:
    return _is_emulated(type_) or isinstance(types.element(type_), ir.F16Type)


def computed_wider(
    op: ir.OpView,
    widen: Callable[[ir.Value], ir.Value],
    round_back: Callable[[ir.Value, ir.Type], ir.Value],
) -> ir.Value:
    """An op's result, from the same op on wider floats. `round_back` takes the narrow scalar."""
    source, result = op.operands[0].type, op.result.type
    operands = [widen(value) if value.type == source else value for value in op.operands]
    if result != source:
        return emit.value(name_of(op), operands, result, attributes_of(op))
    wide = emit.value(name_of(op), operands, operands[0].type, attributes_of(op))
    return round_back(wide, types.element(result))


def _to_float64(value: ir.Value) -> ir.Value:
    return emit.convert("extf", to_float32(value), types.parse("f64"))


def _through_float32(op: ir.OpView) -> list[ir.Value] | None:
    source, is_function = op.operands[0].type, name_of(op) not in _ARITHMETIC
    if not (_is_narrow(source) if is_function else _is_emulated(source)):
        return None
    if attribute_value(op.attributes, "function") == "nextafter":
        return [_next_after(*op.operands)]
    # In float32 a fused sum would round, and then round again.
    widen = _to_float64 if name_of(op) == "math.fma" else to_float32
    return [computed_wider(op, widen, narrow if is_function else narrow_result)]


def _next_after(start: ir.Value, target: ir.Value) -> ir.Value:
    """A step in float32 would be rounded away, so step the narrow code itself."""
    scalar = types.element(start.type)
    origin, goal = to_float32(start), to_float32(target)
    code = emit.convert("bitcast", start, types.integer(scalar.width))
    rises = emit.compare("olt", origin, goal)
    outward = emit.compare("eq", rises, emit.compare("ogt", origin, 0.0))
    stepped = emit.select(outward, emit.arith("addi", code, 1), emit.arith("subi", code, 1))
    if str(scalar).endswith("FNUZ"):
        stepped = emit.select(emit.compare("eq", stepped, 0x80), 0, stepped)  # -0 would be NaN.
    tiniest = emit.select(rises, emit.constant(code.type, 1), (1 << scalar.width - 1) + 1)
    stepped = emit.select(emit.compare("oeq", origin, 0.0), tiniest, stepped)
    moved = emit.convert("bitcast", stepped, scalar)
    moved = emit.select(emit.compare("oeq", origin, goal), target, moved)
    unordered = narrow(emit.arith("addf", origin, goal), scalar)
    return emit.select(emit.compare("uno", origin, goal), unordered, moved)


def _convert(op: ir.OpView) -> list[ir.Value] | None:
    value, scalar = op.operands[0], types.element(op.result.type)
    from_float64 = isinstance(types.element(value.type), ir.F64Type)
    if not (
        _is_emulated(value.type) or _is_emulated(scalar) or (from_float64 and _is_narrow(scalar))
    ):
        return None
    if _is_narrow(value.type):
        value = to_float32(value)
    if _is_narrow(scalar):
        return [narrow(value, scalar)]
    return [value if value.type == op.result.type else emit.convert("extf", value, scalar)]


def _from_integer(op: ir.OpView) -> list[ir.Value] | None:
    integer, scalar = op.operands[0], types.element(op.result.type)
    if not _is_narrow(scalar):
        return None
    # float32 holds every integer that is finite in float16, and every one of 16 bits.
    if types.bit_width(types.element(integer.type)) <= 16 or not _is_emulated(scalar):
        wide = emit.value(name_of(op), [integer], types.like(integer.type, types.parse("f32")))
    else:
        wide = integer_to_float64_odd(integer, signed=name_of(op) == "arith.sitofp")
    return [narrow(wide, scalar)]


@register_pass("tirx-lower-narrow-floats", nestable=True)
def lower_narrow_floats(module: ir.OpView) -> None:
    """Compute on bfloat16 and float8 in float32, rounding each result back with integer ops.

    Math functions on float16 go the same way. Every conversion rounds once, to even, and keeps NaN,
    zeros and subnormals.
    """
    rules = {
        **dict.fromkeys(_ARITHMETIC + _FUNCTIONS, _through_float32),
        **dict.fromkeys(("arith.extf", "arith.truncf"), _convert),
        **dict.fromkeys(("arith.sitofp", "arith.uitofp"), _from_integer),
    }
    apply_rules(module, rules)
