"""Tensors that a formula defines, element by element. Each becomes a `stir` block in its loops."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tirx_dialect.stir import AXIS_KINDS
from tirx_mlir.importer.nodes import identity
from tirx_mlir.script.building import Body, builder, current, emit
from tirx_mlir.script.expressions import Expr, PrimType, Var, as_expr, const, known
from tirx_mlir.script.layouts import as_tuple
from tirx_mlir.script.nodes import Node, error, here, running
from tirx_mlir.script.operators import call
from tirx_mlir.script.programs import Function
from tirx_mlir.script.reductions import IterVar, Reduction
from tirx_mlir.script.signatures import Signature
from tirx_mlir.script.statements import Loops, bind_variable
from tirx_mlir.script.tensors import Element, Shape, Tensor, TensorVar


def _parts(*roots: object) -> Iterator[Node]:
    """The expressions and stages that these are made of, each once."""
    seen, pending = set[int](), list(roots)
    while pending:
        held = pending.pop()
        if isinstance(held, list | tuple):
            pending += held
        elif isinstance(held, Expr | Stage) and held.serial not in seen:
            seen.add(held.serial)
            pending += vars(held).values()
            yield held


def _block(
    name: str,
    steps: Sequence[tuple[IterVar, Expr]],
    body: Callable[[], None],
    init: Callable[[], None] | None = None,
    allocated: Sequence[TensorVar] = (),
) -> None:
    """`steps` gives each axis of the block its value."""
    axes = [
        Node(
            var=axis,
            iter_type=AXIS_KINDS.index(axis.kind),
            dom=Node(min=axis.begin, extent=axis.extent),
        )
        for axis, _ in steps
    ]
    unused = dict.fromkeys(("match_buffers", "reads", "writes"), ())
    emit(
        "s_tir.SBlockRealize",
        block=Node(name_hint=name, iter_vars=axes, annotations={}, **unused),
        iter_values=[value for _, value in steps],
        predicate=const(True),
        allocated=allocated,
        init=None if init is None else Body(init),
        body=Body(body),
    )


def _loops_over(axes: Sequence[IterVar]) -> tuple[Loops, list[tuple[IterVar, Expr]]]:
    loops = [axis.loop() for axis in axes]
    for axis, loop in zip(axes, loops, strict=True):
        loop.var.name = axis.name
    return Loops(loops), [(axis, loop.var) for axis, loop in zip(axes, loops, strict=True)]


class Stage(Node):
    """The formula of one or more tensors of one shape."""

    def __init__(
        self,
        name: str,
        axes: Sequence[IterVar],
        values: Sequence[object],
        results: Sequence[TensorVar] | None = None,
    ) -> None:
        super().__init__(loc=here())
        self.name, self.axes, self.values = name, axes, [as_expr(value) for value in values]
        self.results = self._new_tensors() if results is None else results
        if len(self.results) != len(values):
            raise error(f"the formula has {len(values)} values, and `out` must have as many")

    def _new_tensors(self) -> list[TensorVar]:
        shape, is_one = [axis.end for axis in self.axes], len(self.values) == 1
        return [
            Tensor(shape, value.ty).variable(self.name if is_one else f"{self.name}_{position}")
            for position, value in enumerate(self.values)
        ]

    @property
    def _reduction(self) -> Reduction | None:
        """The reduction whose results are all of the formula, if its axes can be the block's."""
        whole = getattr(self.values[0], "tuple_value", None)
        if not isinstance(whole, Reduction) or len(whole.values) != len(self.values):
            return None
        is_all = all(
            getattr(value, "tuple_value", None) is whole and value.index == position
            for position, value in enumerate(self.values)
        )
        bounds = _parts(*(axis.dom for axis in whole.axes))
        is_box = not any(isinstance(part, IterVar | Element) for part in bounds)
        return whole if is_all and is_box else None

    def reads_what_it_overwrites(self) -> bool:
        """Whether the formula may read an element of a result after that was written."""
        results, own = {each.serial for each in self.results}, [each.serial for each in self.axes]
        is_elementwise = self._reduction is None and len(results) == 1
        return any(
            not is_elementwise or [index.serial for index in part.indices] != own
            for part in _parts(self.values)
            if isinstance(part, Element) and part.source.serial in results
        )

    def allocate_and_emit(self) -> None:
        for result in self.results:
            bind_variable(result, call("tirx.alloc_tensor", [], result.ty))
        self.emit()

    def emit(self) -> None:
        places = [result[self.axes] for result in self.results]
        loops, steps = _loops_over(self.axes)

        def store() -> None:
            for place, value in zip(places, self.values, strict=True):
                place.store(value)

        with loops:
            if (reduction := self._reduction) is None:
                _block(self.name, steps, store)
                return
            start = functools.partial(reduction.start, places)
            # A block's own init would never run for an empty domain.
            may_be_empty = any((known(axis.extent) or 0) < 1 for axis in reduction.axes)
            if may_be_empty:
                _block(f"{self.name}_init", steps, start)
            inner, more = _loops_over(reduction.axes)
            with inner:
                step = functools.partial(reduction.step, places)
                _block(self.name, steps + more, step, None if may_be_empty else start)


def placeholder(shape: Shape, dtype: object = "float32", name: str = "placeholder") -> TensorVar:
    """An input of `create_function`."""
    return Tensor(shape, dtype).variable(name)


def _axes(shape: Shape, formula: Callable[..., Any]) -> list[IterVar]:
    """A variable for each dimension, named after the formula's parameter."""
    axes = [size if isinstance(size, IterVar) else IterVar(size) for size in as_tuple(shape)]
    if any(axis.kind == "reduce" for axis in axes):
        raise error("a reduction's axis cannot be a dimension of its result")
    try:
        named = inspect.signature(formula).bind(*axes).arguments
    except TypeError:
        raise error(f"the formula must take {len(axes)} indices, one for each dimension") from None
    for label, axis in named.items():
        if isinstance(axis, IterVar):
            axis.name = axis.name or label
    return axes


def compute(
    shape: Shape,
    fcompute: Callable[..., Any],
    name: str = "compute",
    *,
    out: TensorVar | Sequence[TensorVar] | None = None,
) -> Any:
    """The tensor whose element at some indices is `fcompute(*indices)`, or a tuple of such tensors.

    An `IterVar` in `shape` says how its loop runs. In a script function it is computed at once,
    into `out` if that is given. Anywhere else it waits for `create_function`.
    """
    axes = _axes(shape, fcompute)
    formula = fcompute(*axes)
    stage = Stage(name, axes, as_tuple(formula), None if out is None else as_tuple(out))
    if current.get() is None and out is None:
        for result in stage.results:
            vars(result)["stage"] = stage
    elif builder().loop_depth:
        raise error("T.compute cannot stand in a loop; make the loop one of its dimensions")
    elif out is None:
        stage.allocate_and_emit()
    elif stage.reads_what_it_overwrites():
        (draft := Stage(name, axes, stage.values)).allocate_and_emit()
        Stage(f"{name}_copy", axes, [each[axes] for each in draft.results], stage.results).emit()
    else:
        stage.emit()
    return tuple(stage.results) if isinstance(formula, Sequence) else stage.results[0]


def create_function(parameters: Sequence[Var], name: str = "main") -> Function:
    """A function of placeholders, scalars and computed tensors, which fills the computed ones."""
    if not all(isinstance(parameter, Var) for parameter in parameters):
        raise error("a parameter is a placeholder, a computed tensor or a T.dynamic variable")
    # A stage was made after those that it reads.
    found = (part for part in _parts(*parameters) if isinstance(part, Stage))
    stages, given = sorted(found, key=identity), {parameter.serial for parameter in parameters}
    inner = [result for stage in stages for result in stage.results if result.serial not in given]

    def emit_stages() -> None:
        for stage in stages:
            with running(stage.loc, None):
                stage.emit()

    def run(function: Function) -> None:
        with running(function.loc, None):
            _block("root", (), emit_stages, allocated=inner)

    signature = Signature(list(parameters), PrimType("void"), {})
    made = Function(name, here(), lambda: signature, run)
    made.attrs["tirx.noalias"] = True
    made.build()
    return made
