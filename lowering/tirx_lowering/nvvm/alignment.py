"""How many low bits of an integer or an address are known to be zero."""

from collections.abc import Sequence

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer, find, name_of, producer, users
from tirx_lowering.addressing import Number, Placement, element_bytes

ALL_BITS = 64
_MAX_DEPTH = 64
_CASTS = ("arith.extsi", "arith.extui", "arith.index_cast", "arith.index_castui", "arith.trunci")
_EITHER_OPERAND = (
    *("arith.addi", "arith.subi", "arith.ori", "arith.xori", "arith.select"),
    *("arith.minsi", "arith.minui", "arith.maxsi", "arith.maxui"),
    *("arith.remsi", "arith.remui", "tirx.floormod"),
)
_DIVISIONS = ("arith.divsi", "arith.divui", "arith.floordivsi")


def zeros_of(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else ALL_BITS


def placement_of(tensor: ir.Value) -> Placement:
    """`Placement.of`, in terms of the values that the tensor was made from where there are any."""
    if made := producer(tensor, "tirx.view", "tirx.alloc"):
        return Placement.filled(tensor.type, list(made.operands)[name_of(made) == "tirx.view" :])
    return Placement.of(tensor)


def _stores_to_variable(alloc: ir.OpView) -> list[ir.Value] | None:
    """All that a mutable integer is ever set to, unless the allocation is something else."""
    type_, accesses = alloc.result.type, users(alloc.result)
    if list(type_.shape) != [1] or not types.is_integer(type_.element_type):
        return None
    if any(name_of(op) not in ("tirx.load", "tirx.store") for op in accesses):
        return None
    return [op.operands[1] for op in accesses if name_of(op) == "tirx.store"]


class LowZeros:
    """Counts trailing zero bits. Wrapping keeps them, so no overflow flag matters here."""

    def __init__(self, function: ir.OpView) -> None:
        self._known: dict[ir.Value, int] = {}
        stores = {op.result: _stores_to_variable(op) for op in find(function, "tirx.alloc")}
        self._variables = {tensor: ALL_BITS for tensor, values in stores.items() if values}
        # A variable may be set from itself, so start from the best case and weaken it.
        while True:
            weakened = {
                tensor: min(zeros, *map(self.of, stores[tensor] or ()))
                for tensor, zeros in self._variables.items()
            }
            if weakened == self._variables:
                break
            self._variables, self._known = weakened, {}

    def of(self, value: Number, depth: int = 0) -> int:
        if isinstance(value, int):
            return zeros_of(value)
        if value not in self._known:
            zeros = self._derive(value, depth + 1) if depth < _MAX_DEPTH else 0
            self._known[value] = min(max(zeros, 0), ALL_BITS)
        return self._known[value]

    def _derive(self, value: ir.Value, depth: int) -> int:
        if (known := constant_integer(value)) is not None:
            return zeros_of(known)
        if isinstance(value, ir.BlockArgument):
            loop = value.owner.owner
            if name_of(loop) != "tirx.for":
                return 0
            return min(self.of(loop.operands[0], depth), self.of(loop.operands[2], depth))
        name, operands = name_of(value.owner), list(value.owner.operands)
        if name == "tirx.load":
            return self._variables.get(operands[0], 0)
        if name in _CASTS:
            return self.of(operands[0], depth)
        if name in _EITHER_OPERAND:
            return min(self.of(operand, depth) for operand in operands[-2:])
        if name in ("arith.muli", "arith.andi"):
            left, right = (self.of(operand, depth) for operand in operands)
            return left + right if name == "arith.muli" else max(left, right)
        if name == "arith.shli":
            return self.of(operands[0], depth) + (constant_integer(operands[1]) or 0)
        if name in (*_DIVISIONS, "arith.shrsi", "arith.shrui"):
            count = constant_integer(operands[1]) or 0
            if count > 0 and (name not in _DIVISIONS or count.bit_count() == 1):
                dropped = zeros_of(count) if name in _DIVISIONS else count
                return self.of(operands[0], depth) - dropped
        return 0

    def of_element(self, tensor: ir.Value, indices: Sequence[Number]) -> tuple[ir.Value, int]:
        """The memory that an element is in, and the zeros of its byte offset there."""
        placement = placement_of(tensor)
        terms = [self.of(i) + self.of(s) for i, s in zip(indices, placement.strides, strict=False)]
        zeros = min([self.of(placement.offset), *terms]) + zeros_of(element_bytes(tensor.type))
        root, before = self._of_pointer(tensor)
        return root, min(zeros, before)

    def _of_pointer(self, memory: ir.Value) -> tuple[ir.Value, int]:
        while same := producer(memory, "tirx.view", "tirx.data_pointer"):
            memory = same.operands[0]
        if element := producer(memory, "tirx.address_of"):
            return self.of_element(element.operands[0], list(element.operands)[1:])
        moved = producer(memory, "llvm.getelementptr")
        if (
            moved is not None
            and len(moved.operands) == len(moved.attributes["rawConstantIndices"]) + 1 == 2
        ):
            root, before = self._of_pointer(moved.operands[0])
            return root, min(before, self.of(moved.operands[1]))
        return memory, ALL_BITS
