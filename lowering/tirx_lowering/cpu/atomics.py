"""One CPU thread runs a whole block, so its atomics on shared memory need not be atomic."""

from tirx_dialect import emit
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, producer
from tirx_lowering.gpu.intrinsics import ATOMIC_OPERATIONS
from tirx_lowering.gpu.positions import is_shared
from tirx_lowering.rewriting import apply_rules

BLOCK_MEMORY = "tirx.block_memory"
_ARITH_OPS = {"add": "addi", "sub": "subi", "and": "andi", "or": "ori", "xor": "xori"}
_ARITH_OPS |= {"smax": "maxsi", "smin": "minsi", "umax": "maxui", "umin": "minui", "fadd": "addf"}
_PLAIN_UPDATES = {ATOMIC_OPERATIONS[kind]: name for kind, name in _ARITH_OPS.items()}
"""The `arith` op for each kind of `llvm.atomicrmw` that has one."""


def _relax_atomic(atomic: ir.OpView) -> list[ir.Value] | None:
    pointer, operand = atomic.operands
    operation = _PLAIN_UPDATES.get(atomic.attributes["bin_op"].value)
    if BLOCK_MEMORY not in atomic.attributes or operation is None:
        return None
    old = emit.value("llvm.load", [pointer], operand.type)
    emit.op("llvm.store", [emit.arith(operation, old, operand), pointer])
    return [old]


def mark_block_atomics(kernel: ir.OpView) -> None:
    for atomic in find(kernel, "llvm.atomicrmw"):
        alloc = producer(root_of(atomic.operands[0]), "tirx.alloc")
        if alloc is not None and is_shared(alloc):
            atomic.attributes[BLOCK_MEMORY] = emit.attribute(True)


def relax_block_atomics(root: ir.OpView) -> None:
    """Make the marked atomics a load and a store, once no two lanes run one at the same time."""
    apply_rules(root, {"llvm.atomicrmw": _relax_atomic})
