"""Accesses through a pointer to a row of a tensor become accesses to the tensor."""

import dataclasses

from tirx_dialect import types
from tirx_dialect.analysis.accesses import AccessAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import constant_integer, enclosing, find, producer, users
from tirx_lowering.optimiser.nests import is_only_indexed
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import erase_if_unused, replace


def _leading_indices(view: ir.OpView) -> list[ir.Value] | None:
    """The indices that pick a view from the tensor behind it, if it is whole dimensions of that."""
    source = producer(view.operands[0], "tirx.address_of", "tirx.data_pointer")
    if source is None or "vector_element" in source.attributes or len(view.operands) > 1:
        return None
    (tensor, *indices), part = source.operands, view.result.type
    if not isinstance(tensor.type, ir.MemRefType) or tensor.type.element_type != part.element_type:
        return None
    whole, inner = types.geometry(tensor.type), types.geometry(part)
    outer = len(whole.sizes) - len(inner.sizes)
    if not (whole.row_major and inner.row_major) or outer < 0 or whole.sizes[outer:] != inner.sizes:
        return None
    starts_there = all(constant_integer(index) == 0 for index in indices[outer:])
    return indices[:outer] if starts_there and len(indices) >= outer else None


@register_pass("tirx-fold-views", opt_level=2, nestable=True)
def fold_views(root: ir.OpView) -> None:
    """Index a tensor itself where a view stands for some of its last dimensions, whole.

    An inlined helper that takes a pointer to a row leaves such views. Each access must be known to
    stay inside the view.
    """
    for view in find(root, "tirx.view"):
        if not is_only_indexed(view.result) or enclosing(view, "gpu.launch") is not None:
            continue
        accesses, ops = AccessAnalysis(), users(view.result)
        leading = _leading_indices(view)
        if leading is None or not all(accesses.is_in_shape(accesses.touch(op)) for op in ops):
            continue
        pointer = view.operands[0].owner
        for op in ops:
            with ir.InsertionPoint(op), op.location:
                access = Access.of(op)
                indices = [*leading, *access.indices]
                replace(
                    op,
                    dataclasses.replace(access, tensor=pointer.operands[0], indices=indices).emit(),
                )
        view.erase()
        erase_if_unused(pointer)
