"""Which values and which control flow of a kernel may differ from thread to thread."""

from collections.abc import Iterable

from tirx_dialect.bindings import ir
from tirx_dialect.ops.warps import WARP_OPS
from tirx_dialect.traversal import (
    ancestors,
    descendants,
    find,
    is_defined_in,
    name_of,
    producer,
    users,
)
from tirx_lowering.gpu.effects import effects_on_operands
from tirx_lowering.gpu.positions import (
    axis_of,
    block_shape_of,
    is_shared,
    scope_of_alloc,
)

_OWN_RESULTS = (*WARP_OPS, "gpu.lane_id", "llvm.atomicrmw", "llvm.cmpxchg", "llvm.inline_asm")


class Divergence:
    """Follows what depends on some `sources`, through a thread's own tensors too."""

    def __init__(self, launch: ir.OpView, sources: Iterable[ir.Value]) -> None:
        self._launch = launch
        self._values: set[ir.Value] = set()
        self._dividing: set[ir.OpView] = set()
        self._reached: set[ir.OpView] = set()
        self._pending = list(sources)
        while self._pending:
            if (value := self._pending.pop()) not in self._values:
                self._values.add(value)
                for user in users(value):
                    self._follow(user)

    @staticmethod
    def of_threads(launch: ir.OpView) -> "Divergence":
        shape = block_shape_of(launch)
        ops = [op for op in find(launch, "gpu.thread_id") if shape[axis_of(op)] != 1]
        return Divergence(
            launch, (v for op in ops + find(launch, *_OWN_RESULTS) for v in op.results)
        )

    def varies(self, value: ir.Value) -> bool:
        return value in self._values

    def divides(self, op: ir.OpView) -> bool:
        """Whether threads that reach a branch or a loop together may take different ways in it."""
        return op in self._dividing

    def reaches_into(self, op: ir.OpView) -> bool:
        """Whether any op inside `op` uses a value that varies."""
        return op in self._reached

    def _follow(self, op: ir.OpView) -> None:
        for outer in ancestors(op):
            if outer in self._reached:
                break
            self._reached.add(outer)
        is_yield = name_of(op) in ("scf.yield", "tirx.yield")
        op = op.parent.opview if is_yield else op
        self._pending += op.results
        if is_yield and name_of(op) != "tirx.while":
            return
        self._note_writes(op)
        if len(op.regions) and op not in self._dividing:
            self._dividing.add(op)
            blocks = [block for region in op.regions for block in region.blocks]
            self._pending += [argument for block in blocks for argument in block.arguments]
            for inner in descendants(op):
                self._note_writes(inner)

    def _note_writes(self, op: ir.OpView) -> None:
        for effect in effects_on_operands(op):
            if effect.writes and self._is_private(effect.root):
                self._pending.append(effect.root)

    def _is_private(self, root: ir.Value) -> bool:
        if (alloc := producer(root, "tirx.alloc")) is None or is_shared(alloc):
            return False
        is_global = scope_of_alloc(alloc) == "global"
        return not is_global or is_defined_in(root, self._launch)
