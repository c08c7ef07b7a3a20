"""Keeping LLVM 22's loop vectoriser from guarded loads that a store may follow.

It makes a masked load of one, and InstCombine then moves that down to a select on the same mask,
past any store between (llvm-project issue 215453).
"""

import functools

from tirx_dialect import emit
from tirx_dialect.analysis.memory import may_alias, root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import ancestors, find, name_of, users
from tirx_lowering.core.loops import NO_LLVM_VECTORS, are_loops_finished
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.optimiser.nests import is_cell
from tirx_lowering.registry import register_pass

_MAX_FOLLOWED = 64


def _only_feeds(load: ir.OpView, store: ir.OpView) -> bool:
    pending = [load]
    for _ in range(_MAX_FOLLOWED):
        if not pending:
            return True
        if (op := pending.pop()) != load and not is_lanewise(name_of(op)):
            return False
        pending += [user for result in op.results for user in users(result) if user != store]
    return False


def _loops_around_a_guard(load: ir.OpView) -> list[ir.OpView]:
    around = list(ancestors(load))
    names = list(map(name_of, around))
    outside = around[names.index("scf.if") :] if "scf.if" in names else []
    return [op for op in outside if name_of(op) in LOOPS]


@register_pass("tirx-protect-guarded-loads", opt_level=2)
def protect_guarded_loads(module: ir.OpView) -> None:
    """Tell LLVM not to vectorise a loop that loads under a guard from a tensor that it stores to.

    A load that only goes into the one such store is safe. Otherwise LLVM 22 may load too late.
    """
    if are_loops_finished(module):
        return
    is_variable = functools.cache(is_cell)
    stores: dict[ir.OpView, dict[ir.Value, list[ir.OpView]]] = {}
    for load in find(module, "tirx.load") if find(module, "scf.if") else []:
        tensor = load.operands[0]
        if isinstance(load.result.type, ir.VectorType) or is_variable(tensor):
            continue
        if not (loops := _loops_around_a_guard(load)):
            continue
        if (by_root := stores.get(loops[-1])) is None:
            by_root = stores[loops[-1]] = {}
            for store in find(loops[-1], "tirx.store"):
                by_root.setdefault(root_of(store.operands[0]), []).append(store)
        root = root_of(tensor)
        meeting = (op for other, ops in by_root.items() if may_alias(root, other) for op in ops)
        if not all(_only_feeds(load, store) for store in meeting):
            for loop in loops:
                loop.attributes[NO_LLVM_VECTORS] = emit.attribute(True)
