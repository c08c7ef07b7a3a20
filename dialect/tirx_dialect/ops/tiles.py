"""Tile operations: instructions on whole regions of tensors. No pipeline lowers them."""

from collections.abc import Sequence
from typing import Any

from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import check_count, check_memref, indexed_rank
from tirx_dialect.region_registry import check_yield
from tirx_dialect.tirx import (
    InvalidOpError,
    Tirx,
    TirxOp,
    check_optional,
    check_text,
    logical_type,
)
from tirx_dialect.traversal import body_of


class TileOperandType(Tirx.Type, name="tile_operand"):  # type: ignore[name-defined, call-arg]
    """An operand of `tirx.tile`: a region of a tensor, a scalar or a function."""


class TensorRegionOp(TirxOp, name="tensor_region", traits=[ext.Pure]):
    """A box of a tensor. After the tensor come the begins, then the extents, one per dimension.

    `vector_element` is as for `tirx.load`.
    """

    tensor: ext.Operand[Any]
    box: Sequence[ext.Operand[ir.IndexType]]
    operand: ext.Result[TileOperandType]

    def check(self) -> None:
        check_memref(logical := logical_type(self.operands[0].type))
        check_count("begins and extents", self.operands[1:], 2 * indexed_rank(self, logical))


class TileScalarOp(TirxOp, name="tile_scalar", traits=[ext.Pure]):
    """A number or a pointer as an operand of `tirx.tile`. Optional attribute: `dtype`."""

    value: ext.Operand[Any]
    operand: ext.Result[TileOperandType]

    def check(self) -> None:
        check_text(self, "dtype")


class TileFunctionOp(TirxOp, name="tile_function"):
    """A function that `tirx.tile` applies to elements or to indices. Its body yields one value."""

    operand: ext.Result[TileOperandType]
    body: ext.Region

    def check(self) -> None:
        last = list(body_of(self).operations)[-1:]
        yielded = [value.type for op in last for value in op.operands]
        check_yield(body_of(self), yielded)
        check_count("yielded value", yielded, 1)


def _positions(arguments: ir.Attribute) -> list[int]:
    if isinstance(arguments, ir.ArrayAttr):
        return [position for argument in arguments for position in _positions(argument)]
    if not isinstance(arguments, ir.IntegerAttr | ir.StringAttr):
        raise InvalidOpError("expects 'arguments' to hold integers, strings and arrays of them")
    return [arguments.value] if isinstance(arguments, ir.IntegerAttr) else []


class TileOp(TirxOp, name="tile"):
    """The tile operation that TVM names `instruction`. It may write any region that it is given.

    `arguments` has the form of the call's arguments: an integer is the position of an operand, a
    string is itself, and an array is a tuple. `options`, a dictionary, is optional.
    """

    inputs: Sequence[ext.Operand[TileOperandType]]
    instruction: ir.StringAttr
    arguments: ir.ArrayAttr

    def check(self) -> None:
        check_text(self, "instruction")
        check_optional(self, "options", ir.DictAttr, "a dictionary")
        if _positions(self.attributes["arguments"]) != list(range(len(self.operands))):
            raise InvalidOpError("expects 'arguments' to name each operand once, in order")
