"""Region ops that only mark their body, or that one thread can run as a loop."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import exit_target
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.traversal import ancestors, body_of, enclosing, find, inline_body
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules

VIRTUAL_THREADS = "tirx.virtual_threads"
"""On a loop whose iterations are virtual threads, which barriers hold together."""


def inline_region(op: ir.OpView) -> list[ir.Value]:
    return inline_body(body_of(op), op)


def _virtual_threads_to_loop(op: ir.OpView) -> list[ir.Value] | None:
    if not is_virtual_thread(op.attributes["tag"].value):
        return None
    for exit_op in find(op, "tirx.break", "tirx.continue"):
        if exit_target(exit_op) in set(ancestors(op)):
            raise CompileError.at(exit_op.location, "a thread cannot leave a loop around it")
    extent = op.operands[0]
    bounds = [emit.constant(extent.type, 0), extent, emit.constant(extent.type, 1)]
    in_kernel = enclosing(op, "gpu.launch") is not None
    attributes = {"kind": "unrolled" if in_kernel else "serial", VIRTUAL_THREADS: in_kernel}
    body_of(op).append_to(emit.op("tirx.for", bounds, (), attributes, regions=1).regions[0])
    return []


def _inline_in_kernel(op: ir.OpView) -> list[ir.Value] | None:
    return None if enclosing(op, "gpu.launch") is None else inline_region(op)


@register_pass("tirx-lower-device-regions", nestable=True)
def lower_device_regions(module: ir.OpView) -> None:
    """Inline `device_scope` and `device_context`, and make virtual threads a loop.

    A `compute_scope` in a kernel is inlined too.
    """
    rules: dict[str, Rule] = {
        "tirx.compute_scope": _inline_in_kernel,
        "tirx.device_context": inline_region,
        "tirx.device_scope": inline_region,
        "tirx.launch_thread": _virtual_threads_to_loop,
    }
    apply_rules(module, rules)
