"""Rebuilding index computations at another width. A subclass decides which ops may change."""

import abc

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import is_signed
from tirx_dialect.analysis.ranges import RangeAnalysis, contains
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import body_of, bottom_up, constant_integer, find, name_of, producer
from tirx_dialect.widths import legalize_widths
from tirx_lowering.rewriting import erase_if_unused

OVERFLOWING = ("arith.addi", "arith.subi", "arith.muli")
BITWISE = ("arith.andi", "arith.ori", "arith.xori")
CASTS = ("arith.extsi", "arith.trunci")
UNSIGNED_CASTS = ("arith.extui", "arith.index_castui")
_SHIFTS = ("arith.shli", "arith.shrsi")
SIGNED_OPS = (
    *(*OVERFLOWING, *BITWISE, *CASTS, *UNSIGNED_CASTS, *_SHIFTS),
    *("arith.divsi", "arith.floordivsi", "arith.remsi", "tirx.floormod", "arith.index_cast"),
    *("arith.maxsi", "arith.minsi", "arith.select", "math.absi", "math.ctlz"),
    *("tirx.ramp", "vector.broadcast"),
)
"""The ops that can be rebuilt: each has a signed result."""

_LAST_SIGNED_PREDICATE = 5


def width_of(value: ir.Value) -> int:
    """32 or 64 for integers, or vectors of them, that may change width, and 0 for the rest."""
    scalar = types.element(value.type)
    return int(scalar.width) if scalar in (types.integer(32), types.integer(64)) else 0


def integer_operands(op: ir.OpView) -> list[ir.Value]:
    return [] if name_of(op) in UNSIGNED_CASTS else list(filter(width_of, op.operands))


def is_signed_comparison(op: ir.OpView) -> bool:
    return op.attributes["predicate"].value <= _LAST_SIGNED_PREDICATE and bool(integer_operands(op))


def counted_regions(root: ir.OpView) -> list[ir.OpView]:
    """The signed loops and the launches whose variables may change width, outer ones first."""
    regions = find(root, "tirx.for", "tirx.launch_thread")
    return [op for op in reversed(regions) if width_of(op.operands[0]) and is_signed(op)]


def index_uses(root: ir.OpView) -> list[tuple[ir.OpView, int]]:
    """Each op and operand position at which an integer becomes an index or a size."""
    uses = [(op, 0) for op in find(root, "arith.index_cast")]
    uses += [(op, len(op.operands) - 1) for op in find(root, *LOADS, *STORES)]
    return [(op, position) for op, position in uses if width_of(op.operands[position])]


class IndexRewriter(abc.ABC):
    """New ops stand beside the old ones, so that whatever else uses an old one is not changed."""

    def __init__(self, dtype: DType) -> None:
        self.dtype, self.ranges = dtype, RangeAnalysis()
        self._equals: dict[ir.Value, ir.Value] = {}
        """For each value that was visited, an equal one, at the new width if it was rebuilt."""
        self._superseded: list[ir.OpView] = []

    @abc.abstractmethod
    def rebuilds(self, op: ir.OpView) -> bool:
        """Whether one of `SIGNED_OPS` is computed at the new width. If not, its result is cast."""

    @abc.abstractmethod
    def is_exact(self, op: ir.OpView) -> bool:
        """Whether an add, subtract or multiply cannot overflow at the new width."""

    def rewrite_operands(self, op: ir.OpView, positions: list[int] | None = None) -> None:
        """Give an op operands of the new width: those at `positions`, or else all of them."""
        positions = positions or list(range(len(op.operands)))
        olds = [op.operands[position] for position in positions]
        equals = [bottom_up(old, self._equals, self._inputs, self._rebuild) for old in olds]
        with ir.InsertionPoint(op), op.location:
            for position, new in zip(positions, legalize_widths(equals, self.dtype), strict=True):
                op.operands[position] = new

    def rewrite_region(self, op: ir.OpView) -> None:
        """Change the width of a loop's or a launch's operands, and of its variable."""
        self.rewrite_operands(op)
        with ir.InsertionPoint.at_block_begin(body_of(op)), op.location:
            self.retype(body_of(op).arguments[0])

    def retype(self, variable: ir.Value) -> ir.Value:
        """Change a variable's width, and give the cast, built here, that its users now read."""
        old_type, uses = variable.type, [(use.owner, use.operand_number) for use in variable.uses]
        variable.set_type(self.dtype.type)
        if (as_before := emit.resize(variable, old_type)) != variable:
            for user, position in uses:
                user.operands[position] = as_before
            self._equals[as_before] = variable
            self._superseded.append(as_before.owner)
        return as_before

    def erase_superseded(self) -> None:
        """The last step: it leaves this object with handles that must not be used."""
        for op in reversed(self._superseded):
            erase_if_unused(op)

    def _rebuilt_op(self, value: ir.Value) -> ir.OpView | None:
        op = producer(value, *SIGNED_OPS)
        return op if op is not None and self.rebuilds(op) else None

    def _inputs(self, value: ir.Value) -> list[ir.Value]:
        return [] if (op := self._rebuilt_op(value)) is None else integer_operands(op)

    def _rebuild(self, value: ir.Value) -> ir.Value:
        if (op := self._rebuilt_op(value)) is None:
            if constant := producer(value, "arith.constant"):
                self._superseded.append(constant)
            return value
        name, olds = name_of(op), integer_operands(op)
        equals = [self._equals[old] for old in olds]
        if name not in CASTS and width_of(value) == self.dtype.bits and equals == olds:
            return value
        self._superseded.append(op)
        if name in CASTS and equals:
            return equals[0]
        with ir.InsertionPoint(op), op.location:
            if not equals:
                signed = name not in UNSIGNED_CASTS
                return emit.resize(op.operands[0], self.dtype.type, signed=signed)
            return self._build(op, legalize_widths(equals, self.dtype))

    def _build(self, op: ir.OpView, operands: list[ir.Value]) -> ir.Value:
        name, growth = name_of(op), self.dtype.bits - width_of(op.result)
        if name in OVERFLOWING:
            return emit.arith(name.removeprefix("arith."), *operands, nsw=self.is_exact(op))
        if name == "arith.select":
            return emit.select(op.operands[0], *operands)
        if name in _SHIFTS and growth < 0:
            operands[1] = self._shorter_count(op.operands[1], operands[1])
        result = emit.value(name, operands, types.like(op.result.type, self.dtype.type))
        if name == "math.ctlz" and growth:
            # A negative number has no leading zeros at any width.
            is_negative = emit.compare("slt", operands[0], 0)
            return emit.select(is_negative, 0, emit.arith("subi", result, growth, nsw=True))
        if name == "arith.shli" and growth > 0 and not self.ranges.cannot_wrap(op.result):
            return emit.arith("shrsi", emit.arith("shli", result, growth), growth)
        return result

    def _shorter_count(self, old: ir.Value, new: ir.Value) -> ir.Value:
        """A count past the new width shifts out all but the sign, as the last valid one does."""
        last = self.dtype.bits - 1
        if contains((0, last), self.ranges.of(old)):
            return new
        if constant_integer(old) is not None:
            return emit.constant(new.type, last)
        return emit.arith("minsi", new, last)
