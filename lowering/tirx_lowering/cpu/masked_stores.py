"""Keeping masked stores away from a fault in LLVM 22's AVX-512 back end."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find
from tirx_lowering.registry import register_pass


@register_pass("tirx-protect-masked-stores", nestable=True)
def protect_masked_stores(module: ir.OpView) -> None:
    """Give the narrow integers of each masked store a second use, which emits no code.

    LLVM merges a truncation that has one use into the store. If the mask then turns out to have one
    lane set, it writes that lane at the width before truncation, over the next elements.
    """
    for store in find(module, "vector.maskedstore"):
        stored = store.operands[-1]
        if types.is_integer(scalar := stored.type.element_type) and types.bit_width(scalar) < 64:
            attributes = {
                "intrin": "llvm.fake.use",
                "op_bundle_sizes": ir.DenseI32ArrayAttr.get([]),
                **emit.segments(1, 0),
            }
            with ir.InsertionPoint.after(store), store.location:
                emit.op("llvm.call_intrinsic", [stored], (), attributes)
