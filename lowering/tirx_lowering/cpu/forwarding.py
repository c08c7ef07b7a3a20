"""Mutable scalars that are assigned only once become plain values."""

from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import find, follows, name_of, users
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace


def forward_scalar(alloc: ir.OpView) -> None:
    type_ = alloc.result.type
    if list(type_.shape) != [1]:
        return
    accesses = users(alloc.result)
    loads = [op for op in accesses if name_of(op) == "tirx.load"]
    others = [op for op in accesses if name_of(op) != "tirx.load"]
    if [name_of(op) for op in others] != ["tirx.store"]:
        return
    (store,) = others
    stored = Access.of(store).stored
    assert stored is not None
    if all(load.result.type == stored.type == type_.element_type for load in loads) and all(
        follows(load, store) for load in loads
    ):
        for load in loads:
            replace(load, [stored])
        store.erase()
        alloc.erase()


@register_pass("tirx-forward-scalars", opt_level=1, nestable=True)
def forward_scalars(module: ir.OpView) -> None:
    """Replace a one-element tensor by its value, if one store comes before all its loads.

    This is what `i: T.int32 = b * 8 + v` builds. The vectoriser can then follow `i` as an index.
    """
    for alloc in find(module, "tirx.alloc"):
        forward_scalar(alloc)
