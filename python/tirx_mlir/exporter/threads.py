"""What a GPU thread asks and does: its position, barriers, shuffles, votes and atomics."""

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT32, UINT32, DType
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import ancestors, body_of, name_of
from tirx_lowering.gpu.intrinsics import ATOMIC_OPERATIONS, SHARED_SPACE
from tirx_lowering.gpu.positions import AXES, OF_NEST, axis_of
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.attributes import plain
from tirx_mlir.exporter.terms import Term, dtype_for, no_counterpart
from tirx_mlir.exporter.writer import Writer, exports
from tirx_mlir.importer.gpu_operators import INDICES, SHUFFLES

_POSITIONS = {f"gpu.{position}": operator for operator, position in INDICES.items()}
_LEVELS = {
    **dict.fromkeys(("gpu.thread_id", "gpu.block_dim"), "threadIdx"),
    **dict.fromkeys(("gpu.block_id", "gpu.grid_dim"), "blockIdx"),
}
_FRAGMENT_OPERATORS = {
    "tirx.fragment_fill": "tirx.gpu_fill_fragment",
    "tirx.fragment_load": "tirx.gpu_load_matrix_sync",
    "tirx.fragment_store": "tirx.gpu_store_matrix_sync",
    "tirx.fragment_mma": "tirx.gpu_mma_sync",
}
_PORTABLE_SHUFFLES = {mode: name for name, mode in SHUFFLES.items() if ".cuda." not in name}


def _launch_around(op: ir.OpView, tag: str) -> ir.OpView | None:
    launches = (outer for outer in ancestors(op) if name_of(outer) == "tirx.launch_thread")
    return next((launch for launch in launches if launch.attributes["tag"].value == tag), None)


@exports(*_POSITIONS, cheap=True)
def _position(writer: Writer, op: ir.OpView) -> Term:
    """What a launch around it says, which every back end knows; or else CUDA's own operator."""
    name, axis = name_of(op), AXES[axis_of(op)]
    launch = _launch_around(op, f"{_LEVELS[name]}.{axis}")
    if launch is not None and name.endswith("_id"):
        return writer.term(body_of(launch).arguments[0])
    if launch is not None and OF_NEST in op.attributes:
        return writer.value(launch.operands[0], True, reused=True)
    return terms.call(_POSITIONS[name], INT32, axis)


@exports("gpu.lane_id", cheap=True)
def _lane(_writer: Writer, _op: ir.OpView) -> Term:
    return terms.call("tirx.cuda.lane_id", INT32)


@exports("gpu.barrier")
def _barrier(writer: Writer, _op: ir.OpView) -> None:
    writer.run("tirx.gpu_storage_sync", None, "shared")


@exports("tirx.warp_sync")
def _warp_sync(writer: Writer, op: ir.OpView) -> None:
    if writer.term(op.operands[0]).known == -1:
        writer.run("tirx.cuda.warp_sync", None)
    else:
        writer.run("tirx.gpu_storage_sync", None, "warp")


@exports("llvm.fence")
def _fence(writer: Writer, _op: ir.OpView) -> None:
    writer.run("tirx.cuda.thread_fence", None)


@exports("tirx.warp_shuffle")
def _shuffle(writer: Writer, op: ir.OpView) -> Term | None:
    members, moved, selector, width = op.operands
    operator, sent = _PORTABLE_SHUFFLES[op.attributes["mode"].value], writer.value(moved)
    lanes = (writer.value_as(number, INT32) for number in (selector, width))
    return writer.run(
        operator, sent.dtype, writer.value_as(members, UINT32), sent, *lanes, WARP_SIZE
    )


@exports("tirx.warp_ballot")
def _ballot(writer: Writer, op: ir.OpView) -> Term | None:
    members, vote = writer.value_as(op.operands[0], UINT32), writer.value_as(op.operands[1], BOOL)
    return writer.run("tirx.cuda.ballot_sync", UINT32, members, vote)


@exports("tirx.active_mask")
def _active_mask(writer: Writer, _op: ir.OpView) -> Term | None:
    return writer.run("tirx.gpu_warp_activemask", UINT32)


def _atomic_dtype(writer: Writer, operand: ir.Value) -> DType:
    """CUDA has atomics on 64-bit integers only if they are unsigned."""
    signed = writer.is_signed(operand) and types.bit_width(operand.type) == 32
    return dtype_for(operand.type, signed=signed)


@exports("llvm.atomicrmw")
def _atomic_add(writer: Writer, op: ir.OpView) -> Term | None:
    if op.attributes["bin_op"].value not in (ATOMIC_OPERATIONS["add"], ATOMIC_OPERATIONS["fadd"]):
        raise no_counterpart("an atomic operation other than addition")
    operator = "tirx.cuda.atomic_add" if "syncscope" in op.attributes else "tirx.atomic_add"
    dtype = _atomic_dtype(writer, op.operands[1])
    pointer = terms.pointer_to(writer.value(op.operands[0]), dtype)
    return writer.run(operator, dtype, pointer, writer.value_as(op.operands[1], dtype))


@exports("llvm.cmpxchg")
def _compare_and_swap(writer: Writer, op: ir.OpView) -> None:
    dtype = _atomic_dtype(writer, op.operands[1])
    pointer = terms.pointer_to(writer.value(op.operands[0]), dtype)
    expected, stored = (writer.bound(writer.value_as(word, dtype)) for word in op.operands[1:])
    if (old := writer.run("tirx.cuda.atomic_cas", dtype, pointer, expected, stored)) is not None:
        writer.others[op.result] = [old, terms.compare("eq", old, expected)]


@exports("llvm.extractvalue", pure=True)
def _field(writer: Writer, op: ir.OpView) -> None:
    if not isinstance(fields := writer.others.get(op.operands[0]), list):
        raise no_counterpart(f"the type {op.operands[0].type}")
    writer.define(op.result, fields[op.attributes["position"][0]])


@exports("llvm.addrspacecast", pure=True)
def _shared_address(writer: Writer, op: ir.OpView) -> Term:
    if op.result.type != types.parse(f"!llvm.ptr<{SHARED_SPACE}>"):
        raise no_counterpart(f"a cast to {op.result.type}")
    return terms.call("tirx.cuda.cvta_generic_to_shared", UINT32, writer.value(op.operands[0]))


@exports("gpu.printf")
def _print(writer: Writer, op: ir.OpView) -> None:
    writer.run(
        "tirx.cuda.printf", None, op.attributes["format"].value, *map(writer.value, op.operands)
    )


@exports("tirx.async_commit", "tirx.async_wait")
def _wait_for_copies(_writer: Writer, _op: ir.OpView) -> None:
    """TVM's copies finish at once."""


@exports(*_FRAGMENT_OPERATORS)
def _fragment(writer: Writer, op: ir.OpView) -> None:
    first, *others = map(writer.term, op.operands)
    shape = plain(op.attributes["shape"]) if "shape" in op.attributes else []
    layout = [op.attributes["layout"].value] if "layout" in op.attributes else []
    writer.run(_FRAGMENT_OPERATORS[name_of(op)], None, first, *shape, *others, *layout)
