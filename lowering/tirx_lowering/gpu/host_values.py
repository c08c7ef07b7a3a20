"""Moving what the host can compute out of a kernel, and what only the kernel uses into it."""

from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import STORES
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    find,
    is_defined_in,
    name_of,
    producer,
    users,
)
from tirx_lowering.cpu.outlining import gather_captures

_MAX_DEPTH = 64


def is_arithmetic(op: ir.OpView) -> bool:
    name = name_of(op)
    return name.startswith(("arith.", "math.")) or name in ("tirx.floormod", "tirx.math")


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
        if not is_arithmetic(op := value.owner) and not self.is_host_variable(op):
            return None
        operands = [self.get(operand, depth + 1) for operand in op.operands]
        if any(operand is None for operand in operands):
            return None
        copy = op.clone(ip=ir.InsertionPoint(self._kernel))
        for position, operand in enumerate(operands):
            copy.operands[position] = operand
        return copy.results[value.result_number]

    def is_host_variable(self, op: ir.OpView) -> bool:
        """Whether an op reads a mutable scalar of the host that the kernel leaves alone."""
        if name_of(op) != "tirx.load" or producer(tensor := op.operands[0], "tirx.alloc") is None:
            return False
        if is_defined_in(tensor, self._kernel) or tensor.type.shape != [1]:
            return False
        inside = [self._kernel in ancestors(user) for user in users(tensor)]
        names = [name_of(user) for user in users(tensor)]
        is_set_by_host = any(
            not i and name in STORES for i, name in zip(inside, names, strict=True)
        )
        is_only_read = all(
            name == "tirx.load" or (not i and name in STORES)
            for i, name in zip(inside, names, strict=True)
        )
        return is_set_by_host and is_only_read


def pass_variables_by_value(launch: ir.OpView) -> None:
    """Read the host's mutable scalars before the launch, since a device cannot reach them."""
    host = HostValues(launch)
    for load in find(launch, "tirx.load"):
        if host.is_host_variable(load) and (value := host.get(load.result)) is not None:
            load.result.replace_all_uses_with(value)
            load.erase()


def _erase_unused_views(value: ir.Value) -> None:
    for user in dict.fromkeys(users(value)):
        if name_of(user) in VIEWS and user.operands[0] == value:
            _erase_unused_views(user.results[0])
            if not any(users(result) for result in user.results):
                user.erase()


def adopt_allocations(launch: ir.OpView) -> None:
    """Move in the local and shared tensors declared outside a kernel and used only by it."""
    for captured in gather_captures(launch):
        alloc = producer(captured, "tirx.alloc")
        if alloc is None or attribute_value(alloc.attributes, "scope", "global") == "global":
            continue
        _erase_unused_views(captured)
        if all(launch in ancestors(user) for user in users(captured)):
            alloc.move_before(body_of(launch).operations[0])
