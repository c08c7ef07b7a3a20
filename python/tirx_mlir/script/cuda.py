"""`T.cuda`: what a thread of a CUDA kernel can ask and do."""

import typing as _typing

from tirx_mlir.importer.refusals import NOT_LOWERED as _NOT_LOWERED
from tirx_mlir.importer.refusals import reason_for_refusing as _reason_for_refusing
from tirx_mlir.script import operators as _operators
from tirx_mlir.script import regions as _regions
from tirx_mlir.script.expressions import Expr as _Expr
from tirx_mlir.script.expressions import known as _known

LaunchConfig = _regions.LaunchConfig
KernelAttributes = _regions.kernel_attributes


def _operator(
    name: str, parameters: str = "", result: _operators.Result = "void"
) -> _operators.Operator:
    return _operators.Operator(f"tirx.cuda.{name}", parameters, result)


def _reduction(over: _operators.Operator, op: str) -> _typing.Callable[..., _Expr]:
    return lambda value, *others, **named: over(value, op, *others, **named)


# Indices
thread_idx = _operator("thread_idx", "axis", "int32")
block_idx = _operator("block_idx", "axis", "int32")
block_dim = _operator("block_dim", "axis", "int32")
grid_dim = _operator("grid_dim", "axis", "int32")
lane_id = _operator("lane_id", "", "int32")
warp_id = _operator("warp_id", "", "int32")
warpgroup_id = _operator("warpgroup_id", "", "int32")
warp_in_warpgroup = _operator("warp_in_warpgroup", "", "int32")
thread_in_warpgroup = _operator("thread_in_warpgroup", "", "int32")
thread_rank = _operator("thread_rank", "", "int32")
linear_thread_id = _operator("linear_thread_id", "", "int32")
mov_sreg = _operator(
    "mov_sreg", "bits reg_name", lambda bits, _: "int64" if _known(bits) == 64 else "int32"
)
clock64 = _operator("clock64", "", "uint64")

# Barriers and waiting
cta_sync = _operator("cta_sync")
warp_sync = _operator("warp_sync")
thread_fence = _operator("thread_fence")
warpgroup_sync = _operator("warpgroup_sync", "bar_no")
syncthreads_and = _operator("syncthreads_and", "cond", "int64")
syncthreads_or = _operator("syncthreads_or", "cond", "int64")
mbarrier_wait = _operator("mbarrier_wait", "bar phase")
mbarrier_wait_acquire_cluster = _operator("mbarrier_wait_acquire_cluster", "bar phase")
nano_sleep = _operator("nano_sleep", "time")

# Shuffles and votes
__activemask = _operator("__activemask", "", "uint32")
__shfl_sync = _operator("__shfl_sync", "mask var lane width", 1)
__shfl_up_sync = _operator("__shfl_up_sync", "mask var delta width", 1)
__shfl_down_sync = _operator("__shfl_down_sync", "mask var delta width", 1)
__shfl_xor_sync = _operator("__shfl_xor_sync", "mask var lane_mask width", 1)
any_sync = _operator("any_sync", "mask pred", "int32")
ballot_sync = _operator("ballot_sync", "mask pred", "uint32")
elect_sync = _operator("elect_sync", "", "uint32")

# Reductions and atomics
warp_reduce = _operator("warp_reduce", "value op width=32", 0)
cta_reduce = _operator("cta_reduce", "value op num_warps scratch", 0)
warp_sum = _reduction(warp_reduce, "sum")
warp_max = _reduction(warp_reduce, "max")
warp_min = _reduction(warp_reduce, "min")
cta_sum = _reduction(cta_reduce, "sum")
cta_max = _reduction(cta_reduce, "max")
cta_min = _reduction(cta_reduce, "min")
reduce_add_sync_u32 = _operator("reduce_add_sync_u32", "mask value", "uint32")
reduce_min_sync_u32 = _operator("reduce_min_sync_u32", "mask value", "uint32")
atomic_add = _operator("atomic_add", "res_addr value", 1)
atomic_cas = _operator("atomic_cas", "ptr old_val new_val", 1)

# Conversions and packed arithmetic
bfloat1622float2 = _operator("bfloat1622float2", "packed", "uint64")
bfloat162float = _operator("bfloat162float", "src", "float32")
half2float = _operator("half2float", "src", "float32")
float22bfloat162_rn = _operator("float22bfloat162_rn", "v0 v1", "uint32")
float22bfloat162_rn_from_float2 = _operator("float22bfloat162_rn_from_float2", "packed", "uint32")
float22half2 = _operator("float22half2", "dst src")
float8tohalf8 = _operator("float8tohalf8", "src_addr dst_addr")
half8tofloat8 = _operator("half8tofloat8", "src_addr dst_addr")
float_as_uint = _operator("float_as_uint", "x", "uint32")
uint_as_float = _operator("uint_as_float", "bits", "float32")
fp8x4_e4m3_from_float4 = _operator("fp8x4_e4m3_from_float4", "x y z w", "uint32")
make_float2 = _operator("make_float2", "x y", "uint64")
float2_x = _operator("float2_x", "packed", "float32")
float2_y = _operator("float2_y", "packed", "float32")
fadd2_rn = _operator("fadd2_rn", "a b", "uint64")
fmul2_rn = _operator("fmul2_rn", "a b", "uint64")
hmax2 = _operator("hmax2", "a b", "uint32")
hmin2 = _operator("hmin2", "a b", "uint32")
fdividef = _operator("fdividef", "x y", "float32")
ffs_u32 = _operator("ffs_u32", "value", "int32")

# Addresses and debugging
cvta_generic_to_shared = _operator("cvta_generic_to_shared", "ptr", "uint32")
smem_addr_from_uint64 = _operator("smem_addr_from_uint64", "cluster_addr", "uint32")
printf = _operator("printf", "fmt *arguments")
trap_when_assert_failed = _operator("trap_when_assert_failed", "cond")

tile = _operators.Refused("tirx.cuda.tile", _NOT_LOWERED["tirx.cuda.tile.*"])

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        if _reason_for_refusing(f"tirx.cuda.{name}"):
            return _operators.Refused(f"tirx.cuda.{name}")
        raise _operators.no_such_name("T.cuda", name, globals())
