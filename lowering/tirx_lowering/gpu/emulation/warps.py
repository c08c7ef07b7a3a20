"""Shuffles, votes, reductions and barriers."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import constant_integer
from tirx_lowering.gpu.emulation.instructions import Instruction, NotEmulatedError, emulates
from tirx_lowering.gpu.intrinsics import ALL_LANES, lane_id, warp_ballot, warp_shuffle

_LANE_BITS = WARP_SIZE - 1


@emulates(r"shfl\.sync\.(?P<mode>up|down|bfly|idx)\.b32")
def _shuffle(ptx: Instruction) -> None:
    lane, control = lane_id(), ptx.read(3)
    selector, limit, segment = (
        emit.arith("andi", bits, _LANE_BITS)
        for bits in (ptx.read(2), control, emit.arith("shrui", control, 8))
    )

    def in_own_segment(offset: ir.Value) -> ir.Value:
        within = emit.arith("andi", offset, emit.arith("xori", segment, _LANE_BITS))
        return emit.arith("ori", emit.arith("andi", lane, segment), within)

    if ptx["mode"] == "idx":
        source = in_own_segment(selector)
    else:
        step = {"up": "subi", "down": "addi", "bfly": "xori"}[ptx["mode"]]
        source = emit.arith(step, lane, selector)
    is_valid = emit.compare("sge" if ptx["mode"] == "up" else "sle", source, in_own_segment(limit))
    received = warp_shuffle(
        "index", ptx.all(1)[0], emit.select(is_valid, source, lane), ptx.read(4)
    )
    ptx.write(*[received, is_valid][: len(ptx.operands[0])])


@emulates(r"vote\.sync\.(?P<mode>ballot|any|all|uni)\.(b32|pred)")
def _vote(ptx: Instruction) -> None:
    truth, members = ptx.read(1, "pred"), ptx.read(2)

    def holds_somewhere(predicate: ir.Value) -> ir.Value:
        return emit.compare("ne", warp_ballot(members, predicate), 0)

    if ptx["mode"] == "ballot":
        ptx.write(warp_ballot(members, truth))
    elif ptx["mode"] == "any":
        ptx.write(holds_somewhere(truth))
    else:
        fails = holds_somewhere(emit.negate(truth))
        if ptx["mode"] == "uni":
            fails = emit.arith("andi", fails, holds_somewhere(truth))
        ptx.write(emit.negate(fails))


@emulates(r"redux\.sync\.(?P<name>add|min|max|and|or|xor)\.(?P<sign>[usb])32")
def _reduce(ptx: Instruction) -> None:
    name = ptx["name"] + ptx["sign"] * (ptx["name"] in ("min", "max")) + "i"
    total, members = ptx.read(1), ptx.read(2)
    if constant_integer(members) == ALL_LANES:
        for level in range(_LANE_BITS.bit_length()):
            total = emit.arith(name, total, warp_shuffle("xor", total, 1 << level))
    else:
        own, lane = total, lane_id()
        present = warp_ballot(members, emit.boolean(True))
        others = emit.arith("xori", present, emit.arith("shli", emit.constant(own.type, 1), lane))
        for source in range(WARP_SIZE):
            counts = emit.compare("ne", emit.arith("andi", others, 1 << source), 0)
            combined = emit.arith(name, total, warp_shuffle("index", own, source, members))
            total = emit.select(counts, combined, total)
    ptx.write(total)


@emulates(r"activemask\.b32")
def _active_mask(ptx: Instruction) -> None:
    ptx.write(emit.value("tirx.active_mask", (), types.integer(32)))


@emulates(r"bar\.warp\.sync")
def _warp_barrier(ptx: Instruction) -> None:
    emit.op("tirx.warp_sync", [ptx.read(0)])


@emulates(r"bar(rier)?(\.cta)?\.sync(\.aligned)?")
def _block_barrier(ptx: Instruction) -> None:
    if len(ptx.operands) > 1:
        raise NotEmulatedError
    emit.op("gpu.barrier")


@emulates(r"trap")
def _trap(_ptx: Instruction) -> None:
    failure = {"kind": "RuntimeError", "message": ["a GPU thread trapped"]}
    emit.op("tirx.assert", [emit.boolean(False)], (), failure)
