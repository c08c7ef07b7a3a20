"""The blocks of S-TIR, the form in which TOPI, Relax and schedules write loop nests."""

from collections.abc import Sequence
from typing import Any, TypeVar

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import AllocOp as PlainAllocOp
from tirx_dialect.ops.tensors import check_count, check_integers, check_memref
from tirx_dialect.tirx import (
    Allocates,
    InvalidOpError,
    check_choice,
    check_optional,
    check_text,
    check_types,
    logical_type,
    report_invalid,
)
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    descendants,
    name_of,
    terminator,
)

Counter = TypeVar("Counter")

AXIS_KINDS = (
    *("spatial", "thread", "reduce", "scan", "opaque"),
    *("unrolled", "vectorized", "parallel", "tensorized"),
)
ROW_PADDING = "row_padding"
REGION_USES = ("stir.reads", "stir.writes")


class Stir(ext.Dialect, name="stir"):  # type: ignore[call-arg]
    """S-TIR's blocks. They stand in the loops of a tirx function, and hold tirx statements."""


def parts_of(block: ir.OpView, name: str) -> list[ir.OpView]:
    """The ops of one name that stand directly in a block, such as its axes."""
    return [op for op in body_of(block).operations if name_of(op) == name]


def box_of(op: ir.OpView) -> tuple[list[ir.Value], list[ir.Value]]:
    """The begins and the extents of a `stir.match`, a `stir.reads` or a `stir.writes`."""
    box = list(op.operands)[1:]
    return box[: len(box) // 2], box[len(box) // 2 :]


class StirOp(Stir.Operation):  # type: ignore[name-defined]
    """As `TirxOp`. The bindings allow an op one base class, so the two cannot share theirs."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)

    def check(self) -> None:
        pass

    def verify_region_invariants(self) -> bool:
        return report_invalid(self, self.check)


def _check_parent(op: ir.OpView, *names: str) -> None:
    if op.operation.parent.name not in names:
        raise InvalidOpError(f"must stand directly in a '{names[0]}'")


def _check_body(op: ir.OpView) -> None:
    body = body_of(op)
    check_types("body parameters", body.arguments.types, [])
    if not len(body.operations) or name_of(terminator(body)) != "stir.end":
        raise InvalidOpError("expects its body to end with 'stir.end'")


def _check_box(op: ir.OpView) -> None:
    check_memref(tensor := logical_type(op.operands[0].type))
    check_count("begins and extents", op.operands[1:], 2 * tensor.rank)


class BlockOp(StirOp, name="block"):
    """One step of a computation, which runs if its predicate, when it has one, is true.

    A block that has a `stir.axis` sees the variables of the loops around it only through its axes.
    One that has none is opaque, and only groups statements. Optional attributes: `name`, and
    `annotations`, a dictionary of hints.
    """

    predicate: Sequence[ext.Operand[ir.IntegerType[1]]]
    body: ext.Region

    def check(self) -> None:
        _check_body(self)
        check_count("predicate at most", self.operands, min(len(self.operands), 1))
        check_text(self, "name")
        check_optional(self, "annotations", ir.DictAttr, "a dictionary")
        names = [name_of(op) for op in body_of(self).operations]
        if names.count("stir.init") > 1:
            raise InvalidOpError("expects one 'stir.init' at most")
        if "stir.axis" in names:
            if "stir.init" in names and "stir.axis" in names[names.index("stir.init") :]:
                raise InvalidOpError("expects its axes to come before its 'stir.init'")
            self._check_loop_variables()

    def _check_loop_variables(self) -> None:
        loops = (outer for outer in ancestors(self) if name_of(outer) == "tirx.for")
        hidden = {body_of(loop).arguments[0]: loop for loop in loops}
        for op in descendants(self):
            for operand in op.operands:
                if operand in hidden and not (name_of(op) == "stir.axis" and op.parent == self):
                    name = attribute_value(hidden[operand].attributes, "name")
                    variable = f"the loop variable '{name}'" if name else "a loop variable"
                    raise InvalidOpError(f"uses {variable} directly; bind an axis to it")


class AxisOp(StirOp, name="axis"):
    """An iteration variable of a block. It equals `bound`, which lies in the domain given.

    `kind` is `spatial` (steps that differ in it are independent), `reduce` (they accumulate into
    the same elements), or one of `scan`, `opaque`, `thread`, `unrolled`, `vectorized`, `parallel`
    and `tensorized`, which promise nothing. Optional attributes: `name` and `unsigned`.
    """

    bound: ext.Operand[Counter]
    begin: ext.Operand[Counter]
    extent: ext.Operand[Counter]
    kind: ir.StringAttr
    variable: ext.Result[Counter]

    def check(self) -> None:
        _check_parent(self, "stir.block")
        check_integers("operands", self.operands, 3)
        check_choice(self, "kind", AXIS_KINDS)
        check_text(self, "name")


class InitOp(StirOp, name="init"):
    """Runs its body only when every `reduce` axis of the block is at the begin of its domain."""

    body: ext.Region

    def check(self) -> None:
        _check_parent(self, "stir.block")
        _check_body(self)


class AllocOp(StirOp, name="alloc", traits=[Allocates]):
    """A `tirx.alloc` of a block, which lowering may move into loops and cut down to the part used.

    In a kernel, a `shared` tensor has one copy for each block of threads, and a `local` one has one
    for each thread. `row_padding = array<i64: factor, remainder>` asks for rows whose length leaves
    that remainder, which keeps threads out of each other's memory banks.
    """

    sizes: Sequence[ext.Operand[ir.IndexType]]
    tensor: ext.Result[Any]

    def check(self) -> None:
        PlainAllocOp.check(self)
        if (padding := self.attributes.get(ROW_PADDING)) is not None:
            numbers = list(padding) if isinstance(padding, ir.DenseI64ArrayAttr) else []
            if len(numbers) != 2 or numbers[0] < 1:
                raise InvalidOpError(
                    f"expects '{ROW_PADDING}' to be a positive factor and a remainder"
                )


class MatchOp(StirOp, name="match", traits=[ext.Pure]):
    """A box of a tensor, as a tensor of its own. The box is all its begins and then its extents.

    The result may leave out leading dimensions, of which it then takes the first element. It has
    the source's strides and data pointer. Optional attribute: `name`.
    """

    source: ext.Operand[Any]
    box: Sequence[ext.Operand[ir.IndexType]]
    tensor: ext.Result[Any]

    def check(self) -> None:
        _check_box(self)
        check_memref(matched := self.result.type)
        check_text(self, "name")
        source = logical_type(self.operands[0].type)
        if matched.element_type != source.element_type or not 0 < matched.rank <= source.rank:
            raise InvalidOpError(
                "expects a result of the source's elements, and of at most its rank"
            )
        if types.geometry(matched).row_major:
            raise InvalidOpError("expects a result with strides")


class FootprintOp(StirOp, name="footprint"):
    """Holds a block's `stir.reads` and `stir.writes`, and what computes them. It never runs."""

    body: ext.Region

    def check(self) -> None:
        _check_parent(self, "stir.block")
        _check_body(self)


class RegionUseOp(StirOp):
    def check(self) -> None:
        _check_parent(self, "stir.footprint")
        _check_box(self)


class ReadsOp(RegionUseOp, name="reads"):
    """Says that the block reads within a box of a tensor, given as for `stir.match`."""

    tensor: ext.Operand[Any]
    box: Sequence[ext.Operand[ir.IndexType]]


class WritesOp(RegionUseOp, name="writes"):
    """Says that the block writes within a box of a tensor, given as for `stir.match`."""

    tensor: ext.Operand[Any]
    box: Sequence[ext.Operand[ir.IndexType]]


class EndOp(StirOp, name="end", traits=[ir.IsTerminatorTrait, ext.Pure]):
    """Ends the body of a `stir.block`, a `stir.init` or a `stir.footprint`."""

    def check(self) -> None:
        _check_parent(self, "stir.block", "stir.init", "stir.footprint")
