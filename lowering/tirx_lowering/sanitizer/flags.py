"""Finding unwritten reads of a GPU thread's own tensors, with no help from the runtime."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import Access
from tirx_dialect.traversal import enclosing
from tirx_lowering.addressing import Number, add
from tirx_lowering.sanitizer.accesses import MemoryAccess, Run
from tirx_lowering.sanitizer.origins import byte_range


class WrittenFlags:
    """A byte for each granule of a thread's own tensor, which says whether it has been written."""

    def __init__(self, root: ir.Value, granule: int) -> None:
        self._granule, byte = granule, types.integer(8)
        # A kernel's tensors have sizes that the host knows.
        with ir.InsertionPoint(enclosing(root.owner, "gpu.launch")), root.owner.location:
            count = self._count(byte_range(root)[1])
        with ir.InsertionPoint.after(root.owner), root.owner.location:
            known = [count if isinstance(count, int) else None]
            dynamic = [] if isinstance(count, int) else [count]
            self._flags = emit.value(
                "tirx.alloc", dynamic, types.memref(byte, known), {"scope": "local"}
            )
            bounds = [emit.index(0), emit.to_index(count), emit.index(1)]
            with emit.loop(bounds, {"kind": "serial"}) as position:
                Access(self._flags, [position], emit.constant(byte, 0)).emit()

    def _count(self, size: Number) -> Number:
        if isinstance(size, int):
            return size // self._granule
        return size if self._granule == 1 else emit.arith("divsi", size, self._granule)

    def note(self, access: MemoryAccess, run: Run, offset: Number) -> ir.Value | None:
        """Set the flags of a write. For a read, give whether any is clear."""
        first, is_clear = self._count(offset), None
        for step in range(run.size // self._granule):
            at = [emit.to_index(add(first, step))]
            if access.reads:
                test = emit.compare("eq", Access(self._flags, at).emit()[0], 0)
                is_clear = test if is_clear is None else emit.arith("ori", is_clear, test)
            if access.writes:
                Access(self._flags, at, emit.constant(types.integer(8), 1)).emit()
        return is_clear
