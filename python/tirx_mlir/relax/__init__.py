"""Whole Relax models. TVM rewrites the graph and runs it; every kernel is compiled here."""

from typing import Any

from tirx_mlir.importer.nodes import kind


def compile_relax(
    model: Any,
    target: Any = "cpu",
    *,
    opt_level: int | None = None,
    sanitize: bool = False,
    workers: int | None = None,
    pipeline: Any = "default",
) -> Any:
    """Compile an `IRModule` of `apache-tvm` to what `relax.VirtualMachine` takes.

    `target`, `opt_level` and `sanitize` are as for `compile`; the target may also be TVM's.
    `workers` processes share the kernels, by default one for each core. `pipeline` is a TVM pass,
    or its name, to lower the graph in place of the default; or None if it is lowered already.
    The result's `export_library` writes the model and its kernels as one shared library.
    """
    if kind(model) != "ir.IRModule" or not type(model).__module__.startswith("tvm."):
        raise TypeError(f"the model must be an IRModule of apache-tvm, not {type(model).__name__}")
    # These import TVM, which only a caller that has a model is sure to have.
    from tirx_mlir.relax import executable, graph, kernels

    compiler = kernels.KernelCompiler(graph.target_name(target), opt_level, sanitize, workers)
    tvm_target = graph.tvm_target(compiler.target)
    model = graph.lower(model, tvm_target, compiler, pipeline)
    libraries = compiler.compile_all(model, list(kernels.kernels_of(model)), "Compiling kernels")
    return executable.Executable(model, libraries, tvm_target, compiler.target)
