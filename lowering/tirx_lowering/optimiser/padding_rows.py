"""A guard that is the same for a whole row picks between that row and a row of padding."""

from tirx_dialect import emit, types
from tirx_dialect.analysis.dependence import Dependences
from tirx_dialect.analysis.loops import constant_range
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import ancestors, body_of, find, name_of, producer, terminator
from tirx_lowering.addressing import unbounded_view
from tirx_lowering.copier import Copier
from tirx_lowering.cpu.strips import LANES, REPEATABLE
from tirx_lowering.cpu.widening import DIVISIONS
from tirx_lowering.optimiser.nests import DIVERGENT, counting, is_value, variable_of
from tirx_lowering.optimiser.remarks import remark
from tirx_lowering.rewriting import replace

_MAX_ROW = 2048

PaddedLoad = tuple[ir.OpView, ir.OpView, ir.OpView]
"""A branch, the load that one side gives, and the constant that the other does."""


def _as_padded_load(dependences: Dependences, branch: ir.OpView) -> PaddedLoad | None:
    if len(branch.results) != 1 or not is_value(branch) or find(branch, "scf.if", *DIVISIONS):
        return None
    taken, otherwise = (terminator(body_of(branch, side)).operands[0] for side in (0, 1))
    load, constant = producer(taken, "tirx.load"), producer(otherwise, "arith.constant")
    if load is None or constant is None or find(branch, "tirx.load") != [load]:
        return None
    touch = dependences.accesses.touch(load)
    is_row = dependences.stride_of(touch) == 1 and not dependences.changes(touch.root)
    is_whole = dependences.is_same_in_all_lanes(branch.operands[0])
    return (branch, load, constant) if is_row and is_whole else None


def padded_loads(dependences: Dependences) -> list[PaddedLoad]:
    """The guarded loads of a loop that are in or out of the padding for all its iterations."""
    loop = dependences.loop
    values, branches = constant_range(loop), find(loop, "scf.if")
    if (
        not branches
        or not values
        or values.start
        or values.stop > _MAX_ROW
        or find(loop, *DIVERGENT)
    ):
        return []
    return list(filter(None, (_as_padded_load(dependences, branch) for branch in branches)))


def _filled_row(loop: ir.OpView, constant: ir.OpView) -> ir.Value:
    """A pointer to as many copies of a constant as a loop has iterations, made before its nest."""
    count = len(constant_range(loop) or ())
    outermost = [loop, *(op for op in ancestors(loop) if name_of(op) == "tirx.for")][-1]
    with ir.InsertionPoint(outermost):
        row = emit.value("tirx.alloc", (), types.memref(constant.result.type, [count]))
        marks = {"kind": "vectorized", LANES: loop.attributes[LANES], REPEATABLE: True}
        with counting(count, types.integer(32), attributes=marks) as number:
            Access(row, [emit.to_index(number)], constant.clone().result).emit()
        return Access(row, [emit.index(0)]).emit_address()


def choose_rows(loop: ir.OpView, found: list[PaddedLoad]) -> None:
    """Replace each branch by a load through one of two pointers, so that the loop is straight."""
    rows: dict[ir.Attribute, ir.Value] = {}
    if found:
        remark(loop, "picks each guarded row, or a row of padding, before it starts")
    for branch, load, constant in found:
        with ir.InsertionPoint(branch), branch.location:
            if (held := constant.attributes["value"]) not in rows:
                rows[held] = _filled_row(loop, constant)
            copier = Copier.of(loop)
            inner = (op for op in ancestors(branch) if name_of(op) == "tirx.for")
            copier.inside -= {variable_of(op) for op in inner if op != loop}
            copier.values[variable_of(loop)] = loop.operands[0]
            start = emit.select(branch.operands[0], copier.access(load).emit_address(), rows[held])
            row = unbounded_view(start, load.result.type)
            replace(branch, Access(row, [emit.to_index(variable_of(loop))]).emit())
