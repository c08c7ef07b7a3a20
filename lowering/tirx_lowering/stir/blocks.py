"""Dissolving blocks into the loops around them."""

from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    find,
    inline_body,
    name_of,
    users,
)
from tirx_lowering.conditions import empty_branch
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.editing import erase_with_inputs, is_computation


def _guard_bindings(branch: ir.OpView) -> None:
    """Move what only a block uses under its predicate, which may be what keeps a load in bounds."""
    earlier: list[ir.OpView] = []
    for op in branch.operation.block.operations:
        if op == branch:
            break
        earlier.append(op)
        if not is_computation(op):
            earlier.clear()
    for op in reversed(earlier):
        if all(branch in ancestors(user) for result in op.results for user in users(result)):
            op.move_before(body_of(branch).operations[0])


def _dissolve(block: ir.OpView) -> None:
    anchor = block
    if len(block.operands):
        with ir.InsertionPoint(block), block.location:
            anchor = empty_branch(block.operands[0])
    inline_body(body_of(block), anchor)
    if anchor != block:
        _guard_bindings(anchor.parent.opview)
    block.erase()


@register_pass("tirx-lower-blocks", nestable=True, requires="tirx-lower-inits")
def lower_blocks(module: ir.OpView) -> None:
    """Replace each block by its body, under an `scf.if` if it has a predicate.

    An axis becomes the value bound to it. Footprints and annotations are dropped.
    """
    for op in find(module, "stir.footprint", "stir.axis", "stir.block"):
        if name_of(op) == "stir.block":
            _dissolve(op)
            continue
        if name_of(op) == "stir.axis":
            op.result.replace_all_uses_with(op.operands[0])
        erase_with_inputs(op)
