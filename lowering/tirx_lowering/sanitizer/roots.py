"""What the sanitizer must do for each allocation, argument or other source of memory."""

import enum
import functools
import math
from collections.abc import Iterator

from tirx_dialect import symbols
from tirx_dialect.analysis.memory import ALLOCATIONS, UseAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import ancestors, enclosing, find, follows, name_of, producer, users
from tirx_lowering.gpu.collectives import SYNCHRONIZED
from tirx_lowering.gpu.positions import is_shared
from tirx_lowering.sanitizer.accesses import MemoryAccess
from tirx_lowering.sanitizer.origins import root_of
from tirx_lowering.sanitizer.probes import WATCHED


class Role(enum.Enum):
    SAFE = enum.auto()
    """No other thread reaches it, and it needs no check for reads of what nothing wrote."""
    PRIVATE = enum.auto()
    """A GPU thread's own, with flags beside it that say what has been written."""
    ALLOCATED = enum.auto()
    """It has shadow memory, which is cleared when it is allocated."""
    OUTSIDE = enum.auto()
    """It was there before the call, and has shadow memory where it may be raced for."""
    UNKNOWN = enum.auto()
    """The runtime finds which tensor it is."""


def is_region(op: ir.OpView) -> bool:
    """Whether parts of an op may run at once."""
    return name_of(op) in ("gpu.launch", "tirx.parallel_launch") or is_loop_of_kind(op, "parallel")


def regions_around(op: ir.OpView) -> list[ir.OpView]:
    return list(filter(is_region, ancestors(op)))


def _is_plain_variable(alloc: ir.OpView) -> bool:
    """Whether one thread alone uses a single element, and a store comes before all the loads."""
    type_, uses = alloc.result.type, users(alloc.result)
    if not type_.has_static_shape or math.prod(type_.shape) != 1:
        return False
    depth = len(regions_around(alloc))
    if any(name_of(op) not in ("tirx.load", "tirx.store") for op in uses) or any(
        len(regions_around(op)) > depth for op in uses
    ):
        return False
    block = alloc.operation.block
    stores = [op for op in uses if name_of(op) == "tirx.store" and op.operation.block == block]
    first = functools.reduce(lambda a, b: a if follows(b, a) else b, stores) if stores else None
    return first is not None and all(op == first or follows(op, first) for op in uses)


class Roots:
    """Ask about a root before adding any use of it."""

    def __init__(self, module: ir.OpView) -> None:
        self._uses = UseAnalysis(module)
        self._called = set(map(symbols.callee_name, find(module, "func.call")))
        self.role = functools.cache(self._role)
        self.sees_all_writes = functools.cache(self._sees_all_writes)

    def _role(self, root: ir.Value) -> Role:
        if producer(root, "memref.get_global"):
            return Role.OUTSIDE
        if producer(root, "llvm.alloca", "tirx.string"):
            return Role.SAFE
        if alloc := producer(root, *ALLOCATIONS):
            return self._role_of_allocation(alloc)
        if (
            isinstance(root, ir.BlockArgument)
            and name_of(function := root.owner.owner) == "func.func"
        ):
            is_called = symbols.symbol_name(function) in self._called
            return Role.OUTSIDE if symbols.is_entry(function) and not is_called else Role.UNKNOWN
        return Role.UNKNOWN

    def _role_of_allocation(self, alloc: ir.OpView) -> Role:
        if WATCHED not in alloc.attributes or SYNCHRONIZED in alloc.attributes:
            return Role.SAFE
        in_kernel = enclosing(alloc, "gpu.launch") is not None
        if in_kernel and is_shared(alloc):
            return Role.ALLOCATED
        if _is_plain_variable(alloc):
            return Role.SAFE
        if not in_kernel:
            return Role.ALLOCATED
        return Role.PRIVATE if self._is_followed(alloc.result) else Role.SAFE

    def _writers(self, root: ir.Value) -> Iterator[MemoryAccess | ir.OpView]:
        """Each access that may write a root, and each other op that may."""
        for use, effect in self._uses.follow(root):
            if effect:
                access, used = MemoryAccess.of(use.owner), use.owner.operands[use.operand_number]
                yield access if access and access.memory == used else use.owner

    def _is_followed(self, root: ir.Value) -> bool:
        """Whether each write to a root is known to be to it before the program runs."""
        return all(
            isinstance(writer, MemoryAccess) and root_of(writer.memory) == root
            for writer in self._writers(root)
        )

    def _sees_all_writes(self, root: ir.Value) -> bool:
        # A shared address is an integer that only a kernel's own instructions can use.
        harmless = ("llvm.ptrtoint", "llvm.addrspacecast") if is_shared(root.owner) else ()
        return all(
            isinstance(writer, MemoryAccess) or name_of(writer) in harmless
            for writer in self._writers(root)
        )
