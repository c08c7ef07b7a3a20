"""Giving kernels the shape symbols of their tensors, in place of 64-bit sizes."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import find, follows, name_of, users
from tirx_lowering.registry import register_pass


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
        for user in users(tensor):
            if name_of(user) in (*LOADS, *STORES, "tirx.address_of") and follows(user, expect):
                user.operands[0] = view
