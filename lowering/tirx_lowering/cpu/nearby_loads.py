"""Loads whose lanes usually lie within one vector's reach, as those of an upsampling do."""

import dataclasses

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access

NEARBY = "tirx.nearby"
"""On a load in a vectorized loop, whose last index tends to grow by at most one in each lane."""


def load_nearby(access: Access) -> list[ir.Value]:
    """One load from the first lane's element to the last's, and a permutation. Else a gather."""
    *leading, last = access.indices
    lanes, word = types.lanes(last.type), types.integer(32)
    places = emit.resize(last, word)
    first = emit.extract(places, 0)
    offsets = emit.arith("subi", places, emit.broadcast(first, lanes))
    span = emit.arith("subi", emit.extract(places, lanes - 1), first)
    reach = emit.broadcast(emit.arith("minui", span, lanes - 1), lanes)

    def gather() -> list[ir.Value]:
        everywhere = emit.constant(types.with_lanes(types.integer(1), lanes), 1)
        return dataclasses.replace(access, indices=[*leading, places], mask=everywhere).emit()

    def permute() -> list[ir.Value]:
        wanted = emit.compare("ule", emit.constant_vector(places.type, range(lanes)), reach)
        run = emit.value("tirx.ramp", [first, emit.constant(word, 1)], places.type)
        (window,) = Access(access.tensor, [*leading, run], mask=wanted).emit()
        # LLVM makes one instruction of these, as long as no other block extracts an offset.
        picked = [emit.extract(window, emit.extract(offsets, lane)) for lane in range(lanes)]
        return [emit.from_lanes(picked)]

    strays = emit.any_lane(emit.compare("ugt", offsets, reach))
    return emit.if_else(strays, gather, permute, results=[access.value_type])
