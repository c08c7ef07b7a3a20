"""Whether consecutive iterations of a loop can run as the lanes of one vector."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tirx_dialect import types
from tirx_dialect.analysis.affine import Affine, AffineAnalysis
from tirx_dialect.analysis.loops import constant_bounds, constant_range
from tirx_dialect.analysis.memory import may_alias, root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    constant_integer,
    descendants,
    is_defined_in,
    name_of,
    producer,
)

MAX_COMPARED_PAIRS = 20_000


@dataclass(frozen=True)
class _Subscript:
    """One index: `per_lane * lane + fixed`, plus a part that inner loops vary."""

    per_lane: int
    fixed: Affine
    inner_span: tuple[float, float]
    inner_divisor: int

    def may_meet(self, other: "_Subscript", distance: int) -> bool:
        """Whether this index at some lane can equal `other` at the lane `distance` later."""
        difference = self.fixed - other.fixed
        if self.per_lane != other.per_lane or difference.terms:
            return True
        gap = self.per_lane * distance - difference.constant
        least = self.inner_span[0] - other.inner_span[1]
        greatest = self.inner_span[1] - other.inner_span[0]
        divisor = math.gcd(self.inner_divisor, other.inner_divisor)
        return least <= gap <= greatest and (gap % divisor == 0 if divisor else gap == 0)


@dataclass(frozen=True)
class _Touch:
    """An access, seen from the loop. A subscript that cannot be followed is None."""

    tensor: ir.Value
    writes: bool
    position: int
    inner_loop: ir.OpView | None
    subscripts: Sequence[_Subscript | None]


class LaneDependences:
    """Checks that running `lanes` iterations in step, statement by statement, changes nothing."""

    def __init__(self, loop: ir.OpView, lanes: int) -> None:
        self._loop, self._lanes = loop, lanes
        self._variable = body_of(loop).arguments[0]
        self._step = constant_bounds(loop)[2]
        self._affine = AffineAnalysis()
        self._varying = self._find_varying()

    def _find_varying(self) -> set[ir.Value]:
        """The values of the body that may differ between two times that they are computed."""
        ops = descendants(self._loop)
        written = {op.operands[0] for op in ops if name_of(op) in STORES}
        varying: set[ir.Value] = set()
        for op in ops:
            if name_of(op) in LOADS:
                changes = any(may_alias(op.operands[0], tensor) for tensor in written)
            else:
                changes = len(op.regions) > 0 or name_of(op) == "tirx.alloc"
            if changes or any(self._varies(operand, varying) for operand in op.operands):
                varying.update(op.results)
        return varying

    def _varies(self, value: ir.Value, varying: set[ir.Value]) -> bool:
        if isinstance(value, ir.BlockArgument):
            return is_defined_in(value, self._loop)
        return value in varying

    def is_same_in_all_lanes(self, value: ir.Value) -> bool:
        """Whether a value depends on neither the loop's variable nor what its body writes."""
        terms = self._affine.of(value).terms
        return all(
            term != self._variable
            if isinstance(term, ir.BlockArgument)
            else term not in self._varying
            for term in terms
        )

    def stride_of(self, op: ir.OpView) -> int | None:
        """How many elements an access moves from lane to lane, if only its last index does."""
        access = Access.of(op)
        *leading, last = forms = [self._form(index) for index in access.indices]
        others = [term for form in forms for term in form.terms if term != self._variable]
        if any(self._variable in form.terms for form in leading) or not all(
            map(self._is_steady, others)
        ):
            return None
        moves = last.terms.get(self._variable, 0)
        spacing = types.geometry(access.tensor.type).strides[len(leading)]
        return (
            0
            if not moves
            else None
            if spacing is None or self._step is None
            else moves * self._step * spacing
        )

    def _is_steady(self, term: ir.Value) -> bool:
        """Whether a term is computed without the loop's variable, if perhaps from inner ones."""
        pending, seen = [term], set[ir.Value]()
        while pending:
            if (value := pending.pop()) == self._variable:
                return False
            if value in self._varying and value not in seen and not producer(value, "tirx.ramp"):
                if name_of(value.owner) in LOADS or len(value.owner.regions):
                    return False
                seen.add(value)
                pending += value.owner.operands
        return True

    def _form(self, index: ir.Value) -> Affine:
        """An index's affine form. For a vector, a term of its own type stands for the lane."""
        if not isinstance(index.type, ir.VectorType):
            return self._affine.of(index)
        ramp = producer(index, "tirx.ramp")
        if ramp is None or (stride := constant_integer(ramp.operands[1])) is None:
            return Affine({index: 1})
        return self._affine.of(ramp.operands[0]) + Affine({index: 1}) * stride

    def required_disjoint(
        self, ops: Sequence[ir.OpView], in_order: Mapping[ir.OpView, int] | None = None
    ) -> list[tuple[ir.Value, ir.Value]] | None:
        """The pairs of tensors that must not overlap at run time, or None if nothing would help.

        `ops` are the loop's loads and stores, in program order. Those that `in_order` gives the
        same number are not in step: they all run for one lane before the next.
        """
        in_order = in_order or {}
        by_tensor: dict[ir.Value, list[_Touch]] = defaultdict(list)
        for position, op in enumerate(ops):
            touch = self._touch(op, position)
            by_tensor[touch.tensor].append(touch)
        written = {t: touches for t, touches in by_tensor.items() if any(a.writes for a in touches)}
        if sum(len(touches) ** 2 for touches in written.values()) > 2 * MAX_COMPARED_PAIRS:
            return None
        for touches in written.values():
            for earlier, later in itertools.combinations_with_replacement(touches, 2):
                first, second = (in_order.get(ops[t.position]) for t in (earlier, later))
                in_step = first is None or first != second
                if (
                    in_step
                    and (earlier.writes or later.writes)
                    and self._is_reordered(earlier, later)
                ):
                    return None
        pairs = [
            (first, second)
            for first, second in itertools.combinations(by_tensor, 2)
            if (first in written or second in written) and may_alias(first, second)
        ]
        return pairs if all(self.can_test(*pair) for pair in pairs) else None

    def can_test(self, first: ir.Value, second: ir.Value) -> bool:
        """Whether a test before the loop could find that two tensors do not overlap."""
        outside = not is_defined_in(first, self._loop) and not is_defined_in(second, self._loop)
        whole = {root_of(first), root_of(second)}
        return outside and not (len(whole) == 1 and whole <= {first, second})

    def _is_reordered(self, earlier: _Touch, later: _Touch) -> bool:
        # In step, `earlier` runs for every lane before `later` runs for any. So only an element
        # that `later` touches in a lower lane is out of order, unless a loop repeats them both.
        distances = list(range(1 - self._lanes, 0))
        if earlier.inner_loop and later.inner_loop and earlier.inner_loop == later.inner_loop:
            distances += range(1, self._lanes)
        elif earlier is later:
            return False
        known = [
            (a, b) for a, b in zip(earlier.subscripts, later.subscripts, strict=True) if a and b
        ]
        return any(all(a.may_meet(b, distance) for a, b in known) for distance in distances)

    def _touch(self, op: ir.OpView, position: int) -> _Touch:
        access = Access.of(op)
        around = itertools.takewhile(lambda outer: outer != self._loop, ancestors(op))
        loops = [outer for outer in around if name_of(outer) == "tirx.for"]
        subscripts = [self._subscript(form) for form in self._address_forms(access)]
        outermost = loops[-1] if loops else None
        return _Touch(access.tensor, access.stored is not None, position, outermost, subscripts)

    def _address_forms(self, access: Access) -> Iterator[Affine]:
        """Forms that must all be equal for two accesses of one tensor to meet."""
        if is_defined_in(access.tensor, self._loop):
            return
        forms = [self._form(index) for index in access.indices]
        geometry = types.geometry(access.tensor.type)
        if geometry.row_major:
            yield from forms
        elif None not in geometry.strides:
            # Strides may give two index tuples one address, so only the address itself tells.
            scaled = (
                form * (stride or 0) for form, stride in zip(forms, geometry.strides, strict=True)
            )
            yield sum(scaled, Affine({}))

    def _subscript(self, form: Affine) -> _Subscript | None:
        per_lane, divisor = 0, 0
        least: float = 0
        greatest: float = 0
        fixed = {}
        for value, coefficient in form.terms.items():
            if value == self._variable and self._step is not None:
                per_lane = coefficient * self._step
            elif not self._varies(value, self._varying) and types.lanes(value.type) == 1:
                fixed[value] = coefficient
            elif value != self._variable:
                ends = [coefficient * end for end in _span(value)]
                least, greatest = least + min(ends), greatest + max(ends)
                divisor = math.gcd(divisor, coefficient)
            else:
                return None
        return _Subscript(per_lane, Affine(fixed, form.constant), (least, greatest), divisor)


def _span(value: ir.Value) -> tuple[float, float]:
    """Bounds on a value that the loop's body computes."""
    if (ramp := producer(value, "tirx.ramp")) and constant_integer(ramp.operands[1]) is not None:
        return 0, types.lanes(value.type) - 1
    if isinstance(value, ir.BlockArgument) and name_of(owner := value.owner.owner) == "tirx.for":
        values = constant_range(owner)
        if values and values[-1] < 1 << types.bit_width(value.type) - 1:
            return values[0], values[-1]
    return -math.inf, math.inf
