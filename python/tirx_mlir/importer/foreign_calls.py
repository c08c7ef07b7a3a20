"""The operators that reach outside the program: C, LLVM's intrinsics and the TVM-FFI ABI."""

import importlib

from tirx_dialect import emit
from tirx_dialect.dtype import HANDLE, INT32, INT64, UINT8, UINT64, DType
from tirx_dialect.errors import CompileError
from tirx_lowering import ffi
from tirx_lowering.ffi import DLTensor, TypeIndex
from tirx_lowering.runtime import names
from tirx_mlir.builder import calls
from tirx_mlir.builder.calls import PackedArgument
from tirx_mlir.builder.expressions import Expr, binary, cast, constant
from tirx_mlir.importer.nodes import Node, dtype_of, identity, kind
from tirx_mlir.importer.operators import call_function, operator, short_name, values
from tirx_mlir.importer.reader import Item, Reader

# By TVM's field number: the size of the struct, and the field's offset and dtype.
_ADDRESS, _ANY_PAYLOAD = 0, (12, 15)
_FIELDS = {
    **{
        number: (ffi.DLTENSOR_BYTES, int(offset), dtype)
        for number, (offset, dtype) in enumerate(
            [
                (0, HANDLE),
                (DLTensor.DATA, HANDLE),
                (DLTensor.SHAPE, HANDLE),
                (DLTensor.STRIDES, HANDLE),
                (DLTensor.RANK, INT32),
                (DLTensor.DTYPE, UINT8),
                (DLTensor.DTYPE + 1, UINT8),
                (DLTensor.DTYPE + 2, DType("uint16")),
                (DLTensor.BYTE_OFFSET, UINT64),
                (DLTensor.DEVICE_ID, INT32),
                (DLTensor.DEVICE_TYPE, INT32),
            ]
        )
    },
    12: (8, 0, INT64),
    13: (ffi.ANY_BYTES, 0, INT32),
    14: (ffi.ANY_BYTES, 4, INT32),
    15: (ffi.ANY_BYTES, ffi.ANY_PAYLOAD, INT64),
    17: (8, 0, INT64),
}
_STACK_ENTRY_BYTES = {
    "shape": 8,
    "array": ffi.DLTENSOR_BYTES,
    "tvm_ffi_any": ffi.ANY_BYTES,
    "tensormap": 128,
}
# By whether a node has a `span`, as those of apache-tvm do.
_INTRINSIC_NAMERS = {
    False: ("apache-tvm-tirx", "tvm_tirx.codegen.llvm", "get_intrinsic_name"),
    True: ("apache-tvm", "tvm.target.codegen", "llvm_get_intrinsic_name"),
}


def _effect(call: Node) -> str:
    return "pure" if "pure" in short_name(call) else "update_state"


@operator("tirx.call_extern")
@operator("tirx.call_pure_extern", stateless=True)
def _call_extern(reader: Reader, call: Node) -> Item:
    name, dtype = reader.text(call.args[0]), dtype_of(call.ty)
    if reader.program.defines(name):
        result = call_function(reader, name, list(call.args)[1:])
        if dtype is None:
            return None
        return cast(result, dtype) if isinstance(result, Expr) else constant(dtype, 0)
    return calls.call_extern(
        reader.program.table, name, values(reader, call, 1), dtype, _effect(call)
    )


def _intrinsic_name(reader: Reader, named: Node) -> str:
    if kind(named) == "ir.StringImm":
        return reader.text(named)
    # The program holds a number that only the LLVM inside its TVM can turn back into a name.
    package, module, function = _INTRINSIC_NAMERS[hasattr(named, "span")]
    try:
        name_of_number = getattr(importlib.import_module(module), function)
    except ModuleNotFoundError:
        raise CompileError.here(f"naming this LLVM intrinsic needs {package} installed") from None
    return str(name_of_number(reader.integer(named)))


@operator("tirx.call_llvm_intrin")
@operator("tirx.call_llvm_pure_intrin", stateless=True)
def _call_intrinsic(reader: Reader, call: Node) -> Item:
    name = _intrinsic_name(reader, call.args[0])
    return calls.call_intrinsic(name, values(reader, call, 1), dtype_of(call.ty), _effect(call))


def _packed_argument(reader: Reader, argument: Node) -> PackedArgument:
    if kind(argument) == "ir.DataTypeImm":
        word = DType.parse(str(argument.value)).dlpack_word
        return PackedArgument(constant(INT64, word), TypeIndex.DTYPE)
    item = reader.item(argument)
    if isinstance(item, str):
        return PackedArgument(calls.string(item), TypeIndex.RAW_STRING)
    value = reader.value(argument) if not isinstance(item, Expr) else item
    return PackedArgument(value, TypeIndex.DLTENSOR_POINTER if value in reader.dltensors else None)


def _result_dtype(reader: Reader, call: Node) -> DType | None:
    """TVM types every packed call as int32 by default, whatever a discarded result is."""
    return None if reader.discarded == identity(call) else dtype_of(call.ty)


@operator("tirx.call_packed", "tirx.call_cpacked")
def _call_packed(reader: Reader, call: Node) -> Item:
    name, *arguments = call.args
    packed = calls.pack([_packed_argument(reader, argument) for argument in arguments])
    count, linked = constant(INT64, len(arguments)), "cpacked" in short_name(call)
    return calls.call_packed(
        reader.text(name), packed, count, _result_dtype(reader, call), linked=linked
    )


@operator("tirx.call_packed_lowered", "tirx.call_cpacked_lowered")
def _call_packed_lowered(reader: Reader, call: Node) -> Item:
    stack, begin, end = values(reader, call, 1)[:3]
    begin, end = cast(begin, INT64), cast(end, INT64)
    packed = calls.offset_pointer(stack, binary("mul", begin, constant(INT64, ffi.ANY_BYTES)))
    name, count = reader.text(call.args[0]), binary("sub", end, begin)
    linked = "cpacked" in short_name(call)
    return calls.call_packed(name, packed, count, _result_dtype(reader, call), linked=linked)


@operator("tirx.stack_alloca")
def _stack_alloca(reader: Reader, call: Node) -> Expr:
    if (entry := reader.text(call.args[0])) not in _STACK_ENTRY_BYTES:
        raise CompileError.here(
            f"stack_alloca takes one of {', '.join(_STACK_ENTRY_BYTES)}, not '{entry}'"
        )
    return calls.stack_memory(reader.integer(call.args[1]) * _STACK_ENTRY_BYTES[entry])


@operator("tirx.stack_make_shape")
def _make_shape(reader: Reader, call: Node) -> Expr:
    return calls.make_shape(values(reader, call))


@operator("tirx.stack_make_dltensor")
def _make_dltensor(reader: Reader, call: Node) -> Expr:
    data, shape, strides, rank, example, offset = values(reader, call)
    made = calls.make_dltensor(data, shape, strides, rank, example.dtype, offset)
    reader.dltensors.add(made)
    return made


def _field(reader: Reader, call: Node, dtype: DType) -> tuple[int, Expr, DType]:
    """The field's number, its address, and the dtype in which it holds a value of `dtype`."""
    if (number := reader.integer(call.args[2])) not in _FIELDS:
        raise CompileError.here(f"there is no ABI field number {number}")
    size, offset, held = _FIELDS[number]
    element = binary("mul", cast(reader.value(call.args[1]), INT64), constant(INT64, size))
    address = calls.offset_pointer(
        calls.offset_pointer(reader.value(call.args[0]), element), offset
    )
    return number, address, calls.payload_dtype(dtype) if number in _ANY_PAYLOAD else held


@operator("tirx.abi_field_get", stateless=True)
def _field_get(reader: Reader, call: Node) -> Expr:
    number, address, held = _field(reader, call, reader.dtype(call))
    if number == _ADDRESS:
        reader.dltensors.add(address)
        return address
    return cast(calls.read_field(address, 0, held), reader.dtype(call))


@operator("tirx.abi_field_set")
def _field_set(reader: Reader, call: Node) -> None:
    value = reader.value(call.args[3])
    number, address, held = _field(reader, call, value.dtype)
    if number == _ADDRESS:
        raise CompileError.here("the address of a DLTensor cannot be set")
    calls.write_field(address, 0, cast(value, held))


@operator("tirx.throw_last_error")
def _throw(_reader: Reader, _call: Node) -> None:
    emit.op("tirx.rethrow")


@operator("tirx.alloc_workspace")
def _alloc_workspace(reader: Reader, call: Node) -> Item:
    size = cast(reader.value(call.args[2]), INT64)
    return calls.call_extern(reader.program.table, names.ALLOCATE, [size], HANDLE, "update_state")


@operator("tirx.free_workspace")
def _free_workspace(reader: Reader, call: Node) -> Expr:
    memory = cast(reader.value(call.args[2]), HANDLE)
    calls.call_extern(reader.program.table, names.RELEASE, [memory], None, "update_state")
    return constant(INT32, 0)
