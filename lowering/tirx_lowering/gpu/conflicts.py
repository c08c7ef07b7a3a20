"""Whether two threads of a block can meet at one element of a shared tensor.

Shared tensors and blocks are small, so the indices are simply computed for every thread and every
round of the loops that they depend on.
"""

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from tirx_dialect.analysis.affine import Affine, AffineAnalysis
from tirx_dialect.analysis.evaluation import EVALUATED_OPS, Evaluation
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    bottom_up,
    constant_integer,
    find,
    is_defined_in,
    name_of,
    producer,
)
from tirx_lowering.conditions import comparisons_at
from tirx_lowering.gpu.divergence import Divergence
from tirx_lowering.gpu.effects import Effect
from tirx_lowering.gpu.limits import MAX_THREADS
from tirx_lowering.gpu.positions import axis_of, block_shape_of

_MAX_CASES = 1 << 14
_MAX_CASES_IN_A_KERNEL = 1 << 19
# In the order of `arith.cmpi`'s predicates, up to the unsigned ones.
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)

_Variable: TypeAlias = ir.Value | str
"""A loop's variable or another value that is not computed, or the name of a thread axis."""


@dataclass(frozen=True)
class Rounds:
    """Says that the second access is in a later round of `loop`; if `adjacent`, in the next."""

    loop: ir.OpView
    adjacent: bool


class _Case(NamedTuple):
    element: tuple[int, ...]
    thread: tuple[int, ...] | None
    """None for several threads."""
    round: float


def _inputs(value: ir.Value) -> list[ir.Value]:
    computed = producer(value, *EVALUATED_OPS, *VIEWS, "arith.cmpi")
    return [] if computed is None else list(computed.operands)


class Conflicts:
    def __init__(self, launch: ir.OpView, divergence: Divergence) -> None:
        self._divergence, self._affine = divergence, AffineAnalysis()
        self._sources: dict[ir.Value, dict[_Variable, None]] = {}
        self._threads = {
            str(axis): range(extent or MAX_THREADS)
            for axis, extent in enumerate(block_shape_of(launch))
        }
        self._wide_axes = [axis for axis, values in self._threads.items() if len(values) > 1]
        self._thread_ids = {op.result: str(axis_of(op)) for op in find(launch, "gpu.thread_id")}
        self._budget = _MAX_CASES_IN_A_KERNEL

    def may_conflict(self, first: Effect, second: Effect, rounds: Rounds | None = None) -> bool:
        """Whether `second` must wait until all threads have done `first`."""
        if first.root != second.root or not (first.writes or second.writes) or not self._wide_axes:
            return False
        # What one op overwrites of its own work is rarely another thread's, so that needs a proof.
        presumed = first is not second
        if not all(name_of(effect.op) in LOADS + STORES for effect in (first, second)):
            return presumed
        one, other = Access.of(first.op), Access.of(second.op)
        if one.tensor != other.tensor or not self._is_steady(one.tensor, rounds):
            return presumed
        pairs = [
            (self._affine.of(left), self._affine.of(right))
            for left, right in zip(one.indices, other.indices, strict=True)
        ]
        rests = [self._without_common_terms(*pair, rounds) for pair in pairs]
        known = [pair for pair in rests if all(map(self._can_list, self._variables(*pair)))]
        if len(known) < len(pairs) and self._is_own_element(pairs, rounds):
            return False
        met = None
        for dimensions in [*([pair] for pair in known if len(known) > 1), known]:
            if (met := self._meet((first.op, second.op), dimensions, rounds)) is False:
                return False
        return presumed or (met is True and len(known) == len(pairs))

    def _is_own_element(
        self, pairs: Sequence[tuple[Affine, Affine]], rounds: Rounds | None
    ) -> bool:
        """Threads that each choose an element, and update it, race unless they choose apart."""
        return (
            (rounds is None or self._divergence.divides(rounds.loop))
            and all(left == right for left, right in pairs)
            and any(self._divergence.varies(term) for left, _ in pairs for term in left.terms)
        )

    def _sources_of(self, value: ir.Value) -> dict[_Variable, None]:
        def derive(current: ir.Value) -> dict[_Variable, None]:
            if inputs := _inputs(current):
                return {source: None for each in inputs for source in self._sources[each]}
            if constant_integer(current) is not None:
                return {}
            return {self._thread_ids.get(current, current): None}

        return bottom_up(value, self._sources, _inputs, derive)

    def _variables(self, *forms: Affine) -> list[_Variable]:
        terms = (term for form in forms for term in form.terms)
        return list({source: None for term in terms for source in self._sources_of(term)})

    def _is_steady(self, value: ir.Value, rounds: Rounds | None) -> bool:
        """Whether both accesses, in any two threads, see one value."""
        return not self._divergence.varies(value) and not any(
            not isinstance(source, str)
            and producer(source, "tirx.alloc", "gpu.block_id") is None
            and rounds is not None
            and is_defined_in(source, rounds.loop)
            for source in self._sources_of(value)
        )

    def _without_common_terms(
        self, left: Affine, right: Affine, rounds: Rounds | None
    ) -> tuple[Affine, Affine]:
        common = {
            term: coefficient
            for term, coefficient in left.terms.items()
            if right.terms.get(term) == coefficient and self._is_steady(term, rounds)
        }
        return left - Affine(common), right - Affine(common)

    def _values(self, variable: _Variable) -> range | None:
        if isinstance(variable, str):
            return self._threads[variable]
        is_counter = isinstance(variable, ir.BlockArgument)
        if is_counter and name_of(loop := variable.owner.owner) == "tirx.for":
            return constant_range(loop)
        return None

    def _can_list(self, variable: _Variable) -> bool:
        return self._values(variable) is not None

    def _meet(
        self,
        ops: tuple[ir.OpView, ir.OpView],
        dimensions: Sequence[tuple[Affine, Affine]],
        rounds: Rounds | None,
    ) -> bool | None:
        """Whether two threads meet in these dimensions. None if there are too many cases."""
        forms = [[pair[side] for pair in dimensions] for side in (0, 1)]
        theirs = set(self._variables(*forms[1]))
        loops: list[ir.Value] = [
            variable
            for variable in self._variables(*forms[0])
            if variable in theirs and not isinstance(variable, str)
        ]
        in_step = [variable for variable in loops if self._is_steady(variable, rounds)]
        counter = next((v for v in loops if rounds and v.owner.owner == rounds.loop), None)
        earlier, later = (
            self._cases(op, side, in_step, counter) for op, side in zip(ops, forms, strict=True)
        )
        if earlier is None or later is None:
            return None
        is_next = counter is not None and rounds is not None and rounds.adjacent
        first_rounds: dict[object, dict[object, float]] = defaultdict(dict)
        for case in earlier:
            seen = first_rounds[case.element, is_next and case.round + 1]
            seen[case.thread] = min(case.round, seen.get(case.thread, math.inf))
        return any(
            (thread is None or thread != case.thread) and (counter is None or first < case.round)
            for case in later
            for thread, first in first_rounds[case.element, is_next and case.round].items()
        )

    def _cases(
        self,
        op: ir.OpView,
        forms: Sequence[Affine],
        in_step: Sequence[ir.Value],
        counter: ir.Value | None,
    ) -> list[_Case] | None:
        """Each way that an access runs. An element includes the rounds of the loops `in_step`."""
        variables = dict.fromkeys(self._variables(*forms))
        allowed = {*variables, *self._threads}
        signed = (test for relation, test in comparisons_at(op) if relation < len(_COMPARISONS))
        tests = [t for t in signed if allowed.issuperset(self._sources_of(t.result))]
        for test in tests:
            variables |= self._sources_of(test.result)
        ranges = [self._values(variable) or range(0) for variable in variables]
        if (count := math.prod(map(length, ranges))) > min(_MAX_CASES, self._budget):
            return None
        if count == 0:
            return []
        self._budget -= count
        columns = dict(zip(variables, zip(*itertools.product(*ranges), strict=True), strict=True))
        given = {
            value: columns[axis] for value, axis in self._thread_ids.items() if axis in columns
        }
        given |= {value: each for value, each in columns.items() if not isinstance(value, str)}
        evaluation = Evaluation(given, count)
        parts = [part for form in forms if (part := _evaluate(form, evaluation, count))]
        if len(parts) < len(forms):
            return None
        elements = zip(
            itertools.repeat(0, count), *parts, *(columns[v] for v in in_step), strict=True
        )
        threads: Iterator[Any] = itertools.repeat(None)
        if all(axis in columns for axis in self._wide_axes):
            threads = zip(*(columns[axis] for axis in self._wide_axes), strict=True)
        steps: Iterator[int] = itertools.repeat(0)
        if counter is not None:
            steps = map((self._values(counter) or range(0)).index, columns[counter])
        cases = map(_Case, elements, threads, steps)
        return list(itertools.compress(cases, _where_all_hold(tests, evaluation, count)))


def _evaluate(form: Affine, evaluation: Evaluation, count: int) -> list[int] | None:
    totals = [form.constant] * count
    for term, coefficient in form.terms.items():
        if (values := evaluation.of(term)) is None:
            return None
        totals = [total + coefficient * n for total, n in zip(totals, values, strict=True)]
    return totals


def _where_all_hold(tests: Sequence[ir.OpView], evaluation: Evaluation, count: int) -> list[bool]:
    holds = [True] * count
    for test in tests:
        left, right = map(evaluation.of, test.operands)
        if left is not None and right is not None:
            outcomes = map(_COMPARISONS[test.attributes["predicate"].value], left, right)
            holds = list(map(operator.and_, holds, outcomes))
    return holds
