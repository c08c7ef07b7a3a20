"""Upstream's allocations, which would crash where `tirx.alloc` raises MemoryError."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import Use, UseAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import attribute_value, find, name_of
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace


def _tirx_can_hold(type_: ir.Type) -> bool:
    is_number = isinstance(scalar := type_.element_type, ir.FloatType) or types.is_integer(scalar)
    is_dense = types.is_strided(type_) and types.geometry(type_).row_major
    return is_number and is_dense and types.bit_width(scalar) in (8, 16, 32, 64)


def _ends_with_its_block(alloca: ir.OpView, module: ir.OpView) -> bool:
    function = alloca.parent.opview
    if name_of(function) == "func.func":
        return len(function.regions[0].blocks) == 1
    return len(alloca.operation.block.region.blocks) == 1 and not any(
        Use.ESCAPES in effect or name_of(use.owner) == "scf.yield"
        for use, effect in UseAnalysis(module).follow(alloca.result)
    )


@register_pass("tirx-guard-allocations")
def guard_allocations(module: ir.OpView) -> None:
    """Make a `memref.alloc` that fails raise MemoryError, and `memref.alloca` a `tirx.alloc`.

    That goes on the heap if it is too large for the stack. One that may outlive its block stays.
    """
    for alloc in find(module, "memref.alloc", "memref.alloca"):
        type_ = alloc.result.type
        with ir.InsertionPoint.after(alloc), alloc.location:
            if name_of(alloc) == "memref.alloc" and types.is_strided(type_):
                start = emit.value(
                    "memref.extract_aligned_pointer_as_index", [alloc.result], types.index()
                )
                has_room = emit.compare("ne", start, 0)
                failure = {"kind": "MemoryError", "message": [f"cannot allocate a {type_}"]}
                emit.op("tirx.assert", [has_room], (), failure)
            elif _tirx_can_hold(type_) and _ends_with_its_block(alloc, module):
                aligned = {"alignment": attribute_value(alloc.attributes, "alignment") or None}
                replace(alloc, [emit.value("tirx.alloc", list(alloc.operands), type_, aligned)])
