"""Probes for what a kernel's threads do together."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import exit_target
from tirx_dialect.traversal import ancestors, find
from tirx_lowering.gpu.limits import PARTIAL_NEST
from tirx_lowering.gpu.positions import position
from tirx_lowering.sanitizer.probes import Kind, Prober, is_probe, probes_in


def _may_hold_barrier(op: ir.OpView) -> bool:
    return not all(map(is_probe, find(op, "gpu.barrier", "func.call", "llvm.inline_asm")))


def probe_exits(module: ir.OpView) -> None:
    prober, returns = Prober(module), find(module, "tirx.thread_return")
    for launch in find(module, "gpu.launch"):
        returns += [
            op for op in find(launch, "tirx.return") if exit_target(op) in ancestors(launch)
        ]
        for guard in find(launch, "scf.if"):
            if PARTIAL_NEST in guard.attributes and _may_hold_barrier(guard):
                with ir.InsertionPoint(guard), guard.location:
                    prober.add(Kind.EXCUSE, active=emit.negate(guard.operands[0]))
    for op in returns:
        with ir.InsertionPoint(op), op.location:
            prober.add(Kind.EXCUSE)


def _thread_number() -> ir.Value:
    number = position("gpu.thread_id", 2)
    for axis in (1, 0):
        number = emit.arith("muli", number, position("gpu.block_dim", axis))
        number = emit.arith("addi", number, position("gpu.thread_id", axis))
    return emit.to_word(number)


def probe_threads(module: ir.OpView) -> None:
    prober = Prober(module)
    for launch in find(module, "gpu.launch"):
        with ir.InsertionPoint(launch), launch.location:
            prober.add(Kind.LAUNCH, list(launch.operands)[:6])
        for barrier in find(launch, "gpu.barrier"):
            with ir.InsertionPoint(barrier), barrier.location:
                prober.add(Kind.ARRIVE)
            with ir.InsertionPoint.after(barrier), barrier.location:
                prober.add(Kind.DEPART)
        for sync in find(launch, "tirx.warp_sync"):
            with ir.InsertionPoint(sync), sync.location:
                prober.add(Kind.SYNC_WARP, [sync.operands[0]])
        with ir.InsertionPoint.at_block_begin(launch.regions[0].blocks[0]), launch.location:
            thread = _thread_number()
        for probe in probes_in(launch):
            probe.operands[0] = thread
