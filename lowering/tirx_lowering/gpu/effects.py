"""What the code of a kernel may do to memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from tirx_dialect.analysis.memory import VIEWS, is_memory, may_alias, root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.traversal import descendants, name_of, users

_READS = (*LOADS, "llvm.load")
_WRITES = (*STORES, "llvm.atomicrmw", "llvm.cmpxchg", "llvm.store")
_OPAQUE = ("func.call", "llvm.inline_asm")
_NO_ACCESS = (*VIEWS, "llvm.intr.prefetch", "llvm.ptrtoint", "memref.dim", "scf.yield")


@dataclass
class Effect:
    op: ir.OpView
    root: ir.Value | None
    """None if the op may reach any memory."""
    writes: bool

    def may_reach(self, tensor: ir.Value | None) -> bool:
        return self.root is None or tensor is None or may_alias(self.root, tensor)


def effects_in(holder: ir.OpView) -> Iterator[Effect]:
    """An op that is not known to only read an operand's memory counts as writing it."""
    for op in descendants(holder):
        name = name_of(op)
        if name in _OPAQUE:
            yield Effect(op, None, writes=True)
        elif name not in _NO_ACCESS and not name.startswith(("arith.", "math.")):
            for operand in filter(is_memory, op.operands):
                yield Effect(op, root_of(operand), writes=name not in _READS)


def address_escapes(tensor: ir.Value) -> bool:
    """Whether a tensor may be reached by other means than its views."""
    for user in users(tensor):
        name = name_of(user)
        if name in VIEWS:
            if address_escapes(user.results[0]):
                return True
        elif name not in _READS + _WRITES or (name == "llvm.store" and user.operands[0] == tensor):
            return True
    return False
