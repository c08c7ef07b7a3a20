"""Integer expressions as sums of multiples of SSA values."""

from collections.abc import Mapping
from dataclasses import dataclass

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, name_of

_MAX_DEPTH = 64


@dataclass(frozen=True)
class Affine:
    """`constant + sum(coefficient * value)` over the mathematical integers, values being signed."""

    terms: Mapping[ir.Value, int]
    constant: int = 0

    def __add__(self, other: "Affine") -> "Affine":
        terms = dict(self.terms)
        for value, coefficient in other.terms.items():
            terms[value] = terms.get(value, 0) + coefficient
        return Affine({v: c for v, c in terms.items() if c}, self.constant + other.constant)

    def __mul__(self, factor: int) -> "Affine":
        terms = {value: coefficient * factor for value, coefficient in self.terms.items() if factor}
        return Affine(terms, self.constant * factor)

    def __sub__(self, other: "Affine") -> "Affine":
        return self + other * -1


def cannot_wrap(op: ir.OpView) -> bool:
    """Whether an add, subtract or multiply may be read as exact.

    At 64 bits wrapping is harmless too, because addresses wrap in the same way.
    """
    if types.bit_width(types.element(op.result.type)) == 64:
        return True
    return "overflowFlags" in op.attributes and "nsw" in str(op.attributes["overflowFlags"])


def keeps_signed_value(op: ir.OpView) -> bool:
    """Whether an op is a cast that only widens a signed integer."""
    if name_of(op) == "arith.index_castui":
        return types.bit_width(op.result.type) == types.bit_width(op.operands[0].type)
    if name_of(op) not in ("arith.extsi", "arith.index_cast"):
        return False
    return types.bit_width(op.result.type) >= types.bit_width(op.operands[0].type)


class AffineAnalysis:
    """The affine form of scalar integers. What has no such form is a term of its own."""

    def __init__(self) -> None:
        self._forms: dict[ir.Value, Affine] = {}

    def of(self, value: ir.Value, depth: int = 0) -> Affine:
        if (form := self._forms.get(value)) is None:
            if isinstance(value, ir.OpResult) and depth < _MAX_DEPTH:
                form = self._derive(value.owner, depth + 1)
            self._forms[value] = form = form or Affine({value: 1})
        return form

    def _derive(self, op: ir.OpView, depth: int) -> Affine | None:
        name = name_of(op)
        if name == "arith.constant":
            known = constant_integer(op.result)
            return None if known is None else Affine({}, known)
        if keeps_signed_value(op):
            return self.of(op.operands[0], depth)
        if name not in ("arith.addi", "arith.subi", "arith.muli") or not cannot_wrap(op):
            return None
        left, right = (self.of(operand, depth) for operand in op.operands)
        if name != "arith.muli":
            return left + right if name == "arith.addi" else left - right
        if left.terms and right.terms:
            return None
        return left * right.constant if left.terms else right * left.constant
