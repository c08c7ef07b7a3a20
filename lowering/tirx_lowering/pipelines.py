"""The standard pipelines. Importing this module registers every pass."""

from tirx_lowering.checks import purity, well_formed
from tirx_lowering.core import (
    accesses,
    allocations,
    arithmetic,
    calls,
    exits,
    loops,
    math_functions,
    narrow_floats,
    pointers,
    spawn,
)
from tirx_lowering.cpu import guarded_loads, masked_stores, parallel, unroll, wrapping_indices
from tirx_lowering.cpu.pipeline import linearize_indices, shape_loops
from tirx_lowering.gpu import (
    barriers,
    helpers,
    kernels,
    memory,
    ptx_emulation,
    remapping,
    rolling,
    shared_reuse,
    sync_marks,
    virtual_threads,
)
from tirx_lowering.gpu import exits as kernel_exits
from tirx_lowering.gpu.emulation import fragments
from tirx_lowering.limits import allocations as upstream_allocations
from tirx_lowering.limits import call_chains, long_blocks, sizes
from tirx_lowering.llvm import bfloat16, entries, legality, linkage
from tirx_lowering.nvvm import accesses as device_accesses
from tirx_lowering.nvvm import allocations as kernel_allocations
from tirx_lowering.nvvm import (
    architectures,
    branches,
    floats,
    intrinsics,
    launches,
    outlining,
    placement,
    shapes,
)
from tirx_lowering.nvvm import async_copies as device_copies
from tirx_lowering.nvvm import fragments as device_fragments
from tirx_lowering.nvvm import loops as kernel_loops
from tirx_lowering.pass_context import SANITIZER, PassContext
from tirx_lowering.prepare import (
    argument_checks,
    index_narrowing,
    index_types,
    layouts,
    multiply_add,
    regions,
    upstream_ops,
)
from tirx_lowering.registry import automatic_passes, register_pipeline
from tirx_lowering.sanitizer.pipeline import sanitized
from tirx_lowering.stir import kernel_indices
from tirx_lowering.stir.pipeline import lower_blocks
from tirx_lowering.transforms import callees, hoisting, inlining, patterns, unused_functions

PASS_MODULES = (
    *(call_chains, long_blocks, sizes, upstream_allocations),
    *(well_formed, purity, index_types, index_narrowing),
    *(callees, hoisting, inlining, patterns, unused_functions),
    *(shapes, kernel_loops, branches),
    *(placement, device_accesses, kernel_allocations, outlining, floats, intrinsics, launches),
    *(argument_checks, regions, multiply_add, layouts, parallel, allocations, calls),
    *(exits, spawn, accesses, pointers, arithmetic, narrow_floats, math_functions, loops, unroll),
    *(kernel_indices, rolling, kernels, remapping, helpers, kernel_exits, memory),
    *(virtual_threads, ptx_emulation),
    *(barriers, shared_reuse, sync_marks, device_copies, fragments, device_fragments),
    *(guarded_loads, masked_stores, wrapping_indices),
    *(upstream_ops, bfloat16, entries, linkage, legality),
)


@register_pipeline("tirx-to-gpu")
def to_gpu(*, fma: bool = True, real_warps: bool = False, keep_indices: bool = False) -> list[str]:
    """The part that all targets share. It leaves host code in tirx ops around `gpu.launch` ops.

    `keep-indices` leaves each access with an index for every dimension, as the sanitizer needs.
    """
    return [
        *automatic_passes(),
        "tirx-check-limits",
        "tirx-apply-patterns",
        *lower_blocks(),
        "tirx-check-lowerable",
        "tirx-expand-upstream-ops",
        "tirx-guard-allocations",
        "tirx-annotate-arguments",
        "tirx-lower-argument-checks",
        *["tirx-fuse-multiply-add"] * fma,
        "tirx-lower-layouts",
        "tirx-inline",
        "tirx-hoist-conditions",
        *["tirx-simplify-kernel-indices"] * (not keep_indices),
        "tirx-form-kernels",
        "tirx-inline-into-kernels",
        "tirx-lower-device-regions",
        f"tirx-lower-kernel-exits{{real-warps={real_warps}}}",
        "tirx-distribute-virtual-threads",
        "tirx-synchronize-virtual-threads",
        "tirx-insert-barriers",
        "tirx-merge-shared-memory",
        f"tirx-drop-sync-marks{{async-kernels={real_warps}}}",
        "tirx-place-kernel-memory",
        "tirx-narrow-indices",
    ]


def _lower_tirx_ops(fma: bool, for_cpu: bool) -> list[str]:
    return [
        "tirx-outline-parallel",
        "tirx-outline-compute-scopes",
        "tirx-lower-allocations",
        "tirx-lower-calls",
        "tirx-lower-exits",
        "tirx-lower-spawn",
        *["tirx-protect-wrapping-indices", "tirx-protect-guarded-loads"] * for_cpu,
        "tirx-lower-accesses",
        "tirx-lower-pointers",
        "tirx-lower-arithmetic",
        "tirx-lower-narrow-floats",
        f"tirx-lower-math{{fma={fma}}}",
        "tirx-lower-loops",
    ]


@register_pipeline("tirx-to-core")
def to_core(
    *,
    opt_level: int = 3,
    vector_bits: int = 256,
    vector_registers: int = 16,
    fma: bool = True,
    min_max: bool = False,
    sanitize: bool = False,
) -> list[str]:
    """Lower to upstream dialects only: func, scf, arith, math, memref, vector and some llvm.

    `fma` says that the CPU has a fused multiply-add, and `min-max` that its float min and max
    pass NaN on. At `opt-level=0`, vectorized and unrolled loops run as serial ones.
    """
    sanitize = sanitize or SANITIZER in PassContext.current().required
    shared = to_gpu(fma=fma, keep_indices=sanitize)
    for_cpu = [
        "tirx-roll-kernel-loops",
        "tirx-emulate-fragments",
        "tirx-split-long-blocks",
        "tirx-emulate-ptx",
        *shape_loops(opt_level, vector_bits, min_max, vector_registers),
        "tirx-split-long-blocks{widened}",
        *_lower_tirx_ops(fma, for_cpu=True),
    ]
    return sanitized(shared, for_cpu) if sanitize else [*shared, *for_cpu]


@register_pipeline("tirx-core-to-llvm")
def core_to_llvm(*, opt_level: int = 3) -> list[str]:
    """Add the TVM-FFI entry points to a core module, unroll, and convert to the llvm dialect."""
    # Canonicalizing any earlier would merge two roundings, such as i64 to f64 to f32, into one.
    return [
        "tirx-check-core",
        "tirx-bound-inlining",
        "tirx-add-entry-points",
        "tirx-prepare-linkage",
        "tirx-carry-bfloat16-as-integers",
        "tirx-protect-masked-stores",
        # Last, so that no pass in Python has to visit the copies.
        "tirx-unroll",
        # First, so that the start of each vector's row is computed outside the loop along it.
        "convert-vector-to-llvm",
        *["loop-invariant-code-motion", "cse"] * (opt_level > 1),
        "convert-scf-to-cf",
        "convert-to-llvm",
        "reconcile-unrealized-casts",
        "canonicalize{region-simplify=disabled}",
        "tirx-finish-linkage",
    ]


@register_pipeline("tirx-to-llvm")
def to_llvm(
    *,
    opt_level: int = 3,
    vector_bits: int = 256,
    vector_registers: int = 16,
    fma: bool = True,
    min_max: bool = False,
    sanitize: bool = False,
) -> list[str]:
    """`tirx-to-core` and then `tirx-core-to-llvm`."""
    return to_core(
        opt_level=opt_level,
        vector_bits=vector_bits,
        vector_registers=vector_registers,
        fma=fma,
        min_max=min_max,
        sanitize=sanitize,
    ) + core_to_llvm(opt_level=opt_level)


@register_pipeline("tirx-to-cuda-core")
def to_cuda_core(*, opt_level: int = 3, arch: str = architectures.DEFAULT) -> list[str]:
    """Lower the kernels to a `gpu.module` in the nvvm dialect, and the host code to core."""
    optimise = opt_level > 0
    conversions = (
        "convert-scf-to-cf,convert-vector-to-llvm,convert-math-to-llvm,convert-gpu-to-nvvm"
    )
    return [
        "tirx-view-expected-shapes",
        *to_gpu(real_warps=True),
        "tirx-place-device-memory",
        "tirx-lower-device-fragments",
        "tirx-hoist-positions",
        "tirx-forward-scalars",
        *linearize_indices(optimise),
        "tirx-vectorize{vector-bits=128}",
        *["tirx-count-kernel-loops"] * optimise,
        *["tirx-plan-kernel-unrolling", "tirx-keep-branches-apart"] * optimise,
        "tirx-lower-device-accesses",
        "tirx-lower-async-copies",
        f"tirx-pool-shared-memory{{arch={arch}}}",
        f"tirx-outline-kernels{{arch={arch}}}",
        "tirx-lower-kernel-allocations",
        "tirx-lower-device-floats",
        "tirx-lower-device-intrinsics",
        "tirx-lower-launches",
        *_lower_tirx_ops(fma=True, for_cpu=False),
        # A schedule's register tile is only in registers once its loops are gone.
        "tirx-unroll{max-ops=32768}",
        f"gpu.module({conversions})",
    ]


@register_pipeline("tirx-to-nvvm")
def to_nvvm(*, opt_level: int = 3, arch: str = architectures.DEFAULT) -> list[str]:
    """`tirx-to-cuda-core` and then `tirx-core-to-llvm`."""
    return to_cuda_core(opt_level=opt_level, arch=arch) + core_to_llvm(opt_level=opt_level)
