"""Renaming thread axes."""

from collections.abc import Iterator, Sequence

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.ops.warps import WARP_OPS
from tirx_dialect.traversal import ancestors, as_dict, find, name_of
from tirx_lowering.gpu.positions import PER_THREAD
from tirx_lowering.registry import PipelineError, register_pass

_READERS = {
    "threadIdx": (*PER_THREAD, *WARP_OPS, "gpu.block_dim"),
    "blockIdx": ("gpu.block_id", "gpu.grid_dim"),
}


def _find_through_calls(
    root: ir.OpView, names: Sequence[str], unvisited: dict[str, ir.OpView]
) -> Iterator[ir.OpView]:
    yield from find(root, *names)
    for call in find(root, "func.call"):
        if (callee := unvisited.pop(symbols.callee_name(call), None)) is not None:
            yield from _find_through_calls(callee, names, unvisited)


def _tag_of(op: ir.OpView) -> str:
    held = op.attributes.get("tag") or as_dict(op.attributes.get("annotations")).get(
        "thread_binding"
    )
    return str(held.value) if isinstance(held, ir.StringAttr) else ""


@register_pass("tirx-remap-thread-axes")
def remap_thread_axes(module: ir.OpView, *, map: str = "") -> None:
    """Give threads other tags, as in `map=threadIdx.x=threadIdx.y,threadIdx.y=threadIdx.x`.

    All the pairs apply at once, to each `launch_thread` and thread-bound loop. A nest in which two
    tags would become one is refused, as is one whose reductions or warp ops rely on the old order.
    """
    pairs = [pair.partition("=") for pair in map.split(",") if pair]
    if not all(old and new for old, _, new in pairs):
        raise PipelineError(f"'map' takes OLD=NEW pairs with commas between, not '{map}'")
    renamed = {old: new for old, _, new in pairs}
    tagged = {
        op: tag for op in find(module, "tirx.launch_thread", "tirx.for") if (tag := _tag_of(op))
    }
    for op, old in tagged.items():
        new = renamed.get(old, old)
        if old != new:
            nest = [op, *filter(tagged.__contains__, ancestors(op))][-1]
            readers = [
                name for level, names in _READERS.items() if level in old + new for name in names
            ]
            for user in _find_through_calls(nest, readers, symbols.function_table(module)):
                raise CompileError.at(user.location, f"this relies on which axis is '{old}'")
        for outer in filter(None, (tagged.get(outer) for outer in ancestors(op))):
            if outer != old and renamed.get(outer, outer) == new and not is_virtual_thread(new):
                raise CompileError.at(op.location, f"'{outer}' and '{old}' would both be '{new}'")
    for op, old in tagged.items():
        if name_of(op) == "tirx.for":
            hints = as_dict(op.attributes["annotations"]) | {
                "thread_binding": renamed.get(old, old)
            }
            op.attributes["annotations"] = emit.attribute(hints)
        else:
            op.attributes["tag"] = emit.attribute(renamed.get(old, old))
