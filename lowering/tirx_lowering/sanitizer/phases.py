"""Which of a kernel's ops may run with no barrier between them."""

from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, name_of
from tirx_lowering.gpu.positions import has_barrier


class Phases:
    """Two ops have the same phase if any path joins them without passing a barrier."""

    def __init__(self, launch: ir.OpView) -> None:
        self._merged_into: list[int] = []
        self._starts: dict[ir.OpView, int] = {}
        self._walk(body_of(launch), self._new())

    def of(self, op: ir.OpView) -> int:
        while op not in self._starts:
            op = op.parent.opview
        return self._find(self._starts[op])

    def _new(self) -> int:
        self._merged_into.append(len(self._merged_into))
        return self._merged_into[-1]

    def _find(self, phase: int) -> int:
        while self._merged_into[phase] != phase:
            phase = self._merged_into[phase]
        return phase

    def _walk(self, block: ir.Block, phase: int) -> int:
        for op in block.operations:
            self._starts[op] = phase
            if name_of(op) == "gpu.barrier":
                phase = self._new()
            elif has_barrier(op):
                # A body may be skipped or repeated, so its end meets its start.
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self._merged_into[self._find(self._walk(inner, phase))] = self._find(phase)
        return phase
