"""Joining short rows that follow each other in memory into one long row."""

import math
from collections.abc import Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.affine import keeps_signed_value
from tirx_dialect.analysis.loops import constant_bounds, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import attributes_of, body_of, find, inline_body, name_of, users
from tirx_lowering.addressing import element_bytes, unbounded_view
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.optimiser.nests import Nests, counting, likely_count, variable_of
from tirx_lowering.optimiser.remarks import label, remark
from tirx_lowering.optimiser.transposes import is_copy
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

COPY = "llvm.intr.memcpy"
_LONG_ROW = 512
_MIN_COPIED_BYTES = 4096
_SUMS = ("arith.addi", "arith.subi", "arith.muli")


def _only_indexes(variable: ir.Value) -> bool:
    pending, seen = [variable], {variable}
    while pending:
        for user in users(value := pending.pop()):
            if name_of(user) in _SUMS or keeps_signed_value(user):
                pending += [user.result] * (user.result not in seen)
                seen.add(user.result)
            elif name_of(user) != "tirx.load" and (
                name_of(user) != "tirx.store" or value == user.operands[1]
            ):
                return False
    return True


def _can_join(nests: Nests, loop: ir.OpView) -> bool:
    is_plain = constant_bounds(loop)[0] == 0 and is_loop_of_kind(loop, "serial")
    return is_plain and nests.is_independent(loop) and _only_indexes(variable_of(loop))


def _continues(nests: Nests, loops: list[ir.OpView], steps: dict[Touch, int | None]) -> bool:
    """Whether each iteration of the loop around some loops takes up where the last one ended."""
    outer, length = loops[0].parent.opview, math.prod(map(count_of, loops))
    if length == math.inf or outer not in nests or nests.chain(outer) != [outer, *loops]:
        return False
    strides = [nests.accesses.stride(touch, variable_of(outer)) for touch in steps]
    return strides == [(step or 0) * length for step in steps.values()] and _can_join(nests, outer)


def _plan(
    nests: Nests, inner: ir.OpView, lanes: int
) -> tuple[list[ir.OpView], list[Touch], bool] | None:
    """The loops to replace, the accesses that they move, and whether they are one long copy."""
    touches, loops = nests.of(inner).touches, [inner]
    only_copies = is_copy(inner, touches) and touches[0].root != touches[1].root

    def is_short() -> bool:
        return (length := math.prod(map(count_of, loops))) < _LONG_ROW and length % lanes != 0

    if not only_copies and not is_short():
        return None
    steps = {touch: nests.accesses.stride(touch, variable_of(inner)) for touch in touches}
    moved = [touch for touch in touches if steps[touch]]
    if not set(steps.values()) <= {0, 1} or not _can_join(nests, inner):
        return None
    only_copies &= len(moved) == 2
    while (only_copies or is_short()) and _continues(nests, loops, steps):
        loops.insert(0, loops[0].parent.opview)
    outermost = nests.of(loops[0])
    for touch in moved:
        place = [touch.tensor, *Access.of(touch.op).indices]
        if touch.op.parent != inner or not all(map(outermost.is_recomputable, place[1:])):
            return None
        others = (other for other in touches if touch.writes and other.root == touch.root)
        if outermost.varies(place[0]) or not all(map(touch.is_same_element, others)):
            return None
    size = math.prod(map(likely_count, loops)) * element_bytes(moved[0].tensor.type) if moved else 0
    is_long_copy = only_copies and size >= _MIN_COPIED_BYTES
    return (loops, moved, is_long_copy) if is_long_copy or len(loops) > 1 else None


def _start(loops: Sequence[ir.OpView], moved: Sequence[Touch]) -> tuple[ir.Value, list[ir.Value]]:
    """The number of iterations, and the address that each access starts at."""
    copier = Copier.of(loops[0])
    copier.values |= {variable_of(loop): emit.zero(loop.operands[0].type) for loop in loops}
    rows = emit.arith("maxsi", emit.to_word(loops[0].operands[1]), 0)
    count = math.prod(map(count_of, loops))
    total = (
        emit.word(int(count))
        if count < math.inf
        else emit.arith("muli", rows, math.prod(map(count_of, loops[1:])))
    )
    return total, [copier.access(t.op, stored=t.tensor).emit_address() for t in moved]


def _copy(loops: Sequence[ir.OpView], moved: Sequence[Touch]) -> None:
    remark(loops[-1], "is one copy of bytes")
    count, (source, target) = _start(loops, moved)
    size = emit.arith("muli", count, element_bytes(moved[0].tensor.type))
    emit.op(COPY, [target, source, size], (), {"isVolatile": ir.BoolAttr.get(False)})
    loops[0].erase()


def _join(loops: Sequence[ir.OpView], moved: Sequence[Touch]) -> None:
    remark(loops[-1], f"is joined with {label(loops[0])}, since their rows follow each other")
    (count, starts), rows = _start(loops, moved), dict[Touch, ir.Value]()
    for touch, start in zip(moved, starts, strict=True):
        same = next(filter(touch.is_same_element, rows), None)
        rows[touch] = rows[same] if same else unbounded_view(start, touch.tensor.type.element_type)
    zeros = [emit.zero(loop.operands[0].type) for loop in loops]
    with counting(count, types.integer(64), attributes=attributes_of(loops[-1])) as variable:
        index = emit.to_index(variable)
    loops[0].move_before(body_of(variable.owner.owner).operations[-1])
    for touch, row in rows.items():
        with ir.InsertionPoint(touch.op), touch.op.location:
            replace(touch.op, Access(row, [index], Access.of(touch.op).stored).emit())
    for loop, zero in zip(loops, zeros, strict=True):
        inline_body(body_of(loop), loop, zero)
        loop.erase()


@register_pass("tirx-join-loops", opt_level=2, nestable=True)
def join_loops(root: ir.OpView, *, vector_bits: int = 256) -> None:
    """Make one loop of inner loops that step through every tensor as one would.

    Rows that are short, and no whole number of vectors, then waste no lanes. A long run of elements
    that are only copied goes to `memcpy`. The variables may be used only in indices.
    """
    nests = Nests(root)
    innermost = [loop for loop in nests.loops if not find(loop, "tirx.for")]
    planned = list(filter(None, (_plan(nests, loop, vector_bits // 32) for loop in innermost)))
    for loops, moved, is_long_copy in planned:
        with ir.InsertionPoint(loops[0]), loops[-1].location:
            (_copy if is_long_copy else _join)(loops, moved)
    preserve(not planned)
