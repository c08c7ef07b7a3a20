"""Tile operations, which only TVM can lower, with the regions, scalars and lambdas they take."""

from tvm_tirx import ir as tvm
from tvm_tirx import tirx

from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.traversal import attribute_value, body_of
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.attributes import plain
from tirx_mlir.exporter.control import as_expression
from tirx_mlir.exporter.tensors import extents_of, tensor_of
from tirx_mlir.exporter.terms import Term, dtype_for, no_counterpart
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import Node


@exports("tirx.tensor_region", pure=True)
def _region(writer: Writer, op: ir.OpView) -> None:
    tensor, box = tensor_of(writer, op.operands[0]), extents_of(writer, op.operands[1:])
    pairs = zip(box[: len(box) // 2], box[len(box) // 2 :], strict=True)
    ranges = [tvm.Range.from_min_extent(begin.node, extent.node) for begin, extent in pairs]
    writer.others[op.result] = tvm.TensorRegion(tensor.variable, ranges, tvm.TensorRegionType())


@exports("tirx.tile_scalar", pure=True)
def _scalar(writer: Writer, op: ir.OpView) -> None:
    term, declared = (
        writer.value(op.operands[0], reused=True),
        attribute_value(op.attributes, "dtype"),
    )
    writer.others[op.result] = terms.cast(
        term, DType.parse(declared) if declared else term.dtype
    ).node


@exports("tirx.tile_function")
def _function(writer: Writer, op: ir.OpView) -> None:
    block, effects = body_of(op), writer.effects
    dtypes = [dtype_for(parameter.type) for parameter in block.arguments]

    def body(*variables: Node) -> Node:
        for parameter, variable, dtype in zip(block.arguments, variables, dtypes, strict=True):
            writer.define(parameter, Term(variable, dtype))
        with writer.nested() as statements:
            result = writer.value(*writer.write(block))
        if writer.effects != effects or (node := as_expression(statements, result.node)) is None:
            raise no_counterpart("a tile function with statements")
        return node

    writer.others[op.result] = tvm.LambdaExpr(list(map(terms.tvm_type, dtypes)), body)


def _argument(described: Node, operands: list[Node]) -> Node:
    if isinstance(described, list):
        return tvm.Tuple([_argument(field, operands) for field in described])
    return tvm.StringImm(described) if isinstance(described, str) else operands[described]


@exports("tirx.tile")
def _tile(writer: Writer, op: ir.OpView) -> None:
    if (name := op.attributes["instruction"].value) not in tvm.Op.list_op_names():
        raise no_counterpart(f"the instruction '{name}'")
    options = plain(op.attributes["options"]) if "options" in op.attributes else {}
    if "scope" in options:
        options["scope"] = tirx.ThreadScope.get(options["scope"])
    operator, operands = tvm.Op.get(name), [writer.others[operand] for operand in op.operands]
    arguments = [_argument(each, operands) for each in plain(op.attributes["arguments"])]
    attributes = tvm.make_node(operator.attrs_type_key, **options)
    call = tvm.Call(operator, arguments, attributes, loc=terms.here(), ty=terms.tvm_type(None))
    writer.emit(tvm.Evaluate, call)
