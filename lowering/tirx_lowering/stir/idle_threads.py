"""Blocks of a kernel that stand outside the loops of one of its thread axes."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import ancestors, find, terminator
from tirx_lowering.conditions import empty_branch
from tirx_lowering.gpu.positions import SHARED_SCOPES, as_int32
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.forms import thread_tag
from tirx_lowering.stir.thread_nests import (
    THREAD_TAGS,
    block_shape,
    is_first_thread,
    kernels_in,
    scope_of_tensor,
)


def _bind_to_a_warp(block: ir.OpView) -> None:
    bounds = [as_int32(bound) for bound in (0, WARP_SIZE, 1)]
    binding = {"kind": "parallel", "annotations": {"thread_binding": THREAD_TAGS[0]}}
    with emit.loop(bounds, binding) as lane:
        pass
    block.move_before(terminator(lane.owner))


def _accessed(block: ir.OpView, name: str) -> set[ir.Value]:
    return {op.operands[0] for op in find(block, name)}


def _is_common(tensor: ir.Value) -> bool:
    return scope_of_tensor(tensor) in ("global", *SHARED_SCOPES)


def _guard_updates(kernel: ir.OpView, tag: str) -> None:
    outside = [
        block
        for block in find(kernel, "stir.block")
        if not find(block, "stir.block", "tirx.launch_thread")
        if tag not in map(thread_tag, (*ancestors(block), *find(block, "tirx.for")))
    ]
    stored = [_accessed(block, "tirx.store") for block in outside]
    pairs = list(zip(outside, stored, strict=True))
    updated = {tensor for block, own in pairs for tensor in own & _accessed(block, "tirx.load")}
    for block, own in pairs:
        if own & updated and all(map(_is_common, own)):
            with ir.InsertionPoint(block), block.location:
                block.move_before(empty_branch(is_first_thread(tag)))


@register_pass("tirx-settle-idle-threads", nestable=True)
def settle_idle_threads(module: ir.OpView) -> None:
    """Decide what the threads along an axis do in a block that no loop of that axis surrounds.

    They all run it, unless it stores to a shared or global tensor that such a block updates in
    place: then only the first does. A block annotated `warp_execution` gets a `threadIdx.x` loop of
    one warp.
    """
    if not (blocks := find(module, "stir.block")):
        return
    for block in blocks:
        if (
            "annotations" in block.attributes
            and "warp_execution" in block.attributes["annotations"]
        ):
            tags = list(map(thread_tag, ancestors(block)))
            if any(tags) and THREAD_TAGS[0] not in tags:
                with ir.InsertionPoint(block), block.location:
                    _bind_to_a_warp(block)
    for kernel in kernels_in(module):
        for tag, extent in zip(THREAD_TAGS, block_shape(kernel), strict=True):
            if extent != 1:
                _guard_updates(kernel, tag)
