"""Floats on a GPU: its own 16-bit instructions, and libdevice's math functions."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import attribute_value, find, name_of
from tirx_lowering.core import math_functions
from tirx_lowering.core.narrow_floats import computed_wider, lower_narrow_floats
from tirx_lowering.nvvm.intrinsics import Callees
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules

# Each rounds once, and so gives the bits that the CPU gets by way of float32.
_NATIVE = {
    "arith.addf": "llvm.fadd",
    "arith.subf": "llvm.fsub",
    "arith.mulf": "llvm.fmul",
    "arith.negf": "llvm.fneg",
    "arith.minimumf": "llvm.intr.minimum",
    "arith.maximumf": "llvm.intr.maximum",
    "math.fma": "llvm.intr.fma",
}
# `convert-gpu-to-nvvm` would send these to libdevice, and refuses the llvm dialect's ops for them.
_INSTRUCTIONS = {
    "math.absf": "fabs",
    **{
        f"math.{name}": name for name in ("ceil", "copysign", "floor", "round", "roundeven", "sqrt")
    },
}
LIBDEVICE_OPS = {**math_functions.LIBRARY_FUNCTIONS, "arith.remf": "fmod", "math.rsqrt": "rsqrt"}
_IN_FLOAT32 = (
    *("arith.divf", "arith.cmpf", "arith.fptosi", "arith.fptoui", "tirx.math"),
    *(*LIBDEVICE_OPS, *math_functions.EXACT_FUNCTIONS),
)


def _is_short(type_: ir.Type) -> bool:
    return isinstance(types.element(type_), ir.F16Type | ir.BF16Type)


def _is_float32(type_: ir.Type) -> bool:
    return isinstance(types.element(type_), ir.F32Type)


def _widen(value: ir.Value) -> ir.Value:
    return emit.value("llvm.fpext", [value], types.like(value.type, types.parse("f32")))


def _round(value: ir.Value, scalar: ir.Type) -> ir.Value:
    return emit.value("llvm.fptrunc", [value], types.like(value.type, scalar))


def _native(op: ir.OpView) -> list[ir.Value] | None:
    if not _is_short(op.result.type):
        return None
    return [emit.value(_NATIVE[name_of(op)], list(op.operands), op.result.type)]


def _convert(op: ir.OpView) -> list[ir.Value] | None:
    value, result = op.operands[0], op.result.type
    if _is_short(value.type) and _is_float32(result):
        return [_widen(value)]
    if _is_float32(value.type) and _is_short(result):
        return [_round(value, types.element(result))]
    return None


def _in_float32(op: ir.OpView) -> list[ir.Value] | None:
    is_stepped = attribute_value(op.attributes, "function") == "nextafter"
    if is_stepped or not _is_short(op.operands[0].type):
        return None
    return [computed_wider(op, _widen, _round)]


def _lower_function(table: symbols.Symbols, op: ir.OpView) -> list[ir.Value]:
    math_functions.check_computable(op)
    function = LIBDEVICE_OPS.get(name_of(op)) or op.attributes["function"].value
    return [math_functions.evaluate(table, function, list(op.operands))]


def _call_intrinsic(callees: Callees, op: ir.OpView) -> list[ir.Value]:
    math_functions.check_computable(op)
    type_ = op.result.type
    lanes = f"v{types.lanes(type_)}" if isinstance(type_, ir.VectorType) else ""
    return callees.call_like(op, f"llvm.{_INSTRUCTIONS[name_of(op)]}.{lanes}{types.element(type_)}")


@register_pass("tirx-lower-device-floats")
def lower_device_floats(module: ir.OpView) -> None:
    """In each `gpu.module`, use native float16 and bfloat16, and make math functions extern calls.

    Float8, and the conversions that must not round twice, are done as on a CPU.
    """
    for kernels in find(module, "gpu.module"):
        rules: dict[str, Rule] = {
            **dict.fromkeys(_IN_FLOAT32, _in_float32),
            **dict.fromkeys(_NATIVE, _native),
            **dict.fromkeys(("arith.extf", "arith.truncf"), _convert),
        }
        apply_rules(kernels, rules)
        lower_narrow_floats(kernels)
        rule = functools.partial(_lower_function, symbols.Symbols(kernels))
        apply_rules(kernels, dict.fromkeys([*LIBDEVICE_OPS, "tirx.math"], rule))
        rule = functools.partial(_call_intrinsic, Callees(kernels))
        apply_rules(kernels, dict.fromkeys(_INSTRUCTIONS, rule))
