"""Every op that touches memory, in one form, and the runs of elements that it touches."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.tirx import logical_type
from tirx_dialect.traversal import find, is_used, name_of, producer
from tirx_lowering.addressing import Number, add, element_bytes
from tirx_lowering.core.accesses import as_ramp
from tirx_lowering.gpu.intrinsics import ATOMIC_OPERATIONS, ORDERINGS
from tirx_lowering.sanitizer.probes import tensor_name

# The position of each op's memory among its operands, and whether the op reads and writes it.
_UPSTREAM = {
    "llvm.atomicrmw": (0, True, True),
    "llvm.cmpxchg": (0, True, True),
    "llvm.load": (0, True, False),
    "llvm.store": (1, False, True),
    "memref.atomic_rmw": (1, True, True),
    "memref.load": (0, True, False),
    "memref.store": (1, False, True),
    "vector.load": (0, True, False),
    "vector.maskedload": (0, True, False),
    "vector.maskedstore": (0, False, True),
    "vector.store": (1, False, True),
}


@dataclass(frozen=True)
class Run:
    """Scalars that are next to each other in memory, and the index of the first."""

    indices: list[Number]
    elements: int
    """How many values of the last index it covers."""
    size: int
    skipped_bytes: Number = 0
    """How far it starts inside a vector element."""
    active: ir.Value | None = None


@dataclass(frozen=True)
class MemoryAccess:
    op: ir.OpView
    memory: ir.Value
    """A tensor, or a pointer if there are no indices."""
    indices: list[ir.Value]
    moved: ir.Type
    reads: bool
    writes: bool
    mask: ir.Value | None = None
    element_lanes: int = 1

    @staticmethod
    def of(op: ir.OpView) -> "MemoryAccess | None":
        name, operands = name_of(op), list(op.operands)
        if name in LOADS + STORES:
            own, writes = Access.of(op), name in STORES
            parts = own.tensor, own.indices, own.value_type, not writes, writes
            return MemoryAccess(op, *parts, own.mask, own.element_lanes)
        if name not in _UPSTREAM:
            return None
        position, reads, writes = _UPSTREAM[name]
        memory, *rest = operands[position:]
        moved = (operands[-1] if position == 0 else operands[0]).type if writes else op.result.type
        if name == "llvm.atomicrmw" and op.attributes["bin_op"].value == ATOMIC_OPERATIONS["exch"]:
            reads = is_used(op.result)
        rank = memory.type.rank if types.is_strided(memory.type) else 0
        is_known = types.is_strided(memory.type) or memory.type == types.pointer()
        if (
            not is_known
            or not _is_plain(moved)
            or (rank and not _is_scalar(memory.type.element_type))
        ):
            return None
        mask = rest[rank] if "masked" in name else None
        return MemoryAccess(op, memory, rest[:rank], moved, reads, writes, mask)

    @property
    def is_atomic(self) -> bool:
        return self._ordering >= ORDERINGS["relaxed"]

    @property
    def is_ordering(self) -> bool:
        """Whether it orders other accesses without the help of a fence."""
        return self._ordering > ORDERINGS["relaxed"]

    @property
    def _ordering(self) -> int:
        for key in ("ordering", "success_ordering"):
            if key in self.op.attributes:
                return int(self.op.attributes[key].value)
        return ORDERINGS["sc"] if name_of(self.op) == "memref.atomic_rmw" else 0

    @property
    def action(self) -> str:
        if self.is_atomic:
            return "atomic update of" if self.writes else "atomic read of"
        return "write to" if self.writes else "read of"

    @property
    def scalar_bytes(self) -> int:
        return -(-types.bit_width(types.element(self.moved)) // 8)

    @contextlib.contextmanager
    def each_run(self) -> Iterator[Run]:
        """Build code for the one run, or else inside a loop over the lanes."""
        lanes, scalar = types.lanes(self.moved), self.scalar_bytes
        *leading, last = list[Number](self.indices) or [0]
        is_gather = isinstance(last, ir.Value) and isinstance(last.type, ir.VectorType)
        first, stride = (as_ramp(last) or (0, 0)) if is_gather else (last, 1)
        is_dense = isinstance(stride, int) and stride == 1 and self._has_dense_rows()
        if lanes == 1 or (self.mask is None and (is_dense or lanes == self.element_lanes)):
            active = None if self.mask is None else emit.extract(self.mask, 0)
            indices = [*leading, first][: len(self.indices)]
            yield Run(indices, lanes // self.element_lanes, lanes * scalar, active=active)
            return
        with emit.loop(
            [emit.index(0), emit.index(lanes), emit.index(1)], {"kind": "serial"}
        ) as lane:
            element = emit.arith("divui", lane, self.element_lanes)
            within = emit.arith("muli", emit.arith("remui", lane, self.element_lanes), scalar)
            index = emit.to_index(emit.extract(last, element)) if is_gather else add(last, element)
            active = None if self.mask is None else emit.extract(self.mask, lane)
            yield Run([*leading, index], 1, scalar, within, active)

    def _has_dense_rows(self) -> bool:
        if not self.indices:
            return True
        if not isinstance(self.memory.type, ir.MemRefType):
            return False
        return types.geometry(self.memory.type).strides[len(self.indices) - 1] == self.element_lanes

    def as_indexed(self) -> "MemoryAccess":
        """The same access by its tensor and indices, if its pointer comes straight from those."""
        if (address := producer(self.memory, "tirx.address_of")) is None:
            return self
        at = Access.of(address)
        fits = self.scalar_bytes == element_bytes(logical_type(at.tensor.type))
        if not fits or types.lanes(self.moved) > at.element_lanes:
            return self
        parts = self.moved, self.reads, self.writes, None, types.lanes(self.moved)
        return MemoryAccess(self.op, at.tensor, at.indices, *parts)


def _is_scalar(type_: ir.Type) -> bool:
    is_number = isinstance(type_, ir.IntegerType | ir.IndexType | ir.FloatType)
    return is_number or bool(type_ == types.pointer())


def _is_plain(type_: ir.Type) -> bool:
    is_flat = not isinstance(type_, ir.VectorType) or (type_.rank == 1 and not type_.scalable)
    return is_flat and _is_scalar(types.element(type_))


def accesses_in(root: ir.OpView) -> list[MemoryAccess]:
    found = map(MemoryAccess.of, find(root, *LOADS, *STORES, *_UPSTREAM))
    return [access for access in found if access is not None]


def name_for(memory: ir.Value) -> str:
    """The name of a tensor, or else of the nearest that it is a view of."""
    while (name := tensor_name(memory)) is None and (view := producer(memory, *VIEWS)):
        memory = view.operands[0]
    return name or "a tensor"
