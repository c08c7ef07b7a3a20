"""Choosing the loops whose iterations become the lanes of vectors."""

import math

from tirx_dialect import emit, types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import constant_bounds, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    count_ops,
    descendants,
    find,
    name_of,
)
from tirx_lowering.core.exits import FunctionExits
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS, calls_library
from tirx_lowering.cpu.partial_results import PARTIAL_RESULTS, is_reduced
from tirx_lowering.cpu.strips import ALIGNS, LANES, REPEATABLE, STRIDED
from tirx_lowering.cpu.widening import DIVISIONS, ONLY_MASKS, can_widen, may_trap
from tirx_lowering.gpu.cells import Cell, for_to_while
from tirx_lowering.optimiser.nests import (
    DIVERGENT,
    Nests,
    is_cell,
    is_exited,
    is_value,
    likely_count,
    steps_of,
)
from tirx_lowering.optimiser.padding_rows import PaddedLoad, choose_rows, padded_loads
from tirx_lowering.optimiser.remarks import is_explained, remark
from tirx_lowering.optimiser.scalar_loops import explain_closed, scalar_marks
from tirx_lowering.registry import register_pass

_MIN_LANES = 4
_MAX_LANES = 128
_MAX_LOAD_STRIDE = 4
_LONG_STEPS = 16
_MIN_ALIGNED_VECTORS = 12
_TINY_COUNTS, _MAX_TINY_STEPS = (4, 8), 64
_MASK_COST = 1.25
_SMALL_BODY_OPS = 40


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
        if not is_reduced(ops[0]):
            return []
    return cells


def _widest_bits(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> int:
    floats = (r.type.width for op in ops for r in op.results if isinstance(r.type, ir.FloatType))
    dependences = nests.of(loop)
    moving = (t for t in dependences.touches if t.writes or dependences.stride_of(t) != 0)
    return max([8, *floats, *(touch.bits for touch in moving)])


def _is_strided(nests: Nests, loop: ir.OpView) -> bool:
    dependences = nests.of(loop)
    return any(abs(dependences.stride_of(touch) or 0) > 1 for touch in dependences.touches)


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


def _is_better_unrolled(loop: ir.OpView) -> bool:
    """Whether a loop is a very short row among many. LLVM unrolls those, several to a vector."""
    is_tiny = count_of(loop) in _TINY_COUNTS and steps_of(loop) <= _MAX_TINY_STEPS
    rows = loop.parent.opview
    has_many_rows = name_of(rows) == "tirx.for" and count_of(rows) > _LONG_STEPS
    return (
        is_tiny
        and has_many_rows
        and bool(find(loop, "tirx.for"))
        and not find(loop, *INEXACT_FUNCTIONS)
    )


def _reads_records(nests: Nests, loop: ir.OpView) -> bool:
    """Whether a light loop reads several fields of each short row. LLVM loads such rows once."""
    dependences = nests.of(loop)
    fields = [t for t in dependences.touches if abs(dependences.stride_of(t) or 0) > 2]
    is_light = steps_of(loop) <= _MAX_LOAD_STRIDE * likely_count(loop)
    is_repeated = len(fields) > 2 or any(touch.op.parent != loop for touch in fields)
    return is_light and is_repeated and not find(loop, "scf.if", "tirx.while", *INEXACT_FUNCTIONS)


def _can_afford(nests: Nests, loop: ir.OpView, far: list[Touch]) -> bool:
    """Whether math functions outweigh the stores that go lane by lane, such as interleaved ones."""
    are_near_stores = all(
        nests.of(loop).stride_of(touch) in range(2, _MAX_LOAD_STRIDE + 1) for touch in far
    )
    return not far or (are_near_stores and len(far) <= len(find(loop, *INEXACT_FUNCTIONS)))


def _why_scalar(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> str | None:
    if likely_count(loop) < _MIN_LANES or _is_better_unrolled(loop):
        return "it is too short"
    if not nests.is_independent(loop) and not reorderable_cells(nests, loop):
        return "an iteration needs what an earlier one stored, or may do so"
    if is_exited(loop):
        return "it can be left early"
    if not _can_afford(nests, loop, _far_accesses(nests, loop)) or _reads_records(nests, loop):
        return "the elements of neighbouring iterations lie far apart"
    if any(calls_library(op) or may_trap(op) for op in ops):
        return "it has an operation with no vector form"
    return None if can_widen(loop, DIVERGENT) else "its inner loops or tensors differ in size"


def is_vectorizable(nests: Nests, loop: ir.OpView) -> bool:
    return _why_scalar(nests, loop, descendants(loop)) is None


def _only_guards_rows(nests: Nests, loop: ir.OpView, branch: ir.OpView) -> bool:
    """Whether a branch only picks among contiguous loads, as padding or a concatenation does."""
    dependences, touches = nests.of(loop), nests.accesses.touches(branch)
    return (
        is_value(branch)
        and count_ops(branch) <= _SMALL_BODY_OPS
        and not find(branch, *INEXACT_FUNCTIONS, *DIVISIONS)
        and all(dependences.stride_of(t) == 1 for t in touches)
    )


def _lanes_for(
    nests: Nests, loop: ir.OpView, ops: list[ir.OpView], vector_bits: int, has_branches: bool
) -> int:
    per_vector = max(2, vector_bits // _widest_bits(nests, loop, ops))
    inner = [op for op in ops if name_of(op) in LOOPS]
    is_small = len(ops) <= _SMALL_BODY_OPS and not find(loop, *INEXACT_FUNCTIONS)
    overhead = 0.5
    if any(name_of(op) == "tirx.while" for op in inner):
        vectors, overhead = 4, 2
    elif inner and max(map(steps_of, inner)) >= _LONG_STEPS:
        # Each vector is a chain of its own, and enough of them hide each other's latency.
        room = vector_bits // 32 // max(1, len(find(loop, "tirx.alloc")))
        vectors, overhead = min(8, max(1, room)) if is_small else 2, 2
        if not is_small and not find(loop, *INEXACT_FUNCTIONS):
            vectors = max(2, vector_bits // 128)
    elif inner and not find(loop, *INEXACT_FUNCTIONS):
        vectors, overhead = (4, 2) if has_branches else (2, overhead)
    elif is_small and count_of(loop) in (2 * per_vector, 4 * per_vector):
        vectors = 4  # One long vector, and so no loop at all.
    else:
        vectors = 2 if is_small and (vector_bits < 512 or not nests.is_independent(loop)) else 1
    vectors = min(vectors, max(1, _MAX_LANES // per_vector))
    if _is_strided(nests, loop) and count_of(loop) < vectors * per_vector:
        vectors = max(1, int(count_of(loop)) // per_vector)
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
    is_light = steps_of(loop) < _LONG_STEPS * count_of(loop) and not find(
        loop, "tirx.while", *INEXACT_FUNCTIONS
    )
    return [store.op] * (is_long and not is_on_lines and is_light)


def _lower_exits(loop: ir.OpView) -> None:
    def new_cell(type_: ir.Type) -> Cell:
        with ir.InsertionPoint.at_block_begin(body_of(loop)):
            return Cell(type_)

    with loop.location:
        FunctionExits(loop, new_cell, for_to_while).lower()


@register_pass("tirx-choose-lanes", opt_level=2, nestable=True)
def choose_lanes(root: ir.OpView, *, vector_bits: int = 256) -> None:
    """Mark as vectorized the innermost loop of each nest that can run in lanes and gains by it.

    Its iterations must be independent, or only reduce integers, and must touch elements that lie
    close together. It may hold reductions and `while` loops, which each lane runs in order.
    """
    nests, taken = Nests(root, DIVERGENT), set[ir.OpView]()
    marks: list[tuple[ir.OpView, emit.Attributes]] = []
    paddings: list[tuple[ir.OpView, list[PaddedLoad]]] = []
    reasons: dict[ir.OpView, str] = {}
    for loop in nests.loops:
        if loop in taken:
            continue
        ops = descendants(loop)
        if (reason := _why_scalar(nests, loop, ops)) is not None:
            reasons[loop] = reason
        elif not is_loop_of_kind(loop, "parallel"):
            branches = find(loop, "scf.if")
            # Only AVX-512 has masks that cost next to nothing.
            masked = [
                b for b in branches if vector_bits >= 512 and _only_guards_rows(nests, loop, b)
            ]
            marks += [(branch, {ONLY_MASKS: True}) for branch in masked]
            padded = padded_loads(nests.of(loop)) if branches else []
            has_branches = len(padded) < len(branches)
            lanes = _lanes_for(nests, loop, ops, vector_bits, has_branches)
            paddings.append((loop, padded))
            remark(loop, f"runs in vectors of {lanes} lanes")
            facts = {
                PARTIAL_RESULTS: not nests.is_independent(loop),
                STRIDED: _is_strided(nests, loop),
                REPEATABLE: all(touch.writes for touch in nests.of(loop).shared),
            }
            marks.append((loop, {"kind": "vectorized", LANES: lanes, **facts}))
            marks += [
                (store, {ALIGNS: True}) for store in _store_to_align(nests, loop, vector_bits)
            ]
            taken.update(ancestors(loop))
            for op in ops:
                reasons.pop(op, None)
    for loop, reason in reasons.items():
        if not find(loop, "tirx.for"):
            remark(loop, f"stays scalar, because {reason}")
            marks.append((loop, scalar_marks(nests, loop)))
    if is_explained(root):
        explain_closed(nests, root)
    for op, attributes in marks:
        if LANES in attributes and find(op, "tirx.break", "tirx.continue"):
            _lower_exits(op)
        for name, mark in emit.attribute_dict(attributes).items():
            op.attributes[name] = mark
    for loop, padded in paddings:
        choose_rows(loop, padded)
