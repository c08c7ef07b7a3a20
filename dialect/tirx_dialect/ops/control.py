"""Loops, early exits and asserts."""

from collections.abc import Sequence
from typing import Any, TypeVar

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import check_count, check_integers
from tirx_dialect.region_registry import check_yield, is_region_op
from tirx_dialect.tirx import (
    InvalidOpError,
    TirxOp,
    check_choice,
    check_optional,
    check_text,
    check_types,
)
from tirx_dialect.traversal import ancestors, body_of, enclosing, name_of

Counter = TypeVar("Counter")

LOOPS = ("tirx.for", "tirx.while")
LOOP_KINDS = ("serial", "parallel", "vectorized", "unrolled")
MAX_ASSERT_VALUES = 4


def is_loop_of_kind(op: ir.OpView, kind: str) -> bool:
    return name_of(op) == "tirx.for" and op.attributes["kind"].value_bytes == kind.encode()


def exit_target(op: ir.OpView) -> ir.OpView | None:
    """The op that a `break`, `continue` or `return` leaves."""
    left = ("tirx.function_body",) if name_of(op) == "tirx.return" else LOOPS
    target = enclosing(op, *left, "func.func")
    return target if target is not None and name_of(target) in left else None


class YieldOp(TirxOp, name="yield", traits=[ir.IsTerminatorTrait, ext.Pure]):
    """Ends every region of a tirx op, with the values that it gives, all of one type."""

    values: Sequence[ext.Operand[Any]]

    def check(self) -> None:
        parent = self.operation.parent.name
        if not parent.startswith("tirx.") and not is_region_op(parent):
            raise InvalidOpError(f"cannot end a region of '{parent}'")


class ForOp(TirxOp, name="for"):
    """`for (v = begin; v < end; v += step)`, with the bounds read once.

    `kind` is `serial`, `parallel` (iterations may run at once), `vectorized` or `unrolled` (both
    give the serial result). Optional attributes: `unsigned` for an unsigned variable, `name`, and
    `annotations`, a dictionary of hints.
    """

    begin: ext.Operand[Counter]
    end: ext.Operand[Counter]
    step: ext.Operand[Counter]
    kind: ir.StringAttr
    body: ext.Region

    def check(self) -> None:
        check_integers("bounds", self.operands, 3)
        check_choice(self, "kind", LOOP_KINDS)
        check_text(self, "name")
        check_optional(self, "annotations", ir.DictAttr, "a dictionary")
        check_types("body parameters", body_of(self).arguments.types, [self.operands[0].type])
        check_yield(body_of(self), [])


class WhileOp(TirxOp, name="while"):
    """Runs `body` for as long as `condition`, which runs before each round, yields true."""

    condition: ext.Region
    body: ext.Region

    def check(self) -> None:
        for region, yielded in enumerate(([types.integer(1)], [])):
            check_types("body parameters", body_of(self, region).arguments.types, [])
            check_yield(body_of(self, region), yielded)


class LoopExitOp(TirxOp):
    def check(self) -> None:
        if (loop := exit_target(self)) is None:
            raise InvalidOpError("must be inside a 'tirx.for' or 'tirx.while' of the same function")
        holder = next(op for op in (self, *ancestors(self)) if op.operation.parent == loop)
        if name_of(loop) == "tirx.while" and holder.operation.block == body_of(loop):
            raise InvalidOpError("cannot be in the condition of a 'tirx.while'")


class BreakOp(LoopExitOp, name="break"):
    """Leaves the innermost tirx loop at once. It is no terminator: later ops are skipped."""


class ContinueOp(LoopExitOp, name="continue"):
    """Skips the rest of this iteration of the innermost tirx loop. A `tirx.for` still advances."""


class FunctionBodyOp(TirxOp, name="function_body"):
    """The part of a function that `tirx.return` can leave early.

    Its results are the operands of the `tirx.return` that ran, or else of its `tirx.yield`.
    Upstream passes assume that a `func.func` reaches its terminator, so no exit leaves one.
    """

    values: Sequence[ext.Result[Any]]
    body: ext.Region

    def check(self) -> None:
        check_types("body parameters", body_of(self).arguments.types, [])
        check_yield(body_of(self), self.results.types)


class ReturnOp(TirxOp, name="return"):
    """Leaves the enclosing `tirx.function_body` from any depth, giving its results."""

    values: Sequence[ext.Operand[Any]]

    def check(self) -> None:
        if (target := exit_target(self)) is None:
            raise InvalidOpError("must be inside a 'tirx.function_body'")
        check_types("operands", [value.type for value in self.operands], target.results.types)


class AssertOp(TirxOp, name="assert"):
    """Raises an error of class `kind` in the caller unless the condition holds.

    Earlier stores stay. The message is the strings of `message` joined, with each further operand,
    of at most four, printed after the string at the same position.
    """

    condition: ext.Operand[ir.IntegerType[1]]
    shown: Sequence[ext.Operand[ir.IntegerType[64]]]
    kind: ir.StringAttr
    message: ir.ArrayAttr

    def check(self) -> None:
        parts = self.attributes["message"]
        if not all(isinstance(part, ir.StringAttr) for part in parts):
            raise InvalidOpError("expects 'message' to hold only strings")
        shown = self.operands[1:]
        check_count("shown values", shown, min(len(shown), len(parts), MAX_ASSERT_VALUES))


class RethrowOp(TirxOp, name="rethrow"):
    """Fails the whole call with the error that this thread last raised through TVM-FFI."""
