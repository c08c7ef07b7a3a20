"""Calls: to the module's functions, to C, to LLVM's intrinsics and through TVM-FFI."""

from tvm_tirx.codegen import llvm

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, HANDLE, INT32, UINT32, DType
from tirx_dialect.traversal import attribute_value, body_of, name_of
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.cells import declare
from tirx_mlir.exporter.tensors import tensor_of, tensor_type
from tirx_mlir.exporter.terms import Term, dtype_for, no_counterpart
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.nodes import Node, dtype_of, kind

_STATEMENTS = {
    "tirx.cpu_parallel_barrier": "tirx.cpu_parallel_barrier",
    "tirx.rethrow": "tirx.throw_last_error",
    "tirx.thread_return": "tirx.gpu_thread_return",
}


@exports(*_STATEMENTS)
def _statement(writer: Writer, op: ir.OpView) -> None:
    writer.run(_STATEMENTS[name_of(op)], None)


def _result_dtype(call: ir.OpView) -> DType | None:
    if len(call.results) > 1:
        raise no_counterpart("a call with several results")
    return dtype_for(call.result.type) if len(call.results) else None


def _argument(writer: Writer, value: ir.Value, parameter: Node) -> Node:
    if kind(parameter.ty) != "tirx.TensorType":
        return writer.value_as(value, dtype_of(parameter.ty) or HANDLE)
    tensor, wanted = tensor_of(writer, value), dtype_of(parameter.ty.dtype)
    if wanted is None or wanted == tensor.dtype:
        return tensor.variable
    if wanted.lanes != tensor.dtype.lanes:
        raise no_counterpart(f"passing a tensor of {tensor.dtype} as one of {wanted}")
    have = tensor.variable.ty
    type_ = tensor_type(
        wanted, tensor.placement.sizes, have.scope, have.data_alignment, have.layout
    )
    return declare(writer, writer.fresh_name("view"), type_, tensor.data())


def _call(writer: Writer, call: ir.OpView, is_pure: bool) -> tuple[Node, DType | None]:
    dtype, purity = _result_dtype(call), "_pure" * is_pure
    if name_of(call) == "llvm.call_intrinsic":
        name = call.attributes["intrin"].value
        if not (number := llvm.lookup_intrinsic_id(name)):
            raise no_counterpart(f"the intrinsic '{name}'")
        head = [f"tirx.call_llvm{purity}_intrin", terms.constant(UINT32, number)]
    elif isinstance(callee := writer.callees[symbols.callee_name(call)], str):
        head = [f"tirx.call{purity}_extern", callee]
    else:
        pairs = zip(call.operands, callee.parameters, strict=True)
        arguments = [_argument(writer, value, parameter) for value, parameter in pairs]
        return terms.call_node(
            callee.variable, terms.tvm_type(callee.result), *arguments
        ), callee.result
    arguments = [writer.value(operand) for operand in call.operands]
    return terms.call_node(head[0], terms.tvm_type(dtype), head[1], *arguments), dtype


@exports("func.call", "llvm.call_intrinsic")
def _call_with_effects(writer: Writer, op: ir.OpView) -> Term | None:
    return writer.evaluate(*_call(writer, op, is_pure=False))


@exports("tirx.call")
def _call_of_known_effect(writer: Writer, op: ir.OpView) -> Term | None:
    effect, call = op.attributes["effect"].value, body_of(op).operations[0]
    if name_of(call) == "func.call_indirect":
        raise no_counterpart("'func.call_indirect'")
    if effect == "annotation":
        return writer.value(call.operands[0]) if len(op.results) else None
    node, dtype = _call(writer, call, is_pure=effect == "pure")
    if effect == "update_state" or dtype is None:
        return writer.evaluate(node, dtype)
    return writer.loaded(Term(node, dtype))


@exports("tirx.call_packed")
def _call_packed(writer: Writer, op: ir.OpView) -> Term | None:
    operator = f"tirx.call_{'c' * ('linked' in op.attributes)}packed_lowered"
    stack, count = writer.value_as(op.operands[0], HANDLE), writer.value_as(op.operands[1], INT32)
    name, dtype = symbols.callee_name(op), dtype_for(op.result.type)
    return writer.run(
        operator, dtype if writer.is_used(op.result) else INT32, name, stack, 0, count
    )


@exports("tirx.static_handle")
def _static_handle(writer: Writer, _op: ir.OpView) -> Term | None:
    return writer.run("tirx.static_handle", HANDLE)


@exports("llvm.intr.assume")
def _assume(writer: Writer, op: ir.OpView) -> None:
    writer.run("prim.assume", BOOL, writer.condition(op.operands[0]))


@exports("llvm.intr.prefetch")
def _prefetch(writer: Writer, op: ir.OpView) -> None:
    hints = (attribute_value(op.attributes, name) for name in ("rw", "hint", "cache"))
    writer.run("tirx.prefetch", None, writer.value(op.operands[0]), *hints)
