"""The state of reading one function: its variables, and the dispatch on node kinds."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_mlir.builder import calls
from tirx_mlir.builder.expressions import Expr
from tirx_mlir.builder.statements import Returns
from tirx_mlir.builder.tensors import Tensor
from tirx_mlir.importer.imported_code import ImportedCode
from tirx_mlir.importer.nodes import (
    Node,
    attributes_of,
    dtype_of,
    identity,
    kind,
    location_of,
    source_of,
)
from tirx_mlir.importer.refusals import REFUSED_NODES, refusal
from tirx_mlir.importer.variables import Item as Item
from tirx_mlir.importer.variables import Variables

MAX_EXPRESSION_DEPTH = 25_000
MAX_REGION_DEPTH = 1000
MAX_LOOP_DEPTH = 100

# TVM's parser gives these statements no location, so one of their parts lends its own.
_LOCATED_BY = {
    "ir.For": ("var", "end", "begin"),
    **dict.fromkeys(("ir.AssertStmt", "ir.If", "ir.While"), ("condition",)),
}

Handler = Callable[["Reader", Node], Item]
Handled = TypeVar("Handled", bound=Handler)

NODE_HANDLERS: dict[str, Handler] = {}


def handles(*kinds: str, table: dict[str, Handler] = NODE_HANDLERS) -> Callable[[Handled], Handled]:
    def register(handler: Handled) -> Handled:
        table.update(dict.fromkeys(kinds, handler))
        return handler

    return register


def _locating_parts(node: Node) -> Iterator[Node]:
    yield node
    yield from (getattr(node, field) for field in _LOCATED_BY.get(kind(node), ()))
    # A loop over a constant `range` has no located part, so its body is the nearest line.
    if kind(node) == "ir.For" and len(node.body.seq):
        yield from _locating_parts(node.body.seq[0])


class Program(Protocol):
    """The module around a function."""

    table: symbols.Symbols
    imported_code: ImportedCode

    def defines(self, name: str) -> bool: ...

    def callee(self, name: str) -> tuple[ir.OpView, Node] | None:
        """The private form of a function of the module, and its TVM node."""


class Reader:
    def __init__(self, program: Program, variables: Variables) -> None:
        self.program, self.variables = program, variables
        self.returns: Returns
        self.loop_depth = 0
        self.discarded = 0
        """The identity of the expression that the current statement evaluates for its effects."""
        self.dltensors: set[Expr] = set()
        """The pointers that are known to be to a `DLTensor`."""
        self.open_statements: list[Node] = []
        """The statement being read, after those around it."""
        self._locations: dict[int, ir.Location | None] = {}
        self._evaluated: dict[int, Item] = {}
        self._depth = self._region_depth = 0

    def located(self, node: Node) -> ir.Location:
        """A node's location, or else that of the node around it."""
        for part in _locating_parts(node):
            if (source := source_of(part)) is not None:
                if (key := identity(source)) not in self._locations:
                    self._locations[key] = location_of(source)
                if (location := self._locations[key]) is not None:
                    return location
        return ir.Location.current

    def bind(
        self, variable: Node, item: Item, role: str = "binding", expression: Node = None
    ) -> None:
        if self.variables.is_bound(variable):
            self.forget_values()
        self.variables.define(variable, item, role, expression)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Drop the variables bound, and the values computed, inside."""
        mark, outer, known = self.variables.mark(), self._evaluated, len(self._evaluated)
        yield
        self.variables.leave(mark)
        while len(outer) > known:
            outer.popitem()
        if self._evaluated is not outer:
            self.forget_values()

    def forget_values(self) -> None:
        """After a side effect, a shared expression must be computed anew."""
        self._evaluated = {}

    def item(self, node: Node) -> Item:
        """Evaluate any expression. A node that several parents share is evaluated once."""
        described = kind(node)
        if described == "ir.Var":
            return self.variables.lookup(node)
        key, evaluated = identity(node), self._evaluated
        if key in evaluated:
            return evaluated[key]
        self._depth += 1
        with self.located(node):
            if self._depth > MAX_EXPRESSION_DEPTH:
                raise UnsupportedError.here(
                    f"expressions nest more than {MAX_EXPRESSION_DEPTH} deep"
                )
            if (handler := NODE_HANDLERS.get(described)) is None:
                raise UnsupportedError.here(refusal(described, REFUSED_NODES.get(described)))
            evaluated[key] = item = handler(self, node)
        self._depth -= 1
        return item

    def value(self, node: Node) -> Expr:
        """Evaluate an expression as a number or a pointer. A tensor gives its data pointer."""
        item = self.item(node)
        if isinstance(item, Expr):
            return item
        if isinstance(item, Tensor | str):
            return calls.string(item) if isinstance(item, str) else item.data()
        raise CompileError.at(
            self.located(node), f"expected a value, got {'a tuple' if item else 'void'}"
        )

    def tensor(self, node: Node) -> Tensor:
        if not isinstance(item := self.item(node), Tensor):
            raise CompileError.here("expected a tensor")
        return item

    def text(self, node: Node) -> str:
        if not isinstance(item := self.item(node), str):
            raise CompileError.here("expected a constant string")
        return item

    def integer(self, node: Node) -> int:
        if kind(node) == "ir.IntImm":
            return int(node.value)
        if (known := self.value(node).known) is None:
            raise CompileError.here("expected a constant integer")
        return known

    def annotations(self, node: Node) -> dict[str, object]:
        """Those of a loop or a block."""
        self.program.imported_code.collect(hints := attributes_of(node.annotations))
        return hints

    def dtype(self, node: Node) -> DType:
        """The dtype of an expression that must have one."""
        if (dtype := dtype_of(node.ty)) is None:
            raise CompileError.here("expected an expression of a number or pointer type")
        return dtype

    @contextlib.contextmanager
    def region(self) -> Iterator[None]:
        """The scope of a branch, or of the body of a statement."""
        self._region_depth += 1
        if self._region_depth > MAX_REGION_DEPTH:
            raise UnsupportedError.here(
                f"branches and bodies nest more than {MAX_REGION_DEPTH} deep"
            )
        with self.scope():
            yield
        self._region_depth -= 1

    def block(self, node: Node) -> None:
        """Emit a statement as a scope of its own."""
        with self.region():
            self.statement(node)

    def statement(self, node: Node) -> None:
        self.forget_values()
        self.discarded = 0
        self.open_statements.append(node)
        self.item(node)
        self.open_statements.pop()
