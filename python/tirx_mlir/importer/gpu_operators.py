"""The GPU operators for indices, barriers, shuffles, votes and atomics."""

import re

from tirx_dialect import emit
from tirx_dialect.dtype import BOOL, FLOAT64, INT32, INT64, UINT32, UINT64, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.gpu import intrinsics
from tirx_lowering.gpu.positions import AXES
from tirx_mlir.builder import collectives, inline_ptx, threads
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr, cast
from tirx_mlir.builder.threads import as_int32, integer
from tirx_mlir.importer.kernels import block_shape, device_operator
from tirx_mlir.importer.nodes import Node, dtype_of
from tirx_mlir.importer.operators import operator, values
from tirx_mlir.importer.reader import Item, Reader

_WARPGROUP_SIZE = 4 * WARP_SIZE
INDICES = {
    "tirx.cuda.thread_idx": "thread_id",
    "tirx.cuda.block_idx": "block_id",
    "tirx.cuda.block_dim": "block_dim",
    "tirx.cuda.grid_dim": "grid_dim",
}
_INDEX_REGISTERS = {
    f"{register}.{axis}": (name, axis)
    for register, name in zip(("tid", "ctaid", "ntid", "nctaid"), INDICES.values(), strict=True)
    for axis in AXES
}
_OTHER_REGISTERS = re.compile(
    r"n?(warpid|smid|clusterid\.[xyz])|gridid|lanemask_(eq|le|lt|ge|gt)|clock(_hi|64)?"
    r"|cluster_n?cta(id\.[xyz]|rank)|globaltimer(_lo|_hi)?|(total|aggr|dynamic)_smem_size"
)
# Each is the thread's number in its block, modulo the first number and divided by the second.
_RANKS = {
    "tirx.cuda.linear_thread_id": (None, 1),
    "tirx.cuda.thread_rank": (None, 1),
    "tirx.cuda.warp_id": (None, WARP_SIZE),
    "tirx.cuda.warpgroup_id": (None, _WARPGROUP_SIZE),
    "tirx.cuda.thread_in_warpgroup": (_WARPGROUP_SIZE, 1),
    "tirx.cuda.warp_in_warpgroup": (_WARPGROUP_SIZE, WARP_SIZE),
}
SHUFFLES = {
    "tirx.gpu_warp_shuffle": "index",
    "tirx.cuda.__shfl_sync": "index",
    **{f"tirx.gpu_warp_shuffle_{mode}": mode for mode in ("up", "down", "xor")},
    **{f"tirx.cuda.__shfl_{mode}_sync": mode for mode in ("up", "down", "xor")},
}


@device_operator(*INDICES, stateless=True)
def _index(reader: Reader, call: Node) -> Expr:
    found = threads.index(INDICES[str(call.op.name)], reader.text(call.args[0]))
    return cast(found, reader.dtype(call))


@device_operator(*_RANKS, stateless=True)
def _rank(reader: Reader, call: Node) -> Expr:
    modulus, divisor = _RANKS[str(call.op.name)]
    rank = threads.rank(block_shape(reader))
    rank = rank if modulus is None else integer("mod", rank, modulus)
    return rank if divisor == 1 else integer("div", rank, divisor)


@device_operator("tirx.cuda.lane_id", stateless=True)
def _lane_id(_reader: Reader, _call: Node) -> Expr:
    return threads.lane_id()


def _read_register(name: str, bits: int) -> Expr:
    assembly, instruction = inline_ptx.Assembly(1), f"mov.u{bits}"
    text = f"{instruction} {assembly.output(DType(f'int{bits}'))}, %{name};"
    return assembly.emit_text(f"{instruction} %{name}", text)[0]


@device_operator("tirx.cuda.mov_sreg")
def _special_register(reader: Reader, call: Node) -> Expr:
    bits, name = reader.integer(call.args[0]), reader.text(call.args[1])
    if bits not in (32, 64):
        raise CompileError.here(f"a special register has 32 or 64 bits, not {bits}")
    if name in _INDEX_REGISTERS:
        held = threads.index(*_INDEX_REGISTERS[name])
    elif name == "laneid":
        held = threads.lane_id()
    elif _OTHER_REGISTERS.fullmatch(name):
        held = _read_register(name, bits)
    else:
        raise CompileError.here(f"there is no special register '{name}'")
    return cast(held, reader.dtype(call))


@device_operator("tirx.cuda.clock64")
def _clock(_reader: Reader, _call: Node) -> Expr:
    return cast(_read_register("clock64", 64), UINT64)


@operator("tirx.gpu_thread_invariant", "tirx.gpu_thread_filter", stateless=True)
def _marked_condition(reader: Reader, call: Node) -> Item:
    return cast(values(reader, call)[-1], reader.dtype(call))


@device_operator("tirx.gpu_thread_return")
def _thread_return(_reader: Reader, _call: Node) -> None:
    emit.op("tirx.thread_return")


@device_operator("tirx.cuda.cta_sync")
def _block_sync(_reader: Reader, _call: Node) -> None:
    threads.barrier()


@device_operator("tirx.cuda.warp_sync")
def _warp_sync(_reader: Reader, _call: Node) -> None:
    emit.op("tirx.warp_sync", [as_int32(intrinsics.ALL_LANES).value])


@device_operator("tirx.gpu_storage_sync")
def _storage_sync(reader: Reader, call: Node) -> None:
    scope = reader.text(call.args[0])
    if scope == "warp":
        emit.op("tirx.warp_sync", [_active_mask(reader, call).value])
    elif scope in ("shared", "shared.dyn"):
        threads.barrier()
    else:
        raise CompileError.here(f"a barrier is for shared, shared.dyn or warp, not for '{scope}'")


@device_operator("tirx.cuda.warpgroup_sync")
def _warpgroup_sync(reader: Reader, call: Node) -> None:
    barrier = as_int32(reader.value(call.args[0]))
    inline_ptx.run("bar.sync", barrier, as_int32(_WARPGROUP_SIZE), touches_memory=True)


@device_operator("tirx.cuda.syncthreads_or")
def _sync_or(reader: Reader, call: Node) -> Expr:
    return cast(collectives.any_in_block(reader.value(call.args[0])), reader.dtype(call))


@device_operator("tirx.cuda.syncthreads_and")
def _sync_and(reader: Reader, call: Node) -> Expr:
    fails = build.invert(cast(reader.value(call.args[0]), BOOL))
    return cast(build.invert(collectives.any_in_block(fails)), reader.dtype(call))


@device_operator("tirx.cuda.thread_fence")
def _fence(_reader: Reader, _call: Node) -> None:
    intrinsics.fence("device")


@device_operator("tirx.cuda.mbarrier_wait", "tirx.cuda.mbarrier_wait_acquire_cluster")
def _wait_for_phase(reader: Reader, call: Node) -> None:
    barrier, phase = values(reader, call)
    address = barrier if barrier.dtype == UINT32 else threads.shared_address(barrier)
    scope = "cluster" if str(call.op.name).endswith("cluster") else "cta"
    poll = f"mbarrier.try_wait.parity.acquire.{scope}.shared::cta.b64"
    assembly = inline_ptx.Assembly()
    operands = f"[{assembly.input(address)}], {assembly.input(as_int32(phase))}"
    text = f"{{ .reg .pred done; again: {poll} done, {operands}; @!done bra again; }}"
    assembly.emit_text(poll, text, touches_memory=True)


@device_operator("tirx.cuda.nano_sleep")
def _sleep(reader: Reader, call: Node) -> None:
    inline_ptx.run("nanosleep.u32", cast(reader.value(call.args[0]), UINT32))


@device_operator("tirx.cuda.trap_when_assert_failed")
def _trap_unless(reader: Reader, call: Node) -> None:
    with emit.if_then(emit.negate(build.condition(reader.value(call.args[0]), "an assertion"))):
        inline_ptx.run("trap")


@device_operator(*SHUFFLES)
def _shuffle(reader: Reader, call: Node) -> Expr:
    members, moved, selector, width, *warp_size = values(reader, call)
    if warp_size and warp_size[0].known not in (None, WARP_SIZE):
        raise CompileError.here(f"a warp has {WARP_SIZE} threads, not {warp_size[0].known}")
    return threads.shuffle(SHUFFLES[str(call.op.name)], moved, selector, members, width)


@device_operator("tirx.gpu_warp_activemask", "tirx.cuda.__activemask")
def _active_mask(_reader: Reader, _call: Node) -> Expr:
    return Expr(emit.value("tirx.active_mask", (), UINT32.type), UINT32)


@device_operator("tirx.cuda.ballot_sync")
def _ballot(reader: Reader, call: Node) -> Expr:
    return threads.ballot(*values(reader, call))


@device_operator("tirx.cuda.any_sync")
def _any(reader: Reader, call: Node) -> Expr:
    return cast(cast(_ballot(reader, call), BOOL), INT32)


@device_operator("tirx.cuda.elect_sync", stateless=True)
def _elect(_reader: Reader, _call: Node) -> Expr:
    return cast(threads.compare("eq", threads.lane_id(), 0), UINT32)


@device_operator("tirx.cuda.atomic_add")
def _atomic_add(reader: Reader, call: Node) -> Expr:
    pointer, addend = values(reader, call)
    return cast(threads.atomic_add(pointer, _as_pointee(call, addend)), addend.dtype)


@device_operator("tirx.cuda.atomic_cas")
def _atomic_cas(reader: Reader, call: Node) -> Expr:
    pointer, expected, stored = values(reader, call)
    old = threads.atomic_compare_and_swap(pointer, _as_pointee(call, expected), stored)
    return cast(old, expected.dtype)


def _as_pointee(call: Node, operand: Expr) -> Expr:
    """A literal is int32 or float32 whatever memory holds, so a typed pointer has the last word."""
    pointee = dtype_of(getattr(call.args[0].ty, "element_type", None))
    return operand if pointee is None else cast(operand, pointee.with_lanes(operand.dtype.lanes))


@device_operator("tirx.cuda.cvta_generic_to_shared", stateless=True)
def _shared_address(reader: Reader, call: Node) -> Expr:
    return threads.shared_address(reader.value(call.args[0]))


_CONVERSION = re.compile(r"%%|%[-+ #0]*\d{0,3}(?:\.\d{1,3})?(l{0,2})([diuxXocfFeEgGaAp])|%")


@device_operator("tirx.cuda.printf")
def _printf(reader: Reader, call: Node) -> None:
    text, arguments = reader.text(call.args[0]), values(reader, call, 1)
    conversions = [found for found in _CONVERSION.finditer(text) if found[0] != "%%"]
    if not all(found[2] for found in conversions):
        raise CompileError.here("printf can format only numbers, characters and pointers")
    if len(conversions) != len(arguments) or any(a.dtype.lanes > 1 for a in arguments):
        raise CompileError.here(f"the format takes {len(conversions)} scalars")
    passed = []
    for found, argument in zip(conversions, arguments, strict=True):
        whole = INT64 if found[1] or found[2] == "p" else INT32
        passed.append(cast(argument, FLOAT64 if found[2] in "fFeEgGaA" else whole).value)
    emit.op("gpu.printf", passed, (), {"format": text})
