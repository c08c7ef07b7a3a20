"""Lowering a model's graph with TVM's passes, until only calls of kernels are left."""

from typing import Any

import tvm
from tvm import relax
from tvm.relax.backend.cpu_generic import pipeline as cpu_passes
from tvm.relax.backend.cuda import pipeline as cuda_passes

from tirx_lowering.codegen.targets import Target, TargetError
from tirx_mlir.importer.nodes import kind
from tirx_mlir.relax.folding import fold_constants
from tirx_mlir.relax.kernels import KernelCompiler

_FUSION = ("AnnotateTIROpPattern", "FoldConstant", "FuseOps", "FuseTIR")
_FOREIGN_CALLS = ("relax.call_pure_packed", "relax.call_inplace_packed")


def target_name(target: Any) -> str:
    """Our name for a target that may be TVM's."""
    if kind(target) != "target.Target":
        return "cpu" if target == "llvm" else str(target)
    if target.kind.name not in ("llvm", "cuda"):
        raise TargetError(f"cannot compile for '{target.kind.name}'; expected 'llvm' or 'cuda'")
    family, option = ("cpu", "mcpu") if target.kind.name == "llvm" else ("cuda", "arch")
    return f"{family}:{target.attrs[option]}" if option in target.attrs else family


def tvm_target(target: Target) -> Any:
    """The target that TVM's graph passes and GPU schedules are to assume."""
    if target.gpu is None:
        return tvm.target.Target("llvm")
    described = {"kind": "cuda", "arch": target.gpu, "max_shared_memory_per_block": 48 << 10}
    return tvm.target.Target(described, host="llvm")


def _count_foreign_calls(function: Any) -> int:
    names = []
    relax.analysis.post_order_visit(
        function, lambda node: names.append(node.name) if kind(node) == "ir.Op" else None
    )
    return sum(map(names.count, _FOREIGN_CALLS))


def _relies_on_unused_calls(model: Any) -> bool:
    """Whether a packed function is called for an effect that it claims not to have.

    TVM's own build keeps such a call, as for a cache update, and its fusion drops it.
    """
    return any(
        (count := _count_foreign_calls(function))
        and count > _count_foreign_calls(relax.analysis.remove_all_unused(function))
        for function in model.functions.values()
        if isinstance(function, relax.Function)
    )


def lower(model: Any, target: Any, compiler: KernelCompiler) -> Any:
    """TVM's default pipeline for the target, but that constants are folded by our kernels."""
    passes = cuda_passes if target.kind.name == "cuda" else cpu_passes
    stages = (
        *(passes.library_dispatch_passes, passes.legalize_passes),
        *(passes.dataflow_lower_passes, passes.finalize_passes),
    )
    skipped = _FUSION if _relies_on_unused_calls(model) else ()
    for step in (step for stage in stages for step in stage(target)):
        if step.info.name in skipped:
            continue
        if step.info.name == "FoldConstant":
            model = fold_constants(model, compiler.for_this_machine())
        else:
            model = tvm.transform.Sequential([step])(model)
    return model
