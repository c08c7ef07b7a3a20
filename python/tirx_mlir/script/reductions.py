"""Iteration variables, and reducing an expression over them."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tirx_dialect.stir import AXIS_KINDS
from tirx_mlir.script import folding, statements
from tirx_mlir.script.building import Body, Procedure, bind, builder, emit
from tirx_mlir.script.expressions import (
    Expr,
    Operand,
    Tuple,
    Var,
    as_expr,
    binary,
    const,
    dtype_of,
    promoted,
)
from tirx_mlir.script.layouts import as_tuple
from tirx_mlir.script.nodes import Node, error
from tirx_mlir.script.python_values import parsed_dtype
from tirx_mlir.script.tensors import Element, local_scalar

Domain = Operand | tuple[Operand, Operand]
_LOOP_KINDS = {"thread": "parallel", **{k: k for k in ("parallel", "vectorized", "unrolled")}}


class IterVar(Var):
    """A variable that runs over `(begin, end)`, or from zero to an end.

    `kind` is `spatial`, `reduce`, `parallel`, `vectorized` or `unrolled`; or `thread`, with a
    `thread_tag` such as `threadIdx.x`.
    """

    def __init__(
        self, dom: Domain, name: str = "", kind: str = "spatial", thread_tag: str = ""
    ) -> None:
        begin, end = promoted(*(dom if isinstance(dom, tuple | list) else (0, dom)))
        if not dtype_of(begin).is_integer or dtype_of(begin).lanes > 1:
            raise error(f"an iteration variable is a scalar integer, not {begin.ty}")
        if kind not in AXIS_KINDS:
            raise error(f"the kind of an iteration variable is one of {', '.join(AXIS_KINDS)}")
        if kind == "thread" and not thread_tag:
            raise error("a thread variable needs a thread_tag")
        super().__init__(name, begin.ty)
        self.begin, self.end, self.kind, self.thread_tag = begin, end, kind, thread_tag

    @property
    def var(self) -> "IterVar":
        return self

    @property
    def dom(self) -> tuple[Expr, Expr]:
        return self.begin, self.end

    @property
    def extent(self) -> Expr:
        return self.end - self.begin

    def loop(self) -> Node:
        """A new loop over the domain, with a variable of its own."""
        kind = _LOOP_KINDS.get("thread" if self.thread_tag else self.kind, "serial")
        hints = {"thread_binding": self.thread_tag} if self.thread_tag else None
        return statements.loop(kind, (self.begin, self.end, 1), annotations=hints)

    def follow(self, variable: Var) -> None:
        """Have a loop variable's value until the block ends, whatever it had around that."""
        builder().bind(self, builder().value(variable), "axis")


def reduce_axis(dom: Domain, name: str = "") -> IterVar:
    return IterVar(dom, name, "reduce")


def thread_axis(dom: Domain, tag: str, name: str = "") -> IterVar:
    return IterVar(dom, name, "thread", tag)


def _values(given: object, count: int, what: str) -> list[Expr]:
    values = [as_expr(value) for value in as_tuple(given)]
    if len(values) != count:
        raise error(f"the reduction has {count} values, but {len(values)} {what}")
    return values


class Reduction(Procedure):
    """The tuple of the results of `reduce`."""

    def __init__(
        self,
        reducer: "CommReducer",
        values: Sequence[Expr],
        axes: Sequence[IterVar],
        where: Operand | None,
        init: object,
    ) -> None:
        super().__init__(Tuple(*values))
        self.reducer, self.values, self.axes, self.where = reducer, values, axes, where
        first = reducer.fidentity(*(value.dtype for value in values)) if init is None else init
        self.first = _values(first, len(values), "first ones")

    def start(self, totals: Sequence[Element]) -> None:
        for total, first in zip(totals, self.first, strict=True):
            total.store(first)

    def step(self, totals: Sequence[Element]) -> None:
        def combine() -> None:
            sides = (totals[0], self.values[0]) if len(totals) == 1 else (totals, self.values)
            results = _values(self.reducer.fcombine(*sides), len(totals), "combined ones")
            # Each result may depend on every total, so none is stored before all are computed.
            results = results if len(totals) == 1 else [bind(result) for result in results]
            for total, result in zip(totals, results, strict=True):
                total.store(result)

        if self.where is None:
            combine()
        else:
            emit("ir.If", condition=as_expr(self.where), then_case=Body(combine), else_case=None)

    def run(self) -> Expr:
        """The totals are this thread's own, so it takes every step, whatever an axis's tag."""
        totals = [local_scalar(value.ty) for value in self.values]
        self.start(totals)
        with contextlib.ExitStack() as nest:
            for axis in self.axes:
                axis.follow(nest.enter_context(statements.serial(*axis.dom)))
            self.step(totals)
        return as_expr(totals)


class CommReducer:
    """`fcombine(a, b)` must not depend on order, and `fidentity(*dtypes)` must leave it unchanged.

    With several values, `a` and `b` are sequences, and both functions give tuples.
    """

    def __init__(
        self, fcombine: Callable[[Any, Any], Any], fidentity: Callable[..., Any], name: str = ""
    ) -> None:
        self.fcombine, self.fidentity, self.name = fcombine, fidentity, name

    def __call__(
        self,
        value: Operand | Sequence[Operand],
        axis: IterVar | Sequence[IterVar],
        where: Operand | None = None,
        init: Operand | Sequence[Operand] | None = None,
    ) -> Any:
        return reduce(self, value, axis, where, init)


def reduce(
    reducer: CommReducer,
    value: Operand | Sequence[Operand],
    axis: IterVar | Sequence[IterVar],
    where: Operand | None = None,
    init: Operand | Sequence[Operand] | None = None,
) -> Any:
    """Combine a value, or a tuple of them, over all steps of the axes at which `where` holds.

    It starts from `init`, or else from the reducer's identity.
    """
    axes, values = as_tuple(axis), [as_expr(each) for each in as_tuple(value)]
    if not all(isinstance(each, IterVar) and each.kind == "reduce" for each in axes):
        raise error("a reduction runs over variables from T.reduce_axis")
    whole = Reduction(reducer, values, axes, where, init)
    results = tuple(
        Expr.of("ir.TupleGetItem", ty=each.ty, tuple_value=whole, index=index)
        for index, each in enumerate(values)
    )
    return results if isinstance(value, Sequence) else results[0]


def _extreme(position: int, dtype: str) -> Expr:
    """The least or the greatest value, which is infinite if the dtype has infinities."""
    parsed = parsed_dtype(dtype)
    limit = folding.limits(parsed)[position]
    return const(limit * math.inf if parsed.is_float and parsed.bits > 8 else limit, parsed)


class Extremum:
    """`T.max(a, b)` of two values, or `T.max(value, axis=k)` as a reduction."""

    def __init__(self, name: str) -> None:
        identity = functools.partial(_extreme, name == "Min")
        self._reducer = CommReducer(functools.partial(binary, name), identity)

    def __call__(self, a: Operand, b: Operand | None = None, **reduction: Any) -> Expr:
        if (b is None) != ("axis" in reduction):
            raise error("expected two values, or one value and axis=...")
        result: Expr = self._reducer(a, **reduction) if reduction else self._reducer.fcombine(a, b)
        return result


minimum, maximum = Extremum("Min"), Extremum("Max")
total = CommReducer(functools.partial(binary, "Add"), functools.partial(const, 0), "sum")
