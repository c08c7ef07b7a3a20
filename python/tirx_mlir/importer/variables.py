"""Which variables are in scope, and the rules on defining them that SSA form cannot express."""

from dataclasses import dataclass

from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_mlir.builder.expressions import Expr
from tirx_mlir.builder.tensors import Tensor
from tirx_mlir.importer.nodes import Node, identity, kind

Item = Expr | Tensor | str | tuple["Item", ...] | None
"""What an expression can stand for. None is the result of a void call."""


@dataclass(frozen=True)
class Definition:
    location: ir.Location
    role: str
    """`parameter`, `loop`, `binding`, or `axis`, which may be defined again in its own scope."""
    function: str
    expression: int | None = None
    """The `Let` or lambda that defines it. Being shared, one may be evaluated several times."""


def _is_tensor(variable: Node) -> bool:
    return kind(variable.ty) in ("tirx.TensorType", "tirx.BufferType")


def _described(variable: Node) -> str:
    what = "tensor" if _is_tensor(variable) else "variable"
    return f"the {what} '{variable.name}'" if variable.name else f"an unnamed {what}"


def _defined_twice(variable: Node, how: str, earlier: Definition) -> CompileError:
    note = earlier.location, "its earlier definition is here"
    return CompileError.here(f"{_described(variable)} is defined again {how}", [note])


class Variables:
    """The variables of one function.

    TVM's compiler takes some second definitions that its well-formedness check does not. Those are
    refused only if `whole_program` is given, where the definitions of all functions then gather.
    """

    def __init__(self, function: str, whole_program: dict[int, Definition] | None = None) -> None:
        self._function, self._whole_program = function, whole_program
        self._items: dict[int, Item] = {}
        self._definitions: dict[int, Definition] = {}
        self._undo: list[tuple[int, Item, Definition | None]] = []

    def is_bound(self, variable: Node) -> bool:
        return self._items.get(identity(variable)) is not None

    def lookup(self, variable: Node) -> Item:
        if (item := self._items.get(key := identity(variable))) is not None:
            return item
        verb = "declared" if _is_tensor(variable) else "defined"
        if (ended := self._definitions.get(key)) is None:
            raise CompileError.here(f"{_described(variable)} is not {verb}")
        note = ended.location, f"it was {verb} here"
        raise CompileError.here(f"{_described(variable)} is used after its scope ended", [note])

    def define(self, variable: Node, item: Item, role: str, expression: Node = None) -> None:
        """Bind a variable, which is defined at the current location, until its scope ends."""
        key, definer = identity(variable), None if expression is None else identity(expression)
        new = Definition(ir.Location.current, role, self._function, definer)
        if (earlier := self._definitions.get(key)) is not None:
            self._check_again(variable, earlier, new)
        if self._whole_program is not None:
            first = self._whole_program.setdefault(key, new)
            if first.function != self._function:
                raise _defined_twice(variable, f"after '{first.function}' defined it", first)
        self._definitions[key] = new
        self._undo.append((key, self._items.get(key), earlier))
        self._items[key] = item

    def _check_again(self, variable: Node, earlier: Definition, new: Definition) -> None:
        is_strict = self._whole_program is not None
        if self.is_bound(variable):
            may_be_hidden = earlier.role == "parameter" or new.role == "axis"
            if is_strict or (kind(variable.ty) == "ir.PrimType" and not may_be_hidden):
                raise _defined_twice(variable, "inside its own scope", earlier)
        elif (is_strict or earlier.role == new.role == "loop") and (
            new.expression is None or new.expression != earlier.expression
        ):
            raise _defined_twice(variable, "after its scope ended", earlier)

    def mark(self) -> int:
        return len(self._undo)

    def leave(self, mark: int) -> None:
        """End the scope of every variable defined since `mark`."""
        while len(self._undo) > mark:
            key, shadowed, definition = self._undo.pop()
            self._items[key] = shadowed
            if shadowed is not None and definition is not None:
                self._definitions[key] = definition
