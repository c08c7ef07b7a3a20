"""Register tiles for contractions: reductions whose operands different outputs share."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import count_of
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, is_defined_in, name_of, producer
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.optimiser.kernels import Kernel, inspect_kernel
from tirx_lowering.optimiser.lanes import has_close_lanes
from tirx_lowering.optimiser.nests import (
    ASSUMED_COUNT,
    Nests,
    is_cell,
    likely_count,
    statements,
    steps_of,
    variable_of,
)
from tirx_lowering.optimiser.packing import emit_kernel
from tirx_lowering.optimiser.remarks import label, remark
from tirx_lowering.optimiser.tiles import Band, Part, crossing, even_block, tiled
from tirx_lowering.registry import register_pass

MIN_STEPS = 8
_MIN_LANES = 4
_MIN_WORK_PER_LANE = {False: 128, True: 300}
"""Steps times rows, by whether the innermost loop could be lanes as it is."""
_MAX_ROWS_AT_ONCE = 8
VECTOR_COUNTS = (1, 2, 4)
"""LLVM splits a vector well only if its length is a power of two."""
_MAX_JAMMED_OPS = 96
_ROWS_PER_BLOCK = 192
_LATENCY = 4
_CYCLES_PER_ROW = 8
# Cycles to move one element, by how its tensor lies.
_CONTIGUOUS, _TRANSPOSED, _SCATTERED = 0.1, 0.4, 1.5


def reductions_in(nests: Nests, loop: ir.OpView) -> list[ir.OpView]:
    """The long loops directly in a loop's body whose iterations depend on each other."""
    inner = [op for op in statements(loop) if op in nests]
    return [op for op in inner if steps_of(op) >= MIN_STEPS and not nests.is_independent(op)]


def operands_of(nests: Nests, reductions: Sequence[ir.OpView]) -> list[Touch]:
    """The loads that move as some reductions go on."""
    return [
        touch
        for loop in reductions
        for touch in nests.of(loop).touches
        if not touch.writes and any(map(nests.of(loop).varies, list(touch.op.operands)[1:]))
    ]


def loops_sharing(
    nests: Nests, operands: Sequence[Touch], lane: ir.OpView, loops: Sequence[ir.OpView]
) -> list[ir.OpView]:
    """The loops whose iterations all read the same elements of those operands that `lane` moves."""

    def uses(touch: Touch, loop: ir.OpView) -> bool:
        is_own = nests.of(loop).is_private(touch)
        return is_own or nests.accesses.uses(touch, variable_of(loop))

    moving = [touch for touch in operands if uses(touch, lane)]
    return [loop for loop in loops if moving and not any(uses(touch, loop) for touch in moving)]


def tiled_loops(nests: Nests, band: Sequence[ir.OpView]) -> list[ir.OpView]:
    """The loops of a band that could be a contraction's rows or lanes. Empty if it holds none."""
    if len(band) < 2 or not (reductions := reductions_in(nests, band[-1])):
        return []
    operands = operands_of(nests, reductions)
    found = [other for lane in band for other in loops_sharing(nests, operands, lane, band)]
    return found if len(set(found)) > 1 else []


def parts_around(loop: ir.OpView, chosen: Sequence[ir.OpView]) -> list[Part]:
    """A loop's body, cut so that each chosen op stands alone."""
    ops = list(body_of(loop).operations)[:-1]
    runs = itertools.groupby(ops, lambda op: chosen.index(op) if op in chosen else -1)
    return [list(run) for _, run in runs]


@dataclass
class _Plan:
    cycles: float
    """For each output."""
    rows: Band
    lanes: Band
    kernels: list[Kernel]


class _Planner:
    def __init__(
        self,
        nests: Nests,
        band: Sequence[ir.OpView],
        reductions: Sequence[ir.OpView],
        vector_bits: int,
        registers: int,
    ) -> None:
        self._nests, self._band, self._reductions = nests, band, reductions
        self._vector_bits, self._registers = vector_bits, registers
        self._operands = operands_of(nests, reductions)
        self._steps = sum(map(steps_of, reductions))

    def plans(self) -> Iterator[_Plan]:
        sharing = {
            loop: loops_sharing(self._nests, self._operands, loop, self._band)
            for loop in self._band
        }
        for position, lane in enumerate(self._band):
            rows = _innermost_within(sharing[lane], _ROWS_PER_BLOCK)
            row_count = math.prod(map(likely_count, rows))
            is_contiguous = self._moving_cost(self._operands, self._band[-1], []) < _TRANSPOSED
            if row_count < 2 or row_count * self._steps < _MIN_WORK_PER_LANE[is_contiguous]:
                continue
            alike = [loop for loop in self._band[: position + 1] if sharing[loop] == sharing[lane]]
            if lane != [loop for loop in self._band if sharing[loop] == sharing[lane]][-1]:
                continue
            lanes = _innermost_within(alike[-2:], VECTOR_COUNTS[-1] * self._vector_bits // 64)
            kernels = [
                inspect_kernel(self._nests, self._band[0], loop, lanes, rows)
                for loop in self._reductions
            ]
            fit = [kernel for kernel in kernels if kernel is not None and not kernel.staged]
            if len(fit) == len(kernels) and math.prod(map(likely_count, lanes)) >= _MIN_LANES:
                yield from self._shapes(rows, lanes, fit)

    def pays(self, plan: _Plan) -> bool:
        """Lanes that are mostly padding may lose to the innermost loop's, taken as they are."""
        lane, per_vector = self._band[-1], self._vector_bits // plan.kernels[0].bits
        if _waste(plan.lanes) < 2 or not has_close_lanes(self._nests, lane):
            return True
        work = self._steps * max(1, *(kernel.vector_ops for kernel in plan.kernels))
        return plan.cycles < work * _waste(Band([lane], per_vector, per_vector)) / per_vector

    def _moving_cost(
        self, touches: Sequence[Touch], lane: ir.OpView, across: Sequence[ir.OpView]
    ) -> float:
        """The cycles that one element of each of some accesses takes, with `lane` innermost."""
        stride, total = self._nests.accesses.stride, 0.0
        for touch in touches:
            if stride(touch, variable_of(lane)) in (0, 1, 2):
                total += _CONTIGUOUS
            else:
                is_crosswise = any(stride(touch, variable_of(loop)) == 1 for loop in across)
                total += _TRANSPOSED if is_crosswise else _SCATTERED
        return total

    def _shapes(
        self, rows: Sequence[ir.OpView], lanes: Sequence[ir.OpView], kernels: list[Kernel]
    ) -> Iterator[_Plan]:
        per_vector = self._vector_bits // max(kernel.bits for kernel in kernels)
        results = max(1, *(sum(kernel.cells.values()) for kernel in kernels))
        packed = max(len(kernel.packed) for kernel in kernels)
        vector_ops = max(1, *(kernel.vector_ops for kernel in kernels))
        row_ops = max(kernel.row_ops for kernel in kernels)
        packing = sum(
            self._moving_cost(
                k.packed_loads, lanes[-1], [loop for loops in k.packed.values() for loop in loops]
            )
            * steps_of(k.loop)
            for k in kernels
        )
        stores = [touch for touch in self._nests.of(self._band[0]).shared if touch.writes]
        storing = self._moving_cost(stores, lanes[-1], rows if likely_count(rows[-1]) >= 16 else [])
        each_lane, each_row = (math.prod(map(likely_count, loops[1:])) for loops in (lanes, rows))
        for vectors in VECTOR_COUNTS:
            width = vectors * per_vector
            free = self._registers - vectors * packed - 2
            most = min(
                _MAX_ROWS_AT_ONCE,
                math.prod(map(likely_count, rows)),
                free // (vectors * results),
                _MAX_JAMMED_OPS // (vector_ops + row_ops),
            )
            for at_once in range(max(1, most - 3), most + 1) if width >= each_lane else ():
                lane_band = Band(lanes, width // each_lane, width)
                block = even_block(
                    rows[0], _ROWS_PER_BLOCK // each_row, at_once // math.gcd(at_once, each_row)
                )
                row_band = Band(rows, block, at_once)
                computing = vectors * at_once * vector_ops + at_once * (row_ops - 1)
                loading = vectors * packed + at_once * row_ops
                # Loads share the decoder with the arithmetic, so fewer are better even if hidden.
                step = max(computing / 2, loading / 2, _LATENCY) + loading / 16
                each = (self._steps * step / at_once + _CYCLES_PER_ROW) / width
                cycles = each * _waste(lane_band) * _waste(row_band)
                yield _Plan(
                    cycles + packing / math.prod(row_band.counts) + storing,
                    row_band,
                    lane_band,
                    kernels,
                )


def _waste(band: Band) -> float:
    """The points that a band computes, padding included, over the real ones."""
    count, each = count_of(band.loops[0]), math.prod(band.counts[1:])
    if count == math.inf:
        return 1 + band.multiple / ASSUMED_COUNT
    whole, rest = divmod(int(count), band.counts[0])
    return (whole * band.padded + math.ceil(rest * each / band.multiple) * band.multiple) / max(
        1, count * each
    )


def _innermost_within(loops: Sequence[ir.OpView], most: int) -> Sequence[ir.OpView]:
    """The last few loops, such that all but the first of them come to at most `most` points."""
    while math.prod(map(count_of, loops[1:])) > most:
        loops = loops[1:]
    return loops


def _unless_in_place(nests: Nests, plan: _Plan, kernel: Kernel) -> Kernel:
    """A kernel without its packing, if that would only copy whole vectors that are read once."""
    (lane, *others), rows = plan.lanes.loops, plan.rows
    is_read_once = math.prod(map(count_of, rows.loops)) == rows.multiple
    is_plain = all(producer(value, "tirx.load") for value in kernel.packed) and all(
        nests.accesses.stride(touch, variable_of(lane)) == 1 for touch in kernel.packed_loads
    )
    if is_read_once and is_plain and not others and not plan.lanes.has_padding:
        return dataclasses.replace(kernel, packed={}, omitted=[])
    return kernel


def split_band(nests: Nests, chain: Sequence[ir.OpView]) -> tuple[list[ir.OpView], list[ir.OpView]]:
    """The independent loops of a chain that hold reductions, and those reductions."""
    if len(chain) < 2 or not (reductions := reductions_in(nests, chain[-1])):
        return [], []
    band = nests.band_ending(chain)
    return (band, reductions) if all(map(likely_count, band)) else ([], [])


@register_pass("tirx-tile-contractions", opt_level=2, nestable=True)
def tile_contractions(
    root: ir.OpView, *, vector_bits: int = 256, vector_registers: int = 16, pack_kib: int = 80
) -> None:
    """Run each contraction in register tiles, over an operand that is packed to fit the cache.

    A contraction is a reduction inside two independent loops, each of which leaves the other's
    operands in place. One loop becomes vector lanes and the other rows, by a count of cycles. All
    that is computed from the lanes' operands alone is done once, while packing: casts, guards,
    dequantisation. Each result still adds its terms in order. A block of the packed operand takes
    up to `pack-kib`, which any second-level cache holds.
    """
    nests = Nests(root)
    planned: list[tuple[list[ir.OpView], list[Part], list[ir.Value], _Plan]] = []
    for chain in nests.chains():
        band, reductions = split_band(nests, chain)
        if (
            len(band) < 2
            or not reductions
            or any(is_defined_in(variable_of(band[0]), p[0][0]) for p in planned[-1:])
        ):
            continue
        parts = parts_around(band[-1], reductions)
        shared = crossing(parts, nests.of(band[0]))
        if shared is None or any(
            name_of(v.owner) == "tirx.alloc" and not is_cell(v) for v in shared
        ):
            continue
        planner = _Planner(nests, band, reductions, vector_bits, vector_registers)
        plan = min(planner.plans(), key=lambda plan: plan.cycles, default=None)
        if plan and planner.pays(plan):
            plan.kernels = [_unless_in_place(nests, plan, kernel) for kernel in plan.kernels]
            planned.append((band, parts, shared, plan))
    for band, parts, shared, plan in planned:
        rows, lanes = (
            f"{side.multiple} of {label(side.loops[-1])}" for side in (plan.rows, plan.lanes)
        )
        kernels = {kernel.loop: kernel for kernel in plan.kernels}
        with tiled(band, [plan.rows, plan.lanes], shared) as tile:
            for part in parts:
                if part[0] in kernels:
                    remark(part[0], f"runs in register tiles, {rows} by {lanes}")
                    emit_kernel(tile, kernels[part[0]], plan.rows.multiple, pack_kib << 10)
                else:
                    tile.run(part)
    preserve(not planned)
