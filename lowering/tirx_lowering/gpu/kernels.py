"""Nests of `launch_thread`, and `device_entry` regions, become `gpu.launch`."""

import functools
from collections import defaultdict

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_bounds
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import exit_target
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.region_registry import build_region
from tirx_dialect.traversal import (
    ancestors,
    as_dict,
    body_of,
    constant_integer,
    find,
    inline_body,
    name_of,
    terminator,
)
from tirx_lowering.conditions import empty_branch
from tirx_lowering.gpu.host_values import HostValues, pass_variables_by_value
from tirx_lowering.gpu.limits import PARTIAL_NEST, check_limits, is_not_empty
from tirx_lowering.gpu.positions import TAGS, new_launch, position_of_tag
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_FIELDS = tuple(f"{level}.{axis}" for level in ("grid", "block") for axis in "xyz")
_HINT_FIELDS = ("dynamic_smem_bytes", "preferred_shared_memory_carveout", "priority")
_DEVICE_REGIONS = ("tirx.launch_thread", "tirx.device_entry", "tirx.device_scope")


def bind_loop(loop: ir.OpView) -> list[ir.Value] | None:
    if (tag := as_dict(loop.attributes.get("annotations")).get("thread_binding")) is None:
        return None
    if not isinstance(tag, ir.StringAttr) or constant_bounds(loop)[2] != 1:
        raise CompileError.here("a thread binding is a string, on a loop whose step is one")
    exits = [op for op in find(loop, "tirx.break", "tirx.continue") if exit_target(op) == loop]
    for op in exits:
        if name_of(op) == "tirx.break":
            raise CompileError.at(op.location, "a thread cannot stop the other threads of its loop")
    begin, end, _ = loop.operands
    starts_at_zero, is_signed = constant_integer(begin) == 0, "unsigned" not in loop.attributes
    first, extent = (b if is_signed else emit.to_word(b, signed=False) for b in (begin, end))
    if not starts_at_zero:
        extent = emit.arith("subi", extent, first)
    region, (index,) = build_region("tirx.launch_thread", [extent], {"tag": tag})
    with ir.InsertionPoint(body_of(region)):
        variable = emit.resize(index.value, begin.type)
        if not starts_at_zero:
            variable = emit.arith("addi", variable, begin, nsw=is_signed)
        anchor = emit.op("tirx.yield")
    if exits:
        # A loop of one round gives each `continue` something to leave.
        with ir.InsertionPoint(anchor):
            bounds = [emit.word(0), emit.word(1), emit.word(1)]
            once = emit.op("tirx.for", bounds, (), {"kind": "serial"}, regions=1)
        with ir.InsertionPoint(emit.new_block(once.regions[0], [bounds[0].type])):
            anchor = emit.op("tirx.yield")
    inline_body(body_of(loop), anchor, variable)
    return []


def _is_real_thread(op: ir.OpView) -> bool:
    return name_of(op) == "tirx.launch_thread" and not is_virtual_thread(op.attributes["tag"].value)


def _starts_kernel(op: ir.OpView) -> bool:
    if name_of(op) == "tirx.device_entry" or _is_real_thread(op):
        return True
    return any(map(_is_real_thread, find(op, "tirx.launch_thread")))


def _configured_extents(entry: ir.OpView) -> list[tuple[str, ir.Value]]:
    fields = [
        getattr(name, "value", "") for name in entry.attributes.get("cuda.launch_fields") or ()
    ]
    if len(fields) != len(entry.operands):
        raise CompileError.here(
            "'cuda.launch_fields' must name each operand of 'tirx.device_entry'"
        )
    extents = []
    for field, operand in zip(fields, entry.operands, strict=True):
        if field in _FIELDS:
            extents.append((TAGS[_FIELDS.index(field)], operand))
        elif field not in _HINT_FIELDS and not _is_default(field, operand):
            raise CompileError.here(f"the launch option '{field}' is not supported")
    return extents


def _is_default(field: str, operand: ir.Value) -> bool:
    is_extent = field.startswith(("cluster.", "preferred_cluster."))
    return constant_integer(operand) == int(is_extent)


def _wanted_extents(region: ir.OpView) -> list[tuple[str, ir.Value]]:
    if name_of(region) == "tirx.device_entry":
        return _configured_extents(region)
    if not _is_real_thread(region):
        return []
    if (tag := region.attributes["tag"].value) not in TAGS:
        raise CompileError.here(
            f"the thread tag '{tag}' is not supported; use one of {', '.join(TAGS)}"
        )
    return [(tag, region.operands[0])]


def _larger(first: ir.Value, second: ir.Value) -> ir.Value:
    known = constant_integer(first), constant_integer(second)
    if known[0] is None or known[1] is None:
        return emit.arith("maxsi", first, second)
    return first if known[0] >= known[1] else second


def _form_kernel(root: ir.OpView) -> None:
    regions, host = [root, *find(root, *_DEVICE_REGIONS)], HostValues(root)
    wanted: dict[str, dict[object, ir.Value]] = defaultdict(dict)
    known_extents: dict[ir.OpView, int | None] = {}
    for region in regions:
        with region.location:
            for tag, extent in _wanted_extents(region):
                if (outside := host.get(extent)) is None:
                    raise CompileError.here(
                        f"the extent of '{tag}' must be known before the kernel starts"
                    )
                known = known_extents[region] = constant_integer(outside)
                wanted[tag][outside if known is None else known] = emit.to_index(outside)
    extents = [functools.reduce(_larger, wanted[tag].values() or [emit.index(1)]) for tag in TAGS]

    def launch_here() -> None:
        check_limits(extents)
        root.move_before(terminator(body_of(new_launch(extents))))

    if (has_threads := is_not_empty(extents)) is None:
        launch_here()
    else:
        emit.if_else(has_threads, launch_here)
    launch = root.parent.opview

    def dissolve(region: ir.OpView) -> list[ir.Value] | None:
        if name_of(region) != "tirx.launch_thread":
            return inline_body(body_of(region), region)
        if not _is_real_thread(region):
            return None
        tag, extent = region.attributes["tag"].value, region.operands[0]
        index = emit.resize(position_of_tag(tag), extent.type)
        anchor = region
        largest = constant_integer(extents[TAGS.index(tag)])
        if len(wanted[tag]) > 1 and (largest is None or largest != known_extents[region]):
            # The launch has the largest extent of this tag, and the other threads sit this out.
            is_inside = emit.compare("slt", index, extent)
            anchor = empty_branch(is_inside, {PARTIAL_NEST: tag.startswith("thread") and tag})
        return inline_body(body_of(region), anchor, index)

    apply_rules(launch, dict.fromkeys(_DEVICE_REGIONS, dissolve))
    pass_variables_by_value(launch)


@register_pass("tirx-form-kernels", nestable=True)
def form_kernels(module: ir.OpView) -> None:
    """Turn each outermost `launch_thread`, `device_entry` or thread-bound loop into a `gpu.launch`.

    All the code inside runs on every thread, and reads its position through `gpu.thread_id` and
    `gpu.block_id`. Extents must depend only on the host's values. An empty launch is skipped, and
    one past the limits of a GPU is refused: at once if it is constant, or else with a ValueError.
    """
    apply_rules(module, {"tirx.for": bind_loop})
    starts = [op for op in find(module, *_DEVICE_REGIONS) if _starts_kernel(op)]
    nested = {*starts, *find(module, "gpu.launch")}
    for root in [op for op in starts if nested.isdisjoint(ancestors(op))]:
        with ir.InsertionPoint(root), root.location:
            _form_kernel(root)
