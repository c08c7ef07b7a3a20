"""Giving kernels the shape symbols of their tensors, in place of 64-bit sizes."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import ancestors, find, name_of
from tirx_lowering.registry import register_pass


def _follows(op: ir.OpView, earlier: ir.OpView) -> bool:
    block = earlier.operation.block
    beside = (each for each in (op, *ancestors(op)) if each.operation.parent == earlier.parent)
    holder = next(beside, None)
    if holder is None or holder.operation.block != block:
        return False
    return bool(earlier.operation.is_before_in_block(holder.operation))


@register_pass("tirx-view-expected-shapes")
def view_expected_shapes(module: ir.OpView) -> None:
    """After a `tirx.expect`, access its tensor through a view that has the expected sizes.

    Tensors then share their symbols, which stay 32-bit, and a size such as `4 * n` shows that each
    row is aligned.
    """
    for expect in find(module, "tirx.expect"):
        tensor, *geometry = expect.operands
        with ir.InsertionPoint.after(expect), expect.location:
            start = emit.value("tirx.data_pointer", [tensor], types.pointer())
            view = emit.value("tirx.view", [start, *geometry], tensor.type)
        for user in [use.owner for use in tensor.uses]:
            if name_of(user) in (*LOADS, *STORES, "tirx.address_of") and _follows(user, expect):
                user.operands[0] = view
