"""Testing a condition once before a loop, instead of in each iteration."""

from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_range, is_signed
from tirx_dialect.analysis.memory import VIEWS, may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import (
    body_of,
    count_ops,
    descendants,
    enclosing,
    find,
    inline_body,
    is_defined_in,
    move_before,
    name_of,
    producer,
    terminator,
)
from tirx_lowering.registry import ON_REQUEST, register_pass
from tirx_lowering.rewriting import replace

_READS = (*LOADS, "memref.load")
_WRITES = (*STORES, "memref.store")
_STRUCTURE = ("scf.for", "scf.if", "scf.yield", "tirx.alloc", "tirx.for", "tirx.yield")
_VALUES = (
    *(*VIEWS, "memref.dim", "tirx.floormod", "tirx.math", "tirx.ramp"),
    *("vector.broadcast", "vector.extract", "vector.from_elements", "vector.shuffle"),
)
_MAY_NOT_FINISH = ("tirx.assert", "tirx.break", "tirx.continue", "tirx.return", "tirx.while")
_THREADED = ("gpu.func", "gpu.launch", "tirx.device_entry", "tirx.launch_thread")
_SHARED_OUT = (*_THREADED, "tirx.parallel_launch")
_ALWAYS_DEFINED = (
    *("arith.addi", "arith.andi", "arith.cmpf", "arith.cmpi", "arith.constant", "arith.extsi"),
    *("arith.extui", "arith.index_cast", "arith.maxsi", "arith.maxui", "arith.minsi"),
    *("arith.minui", "arith.muli", "arith.ori", "arith.select", "arith.subi", "arith.trunci"),
    "arith.xori",
)


def _computes_a_value(op: ir.OpView) -> bool:
    return name_of(op).startswith(("arith.", "math.")) or name_of(op) in _VALUES


def _finishes(op: ir.OpView) -> bool:
    """Whether an op, its regions aside, hands on to the next and has only effects that we know."""
    return _computes_a_value(op) or name_of(op) in (*_READS, *_WRITES, *_STRUCTURE)


def _is_always_defined(op: ir.OpView) -> bool:
    """Whether an op neither traps nor gives poison, whatever its operands are."""
    flags = (op.attributes.get(name) for name in ("overflowFlags", "fastmath"))
    has_flags = any(flag is not None and "<none>" not in str(flag) for flag in flags)
    return name_of(op) in _ALWAYS_DEFINED and not has_flags and "nonNeg" not in op.attributes


class _Loop:
    def __init__(self, op: ir.OpView) -> None:
        self.op = op
        self.inside = descendants(op)
        self.is_understood = all(_finishes(o) or name_of(o) in _MAY_NOT_FINISH for o in self.inside)
        self._stored = [
            o.operands[name_of(o) == "memref.store"] for o in self.inside if name_of(o) in _WRITES
        ]
        self._reached = set()
        """The ops that run whenever the loop has an iteration."""
        for inner in body_of(op).operations:
            self._reached.add(inner)
            if not all(map(_finishes, (inner, *descendants(inner)))):
                break

    def may_be_copied(self) -> bool:
        """Threads must meet at the same barrier, and a launch must stay one launch."""
        if self.is_understood:
            return True
        is_launch = bool(find(self.op, *_THREADED))
        return not is_launch and enclosing(self.op, *_SHARED_OUT) is None and not self._is_helper()

    def _is_helper(self) -> bool:
        """A kernel may call a private function, which then runs on its threads."""
        function = enclosing(self.op, "func.func")
        return function is None or "sym_visibility" in function.attributes

    def _reads_one_value(self, load: ir.OpView) -> bool:
        if not self.is_understood or enclosing(self.op, *_SHARED_OUT) is not None:
            return False
        return not any(may_alias(load.operands[0], tensor) for tensor in self._stored)

    def _may_move(self, op: ir.OpView) -> bool:
        if _is_always_defined(op):
            return True
        if op not in self._reached:
            return False
        return _computes_a_value(op) or (name_of(op) in _READS and self._reads_one_value(op))

    def ops_to_hoist(self, branch: ir.OpView) -> list[ir.OpView] | None:
        """The loop's ops that compute a branch's condition; None if it cannot be tested early."""
        needed, pending = set(), [branch.operands[0]]
        while pending:
            if not is_defined_in(value := pending.pop(), self.op):
                continue
            if isinstance(value, ir.BlockArgument) or not self._may_move(value.owner):
                return None
            if value.owner not in needed:
                needed.add(value.owner)
                pending += value.owner.operands
        # What may be poison is harmless until something branches on it.
        is_defined = all(_is_always_defined(op) or name_of(op) in _READS for op in needed)
        if not is_defined and branch not in self._reached:
            return None
        return [op for op in self.inside if op in needed]


def _new_branch(loop: ir.OpView, condition: ir.Value) -> ir.OpView:
    """An `scf.if` with two empty blocks, which takes over the loop's results."""
    branch = emit.op("scf.if", [condition], loop.results.types, regions=2)
    for old, new in zip(loop.results, branch.results, strict=True):
        old.replace_all_uses_with(new)
    for region in branch.regions:
        emit.new_block(region)
    return branch


def _guard_against_zero_trips(loop: ir.OpView) -> None:
    begin, end, _, *initial = loop.operands
    with ir.InsertionPoint(loop):
        guard = _new_branch(loop, emit.compare("slt" if is_signed(loop) else "ult", begin, end))
    for region, values in enumerate((list(loop.results), initial)):
        with ir.InsertionPoint(body_of(guard, region)):
            emit.op("scf.yield", values)
    loop.move_before(terminator(body_of(guard)))


def _assume(loop: ir.OpView, condition: ir.Value, region: int) -> None:
    """Replace each branch on `condition` by one of its regions."""
    for branch in [op for op in find(loop, "scf.if") if op.operands[0] == condition]:
        blocks = branch.regions[region].blocks
        replace(branch, inline_body(blocks[0], branch) if len(blocks) else [])


def _does_nothing(loop: ir.OpView) -> bool:
    *ops, _ = body_of(loop).operations
    return not len(loop.results) and all(_computes_a_value(o) or name_of(o) in _READS for o in ops)


def _split_on(loop: ir.OpView, condition: ir.Value) -> list[ir.OpView]:
    """Replace a loop by a branch between two copies of it, and give those that do something."""
    with ir.InsertionPoint(loop):
        branch = _new_branch(loop, condition)
    copies = []
    for region in range(2):
        with ir.InsertionPoint(body_of(branch, region)):
            copy = loop.clone()
            emit.op("scf.yield", list(copy.results))
        _assume(copy, condition, region)
        if _does_nothing(copy):
            copy.erase()
        else:
            copies.append(copy)
    loop.erase()
    return copies


def _hoist_one(loop: _Loop, branches: Sequence[ir.OpView]) -> list[ir.OpView] | None:
    for branch in reversed(branches):
        condition = branch.operands[0]
        if producer(condition, "arith.constant") or (ops := loop.ops_to_hoist(branch)) is None:
            continue
        with branch.location:
            if not all(map(_is_always_defined, ops)) and not constant_range(loop.op):
                _guard_against_zero_trips(loop.op)
            move_before(ops, loop.op)
            return _split_on(loop.op, condition)
    return None


def hoist_branch(loop: ir.OpView, branch: ir.OpView) -> bool:
    """Do as `tirx-hoist-conditions` does for one branch. False if its condition cannot move."""
    return _hoist_one(_Loop(loop), [branch]) is not None


@register_pass("tirx-hoist-conditions", opt_level=ON_REQUEST, nestable=True)
def hoist_conditions(root: ir.OpView, *, max_ops: int = 4096) -> None:
    """Test a loop-invariant `scf.if` condition once, and choose between two copies of the loop.

    This applies to `tirx.for` and `scf.for`. A condition that loads, or that may trap, moves only
    if the first iteration is sure to compute it and nothing in the loop can change it; it is then
    computed only if the loop has an iteration. The copies of one loop, with those of the loops
    around it, come to at most `max-ops` ops.
    """
    for original in find(root, "tirx.for", "scf.for"):
        pending, size = [original], count_ops(original)
        while pending:
            loop = _Loop(pending.pop())
            fits = size + len(loop.inside) <= max_ops
            branches = find(loop.op, "scf.if") if fits and loop.may_be_copied() else []
            if (copies := _hoist_one(loop, branches)) is not None:
                size += len(loop.inside)
                pending += copies
