"""The last touches to scheduled loops, which spare LLVM its own loop optimiser."""

from tirx_dialect import emit, symbols
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import LOOPS
from tirx_dialect.traversal import (
    ancestors,
    find,
    name_of,
)
from tirx_lowering.codegen import FINISHED_LOOPS
from tirx_lowering.core.loops import SETTLED, no_unrolling
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.optimiser.fixed_loads import hoist_loads, hoist_weights
from tirx_lowering.optimiser.joining import COPY
from tirx_lowering.optimiser.nests import size_of
from tirx_lowering.optimiser.scalar_loops import SCALAR
from tirx_lowering.optimiser.window_extrema import defer_nan_tests
from tirx_lowering.registry import register_pass
from tirx_lowering.runtime import names

_MAX_UNROLLED_COUNT = 16
_MAX_UNROLLED_OPS = 200
_SMALL_COUNT = 16


def _unroll_short_loops(holder: ir.OpView, max_ops: int) -> int:
    """Mark the short loops inside an op as unrolled, and give the ops that it then comes to."""
    size = 0
    for op in (op for region in holder.regions for block in region for op in block):
        inner = _unroll_short_loops(op, max_ops) if len(op.regions) else size_of(op)
        if name_of(op) == "tirx.for":
            if count_of(op) <= _MAX_UNROLLED_COUNT and count_of(op) * inner <= max_ops:
                op.attributes["kind"], inner = emit.attribute("unrolled"), inner * int(count_of(op))
            else:
                op.attributes["annotations"], inner = (
                    emit.attribute(no_unrolling()),
                    _MAX_UNROLLED_OPS,
                )
        size += inner
    return size


def _is_row_of_small_matrix(loop: ir.OpView) -> bool:
    """Whether LLVM should unroll the loop around a single vector, whose rounds share loads."""
    inner, rows = find(loop, "tirx.for"), loop.parent.opview
    is_nested = bool(inner) and name_of(rows) == "tirx.for" and SETTLED not in rows.attributes
    return is_nested and all(count_of(each) <= _SMALL_COUNT for each in (rows, loop, *inner))


@register_pass("tirx-finish-loops", opt_level=2)
def finish_loops(module: ir.OpView, *, vector_bits: int = 256) -> None:
    """Hoist unchanging loads out of the chosen loops, and unroll short loops inside vector lanes.

    The min or max of an unrolled window looks for NaN once, at its end.

    If that leaves no loop that LLVM could improve, the module is marked so that code generation
    runs only a few of LLVM's passes.
    """
    loops = find(module, *LOOPS)
    chosen = [loop for loop in loops if LANES in loop.attributes or SCALAR in loop.attributes]
    calls = {call: symbols.callee_name(call) for call in find(module, "func.call")}
    transposes = [call for call, callee in calls.items() if names.TRANSPOSE in callee]
    leaves = [*chosen, *transposes, *find(module, COPY)]
    around = {outer for op in leaves for outer in ancestors(op) if name_of(outer) == "tirx.for"}
    around -= {loop.parent.opview for loop in chosen if _is_row_of_small_matrix(loop)}
    settled = [loop for loop in loops if SETTLED in loop.attributes]
    done = {inner for loop in (*chosen, *settled) for inner in (loop, *find(loop, *LOOPS))} | around
    helpers = {
        symbols.symbol_name(f) for f in symbols.functions(module) if "no_inline" not in f.attributes
    }
    is_open = not helpers.isdisjoint(calls.values())
    if leaves and done.issuperset(loops) and not is_open and not find(module, "gpu.launch"):
        module.attributes["llvm.ident"] = emit.attribute(FINISHED_LOOPS)
    for loop in list(around):
        if "annotations" not in loop.attributes:
            loop.attributes["annotations"] = emit.attribute(no_unrolling())
    for loop in chosen:
        if LANES in loop.attributes and find(loop, "tirx.for"):
            # The rows of a register tile have no registers left for the copies' addresses.
            _unroll_short_loops(loop, 0 if SETTLED in loop.parent.attributes else _MAX_UNROLLED_OPS)
            hoist_weights(loop)
            defer_nan_tests(loop, has_mask_registers=vector_bits >= 512)
        else:
            hoist_loads(loop)
