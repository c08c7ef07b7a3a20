"""Moving what the host can compute out of a kernel."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    constant_integer,
    find,
    is_defined_in,
    name_of,
    terminator,
)
from tirx_lowering.cpu.widening import DIVISIONS, is_lanewise
from tirx_lowering.gpu.effects import accesses_through_views
from tirx_lowering.gpu.positions import scope_of_root
from tirx_lowering.rewriting import replace

_MAX_DEPTH = 64


def can_trap(op: ir.OpView) -> bool:
    return name_of(op) in DIVISIONS and (constant_integer(op.operands[1]) or 0) <= 0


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
        if scope_of_root(tensor) != "local" or is_defined_in(tensor, self._kernel):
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
