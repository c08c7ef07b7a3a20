"""Loads and stores, with TIRx's typing rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import check_count, check_memref, check_pointer, indexed_rank
from tirx_dialect.tirx import InvalidOpError, ReadsTensor, TirxOp, WritesTensor, logical_type

LOADS = ("tirx.load", "tirx.masked_load")
STORES = ("tirx.store", "tirx.masked_store")


@dataclass
class Access:
    """The parts of a load, a store or a `tirx.address_of`."""

    tensor: ir.Value
    indices: list[ir.Value]
    stored: ir.Value | None = None
    mask: ir.Value | None = None
    vector_element: bool = False

    @staticmethod
    def of(op: ir.OpView) -> "Access":
        name = op.operation.name
        tensor, *rest = op.operands
        stored = rest.pop(0) if name in STORES else None
        mask = rest.pop(0) if name.startswith("tirx.masked") else None
        return Access(tensor, rest, stored, mask, "vector_element" in op.attributes)

    @property
    def element_lanes(self) -> int:
        logical = logical_type(self.tensor.type)
        return int(logical.shape[-1]) if self.vector_element else types.lanes(logical.element_type)

    @property
    def value_type(self) -> ir.Type:
        index_lanes = types.lanes(self.indices[-1].type)
        scalar = types.element(logical_type(self.tensor.type).element_type)
        return types.with_lanes(scalar, self.element_lanes * index_lanes)

    def _emit(self, name: str, operands: list[ir.Value], results: list[ir.Type]) -> ir.OpView:
        attributes = {"vector_element": ir.UnitAttr.get()} if self.vector_element else None
        return ir.Operation.create(name, results, [self.tensor, *operands], attributes)

    def emit(self) -> list[ir.Value]:
        """Build the load or store with these parts, and give its results."""
        name = (LOADS if self.stored is None else STORES)[self.mask is not None]
        extras = [extra for extra in (self.stored, self.mask) if extra is not None]
        results = [self.value_type] if self.stored is None else []
        return list(self._emit(name, extras + self.indices, results).results)

    def emit_address(self) -> ir.Value:
        return self._emit("tirx.address_of", self.indices, [types.pointer()]).result


def _rank(op: ir.OpView) -> int:
    logical = logical_type(op.operands[0].type)
    check_memref(logical)
    return indexed_rank(op, logical)


class AccessOp(TirxOp):
    def check(self) -> None:
        access, rank = Access.of(self), _rank(self)
        if len(access.indices) != rank:
            raise InvalidOpError(
                f"expects one index per dimension: {rank}, got {len(access.indices)}"
            )
        last = access.indices[-1].type
        scalar, lanes = types.element(last), types.lanes(last)
        is_vector = (
            lanes > 1 and types.is_integer(scalar) and last == types.with_lanes(scalar, lanes)
        )
        if not is_vector and last != types.index():
            raise InvalidOpError(f"expects an index or a vector of integers last, got {last}")
        if types.is_scalable(last) and isinstance(access.element_lanes, types.Scalable):
            raise InvalidOpError("cannot have a scalable index on a tensor of scalable vectors")
        moved = (self.result if access.stored is None else access.stored).type
        if moved != (implied := access.value_type):
            raise InvalidOpError(f"expects a value of the implied type {implied}, got {moved}")
        if access.mask is not None:
            mask_type = types.with_lanes(types.integer(1), types.lanes(moved))
            if access.mask.type != mask_type:
                raise InvalidOpError(f"expects a mask of type {mask_type}, got {access.mask.type}")


class LoadOp(AccessOp, name="load", traits=[ReadsTensor]):
    """Reads a memref or a tiled tensor, with one signed index per dimension.

    Only the last index may be a vector. With the unit attribute `vector_element`, the tensor's last
    extent holds the lanes of one element and takes no index. The result's lanes are the element's
    lanes times the index's. A tensor of no dimensions is read through a view of one element.
    A tensor of a scalable dtype has vectors for elements, and takes no scalable index.
    """

    tensor: ext.Operand[Any]
    leading_indices: Sequence[ext.Operand[ir.IndexType]]
    last_index: ext.Operand[Any]
    value: ext.Result[Any]


class StoreOp(AccessOp, name="store", traits=[WritesTensor]):
    """Writes a value, indexed as for `tirx.load`. Of lanes with one address, the last one wins."""

    tensor: ext.Operand[Any]
    value: ext.Operand[Any]
    leading_indices: Sequence[ext.Operand[ir.IndexType]]
    last_index: ext.Operand[Any]


class MaskedLoadOp(AccessOp, name="masked_load", traits=[ReadsTensor]):
    """A `tirx.load` whose inactive lanes touch no memory and hold no particular value."""

    tensor: ext.Operand[Any]
    mask: ext.Operand[Any]
    leading_indices: Sequence[ext.Operand[ir.IndexType]]
    last_index: ext.Operand[Any]
    value: ext.Result[Any]


class MaskedStoreOp(AccessOp, name="masked_store", traits=[WritesTensor]):
    """A `tirx.store` whose inactive lanes touch no memory."""

    tensor: ext.Operand[Any]
    value: ext.Operand[Any]
    mask: ext.Operand[Any]
    leading_indices: Sequence[ext.Operand[ir.IndexType]]
    last_index: ext.Operand[Any]


class AddressOfOp(TirxOp, name="address_of", traits=[ext.Pure]):
    """A pointer to one element. The indices are scalars, and need not be in bounds."""

    tensor: ext.Operand[Any]
    indices: Sequence[ext.Operand[ir.IndexType]]
    pointer: ext.Result[Any]

    def check(self) -> None:
        check_count("indices", self.operands[1:], _rank(self))
        check_pointer(self.result)
