"""Region ops, the built-in ones and those that a vendor registers."""

from tvm_tirx import ir as tvm

from tirx_dialect.analysis.loops import is_left_early
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import attributes_of, body_of, name_of
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.attributes import entries, given_name
from tirx_mlir.exporter.control import sequence
from tirx_mlir.exporter.terms import dtype_for, no_counterpart
from tirx_mlir.exporter.writer import ANY_REGION, Writer, exports
from tirx_mlir.importer.statements import LEADING_STRINGS


def _thread_name(tag: str) -> str:
    """`tx` for `threadIdx.x`."""
    level, _, axis = tag.partition(".")
    return level[:1] + axis


@exports(ANY_REGION)
def _region(writer: Writer, op: ir.OpView) -> None:
    name, block, attributes = name_of(op), body_of(op), entries(attributes_of(op))
    if len(op.results) or name not in tvm.Op.list_op_names():
        raise no_counterpart(f"'{name}'")
    texts = [attributes.pop(LEADING_STRINGS[name])] if name in LEADING_STRINGS else []
    operands = [writer.value(operand, True).node for operand in op.operands]
    parameters = []
    for parameter in block.arguments:
        label = given_name(parameter) or (_thread_name(*texts) if texts else writer.fresh_name("p"))
        writer.define(parameter, variable := terms.variable(label, dtype_for(parameter.type)))
        parameters.append(variable.node)
    with writer.nested() as body:
        writer.write(block)
    arguments = [*map(tvm.StringImm, texts), *operands]
    writer.emit(tvm.RegionStmt, tvm.Op.get(name), arguments, parameters, attributes, sequence(body))


@exports("tirx.manual_sync", "tirx.async_copy_scope")
def _body_alone(writer: Writer, op: ir.OpView) -> None:
    """TVM inserts no barriers, and its copies finish at once."""
    writer.write(body_of(op))


@exports("tirx.compute_scope")
def _compute_scope(writer: Writer, op: ir.OpView) -> None:
    """TVM cannot outline a scope that is left early, or that ends its block."""
    is_last = op == op.operation.block.operations[-2]
    (_body_alone if is_last or is_left_early(op) else _region)(writer, op)
