"""Where a tensor or pointer comes from, and what a function does to the memory behind it."""

import enum
from collections.abc import Container, Iterator

from tirx_dialect import symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.tirx import TiledType
from tirx_dialect.traversal import body_of, name_of, producer

VIEWS = (
    "stir.match",
    "tirx.view",
    "tirx.layout",
    "tirx.address_of",
    "tirx.data_pointer",
    "llvm.getelementptr",
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.reinterpret_cast",
    "memref.subview",
    "memref.transpose",
    "memref.view",
)
"""Pure ops whose first result addresses the same memory as their first operand."""

ALLOCATIONS = ("stir.alloc", "tirx.alloc", "memref.alloc", "memref.alloca")
READERS = (
    *LOADS,
    "affine.load",
    "affine.vector_load",
    "llvm.icmp",
    "llvm.intr.prefetch",
    "llvm.load",
    "memref.dim",
    "memref.load",
    "tirx.disjoint",
    "tirx.expect",
    "tirx.symbol",
    "vector.gather",
    "vector.load",
    "vector.maskedload",
    "vector.transfer_read",
)
_WRITERS = (
    *STORES,
    "affine.store",
    "affine.vector_store",
    "llvm.atomicrmw",
    "memref.atomic_rmw",
    "memref.store",
    "vector.maskedstore",
    "vector.scatter",
    "vector.store",
    "vector.transfer_write",
)
_RARE_WRITERS = (
    "llvm.cmpxchg",
    "memref.dealloc",
    "memref.generic_atomic_rmw",
    "memref.realloc",
    "tirx.release",
    "vector.compressstore",
)


def is_memory(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType | TiledType) or bool(value.type == types.pointer())


def root_of(value: ir.Value) -> ir.Value:
    """The allocation, argument or other source that a tensor or pointer is a view of."""
    while view := producer(value, *VIEWS):
        value = view.operands[0]
    return value


def _is_function_argument(value: ir.Value) -> bool:
    if not isinstance(value, ir.BlockArgument):
        return False
    holder = (block := value.owner).owner
    return name_of(holder) == "func.func" and block == body_of(holder)


def is_identified(root: ir.Value) -> bool:
    """Whether a root's origin is known. Any other may be a disguised view of anything."""
    return _is_function_argument(root) or producer(root, *ALLOCATIONS) is not None


def is_exclusive(root: ir.Value) -> bool:
    """Whether no other identified root reaches the memory that is written through this one."""
    if not _is_function_argument(root):
        return producer(root, *ALLOCATIONS) is not None
    function = root.owner.owner
    if "tirx.noalias" in function.attributes:
        return isinstance(root.type, ir.MemRefType)
    return "llvm.noalias" in symbols.argument_attributes(function)[root.arg_number]


def may_alias(first: ir.Value, second: ir.Value) -> bool:
    first, second = root_of(first), root_of(second)
    if first == second or not (is_identified(first) and is_identified(second)):
        return True
    return not (is_exclusive(first) or is_exclusive(second))


def touches_elements(op: ir.OpView, position: int) -> bool:
    """Whether an op itself reads or writes the memory that one of its operands addresses."""
    name = name_of(op)
    if name in ("llvm.icmp", "memref.dim", "tirx.disjoint", "tirx.expect", "tirx.symbol"):
        return False
    if name == "llvm.store":
        return position == 1
    return name in (*READERS, *_WRITERS, "llvm.cmpxchg", "memref.copy") or "linalg." in name


class Use(enum.Flag):
    """What may happen to memory besides being read."""

    READ_ONLY = 0
    WRITTEN = enum.auto()
    ESCAPES = enum.auto()
    """Its address reaches code that cannot be followed, which may write it."""


def _is_output(op: ir.OpView, position: int) -> bool:
    """For `memref.copy` and linalg ops, whose inputs come first."""
    if "operandSegmentSizes" in op.attributes:
        return bool(position >= op.attributes["operandSegmentSizes"][0])
    return position == len(op.operands) - 1


def written_by(op: ir.OpView) -> list[ir.Value]:
    """The tensors and pointers whose memory an op is known to write, or to free."""
    name, operands = name_of(op), list(op.operands)
    if name == "llvm.store":
        return operands[1:]
    if name in (*_WRITERS, *_RARE_WRITERS):
        return list(filter(is_memory, operands))[:1]
    if name == "memref.copy" or name.startswith("linalg."):
        return [
            v for position, v in enumerate(operands) if is_memory(v) and _is_output(op, position)
        ]
    return []


class UseAnalysis:
    """Follows a tensor or pointer through its views, and into the functions of its module."""

    def __init__(self, module: ir.OpView) -> None:
        self._functions = symbols.function_table(module)

    def of(self, value: ir.Value, within: Container[ir.OpView] | None = None) -> Use:
        """What all the ops do to the memory, or only those `within`."""
        found = Use.READ_ONLY
        for use, effect in self.follow(value):
            if within is None or use.owner in within:
                found |= effect
        return found

    def follow(self, value: ir.Value) -> Iterator[tuple[ir.OpOperand, Use]]:
        """Each use of the memory, through any view of it, with what that use does."""
        pending, seen = [value], {value}
        while pending:
            for use in pending.pop().uses:
                effect = Use.READ_ONLY
                for outcome in self._outcomes(use.owner, use.operand_number):
                    if isinstance(outcome, Use):
                        effect |= outcome
                    elif outcome not in seen:
                        seen.add(outcome)
                        pending.append(outcome)
                yield use, effect

    def _outcomes(self, op: ir.OpView, position: int) -> Iterator[Use | ir.Value]:
        """What one use does, and the further values through which it reaches the memory."""
        name = name_of(op)
        if name in VIEWS or name == "arith.select":
            yield op.results[0]
        elif name == "scf.yield" and op.parent.name == "scf.if":
            yield op.parent.results[position]
        elif name in _WRITERS:
            yield Use.WRITTEN
        elif name == "memref.copy" or name.startswith("linalg."):
            yield Use.WRITTEN if _is_output(op, position) else Use.READ_ONLY
        elif name == "func.call":
            callee = self._functions[symbols.callee_name(op)]
            if not symbols.is_declaration(callee):
                yield body_of(callee).arguments[position]
            elif not self._only_reads(op):
                yield Use.ESCAPES
        elif name not in READERS and not self._only_reads(op):
            yield Use.ESCAPES

    @staticmethod
    def _only_reads(call: ir.OpView) -> bool:
        if call.parent.name != "tirx.call" or any(map(is_memory, call.results)):
            return False
        return bool(call.parent.attributes["effect"].value != "update_state")
