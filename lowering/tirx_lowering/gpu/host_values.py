"""Moving what the host can compute out of a kernel, and what only the kernel uses into it."""

from collections.abc import Sequence

from tirx_dialect import emit
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    constant_integer,
    enclosing,
    find,
    is_defined_in,
    name_of,
    producer,
    terminator,
    users,
)
from tirx_lowering.cpu.outlining import gather_captures, rebind
from tirx_lowering.cpu.widening import DIVISIONS, is_lanewise
from tirx_lowering.gpu.effects import accesses_through_views
from tirx_lowering.rewriting import erase_if_unused, replace

_MAX_DEPTH = 64


def can_trap(op: ir.OpView) -> bool:
    return name_of(op) in DIVISIONS and (constant_integer(op.operands[1]) or 0) <= 0


def _scope_of(tensor: ir.Value) -> str:
    alloc = producer(tensor, "tirx.alloc")
    return "global" if alloc is None else str(attribute_value(alloc.attributes, "scope", "global"))


class HostValues:
    """Recomputes values of a kernel just before it, where they depend only on the host's."""

    def __init__(self, kernel: ir.OpView) -> None:
        self._kernel = kernel
        self._copies: dict[ir.Value, ir.Value | None] = {}

    def get(self, value: ir.Value, depth: int = 0) -> ir.Value | None:
        if not is_defined_in(value, self._kernel):
            return value
        if value not in self._copies:
            self._copies[value] = self._recompute(value, depth) if depth < _MAX_DEPTH else None
        return self._copies[value]

    def _recompute(self, value: ir.Value, depth: int) -> ir.Value | None:
        if not isinstance(value, ir.OpResult):
            return None
        if name_of(op := value.owner) == "scf.if":
            sides = [terminator(body_of(op, side)).operands[value.result_number] for side in (0, 1)]
            parts = [self.get(part, depth + 1) for part in (op.operands[0], *sides)]
            if any(part is None for part in parts):
                return None
            with ir.InsertionPoint(self._kernel), op.location:
                return emit.value("arith.select", parts, value.type)
        if not is_lanewise(name_of(op)) and not self.is_host_variable(op):
            return None
        operands = [self.get(operand, depth + 1) for operand in op.operands]
        if any(operand is None for operand in operands):
            return None
        copy = op.clone(ip=ir.InsertionPoint(self._kernel))
        for position, operand in enumerate(operands):
            copy.operands[position] = operand
        if can_trap(copy):
            # The kernel may never reach this division, as when its grid is empty.
            with ir.InsertionPoint(copy), copy.location:
                divisor = copy.operands[1]
                copy.operands[1] = emit.select(emit.compare("eq", divisor, 0), 1, divisor)
        return copy.results[value.result_number]

    def is_host_variable(self, op: ir.OpView) -> bool:
        """Whether an op reads a fixed element of a host's local tensor that no thread writes."""
        if name_of(op) != "tirx.load":
            return False
        tensor, *indices = op.operands
        if _scope_of(tensor) != "local" or is_defined_in(tensor, self._kernel):
            return False
        return None not in map(constant_integer, indices) and all(
            name_of(user) == "tirx.load" or self._kernel not in ancestors(user)
            for user in accesses_through_views(tensor)
        )


def pass_variables_by_value(launch: ir.OpView) -> None:
    """Read the host's mutable scalars before the launch, since a device cannot reach them."""
    host = HostValues(launch)
    for load in find(launch, "tirx.load"):
        if host.is_host_variable(load) and (value := host.get(load.result)) is not None:
            replace(load, [value])


def size_tensors_on_host(launch: ir.OpView) -> None:
    host = HostValues(launch)
    for alloc in find(launch, "tirx.alloc"):
        for position, size in enumerate(alloc.operands):
            if (outside := host.get(size)) is None:
                raise CompileError.at(
                    alloc.location, "a kernel's tensor needs a size that is known before it starts"
                )
            alloc.operands[position] = outside


def erase_unused_views(value: ir.Value) -> None:
    for user in dict.fromkeys(users(value)):
        if name_of(user) in VIEWS and user.operands[0] == value:
            erase_unused_views(user.results[0])
            erase_if_unused(user)


def adopt_allocations(launches: Sequence[ir.OpView]) -> None:
    """Give each kernel its own copy of the local and shared tensors that the host declares."""
    captures = [
        (launch, tensor)
        for launch in launches
        for tensor in gather_captures(launch)
        if _scope_of(tensor) != "global"
    ]
    for launch, tensor in captures:
        erase_unused_views(tensor)
        if any(enclosing(user, "gpu.launch") is None for user in users(tensor)):
            culprit = next(user for user in users(tensor) if launch in ancestors(user))
            raise CompileError.at(
                culprit.location,
                f"a kernel cannot share a '{_scope_of(tensor)}' tensor with the host or another "
                "kernel; it can only read the host's local scalars",
            )
        copy = tensor.owner.clone(ip=ir.InsertionPoint.at_block_begin(body_of(launch)))
        rebind(launch, {tensor: copy.result})
        if not users(tensor):
            tensor.owner.erase()
