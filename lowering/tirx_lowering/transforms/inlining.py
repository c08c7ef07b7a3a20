"""Replacing calls by copies of their callees."""

import graphlib

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.ops.regions import enclosing_team
from tirx_dialect.traversal import body_of, count_ops, descendants, find, inline_body
from tirx_lowering.core.calls import lower_effect
from tirx_lowering.registry import ON_REQUEST, register_pass
from tirx_lowering.rewriting import replace

# Stack slots would pile up in the caller's loops, and a kernel is named after its function.
_TIED_TO_FUNCTION = (
    *("llvm.alloca", "memref.alloca"),
    *("gpu.launch", "tirx.device_entry", "tirx.launch_thread"),
)


def replace_call(call: ir.OpView, copy: ir.OpView) -> None:
    """Put the body of `copy`, a detached clone of the callee, in the call's place."""
    site = call.parent.opview if call.parent.name == "tirx.call" else call
    if site != call and site.attributes["effect"].value == "annotation":
        replace(site, lower_effect(site))
    else:
        replace(site, inline_body(body_of(copy), site, *call.operands))
    copy.erase()


def callees_first(functions: dict[str, ir.OpView]) -> tuple[list[str], set[str]]:
    """The functions, each after those that it calls, and enough of them to break every cycle."""
    callees = {
        name: dict.fromkeys(map(symbols.callee_name, find(function, "func.call")))
        for name, function in functions.items()
    }
    recursive: set[str] = set()
    while True:
        graph = {
            name: [c for c in called if c not in recursive] for name, called in callees.items()
        }
        try:
            return list(graphlib.TopologicalSorter(graph).static_order()), recursive
        except graphlib.CycleError as cycle:
            recursive.update(cycle.args[1])


def _can_inline(call: ir.OpView, callee: ir.OpView) -> bool:
    if len(callee.regions[0].blocks) != 1 or find(callee, *_TIED_TO_FUNCTION):
        return False
    if "no_inline" in callee.attributes or "no_inline" in call.attributes:
        return False
    # Each worker runs all of a callee's parallel loop, but only a share of its team's own.
    return enclosing_team(call) is None or not any(
        is_loop_of_kind(loop, "parallel") for loop in find(callee, "tirx.for")
    )


@register_pass("tirx-inline", opt_level=ON_REQUEST, requires=["tirx-lower-argument-checks"])
def inline(module: ir.OpView, *, max_ops: int = 8192) -> None:
    """Inline calls to private functions, tirx ops and all, and drop those that are then unused.

    A call stays if its callee is recursive, is marked `no_inline`, launches a kernel or has an
    `alloca`, or if the caller would grow by more than `max-ops` ops.
    """
    table = symbols.function_table(module)
    order, recursive = callees_first(table)
    inlined: set[str] = set()
    for caller in order:
        room = max_ops
        for call in find(table[caller], "func.call"):
            callee = table[name := symbols.callee_name(call)]
            if name in recursive or symbols.is_entry(callee) or not _can_inline(call, callee):
                continue
            if (size := count_ops(callee)) <= room:
                room -= size
                replace_call(call, callee.clone(ip=False))
                inlined.add(name)
    referred = {
        op.attributes[name].value
        for op in descendants(module)
        for name in op.attributes
        if isinstance(op.attributes[name], ir.FlatSymbolRefAttr)
    }
    for name in inlined - referred:
        table[name].erase()
