"""Placing each allocation on the stack or on the heap."""

import math

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    find,
    is_defined_in,
    name_of,
    terminator,
)
from tirx_lowering.addressing import element_bytes
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace
from tirx_lowering.runtime import names

CACHE_LINE = 64
SCRATCH = "tirx.scratch"
"""On an allocation that the optimiser made or moved, which loops may share between iterations."""
ZEROED = "tirx.zeroed"
"""On scratch that must start out as zeros once. Later iterations find what earlier ones left."""


def static_bytes(type_: ir.Type) -> int | None:
    return math.prod(type_.shape) * element_bytes(type_) if type_.has_static_shape else None


def alignment_of(alloc: ir.OpView) -> int:
    return int(attribute_value(alloc.attributes, "alignment", CACHE_LINE))


def _on_stack(alloc: ir.OpView, function: ir.OpView) -> ir.Value:
    # At the function's start a slot is made once, however often its block runs.
    with ir.InsertionPoint.at_block_begin(body_of(function)):
        attributes = {"alignment": alignment_of(alloc), **emit.segments(0, 0)}
        return emit.value("memref.alloca", (), alloc.result.type, attributes)


def byte_count(alloc: ir.OpView) -> ir.Value:
    """The size in bytes; one that 63 bits cannot hold becomes the largest that they can."""
    largest, type_ = (1 << 63) - 1, alloc.result.type
    fixed = math.prod(size for size in types.geometry(type_).sizes if size is not None)
    total = emit.word(min(largest, fixed * element_bytes(type_)))
    for size in alloc.operands:
        size = emit.arith("maxsi", emit.to_word(size), 0)
        low, high = emit.op("arith.mului_extended", [total, size], [total.type] * 2).results
        total = emit.select(emit.compare("eq", high, 0), emit.arith("minui", low, largest), largest)
    return total


def _on_heap(alloc: ir.OpView, table: symbols.Symbols) -> ir.Value:
    size, alignment = byte_count(alloc), alignment_of(alloc)
    padded = emit.arith("addi", size, alignment) if alignment > CACHE_LINE else size
    fresh = {"res_attrs": [{"llvm.noalias": True, "llvm.align": CACHE_LINE}]}
    start = block = table.call_extern(names.ALLOCATE, [padded], [types.pointer()], fresh).result
    address = emit.pointer_to_word(block)
    tensor = attribute_value(alloc.attributes, "name", "a tensor")
    failure = {"kind": "MemoryError", "message": ["cannot allocate ", f" bytes for {tensor}"]}
    emit.op("tirx.assert", [emit.compare("ne", address, 0), size], (), failure)
    if alignment > CACHE_LINE:
        gap = emit.arith("andi", emit.arith("subi", emit.word(0), address), alignment - 1)
        start = emit.offset_pointer(block, gap)
    with ir.InsertionPoint(terminator(alloc.operation.block)):
        emit.op("tirx.release", [block])
    return emit.value("tirx.view", [start, *alloc.operands], alloc.result.type)


def _hoist(alloc: ir.OpView) -> None:
    """Allocate once for all the iterations of the serial loops around."""
    for outer in list(ancestors(alloc)):
        if name_of(outer) != "tirx.for" or any(is_defined_in(v, outer) for v in alloc.operands):
            return
        alloc.move_before(outer)


def clear(scratch: ir.Value, count: ir.Value) -> None:
    """Set the first bytes of a scratch tensor to zero."""
    pointer = emit.value("tirx.data_pointer", [scratch], types.pointer())
    operands = [pointer, emit.constant(types.integer(8), 0), count]
    emit.op("llvm.intr.memset", operands, (), {"isVolatile": ir.BoolAttr.get(False), SCRATCH: True})


@register_pass("tirx-lower-allocations")
def lower_allocations(
    module: ir.OpView, *, stack_tensor_bytes: int = 32 << 10, stack_frame_bytes: int = 128 << 10
) -> None:
    """Put small tensors of constant size on the stack, smallest first, and others on the heap.

    A heap tensor gets a `tirx.release` at the end of its block, and raises MemoryError if there is
    no room for it.
    """
    table = symbols.Symbols(module)
    for function in symbols.functions(module):
        # Scratch has a frame's worth of its own: it is planned to fit, and is used hard.
        room = dict.fromkeys((False, True), stack_frame_bytes)
        sized = [(static_bytes(op.result.type), op) for op in find(function, "tirx.alloc")]
        for size, alloc in sorted(sized, key=lambda pair: pair[0] or 0):
            is_scratch = SCRATCH in alloc.attributes
            limit = room[is_scratch] if is_scratch else min(room[is_scratch], stack_tensor_bytes)
            fits = size is not None and max(size, alignment_of(alloc)) <= limit
            if ZEROED in alloc.attributes or (is_scratch and not fits):
                _hoist(alloc)
            if ZEROED in alloc.attributes:
                with ir.InsertionPoint.after(alloc), alloc.location:
                    clear(alloc.result, byte_count(alloc))
            with ir.InsertionPoint(alloc), alloc.location:
                if fits:
                    room[is_scratch] -= size or 0
                    tensor = _on_stack(alloc, function)
                else:
                    tensor = _on_heap(alloc, table)
            replace(alloc, [tensor])
