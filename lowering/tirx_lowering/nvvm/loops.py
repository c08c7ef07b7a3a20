"""A kernel's loops: counting in 32 bits, and how far to unroll."""

from collections.abc import Iterable

from tirx_dialect import emit, types
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    as_dict,
    attribute_value,
    attributes_of,
    body_of,
    find,
    inline_body,
    name_of,
)
from tirx_lowering.core.allocations import static_bytes
from tirx_lowering.core.loops import last_step_may_wrap
from tirx_lowering.cpu.parallel import trip_count
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.gpu.positions import PER_BLOCK, PER_THREAD, is_shared
from tirx_lowering.nvvm.floats import LIBDEVICE_OPS
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_MAX_REGISTER_BYTES = 255 * 4
_LANES = ("tirx.ramp", "vector.broadcast")
_MAX_COPIES = 64
_COSTS = {
    **dict.fromkeys(("arith.constant", "scf.yield", "tirx.yield", "tirx.alloc", "tirx.view"), 0),
    **dict.fromkeys(("arith.divf", "math.sqrt", "tirx.math", *LIBDEVICE_OPS), 20),
    "math.rsqrt": 4,
}
"""Roughly the instructions that a copy of an op adds, where that is not one."""


@register_pass("tirx-hoist-positions")
def hoist_positions(module: ir.OpView) -> None:
    """Read a thread's position at the top of its kernel, so that a loop that asks can vectorize."""
    for launch in find(module, "gpu.launch"):
        for op in find(launch, *PER_THREAD, *PER_BLOCK):
            if op.parent != launch:
                op.move_before(body_of(launch).operations[0])


def _count_iterations(loop: ir.OpView) -> list[ir.Value] | None:
    begin, _, step = loop.operands
    if types.bit_width(begin.type) != 32 or not last_step_may_wrap(loop):
        return None
    bounds = [emit.constant(step.type, 0), trip_count(loop, 32), emit.constant(step.type, 1)]
    counting = emit.op("tirx.for", bounds, (), {**attributes_of(loop), "unsigned": True}, regions=1)
    block = emit.new_block(counting.regions[0], [step.type])
    with ir.InsertionPoint(block):
        variable = emit.arith("addi", begin, emit.arith("muli", block.arguments[0], step))
        inline_body(body_of(loop), emit.op("tirx.yield"), variable)
    return []


@register_pass("tirx-count-kernel-loops")
def count_kernel_loops(module: ir.OpView) -> None:
    """Make a kernel's 32-bit loop count its iterations, if its last step could wrap.

    `tirx-lower-loops` would give it a 64-bit variable, which doubles its cost on a GPU.
    """
    for launch in find(module, "gpu.launch"):
        apply_rules(launch, {"tirx.for": _count_iterations})


def _sources_of_indices(accesses: Iterable[ir.OpView]) -> set[ir.OpView]:
    """The arithmetic that computes the indices, and the loops whose variables it starts from."""
    pending, sources = [index for op in accesses for index in Access.of(op).indices], set()
    while pending:
        if isinstance(value := pending.pop(), ir.BlockArgument):
            sources.add(value.owner.owner)
        elif (op := value.owner) not in sources and (
            is_lanewise(name_of(op)) or name_of(op) in _LANES
        ):
            sources.add(op)
            pending += op.operands
    return sources


class _Unroller:
    def __init__(self, launch: ir.OpView, budget: int, register_budget: int) -> None:
        self._budget, self._register_budget = budget, register_budget
        small = {
            alloc.result
            for alloc in find(launch, "tirx.alloc")
            if not is_shared(alloc)
            if 0 < (static_bytes(alloc.result.type) or 0) <= _MAX_REGISTER_BYTES
        }
        accesses = find(launch, *LOADS, *STORES, "tirx.address_of")
        of_registers = [op for op in accesses if root_of(op.operands[0]) in small]
        self._for_registers = _sources_of_indices(of_registers)
        self._folding_away = {*of_registers, *_sources_of_indices(accesses)}

    def visit(self, op: ir.OpView) -> tuple[int, bool]:
        """An op's cost once it is unrolled, and whether a loop or a barrier is left in it."""
        name = name_of(op)
        blocks = [block for region in op.regions for block in region.blocks]
        inner = [self.visit(each) for block in blocks for each in block.operations]
        cost = sum(cost for cost, _ in inner)
        is_broken = any(broken for _, broken in inner) or name in ("gpu.barrier", "tirx.while")
        if name != "tirx.for":
            return cost + (0 if op in self._folding_away else _COSTS.get(name, 1)), is_broken
        copies, is_whole = self._choose(op, max(cost, 1), is_broken)
        return cost * copies, is_broken or not is_whole

    def _choose(self, loop: ir.OpView, cost: int, is_broken: bool) -> tuple[int, bool]:
        hints, values = as_dict(loop.attributes.get("annotations")), constant_range(loop)
        count = None if values is None else length(values)
        if attribute_value(hints, "tirx.disable_unroll"):
            return 1, False
        if count is not None:
            if loop in self._for_registers and count * cost <= self._register_budget:
                loop.attributes["kind"] = emit.attribute("unrolled")
            if loop.attributes["kind"].value == "unrolled" or count <= 1:
                return count, True
        if is_broken or "tirx.pragma_unroll" in hints:
            return 1, False
        most = min(self._budget // cost, _MAX_COPIES)
        if count is None:
            # A loop that only reads is a reduction, and usually long enough to fill more copies.
            wanted = 8 if self._folding_away.issuperset(find(loop, *STORES)) else 4
            copies = next((each for each in (wanted, 4) if 2 * each <= most), 1)
        else:
            # A loop that stays has half the budget, and its copies leave no remainder.
            even = (each for each in range(most // 2, 1, -1) if count % each == 0)
            copies = count if count <= most else next(even, 1)
        if copies > 1:
            loop.attributes["annotations"] = emit.attribute({**hints, "tirx.pragma_unroll": copies})
        return copies, copies == count


@register_pass("tirx-plan-kernel-unrolling")
def plan_kernel_unrolling(
    module: ir.OpView, *, budget: int = 768, register_budget: int = 4096
) -> None:
    """Choose how far to unroll each loop of a kernel, so that several loads are in flight at once.

    An innermost loop without barriers gets a `tirx.pragma_unroll` that keeps it within `budget`
    instructions. A constant loop whose variable indexes a small local tensor becomes unrolled, up
    to `register-budget`, since a GPU cannot index its registers. The author's own hints stand.
    """
    for launch in find(module, "gpu.launch"):
        _Unroller(launch, budget, register_budget).visit(launch)
