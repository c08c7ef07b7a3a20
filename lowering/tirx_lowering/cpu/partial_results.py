"""Integer reductions along a vectorized loop, with a partial result in each lane."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import find, is_defined_in, name_of, users

PARTIAL_RESULTS = "tirx.partial_results"
"""On a loop of chosen lanes that reduces into variables, each with one of the `REORDERABLE` ops."""
REORDERABLE = {
    **{f"arith.{name}i": name for name in ("add", "and", "or", "xor")},
    **{f"arith.{name}": name for name in ("maxsi", "maxui", "minsi", "minui")},
}
"""Each op's kind of `vector.reduction`."""


def _updates_after(load: ir.OpView) -> tuple[list[ir.OpView], list[ir.OpView]]:
    """The chain of reorderable ops that is all that a load goes into, and the users of its end."""
    chain = [load]
    while len(ends := users(chain[-1].result)) == 1 and name_of(ends[0]) in REORDERABLE:
        chain += ends
    return chain[1:], ends


def is_reduced(load: ir.OpView) -> bool:
    """Whether a load only goes through ops of one reorderable kind, and is stored back."""
    updates, ends = _updates_after(load)
    if len(set(map(name_of, updates))) != 1 or len(ends) != 1 or name_of(ends[0]) not in STORES:
        return False
    return bool(ends[0].operands[0] == load.operands[0] and ends[0].parent == load.parent)


class PartialResult:
    """A row of partial results for one variable, built before the loop and reduced after it."""

    def __init__(self, load: ir.OpView, lanes: int) -> None:
        self.variable, (updates, _) = load.operands[0], _updates_after(load)
        self._kind = REORDERABLE[name_of(updates[0])]
        for op in updates if self._kind == "add" else ():
            # In another order, the sums on the way may wrap.
            op.attributes["overflowFlags"] = emit.fixed_attribute("#arith.overflow<none>")
        scalar, word, zero = load.result.type, types.integer(32), emit.index(0)
        self.row = emit.value("tirx.alloc", (), types.memref(scalar, [1, lanes]))
        ramp = [emit.constant(word, 0), emit.constant(word, 1)]
        self._indices = [zero, emit.value("tirx.ramp", ramp, types.with_lanes(word, lanes))]
        would_count_twice = self._kind in ("add", "xor")
        start = emit.zero(scalar) if would_count_twice else Access(self.variable, [zero]).emit()[0]
        Access(self.row, self._indices, emit.broadcast(start, lanes)).emit()

    def reduce(self) -> None:
        kind, zero = {"kind": emit.fixed_attribute(f"#vector.kind<{self._kind}>")}, emit.index(0)
        operands = [*Access(self.row, self._indices).emit(), *Access(self.variable, [zero]).emit()]
        total = emit.value("vector.reduction", operands, operands[1].type, kind)
        Access(self.variable, [zero], total).emit()


def start_partial_results(loop: ir.OpView, lanes: int) -> list[PartialResult]:
    if PARTIAL_RESULTS not in loop.attributes:
        return []
    return [
        PartialResult(load, lanes)
        for load in find(loop, *LOADS)
        if load.operands[0].type.shape == [1] and not is_defined_in(load.operands[0], loop)
        if is_reduced(load)
    ]
