"""The one rule by which a multiplication and an addition round once instead of twice."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import name_of, producer, users
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules


def _fuse(op: ir.OpView) -> list[ir.Value] | None:
    if not isinstance(types.element(op.result.type), ir.F32Type | ir.F64Type):
        return None
    for side in (0, 1):
        product = producer(op.operands[side], "arith.mulf")
        # A product made further out may be shared by many iterations, which fusing would undo.
        if product is None or len(users(product.result)) > 1 or product.parent != op.parent:
            continue
        operands = [*product.operands, op.operands[1 - side]]
        if name_of(op) == "arith.subf":
            negated = 0 if side == 1 else 2
            operands[negated] = emit.arith("negf", operands[negated])
        fused = emit.math("fma", *operands)
        op.operands[side] = fused
        product.erase()
        return [fused]
    return None


@register_pass("tirx-fuse-multiply-add", nestable=True)
def fuse_multiply_add(module: ir.OpView) -> None:
    """Fuse `a * b + c`, `a * b - c` and `c - a * b` on f32 and f64 into `math.fma`.

    The product must have no other use and stand in the same region; of two, the left one is taken.
    Nothing later fuses or splits, so results do not depend on the optimisation level.
    """
    apply_rules(module, {"arith.addf": _fuse, "arith.subf": _fuse})
