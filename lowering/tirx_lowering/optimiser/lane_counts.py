"""How many lanes a loop gets, and where its vectors start."""

import math

from tirx_dialect import types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import constant_bounds, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import (
    find,
    name_of,
    producer,
)
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.optimiser.nests import (
    Nests,
    steps_of,
)

LONG_STEPS = 16
SMALL_BODY_OPS = 40
MIN_MASKED_BITS = 32
"""Narrower elements have no masked accesses before AVX-512."""
_MAX_LANES = 128
_MIN_ALIGNED_VECTORS = 12
_MASK_COST = 1.25


def _widest_bits(nests: Nests, loop: ir.OpView, ops: list[ir.OpView]) -> int:
    floats = (r.type.width for op in ops for r in op.results if isinstance(r.type, ir.FloatType))
    dependences = nests.of(loop)
    moving = (t for t in dependences.touches if t.writes or dependences.stride_of(t) != 0)
    # A long computation on widened bytes would not fit the registers at the bytes' own lane count.
    casts = find(loop, "arith.extsi", "arith.extui") if len(ops) > SMALL_BODY_OPS else []
    widened = (op.result.type.width for op in casts if producer(op.operands[0], "tirx.load"))
    return max([8, *floats, *(min(32, bits) for bits in widened), *(t.bits for t in moving)])


def unmaskable(nests: Nests, loop: ir.OpView, vector_bits: int) -> list[Touch]:
    """The accesses of a loop that the CPU could only do under a mask one lane at a time."""
    dependences = nests.of(loop)
    touches = dependences.touches if vector_bits < 512 else []
    narrow = (t for t in touches if t.bits < MIN_MASKED_BITS and not dependences.is_private(t))
    return [touch for touch in narrow if dependences.stride_of(touch) != 0]


def is_strided(nests: Nests, loop: ir.OpView) -> bool:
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


def lanes_for(
    nests: Nests, loop: ir.OpView, ops: list[ir.OpView], vector_bits: int, has_branches: bool
) -> int:
    per_vector = max(2, vector_bits // _widest_bits(nests, loop, ops))
    inner = [op for op in ops if name_of(op) in LOOPS]
    has_functions = bool(find(loop, *INEXACT_FUNCTIONS))
    is_small = len(ops) <= SMALL_BODY_OPS and not has_functions
    overhead = 0.5
    if any(name_of(op) == "tirx.while" for op in inner):
        vectors, overhead = 4, 2
    elif inner and max(map(steps_of, inner)) >= LONG_STEPS:
        # Each vector is a chain of its own, and enough of them hide each other's latency.
        room = vector_bits // 32 // max(1, len(find(loop, "tirx.alloc")))
        large = 2 if has_functions else max(2, vector_bits // 128)
        vectors, overhead = min(8, max(1, room)) if is_small else large, 2
    elif inner and not has_functions:
        vectors, overhead = (4, 2) if has_branches else (2, overhead)
    elif is_small and count_of(loop) in (2 * per_vector, 4 * per_vector):
        vectors = 4  # One long vector, and so no loop at all.
    else:
        vectors = 2 if is_small and (vector_bits < 512 or not nests.is_independent(loop)) else 1
    vectors = min(vectors, max(1, _MAX_LANES // per_vector))
    if count_of(loop) == math.inf and not inner and unmaskable(nests, loop, vector_bits):
        vectors = 1  # What does not fill a vector runs in scalars.
    if is_strided(nests, loop) and count_of(loop) < vectors * per_vector:
        vectors = max(1, int(count_of(loop)) // per_vector)
    return _fitting(count_of(loop), per_vector, vectors, overhead)


def store_to_align(nests: Nests, loop: ir.OpView, vector_bits: int) -> list[ir.OpView]:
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
    is_light = steps_of(loop) < LONG_STEPS * count_of(loop) and not find(
        loop, "tirx.while", *INEXACT_FUNCTIONS
    )
    return [store.op] * (is_long and not is_on_lines and is_light)
