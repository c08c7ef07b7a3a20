"""Telling the loads that spread a short row over a long loop, as an upsampling does."""

import math

from tirx_dialect import types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.affine import keeps_signed_value
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.analysis.memory import is_memory
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import name_of
from tirx_lowering.copier import computation_of
from tirx_lowering.cpu.widening import REMAINDERS
from tirx_lowering.optimiser.nests import Nests, variable_of

_MIN_STRETCHED, _MAX_STRETCHED = 17, 1 << 30
_SCRAMBLING = (*REMAINDERS, "arith.andi", "arith.shli", "arith.xori")


def _is_smooth_and_quick(op: ir.OpView) -> bool:
    """Vectors of 64-bit integers would take longer to compute than the lanes take to load."""
    is_wide = types.integer(64) in op.results.types and len(op.operands) > 0
    return name_of(op) not in _SCRAMBLING and (not is_wide or keeps_signed_value(op))


def stretches_a_row(nests: Nests, loop: ir.OpView, touch: Touch) -> bool:
    """Whether a load computes its place in a row that is no longer than the loop."""
    dependences, variable = nests.of(loop), variable_of(loop)
    if touch.writes or touch.bits != 32 or touch.op.parent != loop or dependences.is_private(touch):
        return False
    *leading, last = list(touch.op.operands)
    geometry, sources = types.geometry(touch.tensor.type), nests.accesses.sources(last)
    return (
        all(map(dependences.is_same_in_all_lanes, leading[1:]))
        and not dependences.varies(touch.tensor)
        and variable in sources
        and not any(map(is_memory, sources))
        and not nests.accesses.is_linear(touch, variable)
        and all(map(_is_smooth_and_quick, computation_of(last, loop)))
        and geometry.strides[-1] == 1
        and max(geometry.sizes[-1] or math.inf, _MIN_STRETCHED) <= count_of(loop) <= _MAX_STRETCHED
    )
