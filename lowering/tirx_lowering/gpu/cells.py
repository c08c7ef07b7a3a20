"""Mutable variables of one thread, as tirx tensors, so that later passes see through them."""

from collections.abc import Callable, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import ancestors, users
from tirx_lowering.conditions import branch_without_results
from tirx_lowering.core.loops import Counter
from tirx_lowering.rewriting import replace


def storage_type(type_: ir.Type) -> ir.Type:
    """The scalar that a tensor holds each lane of a value in."""
    scalar = types.element(type_)
    if isinstance(scalar, ir.FloatType):
        return scalar
    if not isinstance(scalar, ir.IntegerType | ir.IndexType) and scalar != types.pointer():
        raise CompileError.here(f"a kernel cannot keep a value of type {type_} here")
    return types.integer(max(8, types.bit_width(scalar)))


def to_storage(value: ir.Value) -> ir.Value:
    if value.type == types.pointer():
        return emit.pointer_to_word(value)
    held = storage_type(value.type)
    return value if isinstance(held, ir.FloatType) else emit.resize(value, held, signed=False)


def from_storage(value: ir.Value, scalar: ir.Type) -> ir.Value:
    if scalar == types.pointer():
        return emit.word_to_pointer(value)
    if scalar == types.integer(1):
        return emit.compare("ne", value, 0)
    return value if value.type == scalar else emit.resize(value, scalar)


def holders(op: ir.OpView) -> dict[ir.Block, ir.OpView]:
    """In each block around `op`, innermost first, the op that is or holds it."""
    return {each.operation.block: each for each in [op, *ancestors(op)][:-1]}


def common_block(ops: Sequence[ir.OpView]) -> ir.Block:
    """The innermost block that holds all the ops."""
    around = list(map(holders, ops))
    return next(block for block in around[0] if all(block in each for each in around))


class Cell:
    """A variable of any scalar, vector or pointer type, allocated at the insertion point."""

    def __init__(self, type_: ir.Type) -> None:
        self._type = type_
        held = types.memref(storage_type(type_), [types.lanes(type_)])
        self._tensor = emit.value("tirx.alloc", (), held, {"scope": "local"})

    def get(self) -> ir.Value:
        scalar, lanes = types.element(self._type), range(types.lanes(self._type))
        held = [Access(self._tensor, [emit.index(lane)]).emit()[0] for lane in lanes]
        whole = emit.from_lanes([from_storage(value, scalar) for value in held])
        return whole if whole.type == self._type else emit.as_vector(whole)

    def set(self, value: ir.Value) -> ir.OpView:
        """Store a value, and give the last op that this takes."""
        for lane in range(types.lanes(self._type)):
            operands = [self._tensor, to_storage(emit.extract(value, lane)), emit.index(lane)]
            store = emit.op("tirx.store", operands)
        return store

    def read_for(self, uses: Sequence[tuple[ir.OpView, int]]) -> None:
        """Make each of these operands, given by its op and position, a read of the variable."""
        for user, position in uses:
            with ir.InsertionPoint(user):
                user.operands[position] = self.get()

    def move_to_first_use(self) -> None:
        """Allocate it in the innermost block with all its uses, so not across that block's runs."""
        block = common_block(uses := users(self._tensor))
        statements = {holders(use)[block] for use in uses}
        self._tensor.owner.move_before(next(op for op in block.operations if op in statements))


def for_to_while(loop: ir.OpView, may_go_on: Callable[[], ir.Value] | None = None) -> None:
    """Build, before a `tirx.for`, a `tirx.while` that takes its body."""
    counter = Counter.of(loop)
    variable = Cell(counter.begin.type)
    variable.set(counter.begin)
    lowered = emit.op("tirx.while", regions=2)
    with ir.InsertionPoint(emit.new_block(lowered.regions[0])):
        runs = counter.is_running(variable.get())
        emit.op("tirx.yield", [emit.arith("andi", runs, may_go_on()) if may_go_on else runs])
    with ir.InsertionPoint(emit.new_block(lowered.regions[1])):
        current = variable.get()
        variable.set(emit.arith("addi", current, counter.step))
        counter.move_body(current, emit.op("tirx.yield"))


def results_through_cells(branch: ir.OpView) -> ir.OpView:
    """Replace an `scf.if` by one with no results, whose branches store what they yielded."""

    def store(yielded: Sequence[ir.Value]) -> None:
        for cell, value in zip(cells, yielded, strict=True):
            cell.set(value)

    with ir.InsertionPoint(branch), branch.location:
        cells = [Cell(type_) for type_ in branch.results.types]
        plain = branch_without_results(branch, store)
        replace(branch, [cell.get() for cell in cells])
    return plain
