"""Which iterations of a loop touch the same memory."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tirx_dialect import types
from tirx_dialect.analysis.accesses import AccessAnalysis, Touch, is_counter
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.loops import constant_bounds, count_of
from tirx_dialect.analysis.memory import is_exclusive, is_memory, may_alias, root_of
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, body_of, is_defined_in, name_of, producer

MAX_COMPARED_PAIRS = 20_000
_MAX_CONFLICT_PAIRS = 2500
"""Lower, since several passes ask about each loop of a nest."""

Distances = tuple[float, float]
"""The least and the greatest number of iterations, which may be infinite. Empty if out of order."""

_ANY: Distances = -math.inf, math.inf
_NONE: Distances = math.inf, -math.inf


@dataclass(frozen=True)
class _Subscript:
    """One index: `per_step * iteration + fixed`, plus a part that inner loops vary."""

    per_step: int
    fixed: Affine
    inner_span: tuple[int, int]
    inner_divisor: int
    form: Affine

    @property
    def stays_put(self) -> bool:
        return self.form == self.fixed

    def distances(self, other: "_Subscript") -> Distances:
        """How many iterations after this index `other` can equal it."""
        difference = self.fixed - other.fixed
        if self.per_step != other.per_step or difference.terms:
            return _ANY
        least = self.inner_span[0] - other.inner_span[1] + difference.constant
        greatest = self.inner_span[1] - other.inner_span[0] + difference.constant
        divisor = math.gcd(self.inner_divisor, other.inner_divisor, self.per_step)
        if divisor and difference.constant % divisor:
            return _NONE
        if not self.per_step:
            return _ANY if least <= 0 <= greatest else _NONE
        if self.per_step < 0:
            least, greatest = -greatest, -least
        return -(-least // abs(self.per_step)), greatest // abs(self.per_step)

    def only_iteration(self, other: "_Subscript") -> Affine | None:
        """The one value of the variable at which this index equals another that stays put."""
        is_plain = self.inner_span == other.inner_span == (0, 0)
        return (
            other.fixed - self.fixed
            if is_plain and (self.per_step, other.per_step) == (1, 0)
            else None
        )

    def skips(self, other: "_Subscript", distance: int) -> bool:
        """Whether the steps of inner loops pass over the gap between two iterations."""
        difference, divisor = (
            self.fixed - other.fixed,
            math.gcd(self.inner_divisor, other.inner_divisor),
        )
        if self.per_step != other.per_step or difference.terms or not divisor:
            return False
        return (self.per_step * distance - difference.constant) % divisor != 0


class Dependences:
    """The accesses of one loop, whose body must have no other effects on memory."""

    def __init__(
        self,
        loop: ir.OpView,
        accesses: AccessAnalysis | None = None,
        scope: ir.OpView | None = None,
    ) -> None:
        """With a loop around it as `scope`, iterations are compared across all its runs there."""
        self._scope = loop if scope is None else scope
        self.loop, self.variable = loop, body_of(loop).arguments[0]
        self.accesses = accesses or AccessAnalysis()
        self._changes: dict[ir.Value, bool] = {}
        self._subscripts: dict[Touch, dict[object, _Subscript]] = {}

    @functools.cached_property
    def _step(self) -> int | None:
        return constant_bounds(self.loop)[2]

    @functools.cached_property
    def count(self) -> float:
        return count_of(self.loop)

    @functools.cached_property
    def touches(self) -> list[Touch]:
        return self.accesses.touches(self._scope)

    @functools.cached_property
    def _written(self) -> set[ir.Value]:
        return {touch.root for touch in self.touches if touch.writes}

    def changes(self, source: ir.Value) -> bool:
        """Whether the loop defines a source, or may write to it."""
        if (known := self._changes.get(source)) is None:
            known = self._changes[source] = is_defined_in(source, self._scope) or (
                is_memory(source) and any(may_alias(source, root) for root in self._written)
            )
        return known

    def varies(self, value: ir.Value) -> bool:
        """Whether a value may differ between two times that the loop computes it."""
        sources = self.accesses.sources(value)
        return any(map(self.changes, sources)) and is_defined_in(value, self._scope)

    def is_recomputable(self, value: ir.Value) -> bool:
        """Whether a value follows from loop variables, and from what the loop leaves unchanged."""
        return not is_defined_in(value, self.loop) or not any(
            self.changes(source) and not is_counter(source)
            for source in self.accesses.sources(value)
        )

    def is_same_in_all_lanes(self, value: ir.Value) -> bool:
        """Whether a value depends on neither the loop's variable nor what its body writes."""
        return self.variable not in self.accesses.sources(value) and self.is_recomputable(value)

    def is_private(self, touch: Touch) -> bool:
        """Whether an access is to a tensor that each iteration allocates anew."""
        root = touch.root
        return producer(root, "tirx.alloc") is not None and is_defined_in(root, self.loop)

    def stride_of(self, touch: Touch) -> int | None:
        """How many elements an access moves from one iteration to the next, if that is constant."""
        stride = self.accesses.stride(touch, self.variable)
        terms = (term for form in touch.forms for term in form.terms)
        if stride is None or not all(map(self.is_recomputable, terms)):
            return None
        return stride and (None if self._step is None else stride * self._step)

    def distances(
        self, first: Touch, second: Touch, twin: "Dependences | None" = None
    ) -> Distances:
        """How many iterations after `first` touches an element `second` may touch it.

        `twin` is the loop of `second`, if that is another one with the same bounds.
        """
        if first.tensor != second.tensor:
            return _ANY if may_alias(first.root, second.root) else _NONE
        least, greatest = _ANY
        pairs = list(self._paired(first, second, twin))
        for mine, theirs in pairs:
            low, high = mine.distances(theirs)
            least, greatest = max(least, low), min(greatest, high)
        if (least, greatest) == _ANY and any(self._never_meet(*pair) for pair in pairs):
            return _NONE
        # As `a[i, j]` and `a[j, i]` do, two accesses may each fix the other's iteration.
        mine_at = next(filter(None, (a.only_iteration(b) for a, b in pairs)), None)
        theirs_at = mine_at and next(filter(None, (b.only_iteration(a) for a, b in pairs)), None)
        if mine_at and theirs_at and self._step == 1 and not (gap := theirs_at - mine_at).terms:
            return max(least, gap.constant), min(greatest, gap.constant)
        return least, greatest

    def _never_meet(self, first: _Subscript, second: _Subscript) -> bool:
        """Whether loop bounds keep one index above another, as in `j` from `k + 1`, and `k`."""
        gap = first.form - second.form
        return (
            (first.stays_put or second.stays_put)
            and any(map(is_counter, gap.terms))
            and any(map(self.accesses.is_positive, (gap, gap * -1)))
        )

    def _is_own(self, touches: Sequence[Touch]) -> bool:
        """The usual case, told quickly: one index of all of a tensor's accesses is the variable."""
        own = Affine({self.variable: 1})
        keys = [key for key, form in touches[0].subscripts.items() if form == own]
        return not self._moves(touches[0].tensor) and any(
            all(touch.subscripts[key] == own for touch in touches) for key in keys
        )

    def conflicts(
        self, earlier: Sequence[Touch], later: Sequence[Touch], twin: "Dependences | None" = None
    ) -> Iterator[tuple[Touch, Touch, Distances]]:
        """The pairs, one of them a store, that may touch one element."""
        if len(earlier) * len(later) > _MAX_CONFLICT_PAIRS:
            yield from ((touch, later[0], _ANY) for touch in earlier)
            return
        most = self.count - 1
        for first, second in itertools.product(earlier, later):
            if first.writes or second.writes:
                least, greatest = self.distances(first, second, twin)
                if (least := max(least, -most)) <= (greatest := min(greatest, most)):
                    yield first, second, (least, greatest)

    @functools.cached_property
    def shared(self) -> list[Touch]:
        """The accesses to memory that outlives an iteration and that the loop may write."""
        return [t for t in self.touches if self.changes(t.root) and not self.is_private(t)]

    def carried(self, touches: Sequence[Touch]) -> Iterator[Touch]:
        """The stores among some accesses whose elements another iteration may touch through one."""
        by_tensor = _by_tensor(touches)
        if len({touch.root for touch in touches}) == len(by_tensor) and all(
            is_exclusive(held[0].root) for held in by_tensor.values()
        ):
            touches = [t for held in by_tensor.values() if not self._is_own(held) for t in held]
        stores = [touch for touch in touches if touch.writes]
        return (store for store, _, span in self.conflicts(stores, touches) if span != (0, 0))

    @functools.cached_property
    def is_independent(self) -> bool:
        """Whether the iterations can run in any order, or all at once."""
        return next(self.carried(self.shared), None) is None

    def can_test(self, first: ir.Value, second: ir.Value) -> bool:
        """Whether a test before the loop could find that two tensors do not overlap."""
        outside = not is_defined_in(first, self.loop) and not is_defined_in(second, self.loop)
        whole = {root_of(first), root_of(second)}
        return outside and not (len(whole) == 1 and whole <= {first, second})

    def required_disjoint(
        self, lanes: int, in_order: Mapping[ir.OpView, int] | None = None
    ) -> list[tuple[ir.Value, ir.Value]] | None:
        """The tensors that must not overlap if `lanes` iterations run in step, op by op.

        None if nothing would help. Accesses that `in_order` gives the same number are not in step:
        they all run for one lane before the next.
        """
        in_order = in_order or {}
        by_tensor = _by_tensor(self.shared)
        written = {t: touches for t, touches in by_tensor.items() if any(a.writes for a in touches)}
        if sum(len(touches) ** 2 for touches in written.values()) > 2 * MAX_COMPARED_PAIRS:
            return None
        repeated_by = {touch: self._outermost_inner_loop(touch) for touch in self.shared}
        for touches in written.values():
            for earlier, later in itertools.combinations_with_replacement(touches, 2):
                first, second = (in_order.get(touch.op) for touch in (earlier, later))
                if (first is None or first != second) and (earlier.writes or later.writes):
                    repeats = (
                        bool(repeated_by[earlier]) and repeated_by[earlier] == repeated_by[later]
                    )
                    if self._is_reordered(earlier, later, lanes, repeats):
                        return None
        pairs = [
            (first, second)
            for first, second in itertools.combinations(by_tensor, 2)
            if (first in written or second in written) and may_alias(first, second)
        ]
        return pairs if all(self.can_test(*pair) for pair in pairs) else None

    def _outermost_inner_loop(self, touch: Touch) -> list[ir.OpView]:
        around = itertools.takewhile(lambda outer: outer != self.loop, ancestors(touch.op))
        return [outer for outer in around if name_of(outer) == "tirx.for"][-1:]

    def _is_reordered(self, earlier: Touch, later: Touch, lanes: int, repeats: bool) -> bool:
        # In step, `earlier` runs for every lane before `later` runs for any. So only an element
        # that `later` touches in a lower lane is out of order, unless a loop repeats them both.
        if earlier is later and not repeats:
            return False
        least, greatest = self.distances(earlier, later)
        return any(
            least <= distance <= greatest
            and not any(a.skips(b, distance) for a, b in self._paired(earlier, later))
            for distance in (*range(1 - lanes, 0), *range(1, lanes if repeats else 0))
        )

    def _paired(
        self, first: Touch, second: Touch, twin: "Dependences | None" = None
    ) -> Iterator[tuple[_Subscript, _Subscript]]:
        theirs = (twin or self)._subscripts_of(second)
        return (
            (mine, theirs[key]) for key, mine in self._subscripts_of(first).items() if key in theirs
        )

    def _subscripts_of(self, touch: Touch) -> dict[object, _Subscript]:
        if touch not in self._subscripts:
            forms = {} if self._moves(touch.tensor) else dict(touch.subscripts)
            for key, form in list(forms.items()):
                while (parts := self.accesses.digits(form)) and not self.varies(parts[2]):
                    form, low, size = parts
                    key = key, size
                    forms[key, "high"], forms[key, "low"] = form, low
                if len(form.terms) > 1 and (within := self._within_tile(form)):
                    forms[key, within[0]] = within[1]
            self._subscripts[touch] = {
                key: subscript
                for key, form in forms.items()
                if (subscript := self._subscript(form))
            }
        return self._subscripts[touch]

    def _within_tile(self, form: Affine) -> tuple[int, Affine] | None:
        """A size, and a form's remainder by it, if that drops terms that outweigh the variable."""
        own = abs(form.terms.get(self.variable, 0))
        coarse = {term: count for term, count in form.terms.items() if abs(count) > own > 0}
        if not any(map(self.varies, coarse)):
            return None
        size, rest = math.gcd(*coarse.values()), form - Affine(coarse)
        low, high = self.accesses.span(rest)
        return (size, rest) if low >= 0 and high < size else None

    def _moves(self, tensor: ir.Value) -> bool:
        """Whether a tensor may stand for other memory in another iteration."""
        return isinstance(tensor, ir.OpResult) and is_defined_in(tensor, self._scope)

    def _subscript(self, form: Affine) -> _Subscript | None:
        per_step, fixed, inner = 0, {}, {}
        for term, coefficient in form.terms.items():
            if term == self.variable:
                if self._step is None:
                    return None
                per_step = coefficient * self._step
            elif self.varies(term) or types.lanes(term.type) > 1:
                inner[term] = coefficient
            else:
                fixed[term] = coefficient
        span = self.accesses.span(Affine(inner))
        divisor = math.gcd(*inner.values())
        return _Subscript(per_step, Affine(fixed, form.constant), span, divisor, form)


def _by_tensor(touches: Sequence[Touch]) -> dict[ir.Value, list[Touch]]:
    grouped: dict[ir.Value, list[Touch]] = defaultdict(list)
    for touch in touches:
        grouped[touch.tensor].append(touch)
    return grouped
