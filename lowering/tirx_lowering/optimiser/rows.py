"""Reductions and scans along rows, run for several rows at once, one in each lane."""

from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.contractions import parts_around, reductions_in
from tirx_lowering.optimiser.kernels import Kernel, inspect_kernel
from tirx_lowering.optimiser.lanes import has_close_lanes, reorderable_cells
from tirx_lowering.optimiser.nests import Nests, likely_count, steps_of, variable_of
from tirx_lowering.optimiser.packing import emit_kernel
from tirx_lowering.optimiser.remarks import label, remark
from tirx_lowering.optimiser.tiles import Band, crossing, tiled
from tirx_lowering.registry import register_pass

MIN_ROWS = 8
_MIN_STEPS = 128
"""For all rows together. Fewer do not pay for a transposition."""
_PACK_BYTES = 8 << 10
_OPS_TO_HIDE_A_GATHER = 6


def _kernel(nests: Nests, rows: ir.OpView, loop: ir.OpView) -> Kernel | None:
    if (
        reorderable_cells(nests, loop)
        or (kernel := inspect_kernel(nests, rows, loop, [rows])) is None
    ):
        return None
    stride = nests.accesses.stride
    moved = [(v.owner, loops) for v, loops in kernel.packed.items() if loops]
    gathers = sum(
        len(touches := nests.accesses.touches(op)) != 1
        or touches[0].op != op
        or stride(touches[0], variable_of(loops[-1])) != 1
        for op, loops in [*moved, *kernel.staged.items()]
        if loops
    )
    return kernel if gathers * _OPS_TO_HIDE_A_GATHER <= kernel.vector_ops else None


@register_pass("tirx-tile-rows", opt_level=2, nestable=True)
def tile_rows(root: ir.OpView, *, vector_bits: int = 256) -> None:
    """Run the reductions, arg-reductions and scans of neighbouring rows as the lanes of a vector.

    Short pieces of the rows are transposed into a buffer, so each lane keeps its row's order. The
    rest of the body runs row by row. A reduction whose order is free, or whose neighbours already
    lie side by side, is left for `tirx-choose-lanes`.
    """
    nests, planned, taken = Nests(root), [], set[ir.OpView]()
    for rows in nests.loops:
        if (
            rows in taken
            or likely_count(rows) < MIN_ROWS
            or not (reductions := reductions_in(nests, rows))
        ):
            continue
        if steps_of(rows) < _MIN_STEPS:
            continue
        if not nests.is_independent(rows) or has_close_lanes(nests, rows):
            continue
        kernels = {loop: k for loop in reductions if (k := _kernel(nests, rows, loop))}
        parts = parts_around(rows, list(kernels))
        if kernels and (shared := crossing(parts, nests.of(rows))) is not None:
            planned.append((rows, parts, shared, kernels))
            taken.update(ancestors(rows))
    for rows, parts, shared, kernels in planned:
        width = min(16, vector_bits // max(kernel.bits for kernel in kernels.values()))
        if count_of(rows) % (2 * width) == 0 or width < MIN_ROWS:
            width *= 2  # A second vector fills the wait for the first one's result.
        with tiled([rows], [Band([rows], width, width)], shared) as tile:
            for part in parts:
                if part[0] in kernels:
                    remark(part[0], f"runs for {width} iterations of {label(rows)} at once")
                    emit_kernel(tile, kernels[part[0]], 1, _PACK_BYTES)
                else:
                    tile.run(part)
    preserve(not planned)
