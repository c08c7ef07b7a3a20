"""The wmma operators."""

from tirx_dialect import emit
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import FRAGMENT_LAYOUTS
from tirx_mlir.builder.expressions import as_index, cast
from tirx_mlir.importer.kernels import device_operator
from tirx_mlir.importer.nodes import Node
from tirx_mlir.importer.reader import Reader


def _arguments(call: Node, count: int) -> list[Node]:
    if len(call.args) != count:
        raise CompileError.here(f"'{call.op.name}' takes {count} arguments, got {len(call.args)}")
    return list(call.args)


def _pointer_and_number(reader: Reader, pointer: Node, number: Node) -> list[ir.Value]:
    memory, count = reader.value(pointer), reader.value(number)
    if not memory.dtype.is_handle or not count.dtype.is_integer or count.dtype.lanes > 1:
        raise CompileError.here(
            f"expected a pointer and an integer, got {memory.dtype} and {count.dtype}"
        )
    return [memory.value, as_index(count)]


def _shape(reader: Reader, sizes: list[Node]) -> list[int]:
    if min(shape := [reader.integer(size) for size in sizes]) <= 0:
        raise CompileError.here(f"a fragment's sizes are positive, not {shape}")
    return shape


@device_operator("tirx.gpu_fill_fragment")
def _fill(reader: Reader, call: Node) -> None:
    fragments, *sizes, number, value = _arguments(call, 6)
    operands, filling = _pointer_and_number(reader, fragments, number), reader.value(value)
    # A literal is int32 or float32 whatever the tensor holds.
    if isinstance(held := root_of(operands[0]).type, ir.MemRefType):
        filling = cast(filling, DType.signed_for(held.element_type) or filling.dtype)
    emit.op("tirx.fragment_fill", [*operands, filling.value], (), {"shape": _shape(reader, sizes)})


@device_operator("tirx.gpu_load_matrix_sync", "tirx.gpu_store_matrix_sync")
def _move(reader: Reader, call: Node) -> None:
    fragments, *sizes, number, memory, stride, layout = _arguments(call, 8)
    if (order := reader.text(layout)) not in FRAGMENT_LAYOUTS:
        raise CompileError.here(f"a fragment's layout is row_major or col_major, not '{order}'")
    operands = _pointer_and_number(reader, fragments, number)
    operands += _pointer_and_number(reader, memory, stride)
    name = "tirx.fragment_load" if "load" in call.op.name else "tirx.fragment_store"
    emit.op(name, operands, (), {"shape": _shape(reader, sizes), "layout": order})


@device_operator("tirx.gpu_mma_sync")
def _multiply(reader: Reader, call: Node) -> None:
    arguments = _arguments(call, 8)
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    emit.op("tirx.fragment_mma", [v for pair in pairs for v in _pointer_and_number(reader, *pair)])
