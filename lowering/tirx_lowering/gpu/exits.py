"""Replacing a kernel's early exits by flags."""

import functools
from collections import defaultdict

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import exit_target
from tirx_dialect.ops.warps import FRAGMENT_OPS, WARP_OPS
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    find,
    name_of,
)
from tirx_lowering.core.exits import FunctionExits
from tirx_lowering.gpu.cells import Cell, for_to_while
from tirx_lowering.gpu.intrinsics import EXIT
from tirx_lowering.gpu.positions import use_position_ops
from tirx_lowering.gpu.virtual_threads import (
    end_virtual_threads_alone,
    refuse_returns_beside_warp_ops,
)
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

MAX_EXITS_ON_A_PATH = 64
_EXITS = ("tirx.break", "tirx.continue", "tirx.return")


def _end_thread_instead(launch: ir.OpView, op: ir.OpView) -> list[ir.Value] | None:
    if launch in ancestors(exit_target(op)):
        return None
    if name_of(op) != "tirx.return":
        raise CompileError.here("a thread cannot leave a loop of the host")
    return list(emit.op("tirx.thread_return").results)


def _check_exit_depth(launch: ir.OpView) -> None:
    """What follows an exit moves into a guard, and later passes recurse into each of those."""
    guarded: dict[ir.Block, set[ir.OpView]] = defaultdict(set)
    for op in find(launch, *_EXITS, "tirx.thread_return"):
        target = launch if name_of(op) == "tirx.thread_return" else exit_target(op)
        path = [op, *ancestors(op)]
        for step in path[: path.index(target)]:
            guarded[step.operation.block].add(step)
        earlier = [guarded[step.operation.block] - {step} for step in path[: path.index(launch)]]
        if sum(map(len, earlier)) >= MAX_EXITS_ON_A_PATH:
            raise CompileError.at(
                op.location, f"a kernel can pass at most {MAX_EXITS_ON_A_PATH} exits on one path"
            )


def _exit_at_returns(launch: ir.OpView) -> None:
    """A GPU waits for a thread that has only raised a flag and is still skipping code."""
    if not find(launch, *WARP_OPS, *FRAGMENT_OPS, "gpu.barrier", "llvm.inline_asm"):
        return
    # LLVM's own intrinsic for this does not read memory, so the stores before it could be dropped.
    attributes = {"asm_string": EXIT, "constraints": "~{memory}", "has_side_effects": True}
    for op in find(launch, "tirx.thread_return"):
        with ir.InsertionPoint(op), op.location:
            emit.op("llvm.inline_asm", (), (), attributes)


def _lower_exits(launch: ir.OpView) -> None:
    _check_exit_depth(launch)
    cells: list[Cell] = []

    def new_cell(type_: ir.Type) -> Cell:
        with ir.InsertionPoint.at_block_begin(body_of(launch)):
            cells.append(Cell(type_))
        return cells[-1]

    FunctionExits(launch, new_cell, for_to_while).lower()
    # Each virtual thread needs flags of its own, and few flags need to outlive a barrier.
    for cell in cells:
        cell.move_to_first_use()


def _run_in_order(loop: ir.OpView) -> None:
    if loop.attributes["kind"].value == "parallel":
        loop.attributes["kind"] = emit.attribute("serial")


@register_pass("tirx-lower-kernel-exits", nestable=True)
def lower_kernel_exits(module: ir.OpView, *, real_warps: bool = False) -> None:
    """Replace the early exits in each kernel by flags, as `tirx-lower-exits` does for functions.

    `tirx.thread_return`, and a `tirx.return` from the host function, end only the thread. The flags
    are private tensors and the loops stay tirx loops. A parallel loop in a kernel becomes serial.
    A virtual thread that returns lets the others finish. With `real-warps`, as on a GPU, it may not
    return if it has warp ops, and a real thread that others could wait for also runs PTX's `exit`.
    Over 64 exits on one path are refused.
    """
    for launch in find(module, "gpu.launch"):
        with launch.location:
            use_position_ops(launch)
            rules = dict.fromkeys(_EXITS, functools.partial(_end_thread_instead, launch))
            apply_rules(launch, {**rules, "tirx.for": _run_in_order})
            if real_warps:
                refuse_returns_beside_warp_ops(launch)
            end_virtual_threads_alone(launch)
            if real_warps:
                _exit_at_returns(launch)
            _lower_exits(launch)
