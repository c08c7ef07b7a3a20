"""Lowering a model's graph with TVM's passes, until only calls of kernels are left."""

from typing import Any

import tvm
from tvm import relax
from tvm.relax.backend.cpu_generic import pipeline as cpu_passes
from tvm.relax.backend.cuda import pipeline as cuda_passes

from tirx_lowering.codegen.targets import Target, TargetError, host
from tirx_mlir.importer.nodes import kind
from tirx_mlir.relax.folding import fold_constants
from tirx_mlir.relax.kernels import KernelCompiler

_FUSION = ("AnnotateTIROpPattern", "FoldConstant", "FuseOps", "FuseTIR")
_BASELINE_CPUS = {"x86_64": "x86-64", "aarch64": "cortex-a53"}
_FOREIGN_CALLS = ("relax.call_pure_packed", "relax.call_inplace_packed")


def _architecture(triple: str | None) -> str:
    """That of a triple, or else this machine's."""
    return (triple or host().machine.triple).partition("-")[0].replace("arm64", "aarch64")


def target_name(target: Any) -> str:
    """Our name for a target: ours already, TVM's, or the tag or dictionary that makes TVM's."""
    if isinstance(target, str) and target.partition(":")[0] in ("cpu", "cuda"):
        return target
    try:
        target = target if kind(target) == "target.Target" else tvm.target.Target(target)
    except (TypeError, ValueError) as refusal:
        raise TargetError(f"unknown target {target!r}, also to TVM: {refusal}") from None
    if target.kind.name not in ("llvm", "cuda"):
        raise TargetError(f"cannot compile for '{target.kind.name}'; expected 'llvm' or 'cuda'")
    if target.kind.name == "cuda":
        return f"cuda:{target.attrs['arch']}" if "arch" in target.attrs else "cuda"
    if (cpu := target.attrs.get("mcpu", "generic")) != "generic":
        return f"cpu:{cpu}"
    if (architecture := _architecture(target.attrs.get("mtriple"))) == _architecture(None):
        return "cpu:generic" if "mcpu" in target.attrs else "cpu"
    if architecture not in _BASELINE_CPUS:
        raise TargetError(f"cannot compile for '{architecture}'; expected x86_64 or aarch64")
    return f"cpu:{_BASELINE_CPUS[architecture]}"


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


def _default_lowering(model: Any, target: Any, compiler: KernelCompiler) -> Any:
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


def lower(model: Any, target: Any, compiler: KernelCompiler, pipeline: Any) -> Any:
    """`pipeline` is a TVM pass, the name of one of Relax's, or None for a lowered model."""
    with target:
        if not isinstance(pipeline, str):
            return model if pipeline is None else pipeline(model)
        if pipeline == "default":
            return _default_lowering(model, target, compiler)
        return relax.get_pipeline(pipeline)(model)
