"""What a GPU thread can do that the gpu dialect has no op for, with CUDA's meaning.

A warp is 32 threads that are consecutive in `x`, then `y`, then `z`. A `members` operand has one
bit for each lane that takes part.
"""

from typing import Any, TypeVar

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.tensors import check_pointer
from tirx_dialect.tirx import InvalidOpError, TirxOp, check_choice

Moved = TypeVar("Moved")

WARP_SIZE = 32
SHUFFLE_MODES = ("index", "up", "down", "xor")
WARP_OPS = ("tirx.warp_shuffle", "tirx.warp_ballot", "tirx.active_mask", "tirx.warp_sync")
FRAGMENT_OPS = tuple(f"tirx.fragment_{name}" for name in ("fill", "load", "store", "mma"))
FRAGMENT_SCOPES = ("wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator")
FRAGMENT_LAYOUTS = ("row_major", "col_major")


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


class FragmentOp(TirxOp):
    """An op on one fragment. Every lane of the warp must run it, with the same operands."""

    def check(self) -> None:
        check_pointer(self.operands[0])
        shape = list(self.attributes["shape"])
        if len(shape) != 3 or not all(isinstance(n, ir.IntegerAttr) and n.value > 0 for n in shape):
            raise InvalidOpError("expects 'shape' to be three positive integers")


class FragmentFillOp(FragmentOp, name="fragment_fill"):
    """Sets every element of a fragment: a matrix that the lanes of a warp hold between them.

    `fragments` points to a tensor of scope `wmma.matrix_a`, `wmma.matrix_b` or `wmma.accumulator`.
    For a `shape` of `[m, n, k]`, its elements make fragments of m x k, k x n or m x n, and `number`
    picks one. Every lane of a warp must run a fragment op, with the same operands.
    """

    fragments: ext.Operand[Any]
    number: ext.Operand[ir.IndexType]
    value: ext.Operand[Any]
    shape: ir.ArrayAttr


class FragmentMoveOp(FragmentOp):
    def check(self) -> None:
        super().check()
        check_pointer(self.operands[2])
        check_choice(self, "layout", FRAGMENT_LAYOUTS)


class FragmentLoadOp(FragmentMoveOp, name="fragment_load"):
    """Reads a fragment from `memory`, where its rows are `stride` elements apart.

    That is for the `layout` `row_major`. With `col_major`, its columns are.
    """

    fragments: ext.Operand[Any]
    number: ext.Operand[ir.IndexType]
    memory: ext.Operand[Any]
    stride: ext.Operand[ir.IndexType]
    shape: ir.ArrayAttr
    layout: ir.StringAttr


class FragmentStoreOp(FragmentMoveOp, name="fragment_store"):
    """Writes an accumulator's fragment to `memory`, laid out as for `tirx.fragment_load`."""

    fragments: ext.Operand[Any]
    number: ext.Operand[ir.IndexType]
    memory: ext.Operand[Any]
    stride: ext.Operand[ir.IndexType]
    shape: ir.ArrayAttr
    layout: ir.StringAttr


class FragmentMmaOp(TirxOp, name="fragment_mma"):
    """Sets the fragment `d` to the matrix product of `a` and `b`, plus `c`."""

    d: ext.Operand[Any]
    d_number: ext.Operand[ir.IndexType]
    a: ext.Operand[Any]
    a_number: ext.Operand[ir.IndexType]
    b: ext.Operand[Any]
    b_number: ext.Operand[ir.IndexType]
    c: ext.Operand[Any]
    c_number: ext.Operand[ir.IndexType]

    def check(self) -> None:
        for fragments in list(self.operands)[::2]:
            check_pointer(fragments)
