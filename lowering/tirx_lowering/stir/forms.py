"""Indices as sums of atoms, equal whenever they are computed alike, wherever that happens.

Each block computes its own indices, so two that touch one element share no SSA value.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine, keeps_signed_value
from tirx_dialect.analysis.loops import is_signed
from tirx_dialect.analysis.ranges import (
    Interval,
    RangeAnalysis,
    contains,
    limits,
    promises_no_overflow,
)
from tirx_dialect.bindings import ir
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.traversal import as_dict, bottom_up, constant_integer, name_of, producer

_SUMS = ("arith.addi", "arith.subi", "arith.muli")
_CASTS = ("arith.extsi", "arith.index_cast", "arith.index_castui", "arith.trunci")
QUOTIENT, REMAINDER = "arith.floordivsi", "tirx.floormod"
_TRUNCATING = {"arith.divsi": QUOTIENT, "arith.remsi": REMAINDER}
_BINARY = (*_SUMS, QUOTIENT, REMAINDER, *_TRUNCATING, "arith.minsi", "arith.maxsi")
_MAX_NESTING, _MAX_SIZE = 16, 128


@dataclass(frozen=True)
class Atom:
    """A term that is no sum: an op on two forms, or else a value."""

    key: object
    interval: Interval = field(compare=False)
    value: ir.Value = field(default=None, compare=False)
    operation: str = field(default="", compare=False)
    operands: tuple[Affine, ...] = field(default=(), compare=False)
    nesting: int = field(default=0, compare=False)
    size: int = field(default=0, compare=False)
    """The ops that it would take if nothing were shared, which is what a walk over it costs."""


def leaves(form: Affine) -> Iterator[Atom]:
    """The atoms that are values, at any depth."""
    for atom in form.terms:
        if atom.operands:
            yield from (leaf for operand in atom.operands for leaf in leaves(operand))
        else:
            yield atom


def loop_of(value: ir.Value) -> ir.OpView | None:
    """The loop or the launch whose variable this is."""
    if not isinstance(value, ir.BlockArgument):
        return None
    holder = value.owner.owner
    return holder if name_of(holder) in ("tirx.for", "tirx.launch_thread") else None


def thread_tag(op: ir.OpView) -> str:
    """The thread axis that a loop or a launch runs along. Empty for any other op."""
    attributes = op.attributes
    if name_of(op) == "tirx.launch_thread":
        return str(attributes["tag"].value)
    if name_of(op) != "tirx.for" or "annotations" not in attributes:
        return ""
    return str(getattr(as_dict(attributes["annotations"]).get("thread_binding"), "value", ""))


def interval_of(form: Affine) -> Interval:
    low = high = form.constant
    for atom, coefficient in form.terms.items():
        ends = [end * coefficient for end in atom.interval]
        low, high = low + min(ends), high + max(ends)
    return low, high


def _single(atom: Atom) -> Affine:
    low, high = atom.interval
    return Affine({}, low) if low == high else Affine({atom: 1})


def applied(operation: str, left: Affine, right: Affine, interval: Interval) -> Affine:
    key = operation, *((frozenset(form.terms.items()), form.constant) for form in (left, right))
    inner = (*left.terms, *right.terms)
    nesting = 1 + max((atom.nesting for atom in inner), default=0)
    size = 1 + sum(atom.size for atom in inner)
    return _single(Atom(key, interval, None, operation, (left, right), nesting, size))


def _split(form: Affine, factor: int) -> tuple[Affine, Affine]:
    """`multiple` and `rest` such that the form is `multiple * factor + rest`."""
    whole = {atom: count // factor for atom, count in form.terms.items() if count % factor == 0}
    multiple = Affine(whole, form.constant // factor)
    return multiple, form - multiple * factor


def divide(form: Affine, divisor: int) -> tuple[Affine, Affine]:
    """The quotient, rounded down, and the remainder by a positive constant."""
    multiple, rest = _split(form, divisor)
    low, high = interval_of(rest)
    if low // divisor == high // divisor:
        return multiple + Affine({}, low // divisor), rest - Affine({}, low // divisor * divisor)
    # (4 * a + b) // 8 is a // 2 if b is below 4.
    for factor in sorted({math.gcd(count, divisor) for count in rest.terms.values()})[::-1]:
        coarse, fine = _split(rest, factor)
        if factor > 1 and contains((0, factor - 1), interval_of(fine)):
            quotient, remainder = divide(coarse, divisor // factor)
            return multiple + quotient, remainder * factor + fine
    by = Affine({}, divisor)
    quotient = applied(QUOTIENT, rest, by, (low // divisor, high // divisor))
    return multiple + quotient, applied(REMAINDER, rest, by, (0, divisor - 1))


class Forms:
    """The form of each scalar integer. All the loops along one real thread axis share an atom."""

    def __init__(self) -> None:
        self._forms: dict[ir.Value, Affine] = {}
        self._ranges = RangeAnalysis()

    def of(self, value: ir.Value) -> Affine:
        return bottom_up(value, self._forms, self._inputs, self._derive)

    @staticmethod
    def _inputs(value: ir.Value) -> list[ir.Value]:
        if op := producer(value, "stir.axis", *_CASTS):
            return [op.operands[0]]
        return list(op.operands) if (op := producer(value, *_BINARY)) else []

    def _derive(self, value: ir.Value) -> Affine:
        if (known := constant_integer(value)) is not None:
            return Affine({}, known)
        inputs = [self._forms[operand] for operand in self._inputs(value)]
        form = self._combine(value.owner, inputs) if inputs else None
        if form is None or any(
            atom.nesting > _MAX_NESTING or atom.size > _MAX_SIZE for atom in form.terms
        ):
            return self._leaf(value)
        return form

    def _leaf(self, value: ir.Value) -> Affine:
        key = value
        if (loop := loop_of(value)) is not None and (tag := thread_tag(loop)):
            starts_at_zero = name_of(loop) != "tirx.for" or constant_integer(loop.operands[0]) == 0
            key = tag if starts_at_zero and not is_virtual_thread(tag) else value
        return _single(Atom(key, self._ranges.of(value), value))

    def bounds(self, atom: Atom) -> tuple[Affine, Affine] | None:
        """The begin and the end of a signed loop's variable."""
        loop = None if atom.operands else loop_of(atom.value)
        if loop is None or name_of(loop) != "tirx.for" or not is_signed(loop):
            return None
        return self.of(loop.operands[0]), self.of(loop.operands[1])

    def _divide_by_symbol(self, form: Affine, divisor: Affine) -> tuple[Affine, Affine] | None:
        """`(i * n + j) // n` is `i`, with `j` left, if `j` is a loop's variable below `n`."""
        multiple, rest = Affine({}), form
        for atom, count in form.terms.items():
            if atom.operation == "arith.muli" and divisor in atom.operands:
                multiple += atom.operands[atom.operands[0] == divisor] * count
                rest -= Affine({atom: count})
        if list(rest.terms.values()) != [1] or not (bounds := self.bounds(*rest.terms)):
            return None
        begin, end = (bound + Affine({}, rest.constant) for bound in bounds)
        is_inside = interval_of(begin)[0] >= 0 and interval_of(divisor - end)[0] >= 0
        return (multiple, rest) if is_inside else None

    def _is_exact(self, op: ir.OpView) -> bool:
        is_index = op.result.type == types.index()
        return is_index or promises_no_overflow(op) or self._ranges.cannot_wrap(op.result)

    def _combine(self, op: ir.OpView, inputs: list[Affine]) -> Affine | None:
        name = name_of(op)
        if len(inputs) == 1:
            low, high = interval_of(inputs[0])
            fits = low >= 0 and high <= limits(op.result)[1]
            return inputs[0] if name == "stir.axis" or fits or keeps_signed_value(op) else None
        left, right = inputs
        if name in _SUMS:
            if not self._is_exact(op):
                return None
            if name != "arith.muli":
                return left + right if name == "arith.addi" else left - right
            if not (left.terms and right.terms):
                return left * right.constant if left.terms else right * left.constant
        spans = interval_of(left), interval_of(right)
        if name in _TRUNCATING and min(spans[0][0], spans[1][0]) >= 0:
            name = _TRUNCATING[name]
        if name in (QUOTIENT, REMAINDER) and not right.terms and right.constant > 0:
            return divide(left, right.constant)[name == REMAINDER]
        if name in (QUOTIENT, REMAINDER) and (parts := self._divide_by_symbol(left, right)):
            return parts[name == REMAINDER]
        if name in ("arith.minsi", "arith.maxsi"):
            low, high = map(min if name == "arith.minsi" else max, *spans)
            return applied(name, left, right, (low, high))
        return applied(name, left, right, limits(op.result))


def build(form: Affine, type_: ir.Type) -> ir.Value:
    """A form as an integer of a type that holds it, built where all its values are in scope."""
    range_of_type = types.integer_limits(types.bit_width(type_), signed=True)

    def fits(part: Affine) -> bool:
        spans = [interval_of(part), *((n, n) for n in (part.constant, *part.terms.values()))]
        return type_ != types.index() and all(contains(range_of_type, span) for span in spans)

    total, so_far = None, Affine({})
    for atom, coefficient in form.terms.items():
        if atom.operands:
            term = emit.value(atom.operation, [build(f, type_) for f in atom.operands], type_)
        else:
            term = emit.resize(atom.value, type_)
        so_far += (scaled := Affine({atom: coefficient}))
        if coefficient != 1:
            term = emit.arith("muli", term, coefficient, nsw=fits(scaled))
        total = term if total is None else emit.arith("addi", total, term, nsw=fits(so_far))
    if total is None:
        return emit.constant(type_, form.constant)
    return emit.arith("addi", total, form.constant, nsw=fits(form)) if form.constant else total
