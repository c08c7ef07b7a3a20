"""Running once, at compile time, the kernels whose inputs are all constants.

TVM's own pass for this would compile them with TVM.
"""

import math
from typing import Any

import tvm
from tvm import relax

from tirx_mlir.importer.nodes import constant_of, identity, kind, operator_of
from tirx_mlir.relax.kernels import KernelCompiler, symbol_of

_SMALL = 1024
"""Up to this many elements, a result is kept even if its inputs are smaller."""


def _shape(tensor: Any) -> list[int] | None:
    """The sizes of an expression that is one tensor, if all are constants."""
    if kind(tensor.ty) != "relax.TensorType" or not isinstance(tensor.ty.shape, relax.ShapeExpr):
        return None
    sizes = [size for size in map(constant_of, tensor.ty.shape.values) if size is not None]
    return sizes if len(sizes) == tensor.ty.ndim else None


def _elements(tensor: Any) -> int:
    return math.prod(_shape(tensor) or ())


def _foldable_bindings(model: Any) -> list[Any]:
    """The calls of kernels on constants, each after those that it uses."""
    found: dict[int, Any] = {}
    functions = [held for held in model.functions.values() if isinstance(held, relax.Function)]
    for binding in (b for f in functions for block in f.body.blocks for b in block.bindings):
        call = binding.value
        is_kernel = isinstance(binding, relax.VarBinding) and operator_of(call) == "relax.call_tir"
        if not is_kernel or len(call.args) != 2:
            continue
        inputs = list(call.args[1].fields)
        is_known = all(kind(i) == "ir.GenericConst" or identity(i) in found for i in inputs)
        is_kept = _elements(call) <= max(_SMALL, sum(map(_elements, inputs)))
        if is_known and _shape(call) is not None and is_kept:
            found[identity(binding.var)] = binding
    return list(found.values())


def _replace(model: Any, constants: dict[int, Any]) -> Any:
    @relax.expr_functor.mutator
    class Replacer(relax.PyExprMutator):
        def visit_var_(self, variable: Any) -> Any:
            return constants.get(identity(variable)) or super().visit_var_(variable)

        def visit_dataflow_var_(self, variable: Any) -> Any:
            return constants.get(identity(variable)) or super().visit_dataflow_var_(variable)

    replacer, result = Replacer(model), model.clone()
    for name, function in model.functions.items():
        if isinstance(function, relax.Function):
            result[name] = replacer.visit_expr(function)
    return relax.transform.DeadCodeElimination()(result)


def fold_constants(model: Any, compiler: KernelCompiler) -> Any:
    """`compiler` must be for this machine."""
    if not (bindings := _foldable_bindings(model)):
        return model
    names = [str(binding.value.args[0].name_hint) for binding in bindings]
    libraries = compiler.compile_all(model, sorted(set(names)), "Folding constants")
    constants: dict[int, Any] = {}
    for name, binding in zip(names, bindings, strict=True):
        call = binding.value
        inputs = [constants.get(identity(given), given).value for given in call.args[1].fields]
        output = tvm.runtime.empty(_shape(call), str(call.ty.dtype.dtype))
        libraries[name][symbol_of(model[name], name)](*inputs, output)
        constants[identity(binding.var)] = relax.const(output)
    return _replace(model, constants)
