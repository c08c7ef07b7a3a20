"""What a function expects of its arguments beyond their types."""

from collections.abc import Sequence
from typing import Any

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import check_geometry_operands
from tirx_dialect.tirx import InvalidOpError, TirxOp, check_text
from tirx_dialect.traversal import name_of


def _check_argument(value: ir.Value) -> None:
    if not isinstance(value, ir.BlockArgument) or name_of(value.owner.owner) != "func.func":
        raise InvalidOpError("expects an argument of the function as its first operand")


class SymbolOp(TirxOp, name="symbol"):
    """A shape symbol, with the value that its first use in an argument's type gives it.

    In an entry function a value that the result type cannot hold raises a ValueError. The unit
    attribute `unsigned` makes that type unsigned.
    """

    argument: ext.Operand[Any]
    solved: ext.Operand[ir.IntegerType[64]]
    label: ir.StringAttr
    symbol: ext.Result[Any]

    def check(self) -> None:
        _check_argument(self.operands[0])
        check_text(self, "label")
        if not types.is_integer(self.result.type):
            raise InvalidOpError(f"expects a scalar integer result, got {self.result.type}")


class ExpectOp(TirxOp, name="expect"):
    """The values that a tensor argument's dynamic sizes, strides and offset must have.

    There is one operand for each `?` in the argument's type, in that order. In an entry function a
    mismatch raises a ValueError. The stride of an axis of one element is free, as are all the
    strides of an empty tensor.
    """

    argument: ext.Operand[Any]
    geometry: Sequence[ext.Operand[ir.IndexType]]

    def check(self) -> None:
        _check_argument(self.operands[0])
        check_geometry_operands(self.operands[0].type, self.operands[1:])
