"""Upstream ops that hand-written MLIR may use, and that LLVM conversion does not take directly."""

import contextlib

from tirx_dialect import emit, types
from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import find
from tirx_lowering.addressing import Placement
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_AFFINE = ("apply", "load", "max", "min", "store", "vector_load", "vector_store", "yield")
# Each upstream pass and the ops that call for it. A pass may leave ops for those below it.
_EXPANSIONS = {
    "convert-linalg-to-loops": ("linalg.yield",),
    "convert-vector-to-scf{full-unroll}": ("vector.transfer_read", "vector.transfer_write"),
    "expand-strided-metadata": ("memref.subview", "memref.collapse_shape", "memref.expand_shape"),
    "lower-affine": tuple(f"affine.{name}" for name in _AFFINE),
}


def _raise_instead_of_aborting(op: ir.OpView) -> list[ir.Value]:
    attributes = {"kind": "RuntimeError", "message": [op.attributes["msg"]]}
    return list(emit.op("tirx.assert", list(op.operands), (), attributes).results)


def _copy_by_elements(op: ir.OpView) -> list[ir.Value] | None:
    """Upstream copies all but row-major memrefs with a library that compiled code has not."""
    source, target = op.operands
    if not (types.is_strided(source.type) and types.is_strided(target.type)):
        raise CompileError.here("'memref.copy' needs ranked, strided memrefs in the default space")
    if types.geometry(source.type).row_major and types.geometry(target.type).row_major:
        return None
    sizes = list(map(emit.to_index, Placement.of(source).sizes))
    zero, one = emit.index(0), emit.index(1)
    with contextlib.ExitStack() as nest:
        at = [nest.enter_context(emit.loop([zero, n, one], {"kind": "serial"})) for n in sizes]
        element = emit.value("memref.load", [source, *at], source.type.element_type)
        emit.op("memref.store", [element, target, *at])
    return []


@register_pass("tirx-expand-upstream-ops")
def expand_upstream_ops(module: ir.OpView) -> None:
    """Rewrite linalg on memrefs, affine ops, vector transfers and reshaped views as simpler ops.

    Each upstream pass runs only on a module that holds its ops, which no imported program does.
    A `cf.assert` becomes a `tirx.assert`, which raises where the other would abort, and a
    `memref.copy` with strides becomes loops.
    """
    apply_rules(module, {"cf.assert": _raise_instead_of_aborting, "memref.copy": _copy_by_elements})
    if not find(module, *(name for names in _EXPANSIONS.values() for name in names)):
        return
    for upstream_pass, names in _EXPANSIONS.items():
        if find(module, *names):
            PassManager.parse(f"builtin.module({upstream_pass})").run(module.operation)
