"""Region ops that only mark their body, or that one thread can run as a loop."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.traversal import body_of, inline_body
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules


def inline_region(op: ir.OpView) -> list[ir.Value]:
    return inline_body(body_of(op), op)


def _refuse_gpu_code(what: str) -> CompileError:
    return CompileError.here(f"{what} is GPU code, which cannot be compiled yet")


def _virtual_threads_to_loop(op: ir.OpView) -> list[ir.Value]:
    tag, extent = op.attributes["tag"].value, op.operands[0]
    if not is_virtual_thread(tag):
        raise _refuse_gpu_code(f"'tirx.launch_thread' with the tag '{tag}'")
    bounds = [emit.constant(extent.type, 0), extent, emit.constant(extent.type, 1)]
    loop = emit.op("tirx.for", bounds, (), {"kind": "serial"}, regions=1)
    body_of(op).append_to(loop.regions[0])
    return []


def _refuse_device_entry(op: ir.OpView) -> None:
    raise _refuse_gpu_code("'tirx.device_entry'")


def _refuse_thread_binding(op: ir.OpView) -> None:
    if "annotations" in op.attributes and "thread_binding" in op.attributes["annotations"]:
        raise _refuse_gpu_code("a loop with a thread binding")


@register_pass("tirx-lower-device-regions")
def lower_device_regions(module: ir.OpView) -> None:
    """Inline `device_scope` and `device_context`, and run virtual threads as a serial loop.

    Real GPU threads are refused.
    """
    rules = {
        "tirx.device_context": inline_region,
        "tirx.device_scope": inline_region,
        "tirx.launch_thread": _virtual_threads_to_loop,
        "tirx.device_entry": _refuse_device_entry,
        "tirx.for": _refuse_thread_binding,
    }
    apply_rules(module, rules)
