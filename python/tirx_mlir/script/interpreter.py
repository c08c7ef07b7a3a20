"""Running the statements of a script function, each of which emits its ops at once."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tirx_mlir.script import evaluation, statements, tensors
from tirx_mlir.script.building import Body, Frame, bind, builder, emit
from tirx_mlir.script.expressions import (
    ArrayAnnotation,
    Constant,
    Expr,
    PrimType,
    Var,
    as_expr,
    variable,
)
from tirx_mlir.script.nodes import Node, error, running
from tirx_mlir.script.pitfalls import warn_of_lost_assignments
from tirx_mlir.script.python_values import plain_number
from tirx_mlir.script.reductions import IterVar
from tirx_mlir.script.source_text import Definition
from tirx_mlir.script.statements import LetAnnotation, Loops
from tirx_mlir.script.tensors import Element, TensorVar

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_PLAIN_PYTHON = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Raise)


def _is_constexpr(test: ast.expr) -> bool:
    callee = getattr(test, "func", None)
    return getattr(callee, "attr", getattr(callee, "id", None)) == "constexpr"


def _is_value(held: object) -> bool:
    return plain_number(held) is not None or (
        isinstance(held, Expr) and not isinstance(held, TensorVar)
    )


class Interpreter:
    """One run of a function's body, or of a macro's, which is then expanded at `call_site`."""

    def __init__(
        self,
        definition: Definition,
        namespace: evaluation.Namespace,
        call_site: Node | None = None,
        *,
        is_inline: bool = False,
    ) -> None:
        self._definition, self._namespace = definition, namespace | evaluation.HELPERS
        self._call_site, self._is_inline = call_site, is_inline
        self._mutable: set[tuple[str, int]] = set()
        """The names that an assignment stores through, each with the storage that it stood for."""
        self._shadowed: list[dict[str, object]] = []
        """For each open branch, what the names that it has assigned were before."""
        self._assigned: list[dict[str, ast.stmt | None]] = []
        """For each open run-time block, its bindings, with the statement of each that hides one."""
        self._statement: ast.stmt = definition.node
        self._first_serial = 0
        self._result: list[object] = []

    def run(self) -> Any:
        """The value that an inline function returns."""
        self._statements(self._definition.node.body)
        return self._result[0] if self._result else None

    def _statements(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if self._result:
                break
            span = self._definition.span(node)
            self._statement, self._first_serial = node, span.serial
            with running(span, self._call_site):
                if isinstance(node, _PLAIN_PYTHON):
                    evaluation.execute(node, self._definition.file, self._namespace)
                elif (run := getattr(self, f"_{type(node).__name__.lower()}", None)) is None:
                    raise error("this kind of statement cannot be used in a script function")
                else:
                    run(node)

    def _value(self, node: ast.expr) -> Any:
        return evaluation.evaluate(node, self._definition.file, self._namespace)

    def _pass(self, _node: ast.stmt) -> None:
        pass

    _global = _pass

    def _nonlocal(self, node: ast.Nonlocal) -> None:
        for name in node.names:
            self.give_name(name, self._namespace.get(name), is_mutable=True)

    def _expr(self, node: ast.Expr) -> None:
        self._discard(self._value(node.value))

    def _discard(self, value: object) -> None:
        if isinstance(value, Frame):
            builder().enter(value)
        elif isinstance(value, list | tuple):
            for part in value:
                self._discard(part)
        elif isinstance(value, Expr) and not isinstance(value, Var | Element):
            statements.evaluate(value)

    def give_name(self, name: str, value: object, *, is_mutable: bool = False) -> None:
        if self._shadowed and name in self._namespace:
            self._shadowed[-1].setdefault(name, self._namespace[name])
        self._namespace[name] = value
        if is_mutable and isinstance(value, Element | TensorVar):
            self._mutable.add((name, value.serial))

    def _storage(self, name: str) -> Expr | None:
        held = self._namespace.get(name)
        if not isinstance(held, Expr) or (name, held.serial) not in self._mutable:
            return None
        tensor = held.source if isinstance(held, Element) else held
        return held if builder().variables.is_bound(tensor) else None

    def _declares(self, value: object) -> bool:
        """Whether a value is storage to name: a tensor, or a scalar from this very statement."""
        if isinstance(value, Element):
            return value.is_new_scalar and value.serial > self._first_serial
        return isinstance(value, TensorVar)

    def _assign_name(self, name: str, value: Any) -> None:
        if isinstance(value, Frame):
            self._name_parameter(name, builder().enter(value))
        elif self._declares(value):
            value.is_new_scalar = False
            getattr(value, "source", value).rename(name)
            self.give_name(name, value, is_mutable=True)
        elif not _is_value(value):
            self.give_name(name, value)
        elif (storage := self._storage(name)) is not None:
            tensors.assign(storage, value)
        else:
            if self._assigned:
                held = self._namespace.get(name)
                hides = isinstance(held, Var) and builder().variables.is_bound(held)
                self._assigned[-1].setdefault(name, self._statement if hides else None)
            self.give_name(name, value if isinstance(value, Var) else bind(as_expr(value), name))

    def _name_parameter(self, name: str, value: object) -> None:
        if isinstance(value, Var) and not value.name:
            value.name = name
        self.give_name(name, value)

    def _assign_to(self, target: ast.expr, value: Any, name: Callable[[str, Any], None]) -> None:
        if isinstance(target, ast.Name):
            name(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            parts = builder().enter(value) if isinstance(value, Frame) else value
            for inner, part in _unpacked(target.elts, list(parts)):
                self._assign_to(inner, part, name)
        else:
            self._place(target)[1](value)

    def _place(self, target: ast.expr) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        """How to read and how to write a subscript or an attribute."""
        assert isinstance(target, ast.Subscript | ast.Attribute)
        owner = self._value(target.value)
        if isinstance(target, ast.Subscript):
            key = self._value(target.slice)
            return lambda: owner[key], lambda value: operator.setitem(owner, key, value)

        def write(value: object) -> None:
            held = getattr(owner, target.attr, None)
            if tensors.is_scalar_storage(held) and _is_value(value) and not self._declares(value):
                tensors.assign(held, value)  # type: ignore[arg-type]
            else:
                setattr(owner, target.attr, value)

        return lambda: getattr(owner, target.attr), write

    def _stores(self, target: ast.expr) -> bool:
        if isinstance(target, ast.Name):
            return self._storage(target.id) is not None
        return any(map(self._stores, getattr(target, "elts", ()))) or isinstance(
            target, ast.Subscript | ast.Attribute
        )

    def _snapshot(self, value: Any) -> Any:
        """The values as they are before any of them is stored, so that `a, b = b, a` swaps."""
        if isinstance(value, tuple | list):
            return [self._snapshot(part) for part in value]
        is_pending = isinstance(value, Expr) and not isinstance(value, Var | Constant)
        return bind(value) if is_pending and not self._declares(value) else value

    def _assign(self, node: ast.Assign) -> None:
        value = self._value(node.value)
        is_several = len(node.targets) > 1 or isinstance(node.targets[0], ast.Tuple | ast.List)
        if is_several and any(map(self._stores, node.targets)):
            value = self._snapshot(value)
        for target in node.targets:
            self._assign_to(target, value, self._assign_name)

    def _augassign(self, node: ast.AugAssign) -> None:
        apply = _OPERATORS[type(node.op)]
        if isinstance(node.target, ast.Name):
            old = self._value(ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target))
            self._assign_name(node.target.id, apply(old, self._value(node.value)))
        else:
            read, write = self._place(node.target)
            write(apply(read(), self._value(node.value)))

    def _annassign(self, node: ast.AnnAssign) -> None:
        if not isinstance(node.target, ast.Name):
            raise error("only a name can be annotated")
        name, annotation = node.target.id, self._value(node.annotation)
        value = None if node.value is None else self._value(node.value)
        if isinstance(value, Frame) or self._declares(value):
            self._assign_name(name, value)
        elif isinstance(annotation, ArrayAnnotation):
            if value is not None:
                raise error("a local tensor cannot be given a first value")
            self._assign_name(name, tensors.Allocator("local")(annotation.shape, annotation.dtype))
        elif isinstance(annotation, PrimType):
            self._assign_name(name, tensors.local_scalar(annotation, value, name=name))
        elif value is None:
            raise error(f"'{name}' cannot be assigned later, so it needs a value")
        else:
            ty = annotation.ty if isinstance(annotation, LetAnnotation) else annotation
            named = variable(name, as_expr(value) if ty is None else ty)
            statements.bind_variable(named, value)
            self.give_name(name, named)

    def _run_time_block(self, body: Sequence[ast.stmt]) -> None:
        self._assigned.append({})
        self._statements(body)
        hiding = {name: node for name, node in self._assigned.pop().items() if node}
        warn_of_lost_assignments(self._definition, body, hiding)

    def _branch(self, body: Sequence[ast.stmt], *, at_run_time: bool = True) -> Body:
        def run() -> None:
            self._shadowed.append({})
            (self._run_time_block if at_run_time else self._statements)(body)
            shadowed = self._shadowed.pop()
            # As in TVM, a function's branch has names of its own, and an inline's has not.
            self._namespace.update({} if self._is_inline else shadowed)

        return Body(run)

    def _if(self, node: ast.If) -> None:
        test, building = self._value(node.test), builder()
        if isinstance(test, Expr):
            cases = self._branch(node.body), self._branch(node.orelse)
            otherwise = cases[1] if node.orelse else None
            emit("ir.If", condition=test, then_case=cases[0], else_case=otherwise)
            building.has_returned |= all(case.returns for case in cases)
        elif _is_constexpr(node.test):
            self._statements(node.body if test else node.orelse)
        else:
            case = self._branch(node.body if test else node.orelse, at_run_time=False)
            building.block(case)
            building.has_returned |= case.returns

    def _loop_body(self, node: ast.For | ast.While) -> None:
        if node.orelse:
            raise error("a loop cannot have an `else`")
        self._run_time_block(node.body)

    def _for(self, node: ast.For) -> None:
        domain = evaluation.evaluate_loops(node.iter, self._definition.file, self._namespace)
        loops = _loops_over(domain)
        variables = [loop.var for loop in loops.loops]
        is_alone = len(variables) == 1 and isinstance(node.target, ast.Name)
        self._assign_to(node.target, variables[0] if is_alone else variables, self._name_parameter)
        with loops:
            if isinstance(domain, IterVar):
                domain.follow(variables[0])
            self._loop_body(node)

    def _while(self, node: ast.While) -> None:
        test = as_expr(self._value(node.test))
        emit("ir.While", condition=test, body=Body(lambda: self._loop_body(node)))

    def _with(self, node: ast.With, position: int = 0) -> None:
        if position == len(node.items):
            self._statements(node.body)
            return
        item = node.items[position]
        with self._value(item.context_expr) as given:
            if item.optional_vars is not None:
                self._assign_to(item.optional_vars, given, self._name_parameter)
            self._with(node, position + 1)

    def _break(self, _node: ast.Break) -> None:
        statements.break_()

    def _continue(self, _node: ast.Continue) -> None:
        statements.continue_()

    def _assert(self, node: ast.Assert) -> None:
        statements.assert_(self._value(node.test), self._value(node.msg) if node.msg else "")

    def _return(self, node: ast.Return) -> None:
        value = None if node.value is None else self._value(node.value)
        if not self._is_inline:
            statements.return_(value)
        elif self._assigned:
            raise error("an inline function cannot return from a loop or from a run-time branch")
        else:
            self._result.append(value)


def _loops_over(domain: object) -> Loops:
    if isinstance(domain, range):
        return statements.serial(domain.start, domain.stop, domain.step)
    if isinstance(domain, IterVar):
        return Loops([domain.loop()])
    if not isinstance(domain, Loops):
        raise error("a loop runs over range(...), T.serial, T.grid or the like")
    return domain


def _unpacked(targets: list[ast.expr], parts: list[Any]) -> list[tuple[ast.expr, Any]]:
    for at, target in enumerate(targets):
        if isinstance(target, ast.Starred) and (count := len(parts) - len(targets) + 1) >= 0:
            parts[at : at + count] = [parts[at : at + count]]
            targets = [*targets[:at], target.value, *targets[at + 1 :]]
    if len(parts) != len(targets):
        raise error(f"there are {len(parts)} values for {len(targets)} names")
    return list(zip(targets, parts, strict=True))
