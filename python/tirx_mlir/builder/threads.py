"""What one GPU thread asks and does: its indices, shuffles, votes and atomics."""

from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.dtype import HANDLE, INT32, UINT64, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.gpu import intrinsics, positions
from tirx_lowering.gpu.limits import OF_NEST
from tirx_lowering.gpu.positions import AXES
from tirx_mlir.builder import calls, inline_ptx
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr, cast, reinterpret

UINT32 = DType("uint32")

BlockShape = Sequence[int | None]
"""The threads of a block along x, y and z. None stands for a number known only at run time."""

Number = Expr | int


def as_int32(number: Number) -> Expr:
    return build.constant(INT32, number) if isinstance(number, int) else cast(number, INT32)


def integer(operation: str, left: Number, right: Number) -> Expr:
    """Arithmetic on thread numbers. They are never negative, which makes division cheap."""
    operands = (cast(as_int32(side), UINT32) for side in (left, right))
    return cast(build.binary(operation, *operands), INT32)


def compare(relation: str, left: Number, right: Number) -> Expr:
    return build.compare(relation, as_int32(left), as_int32(right))


def index(name: str, axis: str, *, of_nest: bool = False) -> Expr:
    """The gpu dialect's `thread_id`, `block_id`, `block_dim` or `grid_dim`."""
    if axis not in AXES:
        raise CompileError.here(f"an axis is x, y or z, not '{axis}'")
    found = positions.position(f"gpu.{name}", AXES.index(axis))
    if of_nest:
        found.owner.attributes[OF_NEST] = emit.attribute(True)
    return Expr(emit.resize(found, INT32.type), INT32)


def lane_id() -> Expr:
    return Expr(intrinsics.lane_id(), INT32)


def position(
    shape: BlockShape, axes: Sequence[int] = (0, 1, 2), *, of_nest: bool = False
) -> tuple[Expr, Number]:
    """This thread's number among those that differ only along `axes`, and how many those are.

    `of_nest` leaves out the threads that skip a nest that is smaller than the block.
    """
    number: Expr | None = None
    count: Number = 1
    for axis in axes:
        if (known := shape[axis]) == 1:
            continue
        along = index("thread_id", AXES[axis])
        number = along if number is None else integer("add", number, integer("mul", along, count))
        if known is not None and isinstance(count, int):
            count *= known
        else:
            count = integer("mul", count, known or index("block_dim", AXES[axis], of_nest=of_nest))
    return number or as_int32(0), count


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
    """A `tirx.warp_shuffle` of any dtype. Narrow lanes travel together in 32-bit words."""
    dtype = moved.dtype
    known = width if isinstance(width, int) else width.known
    if known is not None and not (0 < known <= WARP_SIZE and known.bit_count() == 1):
        raise CompileError.here(f"a shuffle's width is a power of two up to 32, not {known}")

    def send(part: Expr) -> Expr:
        return shuffle(mode, part, selector, members, width)

    if dtype.is_handle or dtype.is_bool:
        return cast(
            send(cast(moved, UINT64 if dtype.is_handle else INT32.with_lanes(dtype.lanes))), dtype
        )
    if dtype.bits < 32 and dtype.byte_size % 4 == 0:
        return reinterpret(send(reinterpret(moved, UINT32.with_lanes(dtype.byte_size // 4))), dtype)
    if dtype.lanes > 1:
        return build.concatenate([send(lane) for lane in lanes_of(moved)])
    word = intrinsics.resized_bits(moved.value, INT32.type) if dtype.bits < 32 else moved.value
    control = (as_int32(number).value for number in (selector, members, width))
    received = intrinsics.warp_shuffle(mode, word, *control)
    return Expr(intrinsics.resized_bits(received, dtype.type), dtype)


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
    space = types.parse(f"!llvm.ptr<{intrinsics.SHARED_SPACE}>")
    within = emit.value("llvm.addrspacecast", [cast(pointer, HANDLE).value], space)
    return Expr(emit.value("llvm.ptrtoint", [within], UINT32.type), UINT32)
