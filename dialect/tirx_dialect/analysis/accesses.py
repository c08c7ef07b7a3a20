"""What the loads and stores of a function touch, in terms of its loop variables."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import types
from tirx_dialect.analysis.affine import Affine, AffineAnalysis, cannot_wrap
from tirx_dialect.analysis.loops import constant_bounds, is_signed
from tirx_dialect.analysis.memory import VIEWS, root_of
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    bottom_up,
    constant_integer,
    find,
    name_of,
    producer,
    terminator,
)

Sources = frozenset[ir.Value]

_MAX_SUBSTITUTIONS = 4
_SHAPE_QUERIES = ("memref.dim", "memref.extract_strided_metadata", "tirx.disjoint")
_COMPUTED = frozenset((*LOADS, *VIEWS, "tirx.floormod", "tirx.math", "tirx.ramp"))


def _operands_of(value: ir.Value) -> Sequence[ir.Value] | None:
    """All that decides a value. None for a source: a variable, a tensor, a call's result."""
    if isinstance(value, ir.BlockArgument):
        return None
    name = name_of(op := value.owner)
    if name.startswith(("arith.", "math.", "vector.")):
        return list(op.operands)
    if name in _SHAPE_QUERIES and isinstance(op.operands[0], ir.BlockArgument):
        return list(op.operands) if value.type == op.operands[0].type else ()
    if name in _COMPUTED:
        return list(op.operands)
    if name == "scf.if" and not find(op, *STORES):
        sides = (terminator(region.blocks[0]) for region in op.regions)
        return [op.operands[0], *(yielded for end in sides for yielded in end.operands)]
    return None


def is_counter(value: ir.Value) -> bool:
    return isinstance(value, ir.BlockArgument) and name_of(value.owner.owner) == "tirx.for"


def _counts_up(value: ir.Value) -> bool:
    loop = value.owner.owner if is_counter(value) else None
    return loop is not None and is_signed(loop) and (constant_bounds(loop)[2] or 0) > 0


@dataclass(eq=False)
class Touch:
    """A load or a store, with the affine form of each index."""

    op: ir.OpView
    tensor: ir.Value
    writes: bool
    forms: Sequence[Affine]

    @functools.cached_property
    def root(self) -> ir.Value:
        return root_of(self.tensor)

    @property
    def bits(self) -> int:
        return types.bit_width(self.tensor.type.element_type)

    def is_same_element(self, other: "Touch") -> bool:
        return bool(self.tensor == other.tensor) and self.forms == other.forms

    def is_other_element(self, other: "Touch") -> bool:
        """Whether two accesses of one tensor are a constant distance apart that is not zero."""
        theirs = other.subscripts if self.tensor == other.tensor else {}
        return any(
            form.terms == theirs[key].terms and form.constant != theirs[key].constant
            for key, form in self.subscripts.items()
            if key in theirs
        )

    @functools.cached_property
    def subscripts(self) -> dict[object, Affine]:
        """Forms that must be equal, key by key, for two accesses of one tensor to meet."""
        geometry = types.geometry(self.tensor.type)
        if geometry.row_major:
            return dict(enumerate(self.forms))
        if None in geometry.strides:
            return {}
        # Strides may give two index tuples one address, so only the address itself tells.
        scaled = (
            f * (stride or 0) for f, stride in zip(self.forms, geometry.strides, strict=False)
        )
        return {0: sum(scaled, Affine({}))}


class AccessAnalysis:
    """Facts about values and accesses, which hold for as long as their ops are not edited."""

    def __init__(self) -> None:
        self.affine, self.ranges = AffineAnalysis(), RangeAnalysis()
        self._sources: dict[ir.Value, Sources] = {}
        self._operands: dict[ir.Value, Sequence[ir.Value] | None] = {}
        self._touches: dict[ir.OpView, Touch] = {}

    def sources(self, value: ir.Value) -> Sources:
        """The variables, the loaded tensors and the opaque results that a value is made from."""
        known = self._sources.get(value)
        return (
            bottom_up(value, self._sources, self._inputs, self._union) if known is None else known
        )

    def _inputs(self, value: ir.Value) -> Sequence[ir.Value]:
        operands = self._operands[value] = _operands_of(value)
        return operands or ()

    def _union(self, value: ir.Value) -> Sources:
        if (operands := self._operands[value]) is None:
            return frozenset((value,))
        return frozenset().union(*[self._sources[operand] for operand in operands])

    def touch(self, op: ir.OpView) -> Touch:
        if (touch := self._touches.get(op)) is None:
            access = Access.of(op)
            forms = [self._form(index) for index in access.indices]
            touch = self._touches[op] = Touch(op, access.tensor, access.stored is not None, forms)
        return touch

    def touches(self, op: ir.OpView) -> list[Touch]:
        """The accesses that an op is or holds, in program order."""
        if len(op.regions):
            return [self.touch(access) for access in find(op, *LOADS, *STORES)]
        return [self.touch(op)] if name_of(op) in LOADS + STORES else []

    def _form(self, index: ir.Value) -> Affine:
        """An index's affine form. For a vector, a term of its own type stands for the lane."""
        if not isinstance(index.type, ir.VectorType):
            return self.affine.of(index)
        ramp = producer(index, "tirx.ramp")
        if ramp is None or (stride := constant_integer(ramp.operands[1])) is None:
            return Affine({index: 1})
        return self.affine.of(ramp.operands[0]) + Affine({index: 1}) * stride

    def uses(self, touch: Touch, variable: ir.Value) -> bool:
        """Whether the element that an access touches depends on a variable."""
        terms = (term for form in touch.forms for term in form.terms)
        return any(variable in self.sources(value) for value in (touch.tensor, *terms))

    def is_linear(self, touch: Touch, variable: ir.Value) -> bool:
        """Whether an access moves by one distance, known or not, at each step of a variable."""
        terms = (term for form in touch.forms for term in form.terms)
        return variable not in self.sources(touch.tensor) and all(
            self._is_multiple(term, variable) for term in terms
        )

    def _is_multiple(self, term: ir.Value, variable: ir.Value) -> bool:
        if term == variable or variable not in self.sources(term):
            return True
        if (product := producer(term, "arith.muli")) is None or not cannot_wrap(product):
            return False
        moving = [factor for factor in product.operands if variable in self.sources(factor)]
        return len(moving) == 1 and all(
            self._is_multiple(part, variable) for part in self.affine.of(moving[0]).terms
        )

    def stride(self, touch: Touch, variable: ir.Value) -> int | None:
        """How many elements an access moves when a variable grows by one, if that is constant."""
        if variable in self.sources(touch.tensor):
            return None
        total = 0
        for form, spacing in zip(
            touch.forms, types.geometry(touch.tensor.type).strides, strict=False
        ):
            for term, coefficient in form.terms.items():
                if term == variable and spacing is not None:
                    total += coefficient * spacing
                elif variable in self.sources(term) and not self._is_lane_number(term):
                    return None
        return total

    @staticmethod
    def _is_lane_number(term: ir.Value) -> bool:
        ramp = producer(term, "tirx.ramp")
        return ramp is not None and constant_integer(ramp.operands[1]) is not None

    def span(self, form: Affine) -> tuple[int, int]:
        """The least and the greatest value of a form."""
        least = greatest = form.constant
        for term, coefficient in form.terms.items():
            is_lane = self._is_lane_number(term)
            low, high = (0, types.lanes(term.type) - 1) if is_lane else self.ranges.of(term)
            least += min(coefficient * low, coefficient * high)
            greatest += max(coefficient * low, coefficient * high)
        return least, greatest

    def is_positive(self, form: Affine) -> bool:
        """Whether a form is above zero, given the bounds of the loops whose variables it has."""
        for _ in range(_MAX_SUBSTITUTIONS):
            if not (loops := [t.owner.owner for t in form.terms if _counts_up(t)]):
                break
            loop = max(loops, key=lambda loop: sum(1 for _ in ancestors(loop)))
            factor = form.terms[variable := body_of(loop).arguments[0]]
            begin, end, _step = map(self.affine.of, loop.operands)
            extreme = begin if factor > 0 else end - Affine({}, 1)
            form += (extreme - Affine({variable: 1})) * factor
        return self.span(form)[0] > 0

    def is_in_shape(self, touch: Touch) -> bool:
        """Whether an access's indices would be in range even if no condition guarded it."""
        spans = zip(
            map(self.span, touch.forms), types.geometry(touch.tensor.type).sizes, strict=False
        )
        return all(low >= 0 and high < (size or 0) for (low, high), size in spans)

    def is_in_bounds(self, touch: Touch) -> bool:
        """Whether an access is safe anywhere. A view's shape may promise more than is there."""
        return bool(touch.tensor == touch.root) and self.is_in_shape(touch)

    def digits(self, form: Affine) -> tuple[Affine, Affine, ir.Value] | None:
        """A form `high * size + low` taken apart, if `low` is a variable that counts to `size`."""
        if len(form.terms) != 2 or form.constant or set(form.terms.values()) != {1}:
            return None
        for low, other in (list(form.terms), list(form.terms)[::-1]):
            product = producer(other, "arith.muli")
            if product is None or not cannot_wrap(product) or not isinstance(low, ir.BlockArgument):
                continue
            if name_of(loop := low.owner.owner) != "tirx.for" or constant_bounds(loop)[0] != 0:
                continue
            for high, size in (list(product.operands), list(product.operands)[::-1]):
                if self.affine.of(size) == self.affine.of(loop.operands[1]):
                    return self.affine.of(high), Affine({low: 1}), size
        return None
