"""Bounding what LLVM inlines, since it optimises a function's code again at each level."""

from collections import Counter

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import count_ops, find
from tirx_lowering.registry import register_pass
from tirx_lowering.transforms.inlining import callees_first


@register_pass("tirx-bound-inlining")
def bound_inlining(module: ir.OpView, *, depth: int = 8, max_ops: int = 4000) -> None:
    """Mark enough functions `no_inline` that LLVM's time stays in proportion to a program's length.

    No chain of over `depth` functions then becomes one. LLVM inlines a function that has one call
    whatever its size, so a caller that has gained `max-ops` ops from those takes no more.
    """
    table = symbols.function_table(module)
    if len(table) <= depth:
        return
    defined = {name for name, function in table.items() if not symbols.is_declaration(function)}
    calls = Counter(map(symbols.callee_name, find(module, "func.call")))
    # For each function that may yet be inlined, with what it has inlined itself.
    heights: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for name in filter(defined.__contains__, callees_first(table)[0]):
        height, gained = 1, 0
        for callee in map(symbols.callee_name, find(table[name], "func.call")):
            if callee not in heights:
                continue
            gain = sizes[callee] * (calls[callee] == 1)
            if heights[callee] == depth or (gain and gained > max_ops):
                table[callee].attributes["no_inline"] = emit.attribute(True)
                del heights[callee]
            else:
                height, gained = max(height, heights[callee] + 1), gained + gain
        if name in calls and "no_inline" not in table[name].attributes:
            heights[name], sizes[name] = height, count_ops(table[name]) + gained
