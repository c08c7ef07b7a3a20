"""Loads, stores and pointers."""

import math
from collections.abc import Sequence

from tvm_tirx import ir as tvm
from tvm_tirx.ir import prim

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import HANDLE, INT32, INT64, UINT64
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import name_of, producer
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.tensors import Tensor, as_index, tensor_of
from tirx_mlir.exporter.terms import Term, cast, dtype_for, no_counterpart
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import Node


def _indices(
    writer: Writer, tensor: Tensor, values: Sequence[ir.Value], in_vectors: bool
) -> list[Node]:
    if in_vectors != (tensor.dtype.trailing_extent > 1):
        raise no_counterpart(f"an access to other than whole elements of {tensor.dtype}")
    sizes = tensor.placement.sizes
    is_large = math.prod(size.known or 1 for size in sizes) * tensor.dtype.lanes > INT32.limits[1]
    indices = [
        as_index(writer.term(v) if v.type == types.index() else writer.value(v, True))
        for v in values
    ]
    if is_large:
        indices = [cast(index, INT64.with_lanes(index.dtype.lanes)) for index in indices]
    return [index.node for index in indices]


def _access(writer: Writer, access: Access, moved: ir.Type, run: int = 1) -> Term | None:
    """`run` is the number of consecutive elements that the last index starts."""
    tensor, lanes = tensor_of(writer, access.tensor), dtype_for(moved).lanes
    indices = _indices(writer, tensor, access.indices, access.vector_element)
    if run != 1:
        step = tvm.IntImm(indices[-1].ty, 1)
        indices[-1] = prim.Ramp(indices[-1], step, terms.lane_count(run))
    dtype = tensor.dtype.with_lanes(lanes)
    mask = [] if access.mask is None else [writer.value(access.mask)]
    if access.stored is None:
        if mask:
            return writer.loaded(
                terms.call("tirx.masked_load", dtype, tensor.variable, *indices, *mask)
            )
        return writer.loaded(Term(tvm.TensorLoad(tensor.variable, indices), dtype))
    stored = writer.value_as(access.stored, dtype)
    if mask:
        return writer.run("tirx.masked_store", None, tensor.variable, stored, *indices, *mask)
    writer.emit(tvm.TensorStore, tensor.variable, indices, stored.node)
    return None


@exports(*LOADS, pure=True)
@exports(*STORES)
def _tirx_access(writer: Writer, op: ir.OpView) -> Term | None:
    access = Access.of(op)
    return _access(writer, access, access.value_type)


@exports("memref.load", "vector.load", pure=True)
@exports("memref.store", "vector.store")
def _upstream_access(writer: Writer, op: ir.OpView) -> Term | None:
    operands = list(op.operands)
    stored = None if len(op.results) else operands.pop(0)
    moved = op.result.type if stored is None else stored.type
    run = types.lanes(moved) if name_of(op).startswith("vector.") else 1
    in_vectors = types.lanes(operands[0].type.element_type) != 1
    if in_vectors or (run != 1 and len(operands) == 1):
        raise no_counterpart(f"'{name_of(op)}' on {operands[0].type}")
    return _access(writer, Access(operands[0], operands[1:], stored), moved, run)


@exports("tirx.data_pointer", cheap=True)
def _data_pointer(writer: Writer, op: ir.OpView) -> Term:
    return tensor_of(writer, op.operands[0]).data()


@exports("tirx.address_of", cheap=True)
def _address(writer: Writer, op: ir.OpView) -> Term:
    tensor, access = tensor_of(writer, op.operands[0]), Access.of(op)
    return tensor.address(_indices(writer, tensor, access.indices, access.vector_element))


@exports("llvm.getelementptr", pure=True)
def _offset_pointer(writer: Writer, op: ir.OpView) -> Term:
    steps = list(op.attributes["rawConstantIndices"])
    if op.attributes["elem_type"].value != types.integer(8) or len(steps) != 1:
        raise no_counterpart("an offset that is not in bytes")
    pointer, *offset = (writer.value(operand, True) for operand in op.operands)
    return terms.call(
        "tirx.handle_add_byte_offset", HANDLE, terms.pointer_to(pointer), *(offset or steps)
    )


@exports("llvm.ptrtoint", pure=True)
def _pointer_to_integer(writer: Writer, op: ir.OpView) -> Term:
    address = writer.term(op.operands[0])
    if address.dtype.is_handle:
        address = terms.reinterpret(address, UINT64)
    return cast(address, dtype_for(op.result.type, signed=False))


@exports("llvm.inttoptr", pure=True)
def _integer_to_pointer(writer: Writer, op: ir.OpView) -> Term:
    address = cast(writer.value(op.operands[0], False), UINT64)
    return terms.reinterpret(address, dtype_for(op.result.type))


@exports("llvm.icmp", pure=True)
def _is_null(writer: Writer, op: ir.OpView) -> Term:
    pointer, other = op.operands
    if op.attributes["predicate"].value != 0 or producer(other, "llvm.mlir.zero") is None:
        raise no_counterpart("an 'llvm.icmp' other than a test for null")
    return terms.call("tirx.isnullptr", dtype_for(op.result.type), writer.value(pointer))
