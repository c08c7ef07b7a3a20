"""Copies that read along one loop and write along another go through registers in squares."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.accesses import Touch
from tirx_dialect.analysis.loops import constant_bounds, count_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import body_of, find
from tirx_lowering.analysis_cache import preserve
from tirx_lowering.copier import Copier
from tirx_lowering.optimiser.nests import Nests, likely_count, statements, variable_of
from tirx_lowering.optimiser.remarks import label, remark
from tirx_lowering.optimiser.tiles import Band, even_block, scratch, tiled
from tirx_lowering.registry import register_pass
from tirx_lowering.runtime import names

_MIN_EXTENT = 8
_MAX_UNROLLED_ELEMENTS = 32
_TILE = 64


def is_copy(loop: ir.OpView, touches: Sequence[Touch]) -> bool:
    if [touch.writes for touch in touches] != [False, True] or statements(loop) != [touches[1].op]:
        return False
    return bool(touches[1].op.operands[1] == touches[0].op.result)


def _has_far_load(nests: Nests, chain: Sequence[ir.OpView]) -> bool:
    """A quick test that most nests fail: whether the innermost of several loops strides far."""
    inner = chain[-1]
    return (
        len(chain) > 1
        and not find(inner, "tirx.for")
        and any(
            nests.accesses.stride(touch, variable_of(inner)) not in (0, 1)
            for touch in nests.of(inner).touches
        )
    )


def crosswise_loads(
    nests: Nests, band: Sequence[ir.OpView]
) -> tuple[ir.OpView, ir.OpView, list[Touch]] | None:
    """The loop that a band's stores run along, another that some loads do, and those loads."""
    accesses, touches = nests.accesses, nests.of(band[-1]).touches
    stores = [t for t in touches if t.writes and not nests.of(band[0]).is_private(t)]

    def along(group: Sequence[Touch]) -> Iterator[ir.OpView]:
        for loop in reversed(band):
            if group and all(accesses.stride(touch, variable_of(loop)) == 1 for touch in group):
                yield loop

    if (
        len(band) < 2
        or find(band[-1], "tirx.for")
        or (written := next(along(stores), None)) is None
    ):
        return None
    far = [
        touch
        for touch in touches
        if not touch.writes and accesses.stride(touch, variable_of(written)) not in range(-4, 5)
    ]
    read = next(along(far), None)
    can_stage = all(
        accesses.is_linear(touch, variable_of(written))
        and touch.op.operation.block == body_of(band[-1])
        and nests.of(band[0]).is_recomputable(touch.op.result)
        for touch in far
    )
    if read is None or not can_stage or min(map(likely_count, (read, written))) < _MIN_EXTENT:
        return None
    return written, read, far


@register_pass("tirx-tile-transposes", opt_level=2, nestable=True)
def tile_transposes(root: ir.OpView) -> None:
    """Tile independent loops that store along one of them and load along another.

    Each tile first copies those loads into a buffer that lies as the stores do. A nest that only
    copies needs no buffer, and just has the two loops put innermost.
    """
    nests, planned = Nests(root), []
    for chain in nests.chains():
        band = nests.band_ending(chain) if _has_far_load(nests, chain) else []
        if len(band) > 1 and (found := crosswise_loads(nests, band)):
            only_copies = is_copy(band[-1], nests.of(band[-1]).touches)
            if not only_copies or not _as_matrix(nests, band):
                planned.append((band, *found, only_copies))
    for band, written, read, loads, only_copies in planned:
        remark(written, f"is tiled with {label(read)}, to transpose what it loads")
        if only_copies:
            order = [*(loop for loop in band if loop not in (read, written)), read, written]
            with ir.InsertionPoint(band[0]), Copier.of(band[0]).loops(order) as copier:
                copier.copy_body(band[-1])
            band[0].erase()
            continue
        bands = [Band([loop], even_block(loop, _TILE, 16)) for loop in (read, written)]
        with tiled(band, bands, []) as tile:
            buffers = {t.op: scratch(t.op.result.type, tile.sizes) for t in loads}
            for load, buffer in buffers.items():
                with tile.points(tile.copier) as (copier, point):
                    Access(buffer, point, copier.value(load.result)).emit()
            with tile.points(tile.copier) as (copier, point):
                for load, buffer in buffers.items():
                    copier.values[load.result] = Access(buffer, point).emit()[0]
                    copier.diverted[load] = lambda _copier: None
                copier.copy_body(band[-1])
    preserve(not planned)


@dataclass
class _Matrix:
    """A copy over two runs of loops, each of which counts as one."""

    loops: Sequence[ir.OpView]
    rows: Sequence[ir.OpView]
    """The run that the store is contiguous along."""
    columns: Sequence[ir.OpView]
    load: Touch
    store: Touch
    strides: tuple[int | None, int | None]


def _as_matrix(nests: Nests, band: Sequence[ir.OpView]) -> _Matrix | None:
    accesses, touches = nests.accesses, nests.of(band[-1]).touches
    if not is_copy(band[-1], touches) or touches[0].root == touches[1].root:
        return None

    def strides(loop: ir.OpView) -> list[int | None]:
        return [accesses.stride(touch, variable_of(loop)) for touch in touches]

    runs: list[list[ir.OpView]] = []
    for loop in reversed(band):
        if not all(accesses.is_linear(touch, variable_of(loop)) for touch in touches):
            break
        inner = runs[-1][0] if runs else None
        if inner is not None and strides(loop) == [
            (s or math.nan) * count_of(inner) for s in strides(inner)
        ]:
            runs[-1].insert(0, loop)
        elif len(runs) == 2:
            break
        else:
            runs.append([loop])
    for rows, columns in (runs, runs[::-1]) if len(runs) == 2 else ():
        (across_rows, along_rows), (along_columns, across_columns) = (
            strides(rows[-1]),
            strides(columns[-1]),
        )
        sides = [math.prod(map(likely_count, run)) for run in runs]
        is_large = min(sides) >= 4 and math.prod(sides) > _MAX_UNROLLED_ELEMENTS
        if along_rows == along_columns == 1 and is_large:
            return _Matrix(
                [*runs[1], *runs[0]],
                rows,
                columns,
                touches[0],
                touches[1],
                (across_rows, across_columns),
            )
    return None


def transposed_loops(nests: Nests, chain: Sequence[ir.OpView]) -> Sequence[ir.OpView]:
    """The loops of a chain that `tirx-transpose-copies` would replace."""
    matrix = _matrix_in(nests, chain)
    return () if matrix is None else matrix.loops


def _matrix_in(nests: Nests, chain: Sequence[ir.OpView]) -> _Matrix | None:
    band = nests.band_ending(chain) if _has_far_load(nests, chain) else []
    has_unit_steps = all(constant_bounds(loop)[2] == 1 for loop in band[-2:])
    return _as_matrix(nests, band) if len(band) > 1 and has_unit_steps else None


def _call(matrix: _Matrix, table: symbols.Symbols) -> None:
    origin = Copier.of(matrix.loops[0])
    for loop in matrix.loops:
        origin.values[variable_of(loop)] = origin.value(loop.operands[0])

    def pointer(touch: Touch, stepped: ir.OpView | None = None) -> ir.Value:
        copier = Copier(
            origin.inside,
            {variable_of(loop): origin.values[variable_of(loop)] for loop in matrix.loops},
        )
        if stepped is not None:
            copier.values[variable_of(stepped)] = emit.arith(
                "addi", copier.values[variable_of(stepped)], 1
            )
        access = Access.of(touch.op)
        return Access(
            copier.value(access.tensor), [copier.value(i) for i in access.indices]
        ).emit_address()

    def extent(run: Sequence[ir.OpView]) -> int | ir.Value:
        each = int(math.prod(map(count_of, run[1:])))
        if count_of(run[0]) != math.inf:
            return int(count_of(run[0])) * each
        begin, end = (emit.to_word(origin.value(bound)) for bound in run[0].operands[:2])
        return emit.arith("muli", emit.arith("subi", end, begin), each)

    words: list[int | ir.Value] = []
    pairs = (matrix.load, matrix.rows), (matrix.store, matrix.columns)
    for (touch, run), stride in zip(pairs, matrix.strides, strict=True):
        start = emit.pointer_to_word(pointer(touch))
        if stride is None:
            words += [
                start,
                emit.arith("subi", emit.pointer_to_word(pointer(touch, run[-1])), start),
            ]
        else:
            words += [start, stride * touch.bits // 8]
    arguments = [emit.to_word(n) for n in (*words, extent(matrix.rows), extent(matrix.columns))]
    table.call_extern(f"{names.TRANSPOSE}{matrix.load.bits}", arguments, [types.integer(64)])


@register_pass("tirx-transpose-copies", opt_level=2)
def transpose_copies(module: ir.OpView) -> None:
    """Replace two inner loops that only copy a matrix crosswise by a call to the runtime.

    Loops that step through both tensors as one would count as one.
    """
    nests = Nests(module)
    matrices = [matrix for chain in nests.chains() if (matrix := _matrix_in(nests, chain))]
    table = symbols.Symbols(module)
    for matrix in matrices:
        remark(matrix.loops[-1], "is transposed in registers")
        with ir.InsertionPoint(matrix.loops[0]), matrix.store.op.location:
            _call(matrix, table)
        matrix.loops[0].erase()
    preserve(not matrices)
