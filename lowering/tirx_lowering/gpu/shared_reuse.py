"""Letting dynamic shared tensors that are never needed together have the same memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import ancestors, find, name_of, terminator
from tirx_lowering.core.allocations import alignment_of, static_bytes
from tirx_lowering.gpu.cells import common_block, holders
from tirx_lowering.gpu.divergence import Divergence
from tirx_lowering.gpu.effects import accesses_through_views, address_escapes
from tirx_lowering.gpu.positions import (
    scheduled_launches,
    scope_of_alloc,
    use_position_ops,
)
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace


@dataclass
class _Tenant:
    """A tensor, and the statements of one block from its first use to its last."""

    alloc: ir.OpView
    size: int
    first: int
    last: int
    offset: int = 0

    def lives_with(self, other: "_Tenant") -> bool:
        return self.first <= other.last and other.first <= self.last

    def overlaps(self, other: "_Tenant") -> bool:
        return self.offset < other.offset + other.size and other.offset < self.offset + self.size


def _tenants(allocs: Sequence[ir.OpView], block: ir.Block) -> list[_Tenant]:
    places = {op: place for place, op in enumerate(block.operations)}
    tenants = []
    for alloc in allocs:
        uses = accesses_through_views(alloc.result) or [alloc]
        used = [places[holders(use)[block]] for use in uses]
        # Nothing says when a copy in flight, or the holder of an address, has finished with it.
        is_open = address_escapes(alloc.result) or any(
            name_of(outer) == "tirx.async_copy_scope" for use in uses for outer in ancestors(use)
        )
        size = static_bytes(alloc.result.type) or 0
        tenants.append(_Tenant(alloc, size, min(used), len(places) if is_open else max(used)))
    return tenants


def _place(tenants: Sequence[_Tenant]) -> int:
    """Give each tensor, largest first, the lowest offset that is free. Gives the total size."""
    placed: list[_Tenant] = []
    for tenant in sorted(tenants, key=lambda each: -each.size):
        for other in sorted(filter(tenant.lives_with, placed), key=lambda each: each.offset):
            if tenant.overlaps(other):
                end = other.offset + other.size
                tenant.offset = end + -end % alignment_of(tenant.alloc)
        placed.append(tenant)
    return max(tenant.offset + tenant.size for tenant in tenants)


def _separate(tenants: Sequence[_Tenant], block: ir.Block, repeats: bool) -> None:
    """Have a barrier between each tensor's last use and the first of the next in its place."""
    ops = list(block.operations)
    # A barrier at `place` is just before `ops[place]`.
    barriers = {place for place, op in enumerate(ops) if name_of(op) == "gpu.barrier"}
    added = [len(ops) - 1] * repeats
    for later in sorted(tenants, key=lambda each: each.first):
        ends = [each.last for each in tenants if each.last < later.first and each.overlaps(later)]
        if ends and not any(max(ends) < place <= later.first for place in (*barriers, *added)):
            added.append(later.first)
    for place in added:
        with ir.InsertionPoint(ops[place]):
            emit.op("gpu.barrier")


def _merge(launch: ir.OpView, allocs: Sequence[ir.OpView]) -> None:
    block = common_block(allocs)
    tenants = _tenants(allocs, block)
    if (total := _place(tenants)) >= sum(tenant.size for tenant in tenants):
        return
    outer = [op for op in ancestors(terminator(block)) if launch in ancestors(op)]
    divergence = Divergence.of_threads(launch)
    if any(divergence.divides(op) or name_of(op) == "tirx.manual_sync" for op in outer):
        return
    _separate(tenants, block, repeats=any(name_of(op) in LOOPS for op in outer))
    with ir.InsertionPoint.at_block_begin(block):
        labels = {"scope": "shared.dyn", "alignment": max(map(alignment_of, allocs))}
        pool = emit.value("tirx.alloc", (), types.memref(types.integer(8), [total]), labels)
    for tenant in tenants:
        with ir.InsertionPoint(tenant.alloc), tenant.alloc.location:
            view_instead(tenant.alloc, pool, tenant.offset)


def view_instead(alloc: ir.OpView, pool: ir.Value, offset: ir.Value | int) -> None:
    """Replace an allocation by a view of a tensor of bytes."""
    start = emit.offset_pointer(emit.value("tirx.data_pointer", [pool], types.pointer()), offset)
    replace(alloc, [emit.value("tirx.view", [start, *alloc.operands], alloc.result.type)])


@register_pass("tirx-merge-shared-memory", nestable=True)
def merge_shared_memory(module: ir.OpView) -> None:
    """In S-TIR kernels, overlay the `shared.dyn` tensors of constant size that are used in turn.

    They become views of one tensor, if that saves memory, and a barrier comes between two that
    have bytes in common.
    """
    for launch in scheduled_launches(module):
        with launch.location:
            use_position_ops(launch)
        allocs = [
            alloc
            for alloc in find(launch, "tirx.alloc")
            if scope_of_alloc(alloc) == "shared.dyn" and not len(alloc.operands)
        ]
        if len(allocs) > 1:
            with launch.location:
                _merge(launch, allocs)
