"""Taking barriers out of a branch that only some threads take."""

from tirx_dialect import emit
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import ancestors, body_of, name_of, terminator
from tirx_lowering.conditions import empty_branch
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.gpu.cells import Cell, results_through_cells
from tirx_lowering.gpu.host_values import can_trap
from tirx_lowering.gpu.positions import PER_BLOCK, PER_THREAD, has_barrier

_HARMLESS = (*VIEWS, *PER_BLOCK, *PER_THREAD, "tirx.alloc")


def _is_harmless(op: ir.OpView) -> bool:
    return name_of(op) in _HARMLESS or (is_lanewise(name_of(op)) and not can_trap(op))


def _pass_values_on(piece: ir.OpView) -> None:
    """Hand what a guarded piece computes to the later pieces that use it."""
    end = terminator(body_of(piece))
    for value in [result for op in body_of(piece).operations for result in op.results]:
        later = [(u.owner, u.operand_number) for u in value.uses if piece not in ancestors(u.owner)]
        if not later:
            continue
        with ir.InsertionPoint(piece):
            cell = Cell(value.type)
        with ir.InsertionPoint(end):
            cell.set(value)
        cell.read_for(later)


class _Guard:
    def __init__(self, condition: ir.Value) -> None:
        self._condition = condition
        self._guarded: set[ir.Value] = set()
        self.pieces: list[ir.OpView] = []

    def spread(self, block: ir.Block, anchor: ir.OpView) -> None:
        """Put a block's ops before `anchor`, with a guard around each run between barriers."""
        piece = None
        for op in list(block.operations)[:-1]:
            is_free = self._guarded.isdisjoint(op.operands)
            if name_of(op) == "gpu.barrier" or has_barrier(op):
                if not is_free or name_of(op) in ("scf.if", "tirx.while"):
                    raise CompileError.at(
                        op.location, "this needs a barrier, which only some threads would reach"
                    )
                op.move_before(anchor)
                piece = None
                for region in op.regions:
                    self.spread(region.blocks[0], terminator(region.blocks[0]))
            elif is_free and _is_harmless(op):
                op.move_before(anchor if piece is None else piece)
            else:
                if piece is None:
                    with ir.InsertionPoint(anchor):
                        self.pieces.append(piece := empty_branch(self._condition).parent.opview)
                op.move_before(terminator(body_of(piece)))
                self._guarded.update(op.results)


def lift_barriers(branch: ir.OpView) -> None:
    """Cut an `scf.if` at its barriers, which every thread then reaches. Inner ones come first."""
    with branch.location:
        if len(branch.results):
            branch = results_through_cells(branch)
        for side, region in enumerate(branch.regions):
            if len(region.blocks):
                with ir.InsertionPoint(branch):
                    guard = _Guard(emit.negate(branch.operands[0]) if side else branch.operands[0])
                guard.spread(region.blocks[0], branch)
                for piece in guard.pieces:
                    _pass_values_on(piece)
        branch.erase()
