"""Which loops the optimiser may restructure, and how they nest."""

import contextlib
import math
from collections.abc import Collection, Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import AccessAnalysis
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import count_of, is_signed
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS
from tirx_dialect.ops.control import exit_target
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    constant_integer,
    count_ops,
    descendants,
    find,
    name_of,
    operations_below,
    terminator,
    users,
)
from tirx_lowering.addressing import Number
from tirx_lowering.analysis_cache import analysis_of
from tirx_lowering.copier import computation_of
from tirx_lowering.core.allocations import SCRATCH
from tirx_lowering.core.loops import SETTLED
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.cpu.widening import is_lanewise, may_trap

MAX_NEST_OPS = 4000
"""A larger nest is left alone, so that compile time stays in proportion to the program."""
ASSUMED_COUNT = 256
"""How many iterations a loop of unknown length is planned for."""

AS_WRITTEN = "tirx.as_written"
"""On a loop that only LLVM may optimise."""

DIVERGENT = ("tirx.while", "tirx.break", "tirx.continue")
"""The ops with which iterations take different numbers of steps."""

_FUNCTION_SIZE = 32
_FREE = ("arith.constant", "arith.index_cast", "scf.yield", "tirx.alloc", "tirx.yield")
_PLAIN = frozenset(
    (
        *(*VIEWS, "memref.dim", "scf.if", "scf.yield"),
        *("tirx.alloc", "tirx.for", "tirx.load", "tirx.store", "tirx.yield"),
    )
)
# Threads share out what is inside these, and meet at barriers there.
_SHARED_OUT = ("gpu.launch", "tirx.parallel_launch")


def _is_plain(op: ir.Operation, name: str) -> bool:
    if name == "tirx.for":
        return bool(op.attributes["kind"].value != "vectorized")
    if name == "tirx.load":
        return not isinstance(op.result.type, ir.VectorType)
    if name == "tirx.store":
        return not isinstance(op.operands[1].type, ir.VectorType)
    return name in _PLAIN or is_lanewise(name)


def _is_counted(loop: ir.OpView) -> bool:
    is_wide = is_signed(loop) and types.bit_width(loop.operands[0].type) >= 32
    return is_wide and loop.attributes["kind"].value in ("serial", "parallel")


class _Survey:
    """The loops below an op, and what in them is more than plain scalar code."""

    def __init__(self, root: ir.OpView) -> None:
        self.accesses = AccessAnalysis()
        self.dependences: dict[ir.OpView, Dependences] = {}
        self.chains: dict[ir.OpView, list[ir.OpView]] = {}
        loops = find(root, "tirx.for")
        self.closed: dict[ir.OpView, ir.OpView] = {}
        self.unusual: list[tuple[ir.OpView, str]] = []
        for op in reversed([*loops, *find(root, *_SHARED_OUT)] if loops else []):
            if op not in self.closed and _hides(op):
                self.closed |= dict.fromkeys([op, *find(op, "tirx.for")], op)
        surveyed = set(self.closed)
        for loop in reversed(loops):
            if loop not in surveyed:
                surveyed.update(self._survey(loop))
        counted = [loop for loop in loops if loop not in self.closed and _is_counted(loop)]
        self.steps = {loop: constant_integer(loop.operands[2]) for loop in counted}

    def _survey(self, outermost: ir.OpView) -> list[ir.OpView]:
        ops, loops = operations_below(outermost), [outermost]
        for op in ops:
            if (name := op.name) == "tirx.for":
                loops.append(op.opview)
            if not _is_plain(op, name):
                self.unusual.append((op.opview, SCRATCH if SCRATCH in op.attributes else name))
        if len(ops) > MAX_NEST_OPS:
            self.closed |= {op: op for op in loops if count_ops(op) > MAX_NEST_OPS}
        return loops


def _hides(op: ir.OpView) -> bool:
    if name_of(op) != "tirx.for" or SETTLED in op.attributes or AS_WRITTEN in op.attributes:
        return True
    return bool(op.attributes["kind"].value == "vectorized")


class Nests:
    """The open loops below an op: counted loops of scalar code whose only effects are stores.

    All that it tells holds until those loops are edited.
    """

    def __init__(
        self,
        root: ir.OpView,
        also: Collection[str] = (),
        *,
        any_step: bool = False,
        is_edited: bool = False,
    ) -> None:
        """An open loop may hold ops named in `also` too. `is_edited` is about the running pass."""
        survey = _Survey(root) if is_edited else analysis_of(root, _Survey)
        self.accesses, self._dependences = survey.accesses, survey.dependences
        self.obstacles = dict(survey.closed)
        """For each loop that is not open, an op that is the reason."""
        blocked: set[ir.OpView] = set()
        for op, name in survey.unusual:
            for outer in () if name in also else ancestors(op):
                if outer in blocked:
                    break
                blocked.add(outer)
                self.obstacles.setdefault(outer, op)
        self.loops = [
            loop
            for loop, step in survey.steps.items()
            if loop not in self.obstacles and (step == 1 or (any_step and (step or 0) > 0))
        ]
        """Inner ones first."""
        self._open = set(self.loops)
        self._chains: dict[ir.OpView, list[ir.OpView]] = {} if also or any_step else survey.chains

    def forget(self) -> None:
        """Drop what is known of accesses, after an edit that left every loop in place."""
        self.accesses, self._dependences, self._chains = AccessAnalysis(), {}, {}

    def __contains__(self, op: ir.OpView) -> bool:
        return op in self._open

    def of(self, loop: ir.OpView) -> Dependences:
        if (known := self._dependences.get(loop)) is None:
            known = self._dependences[loop] = Dependences(loop, self.accesses)
        return known

    def is_independent(self, op: ir.OpView) -> bool:
        return op in self._open and self.of(op).is_independent

    def can_precede(self, value: ir.Value, loop: ir.OpView) -> bool:
        """Whether a value can be computed before a loop, even one whose iterations never would."""
        return not self.of(loop).varies(value) and not any(
            any(map(may_trap, [op, *descendants(op)]))
            or not all(map(self.accesses.is_in_bounds, self.accesses.touches(op)))
            for op in computation_of(value, loop)
        )

    def chain(self, outer: ir.OpView) -> list[ir.OpView]:
        """An open loop and those perfectly nested in it, whose bounds it does not change."""
        if outer in self._chains:
            return list(self._chains[outer])
        loops, dependences = [outer], self.of(outer)
        while len(inner := statements(loops[-1])) == 1 and inner[0] in self._open:
            beside = [
                op for op in body_of(loops[-1]).operations if name_of(op) in (*LOADS, "scf.if")
            ]
            if not all(self.can_precede(bound, outer) for bound in inner[0].operands) or not all(
                dependences.is_recomputable(result) for op in beside for result in op.results
            ):
                break
            loops += inner
        self._chains[outer] = list(loops)
        return loops

    def chains(self) -> list[list[ir.OpView]]:
        """Each open loop in one chain, as long as can be. Outer chains come first."""
        found, seen = [], set[ir.OpView]()
        for loop in reversed(self.loops):
            if loop not in seen:
                found.append(self.chain(loop))
                seen.update(found[-1])
        return found

    def band_ending(self, chain: Sequence[ir.OpView]) -> list[ir.OpView]:
        """The independent loops at the inner end of a chain."""
        count = next(
            (n for n, loop in enumerate(reversed(chain)) if not self.is_independent(loop)),
            len(chain),
        )
        return list(chain[len(chain) - count :])


def is_value(op: ir.OpView) -> bool:
    """Whether an op of an open loop only gives a value, perhaps one that it loads."""
    if not len(op.results):
        return False
    if (name := name_of(op)) == "scf.if":
        inner = (each for region in op.regions for block in region for each in list(block)[:-1])
        return all(map(is_value, inner))
    return is_lanewise(name) or name in (*LOADS, *VIEWS, "memref.dim")


def statements(loop: ir.OpView) -> list[ir.OpView]:
    """The ops of a loop's body that do more than give a value."""
    return [op for op in list(body_of(loop).operations)[:-1] if not is_value(op)]


def sole_branch(loop: ir.OpView) -> ir.OpView | None:
    """The `scf.if` that is a loop's only statement, if there is one."""
    body = statements(loop)
    return body[0] if list(map(name_of, body)) == ["scf.if"] else None


def is_exited(loop: ir.OpView) -> bool:
    """Whether a `break` or a `continue` inside a loop acts on that loop itself."""
    return any(exit_target(op) == loop for op in find(loop, "tirx.break", "tirx.continue"))


def variable_of(loop: ir.OpView) -> ir.Value:
    return body_of(loop).arguments[0]


def size_of(op: ir.OpView) -> int:
    """About how many instructions an op with no regions becomes."""
    return _FUNCTION_SIZE if (name := name_of(op)) in INEXACT_FUNCTIONS else name not in _FREE


def likely_count(loop: ir.OpView) -> int:
    return ASSUMED_COUNT if (count := count_of(loop)) == math.inf else int(count)


def steps_of(loop: ir.OpView) -> int:
    """About how often the innermost code of a loop runs."""
    inner = [op for op in find(loop, "tirx.for") if next(_loops_around(op)) == loop]
    return likely_count(loop) * max(1, sum(map(steps_of, inner)))


def _loops_around(op: ir.OpView) -> Iterator[ir.OpView]:
    return (outer for outer in ancestors(op) if name_of(outer) == "tirx.for")


def holder_in(op: ir.OpView, block: ir.Block) -> ir.OpView:
    """The op of a block that is, or holds, `op`."""
    while op.operation.block != block:
        op = op.operation.parent.opview
    return op


def is_cell(tensor: ir.Value) -> bool:
    """Whether a tensor is an allocation of one element, which is only loaded and stored."""
    if not isinstance(tensor, ir.OpResult) or list(getattr(tensor.type, "shape", ())) != [1]:
        return False
    return name_of(tensor.owner) == "tirx.alloc" and is_only_indexed(tensor)


def is_only_indexed(tensor: ir.Value) -> bool:
    """Whether an allocation has only loads and stores, and no branch leads from one to another."""
    return len(tensor.owner.operation.block.region.blocks) == 1 and all(
        name_of(user) in ("tirx.load", "tirx.store") for user in users(tensor)
    )


def under_test(op: ir.OpView, condition: ir.Value) -> None:
    """Move an op into a new `scf.if`."""
    with emit.if_then(condition):
        block = ir.InsertionPoint.current.block
    op.move_before(terminator(block))


def as_type(number: Number, type_: ir.Type) -> ir.Value:
    return emit.constant(type_, number) if isinstance(number, int) else emit.resize(number, type_)


@contextlib.contextmanager
def counting(
    count: Number, type_: ir.Type, step: int = 1, attributes: emit.Attributes | None = None
) -> Iterator[ir.Value]:
    """Build the body of a loop from zero, which is serial unless its attributes say otherwise."""
    bounds = [as_type(number, type_) for number in (0, count, step)]
    with emit.loop(bounds, {"kind": "serial", **(attributes or {})}) as variable:
        yield variable
