"""CUDA's helpers that convert, pack and compute on numbers."""

import functools
from collections.abc import Callable

from tirx_dialect.dtype import FLOAT32, INT32, UINT32, UINT64, DType
from tirx_dialect.errors import CompileError
from tirx_lowering.gpu import intrinsics
from tirx_mlir.builder import calls, inline_ptx
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr, binary, cast, constant, reinterpret
from tirx_mlir.importer.kernels import device_operator
from tirx_mlir.importer.nodes import Node
from tirx_mlir.importer.operators import values
from tirx_mlir.importer.reader import Reader

_FLOAT16, _BFLOAT16, _E4M3 = DType("float16"), DType("bfloat16"), DType("float8_e4m3fn")
_LARGEST_E4M3 = 448.0


def _pack(*parts: Expr) -> Expr:
    word = intrinsics.pack([part.value for part in parts])
    return Expr(word, DType(f"uint{word.type.width}"))


def _unpack(word: Expr, dtype: DType = FLOAT32) -> list[Expr]:
    return [Expr(part, dtype) for part in intrinsics.unpack(word.value, dtype.type)]


def _pairwise(operation: str, left: Expr, right: Expr) -> Expr:
    return _pack(*map(functools.partial(binary, operation), _unpack(left), _unpack(right)))


def _bfloat16_pair(low: Expr, high: Expr) -> Expr:
    return inline_ptx.apply("cvt.rn.bf16x2.f32", UINT32, high, low)


def _saturated_e4m3(number: Expr) -> Expr:
    number = binary("min", number, constant(FLOAT32, _LARGEST_E4M3))
    return cast(binary("max", number, constant(FLOAT32, -_LARGEST_E4M3)), _E4M3)


def _first_set_bit(word: Expr) -> Expr:
    lowest = binary("and", word, binary("sub", constant(UINT32, 0), word))
    return binary("sub", constant(INT32, 32), build.count_bits("ctlz", lowest, INT32))


def _ptx(instruction: str, dtype: DType) -> Callable[..., Expr]:
    return functools.partial(inline_ptx.apply, instruction, dtype)


# The dtype that all arguments are converted to, their number, and the function of them.
_FUNCTIONS: dict[str, tuple[DType, int, Callable[..., Expr]]] = {
    "bfloat1622float2": (
        UINT32,
        1,
        lambda pair: _pack(*(cast(half, FLOAT32) for half in _unpack(pair, _BFLOAT16))),
    ),
    "bfloat162float": (_BFLOAT16, 1, lambda number: cast(number, FLOAT32)),
    "fadd2_rn": (UINT64, 2, functools.partial(_pairwise, "add")),
    "fdividef": (FLOAT32, 2, _ptx("div.approx.f32", FLOAT32)),
    "ffs_u32": (UINT32, 1, _first_set_bit),
    "float22bfloat162_rn": (FLOAT32, 2, _bfloat16_pair),
    "float22bfloat162_rn_from_float2": (UINT64, 1, lambda pair: _bfloat16_pair(*_unpack(pair))),
    "float2_x": (UINT64, 1, lambda pair: _unpack(pair)[0]),
    "float2_y": (UINT64, 1, lambda pair: _unpack(pair)[1]),
    "float_as_uint": (FLOAT32, 1, lambda number: reinterpret(number, UINT32)),
    "fmul2_rn": (UINT64, 2, functools.partial(_pairwise, "mul")),
    "fp8x4_e4m3_from_float4": (FLOAT32, 4, lambda *four: _pack(*map(_saturated_e4m3, four))),
    "half2float": (_FLOAT16, 1, lambda number: cast(number, FLOAT32)),
    "hmax2": (UINT32, 2, _ptx("max.bf16x2", UINT32)),
    "hmin2": (UINT32, 2, _ptx("min.bf16x2", UINT32)),
    "make_float2": (FLOAT32, 2, _pack),
    "smem_addr_from_uint64": (UINT64, 1, lambda address: cast(address, UINT32)),
    "uint_as_float": (UINT32, 1, lambda word: reinterpret(word, FLOAT32)),
}
# Which argument points to the source, and the dtypes of the source and of the destination.
_CONVERTING_COPIES = {
    "tirx.cuda.float22half2": (1, FLOAT32.with_lanes(2), _FLOAT16.with_lanes(2)),
    "tirx.cuda.float8tohalf8": (0, FLOAT32.with_lanes(8), _FLOAT16.with_lanes(8)),
    "tirx.cuda.half8tofloat8": (0, _FLOAT16.with_lanes(8), FLOAT32.with_lanes(8)),
}


@device_operator(*(f"tirx.cuda.{name}" for name in _FUNCTIONS), stateless=True)
def _function(reader: Reader, call: Node) -> Expr:
    dtype, count, function = _FUNCTIONS[name := str(call.op.name).removeprefix("tirx.cuda.")]
    if len(call.args) != count:
        raise CompileError.here(f"{name} takes {count} operands, got {len(call.args)}")
    return function(*(cast(value, dtype) for value in values(reader, call)))


@device_operator(*_CONVERTING_COPIES)
def _converting_copy(reader: Reader, call: Node) -> None:
    position, source, destination = _CONVERTING_COPIES[str(call.op.name)]
    pointers = values(reader, call)
    read = calls.read_field(pointers[position], 0, source)
    calls.write_field(pointers[1 - position], 0, cast(read, destination))


@device_operator("tirx.gpu_dp4a", stateless=True)
def _dot_product(reader: Reader, call: Node) -> Expr:
    *vectors, total = values(reader, call)
    if any(str(vector.dtype) not in ("int8x4", "uint8x4") for vector in vectors):
        raise CompileError.here("dp4a takes two int8x4 or uint8x4 vectors")
    signs = ".".join("s32" if vector.dtype.is_signed else "u32" for vector in vectors)
    words = (reinterpret(vector, INT32) for vector in vectors)
    return inline_ptx.apply(f"dp4a.{signs}", INT32, *words, cast(total, INT32))
