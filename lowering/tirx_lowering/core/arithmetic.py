"""Floor division, ramps, min and max in terms of what LLVM has."""

import math

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, find, is_used, name_of, producer
from tirx_lowering.core.extrema import take_extrema_in_integers
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

NAN_GUARD = "tirx.nan_guard"
"""On the `arith.select` that makes an expanded min or max NaN if its first operand is."""


def _floor_by_positive(dividend: ir.Value, divisor: int) -> ir.Value:
    if divisor.bit_count() == 1:
        return emit.arith("shrsi", dividend, divisor.bit_length() - 1)
    # For negative x, x // d == ~(~x / d), and ~x is not negative.
    sign = emit.arith("shrsi", dividend, types.bit_width(types.element(dividend.type)) - 1)
    return emit.arith(
        "xori", emit.arith("divui", emit.arith("xori", dividend, sign), divisor), sign
    )


def _rounded_up(remainder: ir.Value, divisor: ir.Value) -> ir.Value:
    """Whether truncating division gave one more than floor division does."""
    signs_differ = emit.compare("slt", emit.arith("xori", remainder, divisor), 0)
    return emit.arith("andi", signs_differ, emit.compare("ne", remainder, 0))


def _lower_floordiv(op: ir.OpView) -> list[ir.Value]:
    dividend, divisor = op.operands
    if (known := constant_integer(divisor) or 0) > 0:
        return [_floor_by_positive(dividend, known)]
    quotient, remainder = (emit.arith(name, dividend, divisor) for name in ("divsi", "remsi"))
    return [emit.select(_rounded_up(remainder, divisor), emit.arith("subi", quotient, 1), quotient)]


def _lower_floormod(op: ir.OpView) -> list[ir.Value]:
    dividend, divisor = op.operands
    if (known := constant_integer(divisor) or 0) > 0:
        if known.bit_count() == 1:
            return [emit.arith("andi", dividend, known - 1)]
        whole = emit.arith("muli", _floor_by_positive(dividend, known), known)
        return [emit.arith("subi", dividend, whole)]
    remainder = emit.arith("remsi", dividend, divisor)
    corrected = emit.arith("addi", remainder, divisor)
    return [emit.select(_rounded_up(remainder, divisor), corrected, remainder)]


def _lower_ceildivui(op: ir.OpView) -> list[ir.Value]:
    dividend, divisor = op.operands
    quotient = emit.arith("addi", emit.arith("divui", emit.arith("subi", dividend, 1), divisor), 1)
    return [emit.select(emit.compare("eq", dividend, 0), 0, quotient)]


def _lower_ramp(op: ir.OpView) -> list[ir.Value]:
    (base, stride), type_ = op.operands, op.result.type
    if not is_used(op.result):
        return [emit.zero(type_)]
    lanes, known = types.lanes(type_), constant_integer(stride)
    steps = emit.constant_vector(
        type_, [lane * (1 if known is None else known) for lane in range(lanes)]
    )
    if known is None:
        steps = emit.arith("muli", steps, emit.broadcast(stride, lanes))
    return [emit.arith("addi", emit.broadcast(base, lanes), steps)]


def _expand_min_max(op: ir.OpView) -> list[ir.Value]:
    predicate = "olt" if name_of(op) == "arith.minimumf" else "ogt"
    first, second = op.operands
    if not _is_number(first):
        # A running maximum is usually the first operand, and so stays off the longer path.
        first, second = second, first
    # This is x86's own min or max, which gives its second operand when either is NaN.
    chosen = emit.select(emit.compare(predicate, first, second), first, second)
    if _is_number(first):
        return [chosen]
    guarded = emit.select(emit.compare("uno", first, first), math.nan, chosen)
    guarded.owner.attributes[NAN_GUARD] = emit.attribute(True)
    return [guarded]


def _is_number(value: ir.Value) -> bool:
    """Whether a float is a constant other than NaN."""
    if broadcast := producer(value, "vector.broadcast"):
        return _is_number(broadcast.operands[0])
    held = constant.attributes["value"] if (constant := producer(value, "arith.constant")) else None
    return isinstance(held, ir.FloatAttr) and not math.isnan(held.value)


@register_pass("tirx-expand-min-max", nestable=True)
def expand_min_max(module: ir.OpView) -> None:
    """Write float min and max with comparisons: NaN still wins, but -0 and +0 count as equal.

    On x86 this takes one to three instructions, where ordering the zeros as well takes six.
    The extremum of a long row is taken on integers of the same order, which LLVM vectorises.
    """
    names = ("arith.minimumf", "arith.maximumf")
    for loop in find(module, "tirx.for") if find(module, *names) else []:
        take_extrema_in_integers(loop)
    apply_rules(module, dict.fromkeys(names, _expand_min_max))


@register_pass("tirx-lower-arithmetic", nestable=True)
def lower_arithmetic(module: ir.OpView) -> None:
    """Expand `tirx.floormod`, `tirx.ramp`, `arith.floordivsi` and `arith.ceildivui`.

    A positive constant divisor needs no correction step, and a power of two only a shift or a mask.
    """
    rules = {
        "arith.ceildivui": _lower_ceildivui,
        "arith.floordivsi": _lower_floordiv,
        "tirx.floormod": _lower_floormod,
        "tirx.ramp": _lower_ramp,
    }
    apply_rules(module, rules)
