"""Calling TVM-FFI functions from a kernel."""

from tirx_lowering.ffi import TypeIndex
from tirx_lowering.runtime import names
from tirx_lowering.runtime.errors import FAILED, fail, type_name
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Word, choose


@routine(names.CALL_GLOBAL)
def call_global(code: Code, name: Word, arguments: Word, count: Word, result: Word) -> Word:
    key, function = code.scratch(2), code.scratch(1)
    key[0], key[1] = name, code.call("strlen", name)
    code.return_if(code.call("TVMFFIFunctionGetGlobal", key, function).as_c_int(), FAILED)
    with code.if_(function[0].equals(0)):
        fail(code, "ValueError", "no global function is registered as '%s'", name)
    status = code.call("TVMFFIFunctionCall", function[0], arguments, count, result).as_c_int()
    code.call("TVMFFIObjectDecRef", function[0])
    return status


@routine(names.TAKE_RESULT)
def take_result(code: Code, name: Word, result: Word, wanted: Word) -> None:
    """Make a result's payload the `wanted` type, or drop it for NONE. None counts as zero."""
    type_index, payload = result.load_int32(), result[1]
    is_object = type_index >= TypeIndex.FIRST_OBJECT
    wants_pointer = wanted.equals(TypeIndex.OPAQUE_POINTER)
    # The program takes an object over as a handle, to keep or to release.
    code.return_if(wants_pointer & (is_object | type_index.equals(TypeIndex.DLTENSOR_POINTER)))
    with code.if_(is_object):
        code.call("TVMFFIObjectDecRef", payload)
    code.return_if(wanted.equals(TypeIndex.NONE) | wanted.equals(type_index))
    is_whole = type_index.equals(TypeIndex.INT) | type_index.equals(TypeIndex.BOOL)
    number = choose(wanted.equals(TypeIndex.FLOAT), payload.to_double_bits(), payload)
    result[1] = choose(is_whole, number, 0)
    code.return_if(type_index.equals(TypeIndex.NONE) | (is_whole & wants_pointer.equals(0)))
    actual, expected = type_name(code, type_index), type_name(code, wanted)
    fail(code, "TypeError", "the packed function '%s' returned %s, not %s", name, actual, expected)
