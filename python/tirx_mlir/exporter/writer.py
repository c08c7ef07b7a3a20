"""The state of writing one function: from SSA values back to statements and expression trees.

Each computed value keeps a place among the statements. Its expression moves to its user if that is
the only one, stands in the same block, and finds memory unchanged. Otherwise a `Bind` fills the
place.
"""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tvm_tirx import ir as tvm

from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.region_registry import is_region_op
from tirx_dialect.traversal import descendants, find, name_of
from tirx_mlir.exporter import terms
from tirx_mlir.exporter.attributes import given_name
from tirx_mlir.exporter.terms import Term, no_counterpart
from tirx_mlir.importer.nodes import Node, kind

# A longer chain is cut by a `Bind`, for readers and for TVM's recursive passes.
_MAX_DEPTH = 24

Handler = Callable[["Writer", ir.OpView], Any]
Handled = TypeVar("Handled", bound=Handler)

HANDLERS: dict[str, Handler] = {}
ANY_REGION = "<region>"
"""The name of the handler for every region op that has none of its own."""
_DROPPABLE: set[str] = set()
_REPEATABLE: set[str] = set()


def exports(*names: str, pure: bool = False, cheap: bool = False) -> Callable[[Handled], Handled]:
    """Register a handler, which gives the term of the op's one result or else defines its own.

    A `pure` op is left out if nothing needs it. A `cheap` one is also written anew at each use.
    """

    def register(handler: Handled) -> Handled:
        HANDLERS.update(dict.fromkeys(names, handler))
        _DROPPABLE.update(names if pure or cheap else ())
        _REPEATABLE.update(names if cheap else ())
        return handler

    return register


@contextlib.contextmanager
def refusals_located(op: ir.OpView) -> Iterator[None]:
    """Report what TVM's constructors and checks refuse as an error at `op`."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as refusal:
        problem = f"TVM refuses this '{name_of(op)}': {refusal}"
        raise CompileError.at(op.location, problem) from refusal


def _needed_uses(function: ir.OpView) -> collections.Counter[ir.Value]:
    """How often ops that will be written use each value."""
    uses = collections.Counter[ir.Value]()
    for op in reversed(descendants(function)):
        is_in_signature = name_of(op) in ("tirx.symbol", "tirx.expect")
        if not is_in_signature and _is_needed(op, uses):
            uses.update(op.operands)
    return uses


def _is_needed(op: ir.OpView, uses: Mapping[ir.Value, int]) -> bool:
    return name_of(op) not in _DROPPABLE or any(uses.get(result) for result in op.results)


@dataclass
class _Deferred:
    """A value that has a place for its `Bind`, and may not need it."""

    term: Term
    block: list[Node]
    place: int
    depth: int
    read_at: int | None
    """How many effects preceded its loads, if it has any."""


@dataclass
class Callee:
    variable: Node
    parameters: Sequence[Node]
    result: DType | None


@dataclass
class Writer:
    function: ir.OpView
    callees: Mapping[str, Callee | str]
    """Each function of the module, or the C symbol that it stands for."""
    result: DType | None
    others: dict[ir.Value, Any] = field(default_factory=dict)
    """The values that are no expression: tensors, and the fields of structs."""
    exits: dict[ir.OpView, Any] = field(default_factory=dict)
    """How to leave each `tirx.function_body` that TIRx's `return` cannot."""
    effects: int = 0
    """How many statements that may change memory have been written."""

    def __post_init__(self) -> None:
        self.ranges = RangeAnalysis()
        self._uses = _needed_uses(self.function)
        self._terms: dict[ir.Value, Term | _Deferred] = {}
        self._names = collections.Counter[str]()
        self._block: list[Node] = []
        # These describe the expression that the current op is building.
        self._depth, self._reads, self._is_repeated = 0, False, False
        self._has_used_result, self._result_name = False, ""

    @functools.cached_property
    def launch_inputs(self) -> set[ir.Value]:
        """The values that go into the extent of a launch, which must stay one expression."""
        pending = [launch.operands[0] for launch in find(self.function, "tirx.launch_thread")]
        found: set[ir.Value] = set()
        while pending:
            if (value := pending.pop()) not in found and isinstance(value, ir.OpResult):
                found.add(value)
                ops = [value.owner, *descendants(value.owner)]
                pending += [operand for op in ops for operand in op.operands]
        return found

    def fresh_name(self, stem: str) -> str:
        self._names[stem] += 1
        return f"{stem}_{self._names[stem]}"

    def _binding(self, term: Term, name: str = "") -> tuple[Node, Term]:
        name = name or self.fresh_name(_stem(term.node))
        variable = tvm.Var(name, term.node.ty)
        return tvm.Bind(variable, term.node), Term(variable, term.dtype)

    def bound(self, term: Term, name: str = "") -> Term:
        """A term's value at this point, which may be used any number of times."""
        if _is_atom(term):
            return term
        statement, variable = self._binding(term, name)
        self._block.append(statement)
        return variable

    def emit(self, statement: Callable[..., Node], *parts: object) -> None:
        """Add a statement that may change memory, made by its constructor from its parts."""
        self._block.append(statement(*parts, loc=terms.here()))
        self.effects += 1

    def run(self, callee: str | Node, dtype: DType | None, *arguments: Node) -> Term | None:
        """Add a call that may change memory, and give its result."""
        return self.evaluate(terms.call_node(callee, terms.tvm_type(dtype), *arguments), dtype)

    def evaluate(self, call: Node, dtype: DType | None) -> Term | None:
        if dtype is None or not self._has_used_result:
            self.emit(tvm.Evaluate, call)
            return None
        self.effects += 1
        return self.bound(Term(call, dtype), self._result_name)

    def loaded(self, term: Term) -> Term:
        """Note that the expression being built reads memory."""
        self._reads = True
        return term

    def is_used(self, value: ir.Value) -> bool:
        return self._uses[value] > 0

    def define(self, value: ir.Value, term: Term) -> None:
        """Give a value a term that is right wherever the value is in scope."""
        self._terms[value] = term

    def _defer(self, value: ir.Value, term: Term) -> None:
        if _is_atom(term) or self._is_repeated:
            self._terms[value] = term
            return
        read_at = self.effects if self._reads else None
        self._terms[value] = _Deferred(
            term, self._block, len(self._block), self._depth + 1, read_at
        )
        self._block.append(None)

    def term(self, value: ir.Value, *, reused: bool = False) -> Term:
        """A value's term. An integer's may be narrower than its type, and holds the same number.

        `reused` says that the caller writes it several times, or somewhere that is evaluated later.
        """
        if (held := self._terms.get(value)) is None:
            raise no_counterpart(f"this use of a value of type {value.type}")
        if isinstance(held, Term):
            return held
        name = given_name(value)
        is_alone = self._uses[value] == 1 and not (reused or name or self._is_repeated)
        is_near = held.block is self._block and held.read_at in (None, self.effects)
        if is_alone and is_near and held.depth < _MAX_DEPTH:
            self._depth = max(self._depth, held.depth)
            self._reads |= held.read_at is not None
            return held.term
        held.block[held.place], self._terms[value] = self._binding(held.term, name)
        return self.term(value)

    def is_signed(self, *values: ir.Value) -> bool:
        """The signedness that needs the fewest casts: that of the first that is no constant."""
        for value in values:
            held = self._terms.get(value)
            term = held.term if isinstance(held, _Deferred) else held
            if term is not None and term.known is None and term.dtype.is_integer:
                return term.dtype.is_signed or value.type == ir.IndexType.get()
        return True

    def value(self, value: ir.Value, signed: bool | None = None, *, reused: bool = False) -> Term:
        """A value at its type's width. Read as signed, a bool becomes an int8 of 0 or -1."""
        term = self.term(value, reused=reused)
        dtype = terms.dtype_for(
            value.type, signed=self.is_signed(value) if signed is None else signed
        )
        if dtype.is_bool and signed:
            byte = DType("int8", dtype.lanes)
            return terms.binary("sub", terms.constant(byte, 0), terms.cast(term, byte))
        return terms.cast(term, dtype)

    def value_as(self, value: ir.Value, dtype: DType) -> Term:
        """A value as a variable, a parameter or a tensor of `dtype` holds it."""
        term = self.term(value)
        return terms.pointer_to(term) if dtype.is_handle else terms.cast(term, dtype)

    def condition(self, value: ir.Value) -> Node:
        return self.value_as(value, BOOL).node

    @contextlib.contextmanager
    def nested(self) -> Iterator[list[Node]]:
        """Gather the statements of a body. The list is complete once the `with` has ended."""
        outer, self._block = self._block, []
        statements: list[Node] = []
        yield statements
        statements += [statement for statement in self._block if statement is not None]
        self._block = outer

    def write(self, block: ir.Block) -> list[ir.Value]:
        """Write all of a block but its terminator, and give that one's operands."""
        *ops, last = block.operations
        for op in ops:
            if _is_needed(op, self._uses):
                with op.location, refusals_located(op):
                    self._write_op(op)
        self._is_repeated = False
        return list(last.operands)

    def _write_op(self, op: ir.OpView) -> None:
        name = name_of(op)
        handler = HANDLERS.get(name, HANDLERS[ANY_REGION] if is_region_op(name) else None)
        if handler is None:
            raise no_counterpart(f"'{name}'")
        results = list(op.results)
        self._has_used_result = any(map(self.is_used, results))
        self._result_name = given_name(results[0]) if results else ""
        self._depth, self._reads = 0, False
        self._is_repeated = _is_repeatable(op) and not self._is_local(results[0])
        if (term := handler(self, op)) is not None and results:
            self._defer(results[0], term)

    def _is_local(self, result: ir.OpResult) -> bool:
        """Whether a result has one user, in its own block."""
        block = result.owner.operation.block
        return self._uses[result] == 1 and all(
            use.owner.operation.block == block for use in result.uses
        )


def _is_repeatable(op: ir.OpView) -> bool:
    if name_of(op) == "arith.cmpi":
        # TVM's compiler fails on a variable that is bound to one of vectors.
        return isinstance(op.result.type, ir.VectorType)
    return name_of(op) in _REPEATABLE


def _is_atom(term: Term) -> bool:
    return term.known is not None or kind(term.node) in ("ir.Var", "ir.StringImm")


def _stem(node: Node) -> str:
    """What to call a value that the user gave no name: after what computes it."""
    described = kind(node)
    if described == "ir.TensorLoad":
        return f"{node.source.name}_value"
    if described == "ir.Call":
        callee = node.op.name if kind(node.op) == "ir.Op" else node.op.name_hint
        described = str(callee)
    return described.rpartition(".")[2].lower().strip("_")
