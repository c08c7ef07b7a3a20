"""What one GPU thread asks and does: its indices, shuffles, votes and atomics."""

from tirx_dialect import emit
from tirx_dialect.dtype import HANDLE, INT32, UINT32, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.gpu import intrinsics, positions
from tirx_lowering.gpu.positions import AXES, BlockShape
from tirx_mlir.builder import calls, inline_ptx
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr, cast, reinterpret

Number = Expr | int


def as_int32(number: Number) -> Expr:
    return build.constant(INT32, number) if isinstance(number, int) else cast(number, INT32)


def integer(operation: str, left: Number, right: Number) -> Expr:
    """Arithmetic on thread numbers. They are never negative, which makes division cheap."""
    operands = (cast(as_int32(side), UINT32) for side in (left, right))
    return cast(build.binary(operation, *operands), INT32)


def compare(relation: str, left: Number, right: Number) -> Expr:
    return build.compare(relation, as_int32(left), as_int32(right))


def index(name: str, axis: str) -> Expr:
    """The gpu dialect's `thread_id`, `block_id`, `block_dim` or `grid_dim`."""
    if axis not in AXES:
        raise CompileError.here(f"an axis is x, y or z, not '{axis}'")
    found = positions.position(f"gpu.{name}", AXES.index(axis))
    return Expr(emit.resize(found, INT32.type), INT32)


def lane_id() -> Expr:
    return Expr(intrinsics.lane_id(), INT32)


def rank(shape: BlockShape) -> Expr:
    """This thread's number in its block."""
    return Expr(positions.thread_number(shape)[0], INT32)


def barrier() -> None:
    emit.op("gpu.barrier")


def lanes_of(vector: Expr) -> list[Expr]:
    scalar = vector.dtype.with_lanes(1)
    return [Expr(emit.extract(vector.value, lane), scalar) for lane in range(vector.dtype.lanes)]


def shuffle(
    mode: str,
    moved: Expr,
    selector: Number,
    members: Number = intrinsics.ALL_LANES,
    width: Number = WARP_SIZE,
) -> Expr:
    known = width if isinstance(width, int) else width.known
    if known is not None and not (0 < known <= WARP_SIZE and known.bit_count() == 1):
        raise CompileError.here(f"a shuffle's width is a power of two up to 32, not {known}")
    control = (as_int32(number).value for number in (selector, members, width))
    return Expr(intrinsics.shuffle_any(mode, moved.value, *control), moved.dtype)


def ballot(members: Expr, predicate: Expr) -> Expr:
    truth = build.condition(predicate, "a vote")
    return Expr(intrinsics.warp_ballot(as_int32(members).value, truth), UINT32)


def atomic_add(pointer: Expr, addend: Expr) -> Expr:
    """Add to memory and give what it held. As in CUDA, each lane of a vector is atomic alone."""
    dtype, pointer = addend.dtype, cast(pointer, HANDLE)
    if not (dtype.is_integer or (dtype.is_float and dtype.bits > 8)):
        raise CompileError.here(f"atomic_add is not defined on {dtype}")
    if dtype == DType("float16", 2):
        pair = reinterpret(addend, UINT32)
        old = inline_ptx.apply("atom.add.noftz.f16x2", UINT32, pair, address=pointer)
        return reinterpret(old, dtype)
    operation, olds = "fadd" if dtype.is_float else "add", []
    for number, lane in enumerate(lanes_of(addend)):
        place = calls.offset_pointer(pointer, number * dtype.bits // 8) if number else pointer
        olds.append(Expr(intrinsics.atomic(operation, place.value, lane.value), lane.dtype))
    return build.concatenate(olds)


def atomic_compare_and_swap(pointer: Expr, expected: Expr, stored: Expr) -> Expr:
    """Store if memory holds the bits of `expected`, and give what it held."""
    dtype = expected.dtype
    if dtype.byte_size not in (2, 4, 8):
        raise CompileError.here(f"atomic_cas takes a value of 16, 32 or 64 bits, not {dtype}")
    bits = DType(f"uint{8 * dtype.byte_size}")
    words = (reinterpret(cast(side, dtype), bits).value for side in (expected, stored))
    old = intrinsics.compare_and_swap(cast(pointer, HANDLE).value, *words)
    return reinterpret(Expr(old, bits), dtype)


def shared_address(pointer: Expr) -> Expr:
    """A pointer into shared memory as the 32-bit address that PTX instructions take."""
    return Expr(intrinsics.in_space(cast(pointer, HANDLE).value, intrinsics.SHARED_SPACE), UINT32)
