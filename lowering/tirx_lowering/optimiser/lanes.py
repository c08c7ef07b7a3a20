"""Choosing the loops whose iterations become the lanes of vectors."""

import itertools

from tirx_dialect import emit
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS, is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    count_ops,
    descendants,
    enclosing,
    find,
    name_of,
)
from tirx_lowering.core.exits import FunctionExits
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS, calls_library
from tirx_lowering.cpu.nearby_loads import NEARBY
from tirx_lowering.cpu.partial_results import PARTIAL_RESULTS, is_reduced
from tirx_lowering.cpu.strips import ALIGNS, LANES, REPEATABLE, STRIDED, UNMASKED
from tirx_lowering.cpu.widening import DIVISIONS, ONLY_MASKS, can_widen, may_trap
from tirx_lowering.gpu.cells import Cell, for_to_while
from tirx_lowering.optimiser.lane_counts import (
    LONG_STEPS,
    SMALL_BODY_OPS,
    is_strided,
    lanes_for,
    store_to_align,
    unmaskable,
)
from tirx_lowering.optimiser.nests import (
    DIVERGENT,
    Nests,
    is_cell,
    is_exited,
    is_value,
    likely_count,
    steps_of,
    variable_of,
)
from tirx_lowering.optimiser.padding_rows import PaddedLoad, choose_rows, padded_loads
from tirx_lowering.optimiser.remarks import is_explained, remark
from tirx_lowering.optimiser.scalar_loops import explain_closed, scalar_marks
from tirx_lowering.optimiser.stretches import stretches_a_row
from tirx_lowering.registry import register_pass

MIN_LANES = 4
SHORT_ROW = 128
"""The most elements that can stay in registers from one run of a loop to the next."""
_MAX_LOAD_STRIDE = 4
_MAX_NEARBY = 4
_TINY_COUNTS, _MAX_TINY_STEPS = (4, 8), 64


def is_close(nests: Nests, loop: ir.OpView, touch: Touch) -> bool:
    dependences = nests.of(loop)
    if dependences.is_private(touch):
        return is_cell(touch.tensor) or dependences.stride_of(touch) == 0
    stride = dependences.stride_of(touch)
    return stride is not None and abs(stride) <= (1 if touch.writes else _MAX_LOAD_STRIDE)


def _far_accesses(nests: Nests, loop: ir.OpView) -> list[Touch]:
    """The accesses whose lanes would be loaded or stored one by one, but for rarely run ones."""
    inner = [
        op for op in find(loop, *LOOPS) if name_of(op) != "tirx.for" or steps_of(op) >= LONG_STEPS
    ]
    repeated = (
        [t for op in inner for t in nests.accesses.touches(op)] if inner else nests.of(loop).touches
    )
    return [touch for touch in repeated if not is_close(nests, loop, touch)]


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


def _is_better_unrolled(loop: ir.OpView) -> bool:
    """Whether a loop is a very short row among many. LLVM unrolls those, several to a vector."""
    is_tiny = count_of(loop) in _TINY_COUNTS and steps_of(loop) <= _MAX_TINY_STEPS
    rows = loop.parent.opview
    has_many_rows = name_of(rows) == "tirx.for" and count_of(rows) > LONG_STEPS
    return (
        is_tiny
        and has_many_rows
        and bool(find(loop, "tirx.for"))
        and not find(loop, *INEXACT_FUNCTIONS)
    )


def _updates_a_state(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> bool:
    """Whether a light loop updates the same short row in each iteration of the loop around it."""
    if count_of(loop) > SHORT_ROW or len(ops) > SMALL_BODY_OPS:
        return False
    outer = enclosing(loop, "tirx.for")
    if outer not in nests or find(loop, "scf.if", *LOOPS, *INEXACT_FUNCTIONS):
        return False
    around = nests.of(outer)

    def is_state(store: Touch) -> bool:
        terms = {term for form in store.forms for term in form.terms} - {variable_of(loop)}
        first = next(touch for touch in around.touches if touch.tensor == store.tensor)
        return not first.writes and not any(map(around.varies, (store.tensor, *terms)))

    stores = [touch for touch in nests.of(loop).shared if touch.writes]
    return any(is_state(store) for store in stores if not is_cell(store.tensor))


def _reads_records(nests: Nests, loop: ir.OpView) -> bool:
    """Whether a light loop reads several fields of each short row. LLVM loads such rows once."""
    dependences = nests.of(loop)
    fields = [t for t in dependences.touches if abs(dependences.stride_of(t) or 0) > 2]
    is_light = steps_of(loop) <= _MAX_LOAD_STRIDE * likely_count(loop)
    is_repeated = len(fields) > 2 or any(touch.op.parent != loop for touch in fields)
    return is_light and is_repeated and not find(loop, "scf.if", "tirx.while", *INEXACT_FUNCTIONS)


def _nearby_loads(nests: Nests, loop: ir.OpView) -> list[Touch]:
    far = _far_accesses(nests, loop)
    is_fit = len(far) <= _MAX_NEARBY and all(stretches_a_row(nests, loop, t) for t in far)
    return far if is_fit and not find(loop, *LOOPS) else []


def _can_afford(nests: Nests, loop: ir.OpView, far: list[Touch]) -> bool:
    """Whether math functions outweigh the stores that go lane by lane, such as interleaved ones."""
    if far and _nearby_loads(nests, loop):
        return True
    are_near_stores = all(
        nests.of(loop).stride_of(touch) in range(2, _MAX_LOAD_STRIDE + 1) for touch in far
    )
    return not far or (are_near_stores and len(far) <= len(find(loop, *INEXACT_FUNCTIONS)))


def _why_scalar(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> str | None:
    if likely_count(loop) < MIN_LANES or _is_better_unrolled(loop):
        return "it is too short"
    if _updates_a_state(nests, loop, ops):
        return "its row is better kept in registers"
    if not nests.is_independent(loop) and not reorderable_cells(nests, loop):
        return "an iteration needs what an earlier one stored, or may do so"
    if is_exited(loop):
        return "it can be left early"
    if not _can_afford(nests, loop, _far_accesses(nests, loop)) or _reads_records(nests, loop):
        return "the elements of neighbouring iterations lie far apart"
    if any(calls_library(op) or may_trap(op) for op in ops):
        return "it has an operation with no vector form"
    return None if can_widen(loop, DIVERGENT) else "its inner loops or tensors differ in size"


def _lacks_masks(nests: Nests, loop: ir.OpView, vector_bits: int) -> str | None:
    for load in (touch for touch in unmaskable(nests, loop, vector_bits) if not touch.writes):
        around = itertools.takewhile(lambda outer: outer != loop, ancestors(load.op))
        guards = (outer.operands[0] for outer in around if name_of(outer) == "scf.if")
        if not all(map(nests.of(loop).is_same_in_all_lanes, guards)):
            return "it loads narrow elements under a guard, for which the CPU has no masks"
    return None


def is_vectorizable(nests: Nests, loop: ir.OpView) -> bool:
    return _why_scalar(nests, loop, descendants(loop)) is None


def _only_guards_rows(nests: Nests, loop: ir.OpView, branch: ir.OpView) -> bool:
    """Whether a branch only picks among contiguous loads, as padding or a concatenation does."""
    dependences, touches = nests.of(loop), nests.accesses.touches(branch)
    return (
        is_value(branch)
        and count_ops(branch) <= SMALL_BODY_OPS
        and not find(branch, *INEXACT_FUNCTIONS, *DIVISIONS)
        and all(dependences.stride_of(t) == 1 for t in touches)
    )


Marks = list[tuple[ir.OpView, emit.Attributes]]


def _vector_marks(nests: Nests, loop: ir.OpView, lanes: int, vector_bits: int) -> Marks:
    """What `tirx-vectorize` needs to know of a loop and of the ops in it."""
    facts = {
        PARTIAL_RESULTS: not nests.is_independent(loop),
        STRIDED: is_strided(nests, loop) or bool(_nearby_loads(nests, loop)),
        REPEATABLE: all(touch.writes for touch in nests.of(loop).shared),
        UNMASKED: bool(unmaskable(nests, loop, vector_bits)),
    }
    # Only AVX-512 has masks that cost next to nothing.
    branches = find(loop, "scf.if") if vector_bits >= 512 else []
    return [
        *((op, {ONLY_MASKS: True}) for op in branches if _only_guards_rows(nests, loop, op)),
        *((store, {ALIGNS: True}) for store in store_to_align(nests, loop, vector_bits)),
        (loop, {"kind": "vectorized", LANES: lanes, **facts}),
    ]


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
    close together. It may hold reductions and `while` loops, which each lane runs in order. A guard
    against padding that is the same in all lanes becomes a choice between two rows.
    """
    nests, taken = Nests(root, DIVERGENT), set[ir.OpView]()
    marks: Marks = []
    paddings: list[tuple[ir.OpView, list[PaddedLoad]]] = []
    reasons: dict[ir.OpView, str] = {}
    for loop in nests.loops:
        if loop in taken:
            continue
        ops = descendants(loop)
        if reason := _why_scalar(nests, loop, ops) or _lacks_masks(nests, loop, vector_bits):
            reasons[loop] = reason
        elif not is_loop_of_kind(loop, "parallel"):
            paddings.append((loop, padded := padded_loads(nests.of(loop))))
            has_branches = len(padded) < len(find(loop, "scf.if"))
            lanes = lanes_for(nests, loop, ops, vector_bits, has_branches)
            if nearby := _nearby_loads(nests, loop):
                remark(loop, "loads a short stretch of a row, and spreads it over the lanes")
                lanes = vector_bits // 32
                marks += [(touch.op, {NEARBY: True}) for touch in nearby]
            remark(loop, f"runs in vectors of {lanes} lanes")
            marks += _vector_marks(nests, loop, lanes, vector_bits)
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
