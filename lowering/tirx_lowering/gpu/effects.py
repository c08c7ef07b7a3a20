"""What the code of a kernel may do to memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from tirx_dialect.analysis.memory import VIEWS, is_memory, may_alias, root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.ops.warps import FRAGMENT_OPS
from tirx_dialect.traversal import descendants, name_of, users

_READS = (*LOADS, "llvm.load")
_WRITES = (*STORES, "llvm.atomicrmw", "llvm.cmpxchg", "llvm.store")
_READ_OPERANDS = {
    "tirx.fragment_load": (2,),
    "tirx.fragment_store": (0,),
    "tirx.fragment_mma": (2, 4, 6),
}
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


def effects_on_operands(op: ir.OpView) -> Iterator[Effect]:
    """An op that is not known to only read an operand's memory counts as writing it."""
    name = name_of(op)
    if name not in _NO_ACCESS and not name.startswith(("arith.", "math.")):
        for position, operand in enumerate(op.operands):
            if is_memory(operand):
                reads = name in _READS or position in _READ_OPERANDS.get(name, ())
                yield Effect(op, root_of(operand), writes=not reads)


def effects_in(holder: ir.OpView) -> Iterator[Effect]:
    for op in descendants(holder):
        if name_of(op) in _OPAQUE:
            yield Effect(op, None, writes=True)
        else:
            yield from effects_on_operands(op)


def accesses_through_views(tensor: ir.Value) -> list[ir.OpView]:
    """The ops, other than views, that use a tensor or a view of it."""
    return [
        access
        for user in users(tensor)
        for access in (
            accesses_through_views(user.results[0]) if name_of(user) in VIEWS else [user]
        )
    ]


def address_escapes(tensor: ir.Value) -> bool:
    """Whether a tensor may be reached by other means than its views."""
    return any(
        name_of(user) not in (*_READS, *_WRITES, *FRAGMENT_OPS)
        or (name_of(user) == "llvm.store" and root_of(user.operands[0]) == root_of(tensor))
        for user in accesses_through_views(tensor)
    )
