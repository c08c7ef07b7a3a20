"""Emitting statements into the function that is being built."""

import contextlib
import contextvars
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Generic, TypeVar

from tirx_mlir.importer.nodes import kind
from tirx_mlir.importer.program import deep_recursion
from tirx_mlir.importer.reader import Item, Program, Reader
from tirx_mlir.importer.variables import Variables
from tirx_mlir.script.expressions import Expr, Var
from tirx_mlir.script.nodes import Node, error, statement, with_callers

_USERS_FRAMES = 5000
_Given = TypeVar("_Given")


class Body(Node, kind="ir.SeqStmt"):
    """Statements that are not run yet. `run` emits them."""

    seq = ()

    def __init__(self, run: Callable[[], object]) -> None:
        super().__init__(run=run)
        self.returns = False
        """Whether every path through them returned."""


EMPTY = Body(lambda: None)


class Procedure(Expr):
    """An expression that takes statements to compute."""

    def run(self) -> Expr:
        """Emit the statements, and give what then holds the value."""
        raise NotImplementedError


class Launches(Node, kind="ir.SeqStmt"):
    """The thread launches in a kernel: all of its body that the importer looks ahead at.

    Only those run so far are known. If one comes after a look, the function is built again.
    """

    def __init__(self, foreseen: "Launches | None") -> None:
        super().__init__(loc=None)
        self.found: list[Node] = []
        self._foreseen = foreseen
        self._first_shown: int | None = None

    @property
    def seq(self) -> list[Node]:
        shown = (self._foreseen or self).found
        if self._first_shown is None:
            self._first_shown = len(shown)
        return shown

    @property
    def has_misled(self) -> bool:
        return self._first_shown not in (None, len(self.found))


@contextlib.contextmanager
def _shallow_recursion() -> Iterator[None]:
    """At the importer's limit, a user's endless recursion through C would overflow the stack."""
    limit, depth = sys.getrecursionlimit(), sum(1 for _ in with_callers(sys._getframe()))
    sys.setrecursionlimit(min(limit, 2 * depth + _USERS_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class Builder(Reader):
    """A reader that is handed statements one by one, by the Python code that makes them."""

    def __init__(self, program: Program, variables: Variables) -> None:
        super().__init__(program, variables)
        self.function: Node
        self.has_returned = False
        """Whether every path to this point has returned."""
        self.kernels: list[Launches] = []
        self.foreseen: Iterator[Launches] = iter(())
        """The `kernels` of an earlier attempt at this function."""
        self._scopes: list[ExitStack] = []

    def statement(self, node: Node) -> None:
        if not isinstance(node, Body):
            with deep_recursion():
                super().statement(node)
            return
        with self._block(), _shallow_recursion():
            node.run()
            node.returns = self.has_returned

    def item(self, node: Node) -> Item:
        if not isinstance(node, Procedure):
            return super().item(node)
        with self.region():
            return super().item(node.run())

    @contextlib.contextmanager
    def _block(self) -> Iterator[None]:
        """At the end, close the frames that were entered without `with`."""
        before, self.has_returned = self.has_returned, False
        with ExitStack() as scope:
            self._scopes.append(scope)
            scope.callback(self._scopes.pop)
            yield
        self.has_returned = before

    @contextlib.contextmanager
    def body(self) -> Iterator[None]:
        """The scope of the statements in a loop or a region."""
        with self.region(), self._block():
            yield

    def enter(self, frame: AbstractContextManager[_Given]) -> _Given:
        """Make the rest of the current block the body of a frame."""
        return self._scopes[-1].enter_context(frame)

    @contextlib.contextmanager
    def opened(
        self, node: Node, open_: Callable[[Reader, Node], AbstractContextManager[_Given]]
    ) -> Iterator[_Given]:
        """Emit a loop or a region around the statements that come meanwhile."""
        if kind(node) == "ir.RegionStmt" or "thread_binding" in node.annotations:
            self._note_launch(node)
        self.forget_values()
        self.open_statements.append(node)
        with self.located(node), open_(self, node) as given, self.body():
            yield given
        self.open_statements.pop()

    def _note_launch(self, node: Node) -> None:
        alone = Node.of(kind(node), **vars(node))
        for outer in self.open_statements:
            if isinstance(inner := getattr(outer, "body", None), Launches):
                inner.found.append(alone)
        self.kernels.append(Launches(next(self.foreseen, None)))
        vars(node)["body"] = self.kernels[-1]


current: contextvars.ContextVar[Builder | None] = contextvars.ContextVar("builder", default=None)


def builder() -> Builder:
    if (found := current.get()) is None:
        raise error("this statement can only run inside a T.function")
    return found


def emit(kind: str, /, **fields: object) -> None:
    builder().statement(statement(kind, **fields))


def bind(value: Expr, name: str = "") -> Var:
    """A variable that holds the value which an expression has now."""
    if str(value.ty) == "void":
        raise error(f"'{name}' is bound to a call that has no result")
    variable = value.ty.variable(name)
    emit("ir.Bind", var=variable, value=value)
    return variable


class Frame(Generic[_Given]):
    """A loop or a region. `with` gives it a body; otherwise its body is the rest of the block."""

    def __init__(self, open_: Callable[[], AbstractContextManager[_Given]]) -> None:
        self._open = open_
        self._entered: list[AbstractContextManager[_Given]] = []

    def __enter__(self) -> _Given:
        self._entered.append(self._open())
        return self._entered[-1].__enter__()

    def __exit__(self, *raised: Any) -> None:
        self._entered.pop().__exit__(*raised)
