"""What a GPU thread can do that the gpu dialect has no op for, with CUDA's meaning.

A warp is 32 threads that are consecutive in `x`, then `y`, then `z`. A `members` operand has one
bit for each lane that takes part.
"""

from typing import TypeVar

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.tirx import InvalidOpError, TirxOp, check_choice

Moved = TypeVar("Moved")

WARP_SIZE = 32
SHUFFLE_MODES = ("index", "up", "down", "xor")
WARP_OPS = ("tirx.warp_shuffle", "tirx.warp_ballot", "tirx.active_mask", "tirx.warp_sync")


class WarpShuffleOp(TirxOp, name="warp_shuffle"):
    """Gives each lane another lane's scalar, within groups of `width` lanes, a power of two.

    By `mode`, the source is lane `selector` of the group (`index`), the lane `selector` below
    (`up`) or above (`down`), or the lane whose number differs in the bits of `selector` (`xor`). A
    lane whose source is outside its group keeps its own value, but `xor` may read an earlier group.
    """

    members: ext.Operand[ir.IntegerType[32]]
    value: ext.Operand[Moved]
    selector: ext.Operand[ir.IntegerType[32]]
    width: ext.Operand[ir.IntegerType[32]]
    mode: ir.StringAttr
    received: ext.Result[Moved]

    def check(self) -> None:
        check_choice(self, "mode", SHUFFLE_MODES)
        moved = self.result.type
        if not isinstance(moved, ir.IntegerType | ir.FloatType) or types.bit_width(moved) > 64:
            raise InvalidOpError(f"expects a scalar of at most 64 bits, got {moved}")


class WarpBallotOp(TirxOp, name="warp_ballot"):
    """The bits of the member lanes whose predicate is true."""

    members: ext.Operand[ir.IntegerType[32]]
    predicate: ext.Operand[ir.IntegerType[1]]
    votes: ext.Result[ir.IntegerType[32]]


class ActiveMaskOp(TirxOp, name="active_mask"):
    """The bits of the lanes that are running this op together."""

    lanes: ext.Result[ir.IntegerType[32]]


class WarpSyncOp(TirxOp, name="warp_sync"):
    """Waits for the member lanes, and sees what they wrote."""

    members: ext.Operand[ir.IntegerType[32]]


class ThreadReturnOp(TirxOp, name="thread_return"):
    """Ends this GPU thread, also from a helper function. Later barriers do not wait for it."""
