"""Whether a function stores only to its own allocations and calls nothing that updates state."""

from dataclasses import dataclass

from tirx_dialect import symbols
from tirx_dialect.analysis.memory import ALLOCATIONS, READERS, VIEWS, root_of, written_by
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import (
    attribute_value,
    body_of,
    descendants,
    name_of,
    producer,
    terminator,
)

# Of these dialects, only the ops that write an operand, and those of `_UPDATES`, have an effect.
_PLAIN_DIALECTS = (
    *("affine", "arith", "builtin", "cf", "func", "index", "linalg", "math", "memref", "scf"),
    *("stir", "tirx", "ub", "vector"),
)
_UPDATES = ("func.call_indirect", "memref.dma_start", "tirx.tile", "vector.print")
_HARMLESS = (
    *READERS,
    *VIEWS,
    *ALLOCATIONS,
    *("gpu.barrier", "gpu.block_dim", "gpu.block_id", "gpu.grid_dim", "gpu.lane_id", "gpu.launch"),
    *("gpu.shuffle", "gpu.terminator", "gpu.thread_id"),
    *("llvm.addrspacecast", "llvm.extractvalue", "llvm.fence", "llvm.insertvalue"),
    *("llvm.intr.assume", "llvm.inttoptr", "llvm.ptrtoint"),
    *("llvm.mlir.addressof", "llvm.mlir.constant", "llvm.mlir.poison", "llvm.mlir.zero"),
)


@dataclass(frozen=True)
class Offence:
    """An op that makes its function impure. `cause` is the offence inside a function it calls."""

    op: ir.OpView
    reason: str
    cause: "Offence | None" = None

    def __str__(self) -> str:
        return f"'{symbols.symbol_name(symbols.function_of(self.op))}' is impure: {self.reason}"

    def as_error(self) -> CompileError:
        notes, inner = [], self.cause
        while inner is not None:
            notes.append((inner.op.location, str(inner)))
            inner = inner.cause
        return CompileError.at(self.op.location, str(self), notes)


def _foreign_root(memory: ir.Value) -> ir.Value | None:
    """What a tensor or pointer may be a view of, other than an allocation of its own function."""
    pending, seen = [memory], set()
    while pending:
        if (root := root_of(pending.pop())) in seen:
            continue
        seen.add(root)
        if choice := producer(root, "arith.select"):
            pending += choice.operands[1:]
        elif branch := producer(root, "scf.if"):
            ends = (terminator(body_of(branch, side)) for side in (0, 1))
            pending += [end.operands[root.result_number] for end in ends]
        elif producer(root, *ALLOCATIONS) is None:
            return root
    return None


def _describe(root: ir.Value) -> str:
    if not isinstance(root, ir.BlockArgument) or name_of(root.owner.owner) != "func.func":
        return "memory that it did not allocate"
    attributes = symbols.argument_attributes(root.owner.owner)[root.arg_number]
    name = attribute_value(attributes, "tirx.name")
    return f"its argument '{name}'" if name else f"its argument {root.arg_number}"


def _own_offence(op: ir.OpView) -> str | None:
    """Why an op is impure, unless it is a `func.call`."""
    name = name_of(op)
    if written := written_by(op):
        root = next(filter(None, map(_foreign_root, written)), None)
        return None if root is None else f"it stores to {_describe(root)}"
    if name == "tirx.call_packed":
        return f"it calls the packed function '{symbols.callee_name(op)}'"
    if name == "llvm.inline_asm" and "has_side_effects" not in op.attributes:
        return None
    is_plain = name.partition(".")[0] in _PLAIN_DIALECTS and name not in _UPDATES
    if is_plain or name in _HARMLESS:
        return None
    return f"'{name}' may update state"


def _is_declared_harmless(op: ir.OpView) -> bool:
    holder = op.operation.parent
    return bool(holder.name == "tirx.call" and holder.attributes["effect"].value != "update_state")


class PurityAnalysis:
    """The first offence of each function of a module. Recursion is no offence in itself."""

    def __init__(self, module: ir.OpView) -> None:
        self._functions = symbols.function_table(module)
        self._suspects = {
            symbols.symbol_name(function): self._suspects_in(function)
            for function in symbols.functions(module)
        }
        self._witnesses: dict[str, Offence] = {}
        while found := {
            name: offence
            for name in self._suspects.keys() - self._witnesses.keys()
            if (offence := self.first_offence(name)) is not None
        }:
            self._witnesses |= found

    def _suspects_in(self, function: ir.OpView) -> list[Offence | ir.OpView]:
        """In order, the offences that are certain and the calls that depend on their callee."""
        suspects: list[Offence | ir.OpView] = []
        for op in descendants(function):
            if _is_declared_harmless(op):
                continue
            if name_of(op) != "func.call":
                if reason := _own_offence(op):
                    suspects.append(Offence(op, reason))
            elif symbols.is_declaration(callee := self._functions[symbols.callee_name(op)]):
                reason = f"it calls '{symbols.linked_name(callee)}', whose effects are unknown"
                suspects.append(Offence(op, reason))
            else:
                suspects.append(op)
        return suspects

    def first_offence(self, name: str) -> Offence | None:
        """None if the function, which must have a body, is pure."""
        for suspect in self._suspects[name]:
            if isinstance(suspect, Offence):
                return suspect
            if (cause := self._witnesses.get(callee := symbols.callee_name(suspect))) is not None:
                return Offence(suspect, f"it calls '{callee}'", cause)
        return None
