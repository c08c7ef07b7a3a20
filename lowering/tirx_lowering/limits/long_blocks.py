"""Cutting long code into functions, since LLVM's time grows faster than a function does."""

import functools
import itertools

from tirx_dialect import emit, symbols
from tirx_dialect.analysis.memory import ALLOCATIONS, VIEWS, UseAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.ops.control import LOOPS, exit_target, is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    count_ops,
    descendants,
    find,
    inline_body,
    name_of,
    users,
)
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.cpu.blocks import BLOCKS
from tirx_lowering.cpu.outlining import outline
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.gpu.cells import Cell
from tirx_lowering.gpu.host_values import can_trap
from tirx_lowering.registry import register_pass

_LOOP_WEIGHT = 40
_WEIGHTS = dict.fromkeys(LOOPS, _LOOP_WEIGHT) | dict.fromkeys(INEXACT_FUNCTIONS, 12)
"""What some ops cost LLVM, beyond a plain one."""
_PLAIN_HOLDERS = ("builtin.module", "func.func", "scf.if", "tirx.function_body", *LOOPS)
_SPLIT_LATER = "tirx.split_later"
_NUMBERS = ("i32", "i64", "f32", "f64")
_STACK_AND_HEAP = (*ALLOCATIONS, "llvm.alloca")


def _weight(op: ir.OpView) -> int:
    own = 1 + _WEIGHTS.get(name_of(op), 0)
    if not len(op.regions):
        return own
    return own + count_ops(op) + sum(_WEIGHTS[name_of(inner)] for inner in find(op, *_WEIGHTS))


def _can_run_earlier(op: ir.OpView) -> bool:
    name = name_of(op)
    return name in (*VIEWS, *_STACK_AND_HEAP) or (is_lanewise(name) and not can_trap(op))


def _exit_paths(module: ir.OpView) -> set[ir.OpView]:
    """The exits, the ops that they leave on the way to their targets, and the releases."""
    on_a_path = set(find(module, "tirx.release"))
    for op in find(module, "tirx.break", "tirx.continue", "tirx.return"):
        path = [op, *ancestors(op)]
        on_a_path.update(path[: path.index(exit_target(op))])
    return on_a_path


class _Piece:
    """A `compute_scope` that grows backwards."""

    def __init__(self, last: ir.OpView) -> None:
        with ir.InsertionPoint.after(last), last.location:
            self.scope = emit.op("tirx.compute_scope", (), (), {"label": "piece"}, regions=1)
            self._body = emit.new_block(self.scope.regions[0])
            with ir.InsertionPoint(self._body):
                emit.op("tirx.yield")
        self._inside: set[ir.OpView] = set()
        self.weight = 0

    def can_take(self, op: ir.OpView) -> bool:
        readers = [user for result in op.results for user in users(result)]
        if name_of(op) in _STACK_AND_HEAP and any(
            name_of(u) not in LOADS + STORES for u in readers
        ):
            return False
        return self._inside.issuperset(readers)

    def take(self, op: ir.OpView) -> None:
        op.move_before(self._body.operations[0])
        self._inside.update([op, *descendants(op)] if len(op.regions) else [op])
        self.weight += _weight(op)

    def ops(self) -> list[ir.OpView]:
        return list(self._body.operations)[:-1]

    def dissolve(self) -> None:
        inline_body(self._body, self.scope)
        self.scope.erase()


def _through_memory(op: ir.OpView) -> tuple[ir.OpView, ir.OpView]:
    """Have an op's users read its result from a variable, and give a store and its index."""
    with op.location:
        with ir.InsertionPoint.at_block_begin(op.operation.block):
            cell = Cell(op.result.type)
        cell.read_for([(use.owner, use.operand_number) for use in op.result.uses])
        with ir.InsertionPoint.after(op):
            store = cell.set(op.result)
    return store, store.operands[-1].owner


def _links_pieces(op: ir.OpView, scopes: set[ir.OpView]) -> bool:
    """Whether an op gives a number to one or two pieces, outside their loops and branches."""
    if len(op.results) != 1 or not len(op.operands) or str(op.result.type) not in _NUMBERS:
        return False
    readers = {user.parent.opview for user in users(op.result)}
    return 0 < len(readers) <= 2 and readers <= scopes


def _split(block: ir.Block, exit_paths: set[ir.OpView], size: int) -> list[_Piece]:
    pieces: list[_Piece] = []
    scopes: set[ir.OpView] = set()
    piece = None

    def take(op: ir.OpView) -> _Piece:
        """Add an op to the open piece if that has room, and else to a new one."""
        if piece is None or piece.weight >= size:
            pieces.append(_Piece(op))
            scopes.add(pieces[-1].scope)
        pieces[-1].take(op)
        return pieces[-1]

    for op in reversed(list(block.operations)[:-1]):
        if op in exit_paths:
            piece = None
        elif not len(op.results):
            piece = take(op)
        elif piece and piece.weight < 2 * size and piece.can_take(op):
            # What only a full piece uses still belongs in it.
            piece.take(op)
        elif _links_pieces(op, scopes):
            store, index = _through_memory(op)
            piece = take(store)
            piece.take(index)
            piece.take(op)
        elif not _can_run_earlier(op):
            piece = None
    for piece in pieces:
        if piece.weight < size // 8:
            piece.dissolve()
    return [piece for piece in pieces if piece.weight >= size // 8]


def _is_plain(op: ir.OpView, widened: bool) -> bool:
    """Whether one thread runs an op's body as it is written. A loop too long to widen is serial."""
    return all(
        name_of(each) in _PLAIN_HOLDERS and (widened or not is_loop_of_kind(each, "vectorized"))
        for each in (op, *ancestors(op))
    )


def _is_long(block: ir.Block, size: int) -> bool:
    # The first test keeps a deep nest from being weighed once for each level.
    totals = itertools.accumulate(map(_weight, block.operations))
    return len(block.operations) > size // _LOOP_WEIGHT and any(n > 2 * size for n in totals)


def _note_long_vector_bodies(module: ir.OpView, size: int) -> None:
    for loop in find(module, "tirx.for"):
        if is_loop_of_kind(loop, "vectorized") and _weight(loop) > 2 * size:
            symbols.function_of(loop).attributes[_SPLIT_LATER] = emit.attribute(True)


def _widened_code(module: ir.OpView) -> list[ir.OpView]:
    """The functions that the first run noted, and the kernels of the others."""
    roots = []
    for function in symbols.functions(module):
        if _SPLIT_LATER in function.attributes:
            del function.attributes[_SPLIT_LATER]
            roots.append(function)
        else:
            roots += [loop for loop in find(function, "tirx.for") if BLOCKS in loop.attributes]
    return roots


@register_pass("tirx-split-long-blocks")
def split_long_blocks(
    module: ir.OpView, *, size: int = 2000, as_scopes: bool = False, widened: bool = False
) -> None:
    """Move runs of about `size` ops into functions, from blocks of over twice that many.

    Compile time then stays in proportion to a program's length. A loop counts as 40 ops more, and a
    math function as 12. What an exit leaves, or many runs use, stays where it is. With `as-scopes`,
    each run becomes a `compute_scope` instead, which is outlined later. Kernels and vectorized
    loops wait for a second run, with `widened`, once they are vector code.
    """
    roots = _widened_code(module) if widened else [module]
    if not (roots := [root for root in roots if _weight(root) > 2 * size]):
        return
    holders = [op for root in roots for op in find(root, *_PLAIN_HOLDERS[1:])]
    if widened:
        holders += roots
    else:
        _note_long_vector_bodies(module, size)
    exit_paths, table = _exit_paths(module), symbols.Symbols(module)
    use_of = functools.cache(lambda tensor: UseAnalysis(module).of(tensor))
    for holder in [op for op in holders if _is_plain(op, widened)]:
        for block in (block for region in holder.regions for block in region.blocks):
            if _is_long(block, size):
                pieces = _split(block, exit_paths, size)
                for piece in [] if as_scopes else pieces:
                    with (ops := piece.ops())[0].location:
                        outline(ops, table, "piece", attributes={"no_inline": True}, use_of=use_of)
                    piece.dissolve()
