"""The annotations of loops and blocks that lowering acts on."""

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import STORES
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.stir import ROW_PADDING, parts_of
from tirx_dialect.traversal import ancestors, as_dict, find, name_of, producer
from tirx_lowering.registry import register_pass
from tirx_lowering.stir.forms import thread_tag

_MAX_STEPS, _EXPLICIT = "pragma_auto_unroll_max_step", "pragma_unroll_explicit"
_KINDS = {"pragma_unroll": "unrolled", "pragma_vectorize": "vectorized"}
_STEPS = (*STORES, "tirx.call", "func.call")


def _number(hints: dict[str, ir.Attribute], name: str, default: int = 0) -> int:
    held = hints.get(name)
    return int(held.value) if isinstance(held, ir.IntegerAttr | ir.BoolAttr) else default


def _unroll_short_loops(op: ir.OpView, limit: int) -> int | None:
    """Give how many statements an op becomes, or None if a loop stays in it."""
    if name_of(op) == "tirx.while" or name_of(op) in _STEPS:
        return None if name_of(op) == "tirx.while" else 1
    inner = [
        _unroll_short_loops(each, limit)
        for region in op.regions
        for block in region.blocks
        for each in block.operations
    ]
    if None in inner:
        return None
    steps = sum(filter(None, inner))
    if name_of(op) != "tirx.for" or thread_tag(op) or is_loop_of_kind(op, "vectorized"):
        return steps
    if (values := constant_range(op)) is None or is_loop_of_kind(op, "parallel"):
        return None
    if length(values) * max(steps, 1) <= limit:
        op.attributes["kind"] = emit.attribute("unrolled")
    return length(values) * steps if is_loop_of_kind(op, "unrolled") else None


def _is_in_kernel(op: ir.OpView) -> bool:
    return any(map(thread_tag, (op, *ancestors(op), *find(op, "tirx.for", "tirx.launch_thread"))))


def _pad_rows(block: ir.OpView, rules: ir.Attribute) -> None:
    """A rule is a written tensor's number, an axis, and a factor and remainder for its stride."""
    written = [op for part in parts_of(block, "stir.footprint") for op in find(part, "stir.writes")]
    for rule in rules if isinstance(rules, ir.ArrayAttr) else ():
        entries = list(rule) if isinstance(rule, ir.ArrayAttr) else []
        if len(entries) != 4 or not all(isinstance(entry, ir.IntegerAttr) for entry in entries):
            continue
        number, axis, factor, remainder = (entry.value for entry in entries)
        alloc = 0 <= number < len(written) and producer(written[number].operands[0], "stir.alloc")
        if alloc and axis == alloc.result.type.rank - 2 and factor > 0:
            alloc.attributes[ROW_PADDING] = ir.DenseI64ArrayAttr.get([factor, remainder])


@register_pass("tirx-apply-pragmas", nestable=True)
def apply_pragmas(module: ir.OpView) -> None:
    """Act on the annotations that ask for unrolling, vectors or padded rows.

    `pragma_unroll` and `pragma_vectorize` give a serial loop that kind. Under
    `pragma_auto_unroll_max_step`, innermost loops are unrolled for as long as they come to at most
    so many statements; on a CPU, `pragma_unroll_explicit = 0` leaves that to the back end.
    `buffer_dim_align` on the stride of a `stir.alloc`'s rows becomes its `row_padding`.
    """
    for op in find(module, "tirx.for", "stir.block"):
        if not (hints := as_dict(op.attributes.get("annotations"))):
            continue
        for pragma, kind in _KINDS.items():
            if _number(hints, pragma) and is_loop_of_kind(op, "serial"):
                op.attributes["kind"] = emit.attribute(kind)
        if (limit := _number(hints, _MAX_STEPS)) and (
            _number(hints, _EXPLICIT, 1) or _is_in_kernel(op)
        ):
            _unroll_short_loops(op, limit)
        if name_of(op) == "stir.block" and "buffer_dim_align" in hints:
            _pad_rows(op, hints["buffer_dim_align"])
