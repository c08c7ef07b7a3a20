"""The rules of well-formedness that no op's verifier holds, and what no pipeline can lower."""

from tirx_dialect import types
from tirx_dialect.analysis.loops import constant_bounds
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.tirx import logical_type
from tirx_dialect.traversal import as_dict, descendants, find, name_of
from tirx_lowering.registry import register_pass


def _thread_binding_fault(loop: ir.OpView) -> str | None:
    if (tag := as_dict(loop.attributes.get("annotations")).get("thread_binding")) is None:
        return None
    if not isinstance(tag, ir.StringAttr):
        return f"a thread binding must be a string, not {tag}"
    if not is_loop_of_kind(loop, "parallel"):
        return f"a thread binding needs a parallel loop, not a {loop.attributes['kind'].value} one"
    return None if constant_bounds(loop)[2] == 1 else "a thread binding needs a step of one"


def _refuse_tile_operations(root: ir.OpView, problem: str) -> None:
    for op in find(root, "tirx.tile"):
        instruction = op.attributes["instruction"].value
        raise CompileError.at(op.location, f"the tile operation '{instruction}' {problem}")


@register_pass("tirx-check-well-formed")
def check_well_formed(module: ir.OpView, *, lowered: bool = False) -> None:
    """Run every verifier, and check that each thread binding is a string on a parallel unit loop.

    With `lowered`, a tile operation is an error too.
    """
    with mlir_errors_as_compile_errors():
        module.operation.verify()
    for loop in find(module, "tirx.for"):
        if fault := _thread_binding_fault(loop):
            raise CompileError.at(loop.location, fault)
    if lowered:
        _refuse_tile_operations(module, "is still present after lowering")


def _holds_scalable(type_: ir.Type) -> bool:
    held = logical_type(type_)
    return types.is_scalable(held.element_type if isinstance(held, ir.MemRefType) else held)


def _refuse_scalable_vectors(module: ir.OpView) -> None:
    problem = "scalable vectors cannot be compiled"
    for function in find(module, "func.func"):
        signature = function.attributes["function_type"].value
        if any(map(_holds_scalable, (*signature.inputs, *signature.results))):
            raise CompileError.at(function.location, problem)
    ops = descendants(module)
    scalable = set(filter(_holds_scalable, {type_ for op in ops for type_ in op.results.types}))
    if scalable or find(module, "vector.vscale"):
        for op in ops:
            if name_of(op) == "vector.vscale" or not scalable.isdisjoint(op.results.types):
                raise CompileError.at(op.location, problem)


@register_pass("tirx-check-lowerable")
def check_lowerable(module: ir.OpView) -> None:
    """Refuse what only imports: tile operations, layouts over threads and scalable vectors."""
    _refuse_tile_operations(module, "cannot be compiled")
    for op in find(module, "tirx.alloc", "tirx.view"):
        if "distribution" in op.attributes:
            problem = "a layout with replicas or with axes other than memory cannot be compiled"
            raise CompileError.at(op.location, problem)
    _refuse_scalable_vectors(module)
