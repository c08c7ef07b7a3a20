"""Checking and unpacking the arguments of an entry point."""

import functools

from tirx_lowering import ffi
from tirx_lowering.ffi import DLTensor, TypeIndex
from tirx_lowering.runtime import names
from tirx_lowering.runtime.argument_table import ANY, Found, Header, Kind, Record
from tirx_lowering.runtime.errors import FAILED, fail, format_text, raise_formatted, type_name
from tirx_lowering.runtime.overlap import tensors_overlap
from tirx_lowering.runtime.processor import check_processor
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Operand, Word, choose, maximum, minimum
from tirx_lowering.signature import complaint


@routine()
def refuse_argument(
    code: Code, kind: Word, pattern: Word, record: Word, text: Word, a: Word, b: Word, c: Word
) -> int:
    problem = format_text(code, pattern, a, b, c)
    described = choose(problem, problem, pattern)
    whole = complaint("%s", "%s", "%s")
    code.call(raise_formatted, kind, whole, text + record[Record.LABEL], described, text, 0)
    code.call("free", problem)
    return FAILED


def refuse_and_return(
    code: Code, record: Word, text: Word, kind: str, pattern: str, *values: Operand
) -> None:
    padding = [0] * (3 - len(values))
    code.return_(code.call(refuse_argument, kind, pattern, record, text, *values, *padding))


def _refuse_type(code: Code, record: Word, text: Word, type_index: Word) -> None:
    expected, actual = text + record[Record.TYPE_TEXT], type_name(code, type_index)
    refuse_and_return(code, record, text, "TypeError", "must be %s, not %s", expected, actual)


@routine()
def refuse_dtype(code: Code, record: Word, text: Word, dtype_address: Word) -> int:
    spelled = code.scratch(2)
    spelled[0], spelled[1] = 0, 0
    unknown = code.call("TVMFFIDataTypeToString", dtype_address, spelled).as_c_int()
    in_place = spelled + ffi.ANY_PAYLOAD
    characters = code.variable(choose(unknown, code.text("(unknown to TVM)"), in_place))
    owner = choose(spelled.load_int32().equals(TypeIndex.SMALL_STRING), 0, spelled[1])
    with code.if_(owner):
        characters.set((owner + ffi.OBJECT_HEADER_BYTES)[0])
    pattern, expected = "has the dtype %s but must be %s", text + record[Record.TYPE_TEXT]
    code.call(refuse_argument, "TypeError", pattern, record, text, characters, expected, 0)
    code.call("TVMFFIObjectDecRef", owner)
    return FAILED


def _check_geometry(code: Code, record: Word, text: Word, tensor: Word, found: Word) -> None:
    """Check strides and then sizes, and record both, with the range of addresses that they span."""
    refuse = functools.partial(refuse_and_return, code, record, text, "ValueError")
    rank, shape = record[Record.RANK], (tensor + DLTensor.SHAPE)[0]
    given_strides = (tensor + DLTensor.STRIDES)[0]
    is_empty = code.variable(0)
    with code.count(0, rank) as axis:
        is_empty.set(is_empty | shape[axis].equals(0))
    compact, low, high = code.variable(1), code.variable(0), code.variable(1)
    with code.count(0, rank) as from_last:
        axis = rank - 1 - from_last
        size, stride = shape[axis], code.variable(compact)
        with code.if_(given_strides):
            stride.set(given_strides[axis])
        wanted = choose(record[Record.ROW_MAJOR], compact, record[rank + axis + Record.SHAPE])
        with code.if_(wanted.differs(ANY)):
            with code.if_(stride.differs(wanted) & size.differs(1) & is_empty.equals(0)):
                refuse("has strides[%lld] = %lld instead of %lld", axis, stride, wanted)
            stride.set(wanted)
        found[axis + Found.SHAPE], found[rank + axis + Found.SHAPE] = size, stride
        reach = (size - 1) * stride
        low.set(low + minimum(reach, 0))
        high.set(high + maximum(reach, 0))
        compact.set(compact * size)
    with code.count(0, rank) as axis:
        wanted = record[axis + Record.SHAPE]
        with code.if_(wanted.differs(ANY) & wanted.differs(shape[axis])):
            refuse("has shape[%lld] = %lld instead of %lld", axis, shape[axis], wanted)

    element_bytes, byte_offset = record[Record.ELEMENT_BYTES], (tensor + DLTensor.BYTE_OFFSET)[0]
    offset = code.variable(0)
    with code.if_(byte_offset):
        offset.set(byte_offset // element_bytes)
    wanted = choose(record[Record.OFFSET].equals(ANY), offset, record[Record.OFFSET])
    with code.if_(byte_offset.differs(wanted * element_bytes)):
        refuse("has the byte_offset %lld instead of %lld", byte_offset, wanted * element_bytes)
    data, alignment = (tensor + DLTensor.DATA)[0], record[Record.ALIGNMENT]
    with code.if_(is_empty.equals(0)):
        with code.if_(data.equals(0)):
            refuse("has a null data pointer")
        with code.if_(data & (alignment - 1)):
            refuse("has data that is not aligned to its %lld-byte elements", alignment)
    start = data + byte_offset
    found[Found.VALUE], found[Found.OFFSET] = data, offset
    found[Found.LOW_ADDRESS] = choose(is_empty, 0, start + low * element_bytes)
    found[Found.HIGH_ADDRESS] = choose(is_empty, 0, start + high * element_bytes)


def _as_dltensor(type_index: Word, payload: Word) -> Word:
    return choose(type_index.equals(TypeIndex.TENSOR), payload + ffi.OBJECT_HEADER_BYTES, payload)


@routine()
def check_tensor(code: Code, record: Word, text: Word, argument: Word, found: Word) -> None:
    refuse = functools.partial(refuse_and_return, code, record, text, "ValueError")
    type_index = argument.load_int32()
    tensor = _as_dltensor(type_index, argument[1])
    is_tensor = type_index.equals(TypeIndex.TENSOR) | type_index.equals(TypeIndex.DLTENSOR_POINTER)
    with code.if_(is_tensor.equals(0) | tensor.equals(0)):
        _refuse_type(code, record, text, type_index)
    rank = (tensor + DLTensor.RANK).load_int32()
    with code.if_(rank.differs(record[Record.RANK])):
        refuse("has rank %lld instead of %lld", rank, record[Record.RANK])
    with code.if_((tensor + DLTensor.DTYPE).load_int32().differs(record[Record.DTYPE])):
        code.return_(code.call(refuse_dtype, record, text, tensor + DLTensor.DTYPE))
    device = (tensor + DLTensor.DEVICE_TYPE).load_int32()
    with code.if_(device.differs(record[Record.DEVICE_TYPE])):
        is_for_cpu = record[Record.DEVICE_TYPE].equals(ffi.CPU_DEVICE)
        wanted = choose(is_for_cpu, code.text("the CPU's"), code.text("a CUDA device's"))
        refuse("has the DLPack device type %lld instead of %s", device, wanted)
    found[Found.DEVICE] = (tensor + DLTensor.DEVICE_ID).load_int32()
    _check_geometry(code, record, text, tensor, found)


@routine()
def check_scalar(code: Code, record: Word, text: Word, argument: Word, found: Word) -> None:
    kind, type_index, payload = record[Record.KIND], argument.load_int32(), argument[1]
    is_whole = type_index.equals(TypeIndex.INT) | type_index.equals(TypeIndex.BOOL)
    expected = text + record[Record.TYPE_TEXT]
    with code.if_(kind.equals(Kind.HANDLE)):
        pointers = (TypeIndex.NONE, TypeIndex.OPAQUE_POINTER, TypeIndex.DLTENSOR_POINTER)
        accepted = (type_index >= TypeIndex.FIRST_OBJECT) & type_index.differs(TypeIndex.BIG_INT)
        for pointer in pointers:
            accepted |= type_index.equals(pointer)
        found[Found.VALUE] = choose(type_index, _as_dltensor(type_index, payload), 0)
        code.return_if(accepted)
        _refuse_type(code, record, text, type_index)
    with code.if_(kind.equals(Kind.FLOAT)):
        found[Found.VALUE] = choose(is_whole, payload.to_double_bits(), payload)
        code.return_if(is_whole | type_index.equals(TypeIndex.FLOAT))
    with code.if_(type_index.equals(TypeIndex.BIG_INT)):
        digits, byte_count = code.call_for_pair("TVMFFIBigIntGetContentByteArray", argument)
        found[Found.VALUE] = digits[0]
        code.return_if(kind.equals(Kind.UINT64) & byte_count.equals(16) & digits[1].equals(0))
        refuse_and_return(
            code, record, text, "ValueError", "is too large an integer for %s", expected
        )
    with code.if_(is_whole.equals(0)):
        _refuse_type(code, record, text, type_index)
    found[Found.VALUE] = choose(kind.equals(Kind.BOOL), payload.differs(0), payload)
    in_range = (payload >= record[Record.LEAST]) & (payload <= record[Record.GREATEST])
    code.return_if(in_range | kind.equals(Kind.BOOL))
    refuse_and_return(
        code, record, text, "ValueError", "is %lld, which %s cannot hold", payload, expected
    )


def next_record(table: Word, position: Word) -> Word:
    return position + Record.SHAPE + table[position + Record.RANK] * 2


@routine()
def check_overlaps(code: Code, table: Word, text: Word, found: Word) -> None:
    first = code.variable(Header.LENGTH)
    with code.count(0, table[Header.COUNT]):
        record, mine = table.at(first), found.at(first)
        with code.if_(record[Record.WRITTEN]):
            second = code.variable(Header.LENGTH)
            with code.count(0, table[Header.COUNT]):
                other, theirs = table.at(second), found.at(second)
                with code.if_(other[Record.KIND].equals(Kind.TENSOR) & first.differs(second)):
                    ranges_meet = (mine[Found.LOW_ADDRESS] < theirs[Found.HIGH_ADDRESS]) & (
                        theirs[Found.LOW_ADDRESS] < mine[Found.HIGH_ADDRESS]
                    )
                    with (
                        code.if_(ranges_meet),
                        code.if_(code.call(tensors_overlap, record, mine, other, theirs)),
                    ):
                        problem = "is written and must not overlap %s under tirx.noalias"
                        refuse_and_return(
                            code, record, text, "ValueError", problem, text + other[Record.LABEL]
                        )
                second.set(next_record(table, second))
        first.set(next_record(table, first))


@routine(names.CHECK_ARGUMENTS)
def check_arguments(
    code: Code, table: Word, text: Word, arguments: Word, count: Word, found: Word
) -> None:
    if code.required_features:
        code.return_if(code.call(check_processor), FAILED)
    with code.if_(count.differs(table[Header.COUNT])):
        pattern = "expected %lld arguments but got %lld, when calling %s"
        fail(code, "TypeError", pattern, table[Header.COUNT], count, text)
    position = code.variable(Header.LENGTH)
    with code.count(0, count) as at:
        record = table.at(position)
        is_tensor = record[Record.KIND].equals(Kind.TENSOR)
        check = choose(is_tensor, code.address_of(check_tensor), code.address_of(check_scalar))
        refused = code.call(check, record, text, arguments + at * ffi.ANY_BYTES, found.at(position))
        code.return_if(refused, FAILED)
        position.set(next_record(table, position))
    with code.if_(table[Header.NOALIAS]):
        code.return_(code.call(check_overlaps, table, text, found))


@routine(names.BOX_UINT64)
def box_uint64(code: Code, value: Word, result: Word) -> None:
    result[0], result[1] = TypeIndex.INT, value
    code.return_if(value >= 0)
    digits, array = code.scratch(2), code.scratch(2)
    digits[0], digits[1] = value, 0
    array[0], array[1] = digits, 16
    code.call("TVMFFIBigIntFromByteArray", array, result)
