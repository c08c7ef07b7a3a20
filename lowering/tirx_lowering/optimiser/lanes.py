"""Choosing the loops whose iterations become the lanes of vectors."""

import math

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import constant_bounds, count_of, is_left_early
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    descendants,
    find,
    name_of,
)
from tirx_lowering.core.exits import FunctionExits
from tirx_lowering.core.loops import LEFT_TO_LLVM
from tirx_lowering.core.math_functions import LIBRARY_FUNCTIONS, calls_library
from tirx_lowering.cpu.partial_results import PARTIAL_RESULTS, updates_after
from tirx_lowering.cpu.strips import ALIGNS, LANES, REPEATABLE
from tirx_lowering.cpu.widening import can_widen, may_trap
from tirx_lowering.gpu.cells import Cell, for_to_while
from tirx_lowering.optimiser.nests import DIVERGENT, Nests, is_cell, likely_count, steps_of
from tirx_lowering.optimiser.remarks import is_explained, remark
from tirx_lowering.registry import register_pass

_MIN_LANES = 4
_MAX_LANES = 128
_MAX_LOAD_STRIDE = 4
_LONG_STEPS = 16
_MIN_ALIGNED_VECTORS = 12
_MASK_COST = 1.25
_SMALL_BODY_OPS = 40
_MIN_ROLLED_COUNT = 32
_SCALAR_UNROLLING = 8

SCALAR = "tirx.scalar"
"""On an innermost loop that stays scalar, and that LLVM could not vectorise either."""


def _is_close(nests: Nests, loop: ir.OpView, touch: Touch) -> bool:
    dependences = nests.of(loop)
    if dependences.is_private(touch):
        return is_cell(touch.tensor) or dependences.stride_of(touch) == 0
    stride = dependences.stride_of(touch)
    return stride is not None and abs(stride) <= (1 if touch.writes else _MAX_LOAD_STRIDE)


def _far_accesses(nests: Nests, loop: ir.OpView) -> list[Touch]:
    """The accesses whose lanes would be loaded or stored one by one, but for rarely run ones."""
    inner = [
        op for op in find(loop, *LOOPS) if name_of(op) != "tirx.for" or steps_of(op) >= _LONG_STEPS
    ]
    repeated = (
        [t for op in inner for t in nests.accesses.touches(op)] if inner else nests.of(loop).touches
    )
    return [touch for touch in repeated if not _is_close(nests, loop, touch)]


def has_close_lanes(nests: Nests, loop: ir.OpView) -> bool:
    """Whether neighbouring iterations of a loop touch neighbouring elements, or the same ones."""
    dependences = nests.of(loop)
    repeated = (touch for op in find(loop, "tirx.for") for touch in nests.of(op).touches)
    return not _far_accesses(nests, loop) and not any(
        abs(dependences.stride_of(touch) or 0) > 2 for touch in repeated
    )


def reorderable_cells(nests: Nests, loop: ir.OpView) -> list[ir.Value]:
    """The variables of an innermost loop that only reduces integers, in whatever order it likes."""
    dependences = nests.of(loop)
    if find(loop, *LOOPS) or _far_accesses(nests, loop):
        return []
    cells = list(dict.fromkeys(touch.tensor for touch in dependences.carried(dependences.shared)))
    for cell in cells:
        ops = [touch.op for touch in dependences.touches if touch.tensor == cell]
        if not is_cell(cell) or [name_of(op) for op in ops] != ["tirx.load", "tirx.store"]:
            return []
        updates, ends = updates_after(ops[0])
        is_one_kind = len({name_of(op) for op in updates}) == 1 and ends == ops[1:]
        if not is_one_kind or ops[0].operation.block != ops[1].operation.block:
            return []
    return cells


def _widest_bits(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> int:
    floats = (r.type.width for op in ops for r in op.results if isinstance(r.type, ir.FloatType))
    dependences = nests.of(loop)
    moving = (t for t in dependences.touches if t.writes or dependences.stride_of(t) != 0)
    return max([8, *floats, *(touch.bits for touch in moving)])


def _fitting(count: float, per_vector: int, most_vectors: int, overhead: float) -> int:
    """The lanes that run a loop fastest, if each round costs `overhead` vectors besides its own."""
    if count == math.inf:
        return per_vector * min(most_vectors, 4)
    if count < per_vector:
        return 1 << int(count - 1).bit_length()

    def cost(lanes: int) -> float:
        masking = _MASK_COST if count % lanes else 1
        return math.ceil(count / lanes) * (lanes + overhead * per_vector) * masking

    return min((per_vector << n for n in range(most_vectors.bit_length())), key=cost)


def _why_scalar(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> str | None:
    if likely_count(loop) < _MIN_LANES:
        return "it is too short"
    if not nests.is_independent(loop) and not reorderable_cells(nests, loop):
        return "an iteration needs what an earlier one stored, or may do so"
    if is_left_early(loop) or any(
        op.operation.parent == loop for op in find(loop, "tirx.continue")
    ):
        return "it can be left early"
    if _far_accesses(nests, loop):
        return "the elements of neighbouring iterations lie far apart"
    if any(calls_library(op) or may_trap(op) for op in ops):
        return "it has an operation with no vector form"
    return None if can_widen(loop, DIVERGENT) else "its inner loops or tensors differ in size"


def is_vectorizable(nests: Nests, loop: ir.OpView) -> bool:
    return _why_scalar(nests, loop, descendants(loop)) is None


def _lanes_for(nests: Nests, loop: ir.OpView, ops: list[ir.OpView], vector_bits: int) -> int:
    per_vector = max(2, vector_bits // _widest_bits(nests, loop, ops))
    inner = [op for op in ops if name_of(op) in LOOPS]
    is_small = len(ops) <= _SMALL_BODY_OPS and not find(loop, "tirx.math", *LIBRARY_FUNCTIONS)
    overhead = 0.5
    if any(name_of(op) == "tirx.while" for op in inner):
        vectors, overhead = 4, 2
    elif inner and max(map(steps_of, inner)) >= _LONG_STEPS:
        # Each vector is a chain of its own, and enough of them hide each other's latency.
        vectors, overhead = (
            (max(1, 8 // max(1, len(find(loop, "tirx.alloc")))) if is_small else 2),
            2,
        )
    elif inner:
        vectors, overhead = (4, 2) if find(loop, "scf.if") else (2, overhead)
    elif is_small and count_of(loop) in (2 * per_vector, 4 * per_vector):
        vectors = 4  # One long vector, and so no loop at all.
    else:
        vectors = 2 if is_small and (vector_bits < 512 or not nests.is_independent(loop)) else 1
    vectors = min(vectors, max(1, _MAX_LANES // per_vector))
    return _fitting(count_of(loop), per_vector, vectors, overhead)


def _store_to_align(nests: Nests, loop: ir.OpView, vector_bits: int) -> list[ir.OpView]:
    """The store, if any, of a long and light loop whose vectors would straddle cache lines."""
    dependences = nests.of(loop)
    stores = dependences.shared
    if len(stores) != 1 or stores[0].op.parent != loop or dependences.stride_of(stores[0]) != 1:
        return []
    (store,), line = stores, vector_bits // stores[0].bits
    # An argument is taken to start on a line. If it does not, neither do the tensors beside it.
    strides = types.geometry(store.tensor.type).strides
    is_on_lines = constant_bounds(loop)[0] == 0 and not any(
        (stride or 1) % line for stride in strides[:-1]
    )
    is_long = _MIN_ALIGNED_VECTORS * line <= count_of(loop) < math.inf
    return [store.op] * (
        is_long and not is_on_lines and not find(loop, *LOOPS, "tirx.math", *LIBRARY_FUNCTIONS)
    )


def _is_hopeless(nests: Nests, loop: ir.OpView) -> bool:
    """Whether a scalar loop is long and plain, and bound by a running value or by look-ups."""
    dependences = nests.of(loop)
    if likely_count(loop) < _MIN_ROLLED_COUNT or len(descendants(loop)) > _SMALL_BODY_OPS:
        return False
    if find(loop, "scf.if", *DIVERGENT) or len({t.root for t in dependences.shared}) > 2:
        return False
    carried = list(dependences.carried(dependences.shared))
    indices = (index for touch in dependences.touches for index in Access.of(touch.op).indices)
    terms = (term for index in indices for term in nests.accesses.affine.of(index).terms)
    looks_up = any(
        dependences.varies(t) and any(map(is_memory, nests.accesses.sources(t))) for t in terms
    )
    return looks_up or (bool(carried) and all(is_cell(touch.tensor) for touch in carried))


def _lower_exits(loop: ir.OpView) -> None:
    def new_cell(type_: ir.Type) -> Cell:
        with ir.InsertionPoint.at_block_begin(body_of(loop)):
            return Cell(type_)

    with loop.location:
        FunctionExits(loop, new_cell, for_to_while).lower()


def _explain_closed(nests: Nests, root: ir.OpView) -> None:
    for loop in find(root, "tirx.for"):
        obstacle = nests.obstacles.get(loop)
        is_ours = obstacle is not None and name_of(obstacle) in ("tirx.for", "gpu.launch")
        if loop not in nests and not is_ours and not find(loop, "tirx.for"):
            why = (
                "of its variable, step or kind" if obstacle is None else f"of '{name_of(obstacle)}'"
            )
            remark(loop, f"is left as written, because {why}")


@register_pass("tirx-choose-lanes", opt_level=2, nestable=True)
def choose_lanes(root: ir.OpView, *, vector_bits: int = 256) -> None:
    """Mark as vectorized the innermost loop of each nest that can run in lanes and gains by it.

    Its iterations must be independent, or only reduce integers, and must touch elements that lie
    close together. It may hold reductions and `while` loops, which each lane runs in order.
    """
    nests = Nests(root, DIVERGENT)
    chosen: list[tuple[ir.OpView, emit.Attributes]] = []
    taken: set[ir.OpView] = set()
    aligning: list[ir.OpView] = []
    reasons: dict[ir.OpView, str] = {}
    for loop in nests.loops:
        if loop in taken:
            continue
        ops = descendants(loop)
        if (reason := _why_scalar(nests, loop, ops)) is not None:
            reasons[loop] = reason
        elif not is_loop_of_kind(loop, "parallel"):
            marks: emit.Attributes = {
                "kind": "vectorized",
                LANES: _lanes_for(nests, loop, ops, vector_bits),
                PARTIAL_RESULTS: not nests.is_independent(loop),
                REPEATABLE: all(touch.writes for touch in nests.of(loop).shared),
            }
            chosen.append((loop, marks))
            aligning += _store_to_align(nests, loop, vector_bits)
            taken.update(ancestors(loop))
    in_lanes, hopeless, left = {loop for loop, _ in chosen}, list[ir.OpView](), list[ir.OpView]()
    for loop, reason in reasons.items():
        if not find(loop, "tirx.for") and in_lanes.isdisjoint(ancestors(loop)):
            remark(loop, f"stays scalar, because {reason}")
            (hopeless if _is_hopeless(nests, loop) else left).append(loop)
    if is_explained(root):
        _explain_closed(nests, root)
    for store in aligning:
        store.attributes[ALIGNS] = emit.attribute(True)
    for loop in left:
        loop.attributes[LEFT_TO_LLVM] = emit.attribute(True)
    for loop in hopeless:
        loop.attributes[SCALAR] = emit.attribute(True)
        if count_of(loop) != math.inf and "annotations" not in loop.attributes:
            loop.attributes["annotations"] = emit.attribute(
                {"tirx.pragma_unroll": _SCALAR_UNROLLING}
            )
    for loop, marks in chosen:
        remark(loop, f"runs in vectors of {marks[LANES]} lanes")
        if find(loop, "tirx.break", "tirx.continue"):
            _lower_exits(loop)
        for name, mark in emit.attribute_dict(marks).items():
            loop.attributes[name] = mark
