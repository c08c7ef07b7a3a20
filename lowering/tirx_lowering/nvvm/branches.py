"""Keeping a kernel's short branches short."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, find, producer
from tirx_lowering.nvvm.intrinsics import COPY_PREDICATE
from tirx_lowering.registry import register_pass

_EQUALITIES = (0, 1)


def _tested_thread_index(condition: ir.Value) -> ir.Value | None:
    """The thread index that a condition compares with a constant, for equality."""
    test = producer(condition, "arith.cmpi")
    if test is None or test.attributes["predicate"].value not in _EQUALITIES:
        return None
    index, other = test.operands
    while cast := producer(index, "arith.index_cast", "arith.index_castui", "arith.extsi"):
        index = cast.operands[0]
    is_position = producer(index, "gpu.thread_id", "gpu.lane_id") is not None
    return index if is_position and constant_integer(other) is not None else None


@register_pass("tirx-keep-branches-apart")
def keep_branches_apart(module: ir.OpView) -> None:
    """Hide from LLVM a branch's test of a thread index that an earlier one beside it also tests.

    LLVM would merge them into a switch, whose cases wait for their loads one after another. Left
    apart, they become predicated instructions, and the loads of a tile's edges all overlap.
    """
    for launch in find(module, "gpu.launch"):
        first_tests: dict[tuple[ir.Block, ir.Value], ir.Value] = {}
        for branch in find(launch, "scf.if"):
            condition = branch.operands[0]
            if (index := _tested_thread_index(condition)) is None:
                continue
            if first_tests.setdefault((branch.operation.block, index), condition) != condition:
                attributes = {"asm_string": COPY_PREDICATE, "constraints": "=b,b"}
                with ir.InsertionPoint(branch), branch.location:
                    hidden = emit.value("llvm.inline_asm", [condition], condition.type, attributes)
                branch.operands[0] = hidden
