"""Folding matched tensors into the tensors that they are boxes of."""

import dataclasses

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.stir import box_of
from tirx_dialect.tirx import TiledType
from tirx_dialect.traversal import attribute_value, find, is_used, name_of, users
from tirx_lowering.addressing import Number, Placement, add, as_number, element_bytes
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace
from tirx_lowering.stir.editing import erase_with_inputs, is_computation

_QUERY = "memref.extract_strided_metadata"


def _shifted(match: ir.OpView, indices: list[ir.Value]) -> list[ir.Value]:
    begins, _ = box_of(match)
    dropped = len(begins) - match.result.type.rank
    shifted = begins[:dropped]
    for begin, index in zip(begins[dropped:], indices, strict=False):
        if (lanes := types.lanes(index.type)) > 1:
            start = emit.broadcast(emit.resize(begin, types.element(index.type)), lanes)
            shifted.append(emit.arith("addi", start, index, nsw=True))
        else:
            shifted.append(emit.to_index(add(as_number(begin), as_number(index))))
    return shifted


def _in_memory(match: ir.OpView) -> tuple[ir.Value, Placement]:
    """The data pointer and the geometry of a match, which must be what its type says."""
    source, declared = match.operands[0], types.geometry(match.result.type)
    name = attribute_value(match.attributes, "name", "a matched tensor")
    if isinstance(source.type, TiledType):
        raise CompileError.here(f"'{name}' has no strides, since its source has a tiled layout")
    (begins, extents), whole, rank = box_of(match), Placement.of(source), len(declared.sizes)
    strides, offset = whole.strides[-rank:], whole.flatten(list(map(as_number, begins)))
    for wanted, actual, size in zip(declared.strides, strides, declared.sizes, strict=True):
        if wanted is None or size == 1:
            continue
        problem = f"'{name}' expects a stride of {wanted}, which its source does not have"
        if not isinstance(actual, int):
            failure = {"kind": "ValueError", "message": [problem]}
            emit.op("tirx.assert", [emit.compare("eq", actual, wanted)], (), failure)
        elif actual != wanted:
            raise CompileError.here(problem)
    data = emit.value("tirx.data_pointer", [source], types.pointer())
    if declared.offset is not None:
        lead = emit.to_word(add(offset, -declared.offset))
        data = emit.offset_pointer(data, emit.arith("muli", lead, element_bytes(source.type)))
    return data, Placement(extents[-rank:], strides, offset)


def _as_view(match: ir.OpView, data: ir.Value, placement: Placement) -> ir.Value:
    declared = types.geometry(match.result.type)
    known = (*declared.sizes, *declared.strides, declared.offset)
    actual: list[Number] = [*placement.sizes, *placement.strides, placement.offset]
    dynamic = [emit.to_index(n) for n, fixed in zip(actual, known, strict=True) if fixed is None]
    return emit.value("tirx.view", [data, *dynamic], match.result.type)


def _answer_query(query: ir.OpView, placement: Placement) -> None:
    numbers = [placement.offset, *placement.sizes, *placement.strides]
    for result, number in zip(list(query.results)[1:], numbers, strict=True):
        if is_used(result):
            result.replace_all_uses_with(emit.to_index(number))
    query.erase()


def _is_needed(op: ir.OpView) -> bool:
    """Drop the casts of an op's results that lead nowhere, and say whether any use is left."""
    for result in op.results:
        for user in users(result):
            if len(user.operands) == 1 and is_computation(user) and not _is_needed(user):
                user.erase()
    return any(map(is_used, op.results))


def _fold(match: ir.OpView) -> None:
    source, others = match.operands[0], []
    for op in dict.fromkeys(users(match.result)):
        with ir.InsertionPoint(op), op.location:
            if name_of(op) in (*LOADS, *STORES):
                access = Access.of(op)
                indices = _shifted(match, access.indices)
                replace(op, dataclasses.replace(access, tensor=source, indices=indices).emit())
            elif name_of(op) == _QUERY and not _is_needed(op):
                op.erase()
            else:
                others.append(op)
    if others:
        with ir.InsertionPoint(match), match.location:
            data, placement = _in_memory(match)
            for op in others:
                if name_of(op) == "tirx.data_pointer":
                    replace(op, [data])
                elif name_of(op) == _QUERY and not is_used(op.results[0]):
                    _answer_query(op, placement)
            if is_used(match.result):
                match.result.replace_all_uses_with(_as_view(match, data, placement))
    erase_with_inputs(match)


@register_pass("tirx-lower-matches", nestable=True, requires="tirx-lower-blocks")
def lower_matches(module: ir.OpView) -> None:
    """Replace each access through a `stir.match` by one of its source, at shifted indices.

    Its data pointer, strides and offset become the source's, and any other use gets a `tirx.view`.
    Only then must the strides in its type be the source's.
    """
    for match in reversed(find(module, "stir.match")):
        _fold(match)
