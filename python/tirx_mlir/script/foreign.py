"""Calls through TVM-FFI, whose tensors travel as `DLTensor`s."""

from tirx_mlir.importer.nodes import MEMORY_AXIS
from tirx_mlir.script.expressions import Expr, Operand, PrimType, const, known
from tirx_mlir.script.layouts import row_major
from tirx_mlir.script.nodes import error
from tirx_mlir.script.operators import Operator
from tirx_mlir.script.symbolic import are_equal
from tirx_mlir.script.tensors import TensorVar

stack_make_shape = Operator("tirx.stack_make_shape", "*sizes", "handle")
_make_dltensor = Operator("tirx.stack_make_dltensor", "*fields", "handle")


def stack_make_dltensor(
    data: Expr,
    shape: Expr,
    strides: Operand,
    ndim: Operand,
    arr_dtype: object,
    elem_offset: Operand,
    *,
    ty: object = None,
) -> Expr:
    """A `DLTensor` on the stack. `arr_dtype` is a dtype, or any value of it."""
    example = const(0, arr_dtype) if isinstance(arr_dtype, str | PrimType) else arr_dtype
    return _make_dltensor(data, shape, strides, ndim, example, elem_offset, ty=ty)


def _packed(operand: object) -> object:
    if not isinstance(tensor := operand, TensorVar):
        return operand
    groups, tiles = tensor.geometry.groups(), tensor.geometry.tiles
    is_swizzled = tensor.layout not in (None, tiles)
    if is_swizzled or any(len(group) > 1 or group[0].axis != MEMORY_AXIS for group in groups):
        raise error(f"'{tensor.name}' has a layout that a DLTensor's strides cannot describe")
    strides = [group[0].stride for group in groups]
    is_dense = all(map(are_equal, strides, (each.stride for each in row_major(tensor.shape))))
    shape, offset = stack_make_shape(*tensor.shape), tiles.offset.get(MEMORY_AXIS, 0)
    steps = 0 if is_dense and known(offset) == 0 else stack_make_shape(*strides)
    return stack_make_dltensor(tensor.data, shape, steps, len(groups), tensor.dtype, offset)


class PackedCall(Operator):
    def __init__(self, name: str) -> None:
        super().__init__(name, "func_name *arguments", "int32")

    def __call__(self, *operands: object, ty: object = None, **named: object) -> Expr:
        return super().__call__(*map(_packed, operands), ty=ty, **named)
