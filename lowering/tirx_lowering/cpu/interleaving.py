"""Running several float reductions side by side.

A sum that keeps its order waits for each addition before the next, and so leaves most of a CPU
idle. Iterations of a loop around it that do not depend on each other can fill those waits.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_bounds, constant_range, count_of, is_signed, length
from tirx_dialect.analysis.memory import VIEWS, is_memory
from tirx_dialect.analysis.reductions import (
    MIN_LONG_STEPS,
    loops_of_one_result,
    running_stores,
)
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.ops.regions import enclosing_team
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    count_ops,
    descendants,
    find,
    is_defined_in,
    name_of,
)
from tirx_lowering.addressing import Number, element_bytes
from tirx_lowering.core.loops import SETTLED, WHOLE_STEPS, no_unrolling
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS, is_expanded
from tirx_lowering.cpu.blocks import THREADS
from tirx_lowering.cpu.parallel import trip_count
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.cpu.vectorize import MAX_OVERLAP_TESTS, all_disjoint
from tirx_lowering.cpu.widening import can_widen, is_lanewise
from tirx_lowering.gpu.splitting import Position, is_index_placeholder, split_iterations
from tirx_lowering.registry import register_pass

HAS_SCALAR_COPIES = "tirx.has_scalar_copies"
"""On a module whose reductions run as copies that load from places far apart."""

_ENOUGH_CHAINS = 8
"""Two pipelines of four cycles each are full with this many independent additions."""
_MOST_CHAINS = 12
"""With more, 16 registers would not also hold the values that the reductions read."""
_MAX_LANES = 64
_MIN_STEPS_FOR_LANES = 32
"""Below this, contiguous lanes gain nothing on what LLVM makes of the unrolled reduction."""
_MIN_RUN_TIME_STEPS = 32
"""The CPU overlaps shorter reductions by itself, and copies of them only add work."""
_MIN_PARALLEL_ROUNDS = 32
_MAX_COPIED_OPS = 2000
_MAX_OPS_IN_A_COPY = 400
_MAX_PRIVATE_BYTES = 1024
_PLAIN = (
    *(*LOADS, *STORES, *VIEWS, "llvm.intr.prefetch", "scf.if", "scf.yield"),
    *("tirx.alloc", "tirx.for", "tirx.ramp", "tirx.yield"),
)


def _is_spread_out(op: ir.OpView) -> bool:
    """Whether a loop's iterations will stand side by side, and not follow each other."""
    asks_for_it = is_loop_of_kind(op, "unrolled") or is_loop_of_kind(op, "vectorized")
    return asks_for_it and count_of(op) <= _MAX_LANES


def _between(op: ir.OpView, outer: ir.OpView) -> list[ir.OpView]:
    return list(itertools.takewhile(lambda around: around != outer, ancestors(op)))


def _chains(loop: ir.OpView, vector_bits: int) -> int:
    """How many registers of running float results an innermost serial loop updates."""
    if not is_loop_of_kind(loop, "serial") or not all(map(_is_spread_out, find(loop, "tirx.for"))):
        return 0
    total = 0
    for store in running_stores(loop):
        stored = Access.of(store).value_type
        bits, copies = types.bit_width(types.element(stored)) * types.lanes(stored), 1
        for spread in filter(_is_spread_out, _between(store, loop)):
            if is_loop_of_kind(spread, "vectorized"):
                bits *= int(count_of(spread))
            else:
                copies *= int(count_of(spread))
        total += copies * -(-bits // vector_bits)
    return total


def _steps(reduction: ir.OpView) -> float:
    return math.prod(map(count_of, loops_of_one_result(reduction)))


def _functions_in(loop: ir.OpView) -> list[ir.OpView]:
    return find(loop, *INEXACT_FUNCTIONS)


@dataclass
class _Plan:
    outer: ir.OpView
    reductions: list[ir.OpView]
    copies: int
    as_lanes: bool
    must_be_disjoint: list[tuple[ir.Value, ir.Value]]


def _is_plain(op: ir.OpView) -> bool:
    name = name_of(op)
    if name == "tirx.alloc":
        type_ = op.result.type
        return (
            type_.has_static_shape
            and math.prod(type_.shape) * element_bytes(type_) <= _MAX_PRIVATE_BYTES
        )
    if name == "tirx.for":
        return not is_loop_of_kind(op, "parallel") and THREADS not in op.attributes
    if name.startswith("vector."):
        return len(op.results) > 0 and not any(map(is_memory, op.operands))
    return name in _PLAIN or is_lanewise(name)


class _Planner:
    """Finds how the iterations of `outer` can run side by side."""

    def __init__(self, outer: ir.OpView, chains: dict[ir.OpView, int]) -> None:
        self._outer, self._ops = outer, descendants(outer)
        self._dependences = Dependences(outer)
        self._reductions = [op for op in self._ops if op in chains and self._can_share(op)]
        self._chains = max((chains[op] for op in self._reductions), default=_ENOUGH_CHAINS)

    def _can_share(self, reduction: ir.OpView) -> bool:
        """Whether all iterations run this loop, and those around it, over the same long range."""
        nest = [reduction, *_between(reduction, self._outer)]
        return (
            all(
                is_loop_of_kind(loop, "serial") or is_loop_of_kind(loop, "unrolled")
                for loop in nest
            )
            and all(
                self._dependences.is_same_in_all_lanes(v) for loop in nest for v in loop.operands
            )
            and _steps(reduction) >= _MIN_STEPS_FOR_LANES
        )

    def plan(self, vector_bits: int) -> _Plan | None:
        if self._chains >= _ENOUGH_CHAINS or not all(map(_is_plain, self._ops)):
            return None
        most = count_of(self._outer)
        if is_loop_of_kind(self._outer, "parallel"):
            most = 0 if most == math.inf else most // _MIN_PARALLEL_ROUNDS
        copies = min(_ENOUGH_CHAINS, _MOST_CHAINS // self._chains)
        as_lanes = self._plan_lanes(copies * vector_bits, most, vector_bits)
        return as_lanes or self._plan_copies(int(min(copies, most)))

    def _plan_lanes(self, bits: int, most: float, vector_bits: int) -> _Plan | None:
        repeated = {
            op for loop in find(self._outer, "tirx.for") for op in find(loop, *LOADS, *STORES)
        }
        if not can_widen(self._outer) or not all(map(self._suits_lanes, repeated)):
            return None
        if not all(map(is_expanded, _functions_in(self._outer))):
            return None
        accesses = [op for loop in self._reductions for op in find(loop, *LOADS, *STORES)]
        widest = max(types.bit_width(op.operands[0].type.element_type) for op in accesses)
        if most == math.inf:
            bits = min(bits, 2 * vector_bits)
        lanes = int(min(_MAX_LANES, bits // widest, most))
        return self._check(self._fitting(lanes), as_lanes=True) if lanes >= 4 else None

    def _suits_lanes(self, access: ir.OpView) -> bool:
        stride = self._dependences.stride_of(self._dependences.accesses.touch(access))
        if stride == 2 and name_of(access) in LOADS:
            return all(_steps(loop) >= MIN_LONG_STEPS for loop in self._reductions)
        return stride in (0, 1)

    def _plan_copies(self, most: int) -> _Plan | None:
        # A function such as exp keeps the CPU busy while the sum waits.
        self._reductions = [
            loop
            for loop in self._reductions
            if _steps(loop) * self._chains >= MIN_LONG_STEPS and not _functions_in(loop)
        ]
        size = sum(count_ops(loop) for loop in self._reductions)
        copies = min(most, _MAX_COPIED_OPS // size) if size else 0
        return self._check(self._fitting(copies), as_lanes=False) if copies > 1 else None

    def _fitting(self, most: int) -> int:
        """The number of copies, down to half of `most`, that leaves the least work to run alone."""
        if (count := count_of(self._outer)) == math.inf:
            return 1 << most.bit_length() - 1
        choices = range(most, max(1, most // 2 - 1), -1)
        # A divisor that fills the CPU spares compiling a second loop for the remainder.
        exact = [n for n in choices if count % n == 0 and n * self._chains >= _ENOUGH_CHAINS]
        return min(exact or choices, key=lambda n: count // n + count % n)

    def _check(self, copies: int, as_lanes: bool) -> _Plan | None:
        in_order = {} if as_lanes else self._stretches()
        pairs = self._dependences.required_disjoint(copies, in_order)
        if pairs is None or len(pairs) > MAX_OVERLAP_TESTS:
            return None
        return _Plan(self._outer, self._reductions, copies, as_lanes, pairs)

    def _stretches(self) -> dict[ir.OpView, int]:
        """Numbers the runs of ops outside the shared loops. Each runs whole, copy by copy."""
        shared = {[loop, *_between(loop, self._outer)][-1] for loop in self._reductions}
        numbers, number = dict[ir.OpView, int](), 0
        for op in body_of(self._outer).operations:
            if op in shared:
                number += 1
            else:
                numbers |= dict.fromkeys([op, *descendants(op)], number)
        return numbers


class _Copies:
    """Consecutive iterations of a loop, seen as threads."""

    keeps_barriers = False

    def __init__(self, plan: _Plan) -> None:
        self._plan = plan
        self.outer_sizes: Sequence[Number] = [] if plan.as_lanes else [plan.copies]
        self.inner_sizes: Sequence[Number] = [plan.copies] if plan.as_lanes else []
        self.variables: list[ir.Value] = []

    is_position = staticmethod(is_index_placeholder)

    @contextlib.contextmanager
    def loop(self) -> Iterator[Position]:
        type_, as_lanes = self._plan.outer.operands[0].type, self._plan.as_lanes
        bounds = [emit.constant(type_, number) for number in (0, self._plan.copies, 1)]
        kind = {"kind": "vectorized", THREADS: True} if as_lanes else {"kind": "unrolled"}
        with emit.loop(bounds, kind) as variable:
            self.variables.append(variable)
            index = [emit.to_index(variable)]
            yield Position([], index) if as_lanes else Position(index, [])


def _run_time_steps(reduction: ir.OpView, outer: ir.OpView) -> ir.Value | None:
    """About how many steps a reduction takes, if that is unknown now but known before `outer`."""
    nest = loops_of_one_result(reduction)
    ends = [loop.operands[1] for loop in nest if count_of(loop) == math.inf]
    if not ends or any(is_defined_in(end, outer) for end in ends):
        return None
    known = math.prod(count for count in map(count_of, nest) if count != math.inf)
    steps = emit.word(int(min(known, _MIN_RUN_TIME_STEPS)))
    for end in ends:
        steps = emit.arith("muli", steps, emit.to_word(end))
    return steps


def _is_better_rolled(copies: ir.OpView) -> bool:
    """Whether a loop over the copies holds loops of its own, or much code for each."""
    loops = find(copies, "tirx.for")
    if not all(map(_is_spread_out, loops)):
        return True
    unrolled = (
        math.prod(
            count_of(each) for each in _between(op, copies) if is_loop_of_kind(each, "unrolled")
        )
        for op in descendants(copies)
    )
    return sum(unrolled) > _MAX_OPS_IN_A_COPY


def _interleave(plan: _Plan) -> None:
    """Put a loop over groups of iterations before `outer`, which keeps those that are left."""
    outer, (begin, _, step) = plan.outer, plan.outer.operands
    values = constant_range(outer)
    if values is None:
        count = trip_count(outer)
        whole = emit.arith("subi", count, emit.arith("remui", count, plan.copies))
    else:
        whole = emit.word(length(values) // plan.copies * plan.copies)
    grouped = whole
    if plan.must_be_disjoint:
        whole = emit.select(all_disjoint(plan.must_be_disjoint), whole, 0)
    is_one_copied = not plan.as_lanes and len(plan.reductions) == 1
    if is_one_copied and (steps := _run_time_steps(plan.reductions[0], outer)) is not None:
        whole = emit.select(emit.compare("sge", steps, _MIN_RUN_TIME_STEPS), whole, 0)
    middle = emit.arith("addi", begin, emit.resize(whole, step.type))

    for reduction in plan.reductions:
        with ir.InsertionPoint.at_block_begin(body_of(reduction)):
            emit.op("gpu.barrier")
    group = outer.clone()
    once = no_unrolling()
    for barrier in [] if plan.as_lanes else find(group, "gpu.barrier"):
        # The copies already hide the loop's overhead, and unrolling them by guess only adds code.
        reduction = next(ancestors(barrier))
        if count_of(reduction) == math.inf and "annotations" not in reduction.attributes:
            reduction.attributes["annotations"] = emit.attribute(once)
    for barrier in find(outer, "gpu.barrier"):
        barrier.erase()
    copies = _Copies(plan)
    bounds = [begin, middle, emit.constant(step.type, plan.copies)]
    attributes = {"kind": outer.attributes["kind"], WHOLE_STEPS: True, "annotations": once}
    with emit.loop(bounds, attributes) as first:
        group.move_before(anchor := emit.index(0).owner)
        split_iterations(
            group, copies, copies.variables, lambda copy: emit.arith("addi", first, copy, nsw=True)
        )
        anchor.erase()
    for variable in copies.variables:
        each = variable.owner.owner
        if not plan.as_lanes and _is_better_rolled(each):
            each.attributes["kind"] = emit.attribute("serial")
            each.attributes["annotations"] = emit.attribute(once)
    if values is not None and length(values) % plan.copies == 0 and whole == grouped:
        outer.erase()
    else:
        outer.operands[0] = middle
        if values is not None and whole == grouped:
            outer.attributes["annotations"] = emit.attribute(once)


def _can_group(loop: ir.OpView) -> bool:
    is_counted = is_signed(loop) and types.bit_width(loop.operands[0].type) >= 32
    # A team's workers keep their shares, so that each can read what it wrote in an earlier loop.
    is_free = is_loop_of_kind(loop, "parallel") and enclosing_team(loop) is None
    in_turn = is_loop_of_kind(loop, "serial") or is_free
    in_threads = any(THREADS in around.attributes for around in ancestors(loop))
    is_ours = any(LANES in inner.attributes for inner in find(loop, "tirx.for"))
    return (
        is_counted and in_turn and constant_bounds(loop)[2] == 1 and not in_threads and not is_ours
    )


def _unsettled_loops(root: ir.OpView) -> list[ir.OpView]:
    loops = find(root, "tirx.for")
    settled = [loop for loop in loops if SETTLED in loop.attributes or LANES in loop.attributes]
    done = {inner for loop in settled for inner in (loop, *find(loop, "tirx.for"))}
    return [loop for loop in loops if loop not in done]


@register_pass("tirx-interleave-reductions", opt_level=2, nestable=True)
def interleave_reductions(module: ir.OpView, *, vector_bits: int = 256) -> None:
    """Run the float reductions of several iterations of a loop around them in one shared loop.

    Each reduction keeps its order, so no result changes. The iterations become vector lanes if all
    that their inner loops touch is then contiguous or common to them, and else unrolled copies.
    The innermost loop whose iterations are independent is taken. Tensors that may alias are tested
    at run time. Short reductions, those that already fill the CPU, and the loops that a team shares
    out are left alone.
    """
    loops = _unsettled_loops(module)
    chains = {loop: count for loop in loops if (count := _chains(loop, vector_bits))}
    candidates = {around for loop in chains for around in ancestors(loop)}
    plans = []
    for loop in loops:
        is_open = loop in candidates and _can_group(loop)
        if is_open and (plan := _Planner(loop, chains).plan(vector_bits)):
            plans.append(plan)
            candidates -= set(ancestors(loop))
    for plan in plans:
        with ir.InsertionPoint(plan.outer), plan.outer.location:
            _interleave(plan)
    if not all(plan.as_lanes for plan in plans):
        module.attributes[HAS_SCALAR_COPIES] = emit.attribute(True)
