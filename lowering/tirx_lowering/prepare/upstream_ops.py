"""Upstream ops that hand-written MLIR may use, and that LLVM conversion does not take directly."""

import contextlib

from tirx_dialect import emit, types
from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import body_of, find, inline_body, terminator
from tirx_lowering.addressing import Placement
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

_AFFINE = ("apply", "load", "max", "min", "store", "vector_load", "vector_store", "yield")
# Each upstream pass and the ops that call for it. A pass may leave ops for those below it.
_EXPANSIONS = {
    "convert-linalg-to-loops": ("linalg.yield",),
    "convert-vector-to-scf{full-unroll}": ("vector.transfer_read", "vector.transfer_write"),
    "expand-strided-metadata": ("memref.subview", "memref.collapse_shape", "memref.expand_shape"),
    "scf-forall-to-for": ("scf.forall",),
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


def _as_serial_loops(op: ir.OpView) -> list[ir.Value]:
    """An `scf.parallel` runs on one thread anyway, and a failure can leave an `scf.for`."""
    rank, end = len(body_of(op).arguments), terminator(body_of(op))
    operands = list(op.operands)

    def nest(at: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
        bounds, carried_types = operands[len(at) : 3 * rank : rank], list(op.results.types)
        loop = emit.op("scf.for", [*bounds, *carried], carried_types, regions=1)
        block = emit.new_block(loop.regions[0], [types.index(), *carried_types])
        position, *so_far = block.arguments
        with ir.InsertionPoint(block):
            if len(at) + 1 < rank:
                emit.op("scf.yield", nest([*at, position], so_far))
            else:
                _run_iteration(end, emit.op("scf.yield", so_far), [*at, position])
        return list(loop.results)

    return nest([], operands[3 * rank :])


def _run_iteration(reduce: ir.OpView, end: ir.OpView, at: list[ir.Value]) -> None:
    """Move a parallel loop's body before `end`, and add its share to each value that it yields."""
    for position, share in enumerate(inline_body(reduce.operation.block, end, *at)):
        combiner = body_of(reduce, position)
        (end.operands[position],) = inline_body(combiner, end, end.operands[position], share)


@register_pass("tirx-expand-upstream-ops")
def expand_upstream_ops(module: ir.OpView) -> None:
    """Rewrite linalg on memrefs, affine ops, vector transfers and reshaped views as simpler ops.

    Each upstream pass runs only on a module that holds its ops, which no imported program does.
    A `cf.assert` becomes a `tirx.assert`, which raises where the other would abort, and a
    `memref.copy` with strides becomes loops. `scf.parallel` and `scf.forall` become `scf.for`.
    """
    apply_rules(module, {"cf.assert": _raise_instead_of_aborting, "memref.copy": _copy_by_elements})
    if not find(
        module, "scf.parallel", *(name for names in _EXPANSIONS.values() for name in names)
    ):
        return
    for upstream_pass, names in _EXPANSIONS.items():
        if find(module, *names):
            PassManager.parse(f"builtin.module({upstream_pass})").run(module.operation)
    apply_rules(module, {"scf.parallel": _as_serial_loops})
