"""Tile operations, with the regions, scalars and lambdas that they take."""

from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.tiles import TileOperandType
from tirx_mlir.builder.expressions import Expr, as_index
from tirx_mlir.builder.tensors import Tensor
from tirx_mlir.importer.nodes import Node, attribute_of, enum_name, fields_of, kind
from tirx_mlir.importer.operators import operator
from tirx_mlir.importer.reader import Reader
from tirx_mlir.importer.tensor_types import TensorType, widened


def _region(tensor: Tensor, begins: Sequence[ir.Value], extents: Sequence[ir.Value]) -> ir.Value:
    if len(begins) != tensor.rank:
        raise CompileError.here(f"the tensor takes {tensor.rank} ranges, got {len(begins)}")
    box = [*begins, *extents] or [emit.index(0), emit.index(1)]
    attributes = {"vector_element": tensor.dtype.trailing_extent > 1}
    return emit.value("tirx.tensor_region", [tensor.value, *box], TileOperandType.get(), attributes)


def _function(reader: Reader, node: Node) -> ir.Value:
    dtypes = [reader.dtype(variable) for variable in node.vars]
    function = emit.op("tirx.tile_function", (), [TileOperandType.get()], regions=1)
    block = emit.new_block(function.regions[0], [dtype.type for dtype in dtypes])
    with ir.InsertionPoint(block), reader.scope():
        # Its loads happen when it is applied, so it shares no value with the call's operands.
        reader.forget_values()
        for variable, parameter, dtype in zip(node.vars, block.arguments, dtypes, strict=True):
            reader.bind(variable, Expr(parameter, dtype), expression=node)
        emit.op("tirx.yield", [reader.value(node.body).value])
    return function.result


def _operand(reader: Reader, node: Node) -> ir.Value:
    if kind(node) == "ir.LambdaExpr":
        return _function(reader, node)
    if kind(node) == "ir.TensorRegion":
        begins = [as_index(reader.value(part.begin)) for part in node.region]
        extents = [as_index(reader.value(part.extent)) for part in node.region]
        return _region(reader.tensor(node.source), begins, extents)
    if kind(node.ty) == "tirx.TensorType":
        sizes = [as_index(widened(reader, size)) for size in TensorType.of(node.ty).shape]
        return _region(reader.tensor(node), [emit.index(0) for _ in sizes], sizes)
    scalar = reader.value(node)
    attributes = {"dtype": str(scalar.dtype)}
    return emit.value("tirx.tile_scalar", [scalar.value], TileOperandType.get(), attributes)


def _argument(reader: Reader, node: Node, operands: list[ir.Value]) -> object:
    """An entry of the op's `arguments`. What is computed goes to the end of `operands`."""
    if kind(node) == "ir.Tuple":
        return [_argument(reader, field, operands) for field in node.fields]
    if kind(node) in ("ir.StringImm", "ir.DataTypeImm"):
        return str(node.value)
    if kind(node) == "ir.Op":
        return str(node.name)
    with ir.Location.current if kind(node) == "ir.Var" else reader.located(node):
        operands.append(_operand(reader, node))
    return len(operands) - 1


@operator("tirx.cuda.tile.*", "tirx.trn.tile.*")
def _tile(reader: Reader, call: Node) -> None:
    operands: list[ir.Value] = []
    arguments = [_argument(reader, argument, operands) for argument in call.args]
    options = {
        name: enum_name(held) if kind(held) == "tirx.ThreadScope" else attribute_of(held)
        for name, held in fields_of(call.attrs).items()
    }
    attributes = {"instruction": str(call.op.name), "arguments": arguments, "options": options}
    emit.op("tirx.tile", operands, (), attributes)
