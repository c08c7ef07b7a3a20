"""Lanes past a small block had undefined offsets, which made a masked gather illegal on x86."""

from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T


@I.ir_module
class Module:
    @T.function(private=True)
    def first_multiple(start: T.int32, of: T.int32) -> T.int32:
        for k in range(start, start + 3):
            if k % of == 0:
                return k
        return -1

    @T.function(private=True)
    def exchange(at: T.Ptr("int32"), count: T.int32, me: T.int32, value: T.int32) -> T.int32:
        slots = T.decl_tensor(at, ty_args=[T.Tensor((count,), "int32")])
        T.gpu_storage_sync("shared")
        slots[me] = value
        T.gpu_storage_sync("shared")
        return slots[(me + 1) % count]

    @T.function(private=True)
    def stop_if(value: T.int32):
        if value % 11 == 3:
            T.gpu_thread_return()

    @T.function(private=True)
    def half_of(at: T.Ptr("int32"), which: T.int32) -> T.Ptr("int32"):
        whole = T.decl_tensor(at, ty_args=[T.Tensor((8,), "int32")])
        if which % 2 == 0:
            return T.address_of(whole[0])
        return T.address_of(whole[4])

    @T.function
    def kernel2002(
        X: T.Tensor((64,), "int32"),
        Out: T.Tensor((1, 15, 8), "int32"),
        Sum: T.Tensor((8,), "int32"),
        p: T.int32,
        width: T.int32,
    ):
        T.func_attr({"tirx.noalias": True})
        ty = T.launch_thread("threadIdx.y", 1)
        tx = T.launch_thread("threadIdx.x", 1)
        by = T.launch_thread("blockIdx.y", 1)
        bz = T.launch_thread("blockIdx.z", 1)
        tz = T.launch_thread("threadIdx.z", 5)
        bx = T.launch_thread("blockIdx.x", 1)
        S0 = T.alloc_tensor(ty_args=[T.Tensor((15,), "int32", scope="shared")])
        S1 = T.alloc_tensor(ty_args=[T.Tensor((15,), "int32", scope="shared.dyn")])
        Spare = T.alloc_tensor(ty_args=[T.Tensor((15,), "int32", scope="shared")])
        Near = T.alloc_tensor(ty_args=[T.Tensor((15,), "int32", scope="shared")])
        Tally = T.alloc_tensor(ty_args=[T.Tensor((1,), "int32", scope="shared.dyn")])
        v = T.launch_thread("vthread", 3)
        block = (bz * 1 + by) * 1 + bx
        rank = (tz * 1 + ty) * 1 + tx
        me = v * 5 + rank
        L = T.alloc_local((8,), "int32")
        u: T.int32 = p + block
        a: T.int32 = X[me & 63]
        b: T.int32 = me
        for i in range(8):
            L[i] = me + i
        S0[me] = a
        S1[me] = b
        Spare[me] = 0
        Near[me] = 0
        if me == 0:
            Tally[0] = 0
        T.gpu_storage_sync("shared")
        a = Module.exchange(Spare.data, 15, me, ((u // a if a != 0 else 7) ^ b + me) % 1009)
        P1 = T.alloc_local((4,), "int32")
        for P1j in T.unroll(4):
            P1[P1j] = X[X[b & 63] & 63] % 1009 + P1j
        k2: T.let = X[tx % 2 & 63] % 1009
        i3: T.int32 = (X[tx * 1 + u] if tx * 1 + u >= 0 and tx * 1 + u < 64 else 1) % 4
        while True:
            m4 = T.cuda.ballot_sync(T.uint32(4294967295), i3 > 0)
            if m4 == T.uint32(0):
                break
            i3 = i3 - 1
            V5p = Module.half_of(L.data, X[a & 63])
        T.gpu_storage_sync("shared")
        T.cuda.atomic_add(T.address_of(Tally[0]), (Module.first_multiple(k2, 5) * 5 + 5) % 5)
        m12 = T.cuda.ballot_sync(T.uint32(4294967295), me >= 0)
        s9 = L[tx & 7] % 4
        w10 = T.gpu_warp_shuffle_down(m12, S0[me] // 6 % 1009, s9, 4, 32)
        w11 = rank % 32 + s9 if rank % 32 + s9 < rank % 32 // 4 * 4 + 4 else rank % 32
        if m12 >> T.Cast("uint32", w11) & T.uint32(1) == T.uint32(1):
            a = w10
        T.gpu_storage_sync("shared")
        Out[block, me, 5] = b + Tally[0]


program = Module
call = {
    "seed": 2002,
    "values": {"p": 0, "width": 1},
    "ranges": {"X": (-99, 99), "Out": (7, 8), "Sum": (0, 1)},
    "entry": "kernel2002",
    "threads": ((1, 1, 1), (1, 1, 5), 3),
}
