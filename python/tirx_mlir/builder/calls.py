"""Calls that leave the program: to C, to LLVM's intrinsics and through TVM-FFI."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import FLOAT64, HANDLE, INT32, INT64, UINT8, UINT64, DType
from tirx_dialect.errors import CompileError
from tirx_lowering import ffi
from tirx_lowering.ffi import DLTensor, TypeIndex
from tirx_lowering.gpu.intrinsics import ATOMIC_OPERATIONS, ORDERINGS
from tirx_lowering.llvm.linkage import call_attributes
from tirx_mlir.builder import tensors
from tirx_mlir.builder.expressions import Expr, cast, compare, constant, reinterpret, select


def string(text: str) -> Expr:
    return Expr(emit.value("tirx.string", (), types.pointer(), {"text": text}), HANDLE)


def _with_effect(
    effect: str, dtype: DType | None, call: Callable[[list[ir.Type]], ir.OpView]
) -> Expr | None:
    results = [] if dtype is None else [dtype.type]
    if effect == "update_state":
        op = call(results)
    else:
        op = emit.op("tirx.call", (), results, {"effect": effect}, regions=1)
        with ir.InsertionPoint(emit.new_block(op.regions[0])):
            emit.op("tirx.yield", list(call(results).results))
    return None if dtype is None else Expr(op.result, dtype)


def _as_c_argument(argument: Expr) -> ir.Value:
    dtype = argument.dtype
    if dtype.is_float and dtype.bits == 8:
        return _as_c_argument(reinterpret(argument, UINT8.with_lanes(dtype.lanes)))
    # C's callers extend a narrow integer, and some callees count on it.
    is_narrow = dtype.lanes == 1 and not dtype.is_float and dtype.bits < 32
    return (cast(argument, INT32) if is_narrow else argument).value


def call_extern(
    table: symbols.Symbols, name: str, arguments: Sequence[Expr], dtype: DType | None, effect: str
) -> Expr | None:
    values = [_as_c_argument(argument) for argument in arguments]
    held = dtype if dtype is None or dtype.bits > 8 else UINT8.with_lanes(dtype.lanes)
    result = _with_effect(effect, held, lambda results: table.call_extern(name, values, results))
    return None if result is None or dtype is None else reinterpret(result, dtype)


def call_intrinsic(
    name: str, arguments: Sequence[Expr], dtype: DType | None, effect: str
) -> Expr | None:
    values = [argument.value for argument in arguments]
    attributes = {"intrin": name, **call_attributes(len(values))}
    return _with_effect(
        effect, dtype, lambda types_: emit.op("llvm.call_intrinsic", values, types_, attributes)
    )


def offset_pointer(pointer: Expr, byte_offset: Expr | int) -> Expr:
    if not pointer.dtype.is_handle:
        raise CompileError.here(f"expected a pointer, got {pointer.dtype}")
    offset = byte_offset if isinstance(byte_offset, int) else cast(byte_offset, INT64).value
    return Expr(emit.offset_pointer(pointer.value, offset), HANDLE)


def atomic_add(pointer: Expr, addend: Expr) -> Expr:
    """Add to the scalar at a pointer, and give its old value."""
    dtype = addend.dtype
    if dtype.lanes > 1 or not (
        dtype.is_integer or dtype.scalar in ("float16", "float32", "float64")
    ):
        raise CompileError.here(f"atomic_add is not defined on {dtype}")
    operation = ATOMIC_OPERATIONS["fadd" if dtype.is_float else "add"]
    attributes = {"bin_op": operation, "ordering": ORDERINGS["relaxed"]}
    operands = [cast(pointer, HANDLE).value, addend.value]
    return Expr(emit.value("llvm.atomicrmw", operands, dtype.type, attributes), dtype)


def _cell(pointer: Expr, byte_offset: Expr | int, dtype: DType) -> tensors.Tensor:
    held = UINT64 if dtype.is_handle else dtype
    return tensors.view(offset_pointer(pointer, byte_offset), tensors.TensorSpec(held, []))


def read_field(pointer: Expr, byte_offset: Expr | int, dtype: DType) -> Expr:
    return reinterpret(_cell(pointer, byte_offset, dtype).load([]), dtype)


def write_field(pointer: Expr, byte_offset: Expr | int, value: Expr) -> None:
    cell = _cell(pointer, byte_offset, value.dtype)
    cell.store([], reinterpret(value, cell.dtype))


def stack_memory(byte_count: Expr | int) -> Expr:
    size = byte_count if isinstance(byte_count, int) else emit.to_index(byte_count.value)
    return tensors.allocate(tensors.TensorSpec(UINT8, [size], scope="local")).data()


def make_shape(sizes: Sequence[Expr]) -> Expr:
    memory = stack_memory(8 * len(sizes))
    for axis, size in enumerate(sizes):
        write_field(memory, 8 * axis, cast(size, INT64))
    return memory


def make_dltensor(
    data: Expr, shape: Expr, strides: Expr, rank: Expr, dtype: DType, offset: Expr
) -> Expr:
    """A `DLTensor` on the stack. `offset` counts elements."""
    byte_offset = emit.arith("muli", cast(offset, INT64).value, dtype.byte_size)
    fields = {
        DLTensor.DATA: cast(data, HANDLE),
        DLTensor.DEVICE_TYPE: constant(INT32, ffi.CPU_DEVICE),
        DLTensor.DEVICE_ID: constant(INT32, 0),
        DLTensor.RANK: cast(rank, INT32),
        DLTensor.DTYPE: constant(INT32, dtype.dlpack_word),
        DLTensor.SHAPE: cast(shape, HANDLE),
        DLTensor.STRIDES: cast(strides, HANDLE),
        DLTensor.BYTE_OFFSET: Expr(byte_offset, INT64),
    }
    memory = stack_memory(ffi.DLTENSOR_BYTES)
    for byte, value in fields.items():
        write_field(memory, byte, value)
    return memory


def as_payload(value: Expr) -> Expr:
    """A scalar as the eight bytes that a `TVMFFIAny` holds it in."""
    if value.dtype.lanes > 1:
        raise CompileError.here(f"a packed function cannot take or return {value.dtype}")
    return cast(value, payload_dtype(value.dtype))


def payload_dtype(dtype: DType) -> DType:
    return HANDLE if dtype.is_handle else FLOAT64 if dtype.is_float else INT64


@dataclass(frozen=True)
class PackedArgument:
    value: Expr
    type_index: TypeIndex | None = None
    """For a pointer that is not opaque. Otherwise the dtype tells."""

    def tag(self) -> Expr:
        dtype = self.value.dtype
        if self.type_index is not None:
            return constant(INT64, self.type_index)
        if dtype.is_handle:
            is_null = compare("eq", self.value, constant(HANDLE, 0))
            kinds = (constant(INT64, kind) for kind in (TypeIndex.NONE, TypeIndex.OPAQUE_POINTER))
            return select(is_null, *kinds)
        whole = TypeIndex.BOOL if dtype.is_bool else TypeIndex.INT
        return constant(INT64, TypeIndex.FLOAT if dtype.is_float else whole)


def pack(arguments: Sequence[PackedArgument]) -> Expr:
    """An array of `TVMFFIAny`, with one slot to spare for the result."""
    memory = stack_memory(ffi.ANY_BYTES * (len(arguments) + 1))
    for position, argument in enumerate(arguments):
        write_field(memory, ffi.ANY_BYTES * position, argument.tag())
        write_field(memory, ffi.ANY_BYTES * position + ffi.ANY_PAYLOAD, as_payload(argument.value))
    return memory


def call_packed(
    name: str, packed: Expr, count: Expr, dtype: DType | None, *, linked: bool
) -> Expr | None:
    held = payload_dtype(dtype or INT64)
    operands = [packed.value, cast(count, INT64).value]
    result = emit.value("tirx.call_packed", operands, held.type, {"callee": name, "linked": linked})
    return None if dtype is None else cast(Expr(result, held), dtype)
