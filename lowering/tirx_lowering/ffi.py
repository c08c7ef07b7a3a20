"""Facts of the TVM-FFI and DLPack C ABIs, on 64-bit little-endian machines."""

import enum

ENTRY_PREFIX = "__tvm_ffi_"
ANY_BYTES = 16
ANY_PAYLOAD = 8
OBJECT_HEADER_BYTES = 24
DLTENSOR_BYTES = 48
CPU_DEVICE = 1
CUDA_DEVICE = 2


class TypeIndex(enum.IntEnum):
    """What a `TVMFFIAny` holds."""

    NONE = 0
    INT = 1
    BOOL = 2
    FLOAT = 3
    OPAQUE_POINTER = 4
    DTYPE = 5
    DLTENSOR_POINTER = 7
    RAW_STRING = 8
    SMALL_STRING = 11
    FIRST_OBJECT = 64
    TENSOR = 70
    BIG_INT = 78


class DLTensor(enum.IntEnum):
    """The byte offset of each field."""

    DATA = 0
    DEVICE_TYPE = 8
    DEVICE_ID = 12
    RANK = 16
    DTYPE = 20
    SHAPE = 24
    STRIDES = 32
    BYTE_OFFSET = 40
