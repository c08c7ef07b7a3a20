"""A CPython builtin that calls an entry point on numpy arrays without going through DLPack.

It takes exact `ndarray`, `int`, `float` and `bool` arguments, and hands any other call to a Python
function before anything has run. It uses CPython's stable ABI and numpy's public array struct.
"""

import enum

from tirx_lowering import ffi
from tirx_lowering.ffi import DLTensor, TypeIndex
from tirx_lowering.runtime import names
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import WORD_BYTES, Operand, Word, choose

TENSOR_WORDS = 1024
"""Stack room for the DLTensors of one call, with their shapes and strides."""
MAX_ARGUMENTS = 128
ARRAY_IS_WRITEABLE = 0x400

_DLTENSOR_WORDS = ffi.DLTENSOR_BYTES // WORD_BYTES
_OBJECT_WORDS = object.__basicsize__ // WORD_BYTES


class Plan(enum.IntEnum):
    """A builtin's `self` is a tuple that starts with these words, as bytes.

    A `Step` for each parameter follows them. The rest of the tuple keeps their objects alive.
    """

    ENTRY = 0
    COUNT = 1
    GENERAL_CALL = 2
    REPLAY = 3
    """`replay_outcome` as a TVM-FFI function."""
    NONE = 4
    TRUE = 5
    BOOL_TYPE = 6
    INT_TYPE = 7
    FLOAT_TYPE = 8
    ARRAY_TYPE = 9
    STEPS = 10


class Step(enum.IntEnum):
    """What an array must be like to be passed directly. No array has the dtype of other steps."""

    NUMPY_DTYPE = 0
    RANK = 1
    FLAGS = 2
    DLPACK_DTYPE = 3
    LOG2_BYTES = 4
    WORDS = 5


class _Array(enum.IntEnum):
    """The words of a `PyArrayObject`. Every Python object has the first."""

    TYPE = _OBJECT_WORDS - 1
    DATA = enum.auto()
    RANK = enum.auto()
    SHAPE = enum.auto()
    STRIDES = enum.auto()
    BASE = enum.auto()
    DTYPE = enum.auto()
    FLAGS = enum.auto()


def tensor_words(rank: int) -> int:
    return _DLTENSOR_WORDS + 2 * rank


def _describe_array(code: Code, array: Word, step: Word, tensor: Word) -> Word:
    """Fill in a DLTensor, and give the address after it; or null if the array does not fit."""
    rank, end = step[Step.RANK], code.variable(0)
    with code.if_(
        array[_Array.DTYPE].equals(step[Step.NUMPY_DTYPE])
        & array.at(_Array.RANK).load_int32().equals(rank)
        & (array.at(_Array.FLAGS).load_int32() & step[Step.FLAGS]).equals(step[Step.FLAGS])
    ):
        # The shape is copied, since another thread may reshape the array once the GIL is free.
        shape, shift = tensor.at(_DLTENSOR_WORDS), step[Step.LOG2_BYTES]
        strides = shape.at(rank)
        end.set(strides.at(rank))
        with code.count(0, rank) as axis:
            byte_stride = array[_Array.STRIDES][axis]
            shape[axis], strides[axis] = array[_Array.SHAPE][axis], byte_stride >> shift
            end.set(choose((strides[axis] << shift).equals(byte_stride), end, 0))
        fields: dict[int, Operand] = {
            DLTensor.DATA: array[_Array.DATA],
            DLTensor.DEVICE_TYPE: ffi.CPU_DEVICE,
            DLTensor.RANK: rank | step[Step.DLPACK_DTYPE] << 32,
            DLTensor.SHAPE: shape,
            DLTensor.STRIDES: strides,
            DLTensor.BYTE_OFFSET: 0,
        }
        for offset, value in fields.items():
            tensor[offset // WORD_BYTES] = value
    return end


@routine()
def pack_arguments(code: Code, plan: Word, objects: Word, packed: Word, tensors: Word) -> int:
    """Whether every argument is of a kind that is passed directly."""
    room, overflow = code.variable(tensors), code.scratch(1)
    with code.count(0, plan[Plan.COUNT]) as position:
        argument, slot = objects[position], packed + position * ffi.ANY_BYTES
        type_ = argument[_Array.TYPE]
        slot[0] = TypeIndex.NONE
        with code.if_(type_.equals(plan[Plan.ARRAY_TYPE])):
            slot[0], slot[1] = TypeIndex.DLTENSOR_POINTER, room
            step = plan.at(position * Step.WORDS + Plan.STEPS)
            room.set(_describe_array(code, argument, step, room))
            code.return_if(room.equals(0))
        with code.if_(type_.equals(plan[Plan.INT_TYPE])):
            slot[0] = TypeIndex.INT
            slot[1] = code.call("PyLong_AsLongLongAndOverflow", argument, overflow)
            code.return_if(overflow.load_int32())
        with code.if_(type_.equals(plan[Plan.FLOAT_TYPE])):
            slot[0] = TypeIndex.FLOAT
            slot[1] = code.call_for_double("PyFloat_AsDouble", argument)
        with code.if_(type_.equals(plan[Plan.BOOL_TYPE])):
            slot[0], slot[1] = TypeIndex.BOOL, argument.equals(plan[Plan.TRUE])
        code.return_if(slot[0].equals(TypeIndex.NONE))
    return 1


def _call_generally(code: Code, plan: Word, objects: Word, count: Word) -> Word:
    arguments = code.call("PyTuple_New", count)
    code.return_if(arguments.equals(0))
    with code.count(0, count) as position:
        code.call("Py_IncRef", objects[position])
        code.call("PyTuple_SetItem", arguments, position, objects[position])
    result = code.call("PyObject_CallObject", plan[Plan.GENERAL_CALL], arguments)
    code.call("Py_DecRef", arguments)
    return result


def _python_result(code: Code, plan: Word, status: Word, result: Word) -> Word:
    kind, payload = result[0], result[1]
    with code.if_(status.equals(0)):
        with code.if_(kind.equals(TypeIndex.NONE)):
            code.call("Py_IncRef", plan[Plan.NONE])
            code.return_(plan[Plan.NONE])
        with code.if_(kind.equals(TypeIndex.INT)):
            code.return_(code.call("PyLong_FromLongLong", payload))
        with code.if_(kind.equals(TypeIndex.BOOL)):
            code.return_(code.call("PyBool_FromLong", payload))
        with code.if_(kind.equals(TypeIndex.FLOAT)):
            code.return_(code.call_with_double("PyFloat_FromDouble", payload))
    replay = plan[Plan.REPLAY]
    return code.call(
        "PyObject_CallFunction", replay, "LLL", status, kind, payload, variadic_after=2
    )


@routine(names.CALL_FROM_PYTHON)
def call_from_python(code: Code, self: Word, objects: Word, count: Word) -> Word:
    """A `METH_FASTCALL` function."""
    plan = code.call("PyBytes_AsString", code.call("PyTuple_GetItem", self, 0))
    packed = code.scratch(MAX_ARGUMENTS * ffi.ANY_BYTES // WORD_BYTES)
    tensors, result = code.scratch(TENSOR_WORDS), code.scratch(2)
    with code.if_(count.equals(plan[Plan.COUNT])):
        with code.if_(code.call(pack_arguments, plan, objects, packed, tensors)):
            result[0], result[1] = TypeIndex.NONE, 0
            thread = code.call("PyEval_SaveThread")
            status = code.call(plan[Plan.ENTRY], 0, packed, count, result).as_c_int()
            code.call("PyEval_RestoreThread", thread)
            code.return_(_python_result(code, plan, status, result))
    return _call_generally(code, plan, objects, count)


@routine(names.REPLAY_OUTCOME)
def replay_outcome(code: Code, handle: Word, arguments: Word, count: Word, result: Word) -> Word:
    """A packed function that ends with the status and the two result words that it is given.

    Calling it has TVM-FFI convert this thread's raised error, or a result of any other kind.
    """
    status, result[0], result[1] = (
        (arguments + position * ffi.ANY_BYTES + ffi.ANY_PAYLOAD)[0] for position in range(3)
    )
    return status
