"""Which accesses cannot race, and so need not be watched for it."""

import functools
from collections import defaultdict

from tirx_dialect import symbols
from tirx_dialect.analysis.memory import ALLOCATIONS, may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import enclosing, find, producer
from tirx_lowering.gpu.divergence import Divergence
from tirx_lowering.gpu.positions import axis_of, block_shape_of, scheduled_launches
from tirx_lowering.sanitizer.accesses import MemoryAccess, accesses_in
from tirx_lowering.sanitizer.origins import root_of
from tirx_lowering.sanitizer.ownership import owns_elements
from tirx_lowering.sanitizer.phases import Phases
from tirx_lowering.sanitizer.roots import regions_around


def _divergences(launch: ir.OpView) -> list[Divergence]:
    """What varies along each axis that has several threads."""
    positions = find(launch, "gpu.thread_id")
    return [
        Divergence(launch, [op.result for op in positions if axis_of(op) == axis])
        for axis, extent in enumerate(block_shape_of(launch))
        if extent != 1
    ]


class Races:
    def __init__(self, module: ir.OpView) -> None:
        self._functions = symbols.function_table(module)
        self._by_root, self._phases = functools.cache(self._group), functools.cache(Phases)
        self._rivals = functools.cache(self._accesses_that_may_reach)
        self._phases_of_writes = functools.cache(self._written_phases)
        self._is_contested = functools.cache(self._may_be_contested)
        self._along_axes = {launch: _divergences(launch) for launch in scheduled_launches(module)}

    def are_possible(self, access: MemoryAccess) -> bool:
        regions, root = regions_around(access.op), root_of(access.memory)
        if not regions:
            return False
        alloc = producer(root, *ALLOCATIONS)
        if alloc is not None and enclosing(alloc, "gpu.launch") is not None:
            written = self._phases_of_writes(regions[0], root)
            return self._phases(regions[0]).of(access.op) in written
        return self._by_root(regions[-1]) is None or self._is_contested(regions[-1], root)

    def is_repeated(self, write: MemoryAccess) -> bool:
        """S-TIR has all the threads along an axis run a block that the axis does not index."""
        launch = enclosing(write.op, "gpu.launch")
        along_axes = [] if launch is None else self._along_axes.get(launch, [])
        return bool(write.indices) and any(
            not any(map(along.varies, write.indices)) for along in along_axes
        )

    def _group(self, region: ir.OpView) -> dict[ir.Value, list[MemoryAccess]] | None:
        """None if the region calls a function of the module, which may touch anything."""
        callees = (self._functions[symbols.callee_name(op)] for op in find(region, "func.call"))
        if not all(map(symbols.is_declaration, callees)):
            return None
        grouped = defaultdict(list)
        for access in accesses_in(region):
            grouped[root_of(access.memory)].append(access)
        return grouped

    def _accesses_that_may_reach(self, region: ir.OpView, root: ir.Value) -> list[MemoryAccess]:
        grouped = self._by_root(region) or {}
        return [each for other in grouped if may_alias(root, other) for each in grouped[other]]

    def _written_phases(self, launch: ir.OpView, root: ir.Value) -> set[int]:
        phases = self._phases(launch)
        return {phases.of(access.op) for access in self._rivals(launch, root) if access.writes}

    def _may_be_contested(self, region: ir.OpView, root: ir.Value) -> bool:
        rivals = self._rivals(region, root)
        if not any(access.writes for access in rivals):
            return False
        is_flat = all(len(regions_around(access.op)) == 1 for access in rivals)
        return not (is_flat and owns_elements(region, rivals))
