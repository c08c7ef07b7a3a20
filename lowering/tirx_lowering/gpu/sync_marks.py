"""Dropping the marks about synchronization that nothing later needs."""

from tirx_dialect.bindings import ir
from tirx_dialect.traversal import enclosing
from tirx_lowering.prepare.regions import inline_region
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules

_ASYNC_OPS = ("tirx.async_copy_scope", "tirx.async_commit", "tirx.async_wait")


@register_pass("tirx-drop-sync-marks", nestable=True)
def drop_sync_marks(module: ir.OpView, *, async_kernels: bool = False) -> None:
    """Inline each `manual_sync` and `async_copy_scope`, and drop the commits and waits.

    Copies are then done at once. With `async-kernels`, those in kernels are left as they are.
    """

    def dissolve(op: ir.OpView) -> list[ir.Value] | None:
        if async_kernels and enclosing(op, "gpu.launch") is not None:
            return None
        return inline_region(op) if len(op.regions) else []

    rules: dict[str, Rule] = dict.fromkeys(_ASYNC_OPS, dissolve)
    apply_rules(module, {**rules, "tirx.manual_sync": inline_region})
