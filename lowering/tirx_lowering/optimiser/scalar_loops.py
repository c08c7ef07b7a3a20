"""What becomes of the innermost loops that get no vector lanes."""

import math

from tirx_dialect import emit
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import constant_integer, count_ops, enclosing, find, name_of, producer
from tirx_lowering.core.loops import LEFT_TO_LLVM
from tirx_lowering.optimiser.nests import DIVERGENT, Nests, is_cell, likely_count
from tirx_lowering.optimiser.remarks import remark

SCALAR = "tirx.scalar"
"""On an innermost loop that stays scalar, and that LLVM could not vectorise either."""

_MIN_COUNT, _MAX_OPS = 32, 40
_MIN_UNROLLED_COUNT, _TINY_OPS = 1024, 12


def _feeds_itself(nests: Nests, store: Touch) -> bool:
    """LLVM can vectorise a variable that only counts, or that only remembers the last iteration."""
    value = store.op.operands[1]
    step = producer(value, "arith.addi", "arith.subi")
    if step and producer(step.operands[0], "tirx.load") and constant_integer(step.operands[1]):
        return False
    return store.tensor in nests.accesses.sources(value)


def _is_hopeless(nests: Nests, loop: ir.OpView) -> bool:
    """Whether a scalar loop is long and plain, and bound by a running value or by look-ups."""
    dependences = nests.of(loop)
    if likely_count(loop) < _MIN_COUNT or count_ops(loop) > _MAX_OPS:
        return False
    if find(loop, "scf.if", *DIVERGENT) or len({t.root for t in dependences.shared}) > 2:
        return False
    carried = list(dependences.carried(dependences.shared))
    indices = (index for touch in dependences.touches for index in Access.of(touch.op).indices)
    terms = (term for index in indices for term in nests.accesses.affine.of(index).terms)
    sources = (
        s for term in terms if dependences.varies(term) for s in nests.accesses.sources(term)
    )
    looks_up = any(is_memory(source) and not is_cell(source) for source in sources)
    return looks_up or (
        all(is_cell(touch.tensor) for touch in carried)
        and any(_feeds_itself(nests, touch) for touch in carried)
    )


def scalar_marks(nests: Nests, loop: ir.OpView) -> emit.Attributes:
    if not _is_hopeless(nests, loop):
        return {LEFT_TO_LLVM: True}
    is_long = count_of(loop) >= _MIN_UNROLLED_COUNT
    is_hot = count_of(loop) != math.inf and (is_long or enclosing(loop, "tirx.for") is not None)
    if not is_hot or "annotations" in loop.attributes:
        return {SCALAR: True}
    copies = 32 if is_long and count_ops(loop) <= _TINY_OPS else 8
    return {SCALAR: True, "annotations": {"tirx.pragma_unroll": copies}}


def explain_closed(nests: Nests, root: ir.OpView) -> None:
    """Remark on the innermost loops that no pass of the optimiser could look into."""
    for loop in find(root, "tirx.for"):
        obstacle = nests.obstacles.get(loop)
        is_ours = obstacle is not None and name_of(obstacle) in ("tirx.for", "gpu.launch")
        if loop not in nests and not is_ours and not find(loop, "tirx.for"):
            why = (
                "of its variable, step or kind" if obstacle is None else f"of '{name_of(obstacle)}'"
            )
            remark(loop, f"is left as written, because {why}")
