"""Threads, of which some are launched only after others are counted, for both front ends."""

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T


@T.inline
def start_block():
    return T.launch_thread("blockIdx.x", 2)


@I.ir_module
class Module:
    @T.function
    def late(A: T.Tensor((2, 64), "int32")):
        block = start_block()
        with T.launch_thread("threadIdx.x", 32) as x:
            rank = T.cuda.linear_thread_id()
            y = T.launch_thread("threadIdx.y", 2)
            A[block, y * 32 + x] = rank + T.cuda.warp_sum(x)

    @T.function
    def configured(A: T.Tensor((2, 64), "int32"), n: T.uint32):
        config = T.cuda.LaunchConfig(grid=(2, 1), block=64)
        T.device_entry(launch=config, kernel_attrs=T.cuda.KernelAttributes(min_blocks_per_sm=2))
        seen = T.shared_scalar("int32")
        if T.cuda.thread_idx("x") == 0:
            seen = n
        T.cuda.cta_sync()
        A[T.cuda.block_idx("x"), T.cuda.thread_rank()] = T.cuda.__shfl_xor_sync(-1, seen, 1, 32)

    @T.function
    def bound(A: T.Tensor((2, 64), "int32")):
        for block in T.parallel(2, annotations={"thread_binding": "blockIdx.x"}):
            for x in T.parallel(64, annotations={"thread_binding": "threadIdx.x"}):
                A[block, x] = T.cuda.warp_id()


program = Module
