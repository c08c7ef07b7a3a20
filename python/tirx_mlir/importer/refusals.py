"""The TVM operators and nodes that the importer refuses, and why. The docs list this table."""

import fnmatch

_CLUSTERS = "kernels are not launched in clusters"
_DESCRIPTORS = "the helpers of wgmma and tcgen05 cannot be compiled, only their T.ptx instructions"
_PROFILING = "TVM's in-kernel profilers cannot be compiled"
_TVM_MADE = "TVM's own lowering makes it; compile the program from before that"
_NEWER_TIRX = "tile programs are only imported from apache-tvm-tirx"

REFUSED_OPERATORS = {
    "tirx.call_ffi_kernel": "it launches a kernel that TVM has already built for a device",
    "tirx.call_spirv_pure_glsl450": "there is no SPIR-V target",
    "tirx.gpu_active_thread_selector": "it serves the analysis of tile primitives and has no value",
    "tirx.cuda.bmma_sync": "tensors cannot hold single bits",
    "tirx.cuda.mma_*": "write the instruction with T.ptx",
    "tirx.cuda.cluster_*": _CLUSTERS,
    "tirx.cuda.cta_pair_id": _CLUSTERS,
    "tirx.cuda.grid_sync": "kernels are not launched cooperatively; end the kernel instead",
    "tirx.cuda.wait_until": "blocks need not run at the same time, so one cannot wait for another",
    "tirx.cuda.func_call": "it holds CUDA C++, and no C++ compiler is used",
    "tirx.cuda.*_tmem*": "tensors cannot be placed in tensor memory",
    "tirx.cuda.tcgen05_*": _DESCRIPTORS,
    "tirx.cuda.runtime_instr_desc": _DESCRIPTORS,
    "tirx.cuda.wgmma_*": _DESCRIPTORS,
    "tirx.cuda.tensormap_encode_tiled": "the host code does not make tensor maps",
    "tirx.cuda.iket_*": _PROFILING,
    "tirx.cuda.timer_*": _PROFILING,
    "tirx.ptx_legacy.*": "write the instruction with T.ptx",
    "tirx.s_tir.cp_async_raw": "write the instruction with T.ptx",
    "tirx.nvshmem.*": "there is no NVSHMEM runtime",
    "tirx.metal.*": "there is no Metal target",
    "tirx.opencl.*": "there is no OpenCL target",
    "tirx.webgpu.*": "there is no WebGPU target",
    "tirx.nki.*": "there is no Trainium target",
    "tirx.trn.*": "there is no Trainium target",
    # Only apache-tvm has these.
    "te.tensor_load": "it belongs to a tensor expression; call te.create_prim_func first",
    "tirx.*[aA]ny[lL]ist*": "it serves the compiled mode of Relax's virtual machine",
    "tirx.*_profile_intrinsic": _PROFILING,
    "tirx.timer_*": _PROFILING,
    "tirx.*simdgroup*": "there is no Metal target",
    "tirx.cooperative_tensor_*": "there is no Metal target",
    "tirx.texture2d_*": "there is no OpenCL target",
    "tirx.nd_mem_alloc_with_scope": "there is no OpenCL target",
    "tirx.dma_*": "there is no Hexagon target",
    "tirx.mma_*": "tensorize with the wmma intrinsics instead",
    "tirx.tvm_bmma_sync": "there are no fragments of single bits",
    "tirx.cuda.ldg": "read the tensor directly instead",
    "tirx.cuda.sm100_2sm_leader_smem_addr": _CLUSTERS,
    "tirx.s_tir.ldg32": _TVM_MADE,
    "tirx.buffer_offset": _TVM_MADE,
    "tirx.lookup_param": _TVM_MADE,
    "tirx.tvm_context_id": _TVM_MADE,
    "tirx.tvm_global_barrier_kinit": _TVM_MADE,
    "tirx.tvm_tuple": _TVM_MADE,
    "tirx.tvm_call_trace_packed*": "call the packed function with T.call_packed instead",
    **dict.fromkeys(("tirx.isfinite", "tirx.isinf"), "use the functions T.isfinite and T.isinf"),
    "tirx.print_buffer": "tensors cannot be printed",
    "tirx.tensormap_encode_tiled": "the host code does not make tensor maps",
    "tirx.filter": _NEWER_TIRX,
    "tirx.selector": _NEWER_TIRX,
    "tirx.tile.*": _NEWER_TIRX,
}

NOT_LOWERED = {
    "prim.vscale": "scalable vectors cannot be compiled",
    "tirx.cuda.tile.*": "no pipeline lowers tile operations",
    "tirx.trn.tile.*": "no pipeline lowers tile operations",
}
"""These import as IR, which the standard pipelines then refuse."""

REFUSED_NODES = {
    "ir.DataTypeImm": "a dtype is a value only as an argument of a packed call",
    "ir.GenericConst": "it holds an object that exists only inside TVM",
    "ir.GlobalVar": "a function can be called but is not a value",
    "ir.LambdaExpr": "a lambda is only an operand of GPU reductions and tile operations",
    "ir.Op": "an operator can be called but is not a value",
    "ir.OpaqueExpr": "it stands for a value that only another part of TVM knows",
    "ir.TensorRegion": "a region is only an operand of tile operations",
    "sym.IterSplitExpr": "it is a working form of TVM's analyser",
    "sym.IterSumExpr": "it is a working form of TVM's analyser",
    "tirx.ScopeIdDefStmt": "bind threads with T.thread_binding or T.launch_thread instead",
    "tirx.TilePrimitiveCall": _NEWER_TIRX,
    "s_tir.SBlock": "a block needs an SBlockRealize around it",
    "te.Reduce": "it belongs to a tensor expression; call te.create_prim_func first",
    "tirx.Function": "a function can be called but is not a value",
}


def reason_for_refusing(operator: str) -> str | None:
    patterns = REFUSED_OPERATORS.items()
    return next((why for pattern, why in patterns if fnmatch.fnmatchcase(operator, pattern)), None)


def refusal(name: str, reason: str | None) -> str:
    return f"'{name}' is not supported: {reason or 'it is unknown'}"
