"""Telling the user what the optimiser did to each loop, or why it did nothing."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, attribute_value
from tirx_lowering.registry import register_pass
from tirx_lowering.reporting import emit_remark

_EXPLAIN = "tirx.explain"


def is_explained(op: ir.OpView) -> bool:
    return any(_EXPLAIN in outer.attributes for outer in (op, *ancestors(op)))


def label(op: ir.OpView) -> str:
    """How a remark names a loop or an allocation."""
    name = attribute_value(op.attributes, "name")
    kind = "loop" if len(op.regions) else "tensor"
    return f"{kind} '{name}'" if name else f"a {kind}"


def remark(op: ir.OpView, text: str) -> None:
    if is_explained(op):
        emit_remark(op.location, f"{label(op)} {text}")


@register_pass("tirx-explain")
def explain(module: ir.OpView) -> None:
    """Make the later loop passes print a remark for what they do, and for each loop left scalar."""
    module.attributes[_EXPLAIN] = emit.attribute(True)
