"""Tensors that a formula defines, element by element. Each becomes a `stir` block in its loops."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tirx_dialect.stir import AXIS_KINDS
from tirx_mlir.script.building import Body, builder, current, emit
from tirx_mlir.script.expressions import Expr, PrimType, Var, as_expr, const, known
from tirx_mlir.script.layouts import as_tuple
from tirx_mlir.script.nodes import Node, error, here, running
from tirx_mlir.script.operators import call
from tirx_mlir.script.programs import Function
from tirx_mlir.script.reductions import IterVar, Reduction
from tirx_mlir.script.signatures import Signature
from tirx_mlir.script.statements import Loops, bind_variable
from tirx_mlir.script.tensors import Shape, Tensor, TensorVar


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

    def __init__(self, name: str, axes: Sequence[IterVar], values: Sequence[Expr]) -> None:
        super().__init__(loc=here())
        self.name, self.axes, self.values = name, axes, values
        self.results: Sequence[TensorVar] = ()

    @property
    def _reduction(self) -> Reduction | None:
        """The reduction whose results are all of the formula, if that is so."""
        whole = getattr(self.values[0], "tuple_value", None)
        if not isinstance(whole, Reduction) or len(whole.values) != len(self.values):
            return None
        is_all = all(
            getattr(value, "tuple_value", None) is whole and value.index == position
            for position, value in enumerate(self.values)
        )
        return whole if is_all else None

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
    parameters = inspect.signature(fcompute).parameters.values()
    names = [each.name for each in parameters if each.kind is not each.VAR_POSITIONAL]
    axes = [size if isinstance(size, IterVar) else IterVar(size) for size in as_tuple(shape)]
    for axis, label in zip(axes, names, strict=False):
        axis.name = axis.name or label
    if any(axis.kind == "reduce" for axis in axes):
        raise error("a reduction's axis cannot be a dimension of its result")
    formula = fcompute(*axes)
    stage = Stage(name, axes, [as_expr(value) for value in as_tuple(formula)])
    if out is None:
        types = [Tensor([axis.end for axis in axes], value.ty) for value in stage.values]
        stage.results = [
            ty.variable(name + f"_{at}" * (len(types) > 1)) for at, ty in enumerate(types)
        ]
    elif len(as_tuple(out)) == len(stage.values):
        stage.results = as_tuple(out)
    else:
        raise error(f"the formula has {len(stage.values)} values, and `out` must have as many")
    if current.get() is None and out is None:
        for result in stage.results:
            vars(result)["stage"] = stage
    elif builder().loop_depth:
        raise error("T.compute cannot stand in a loop; make the loop one of its dimensions")
    else:
        for result in stage.results if out is None else ():
            bind_variable(result, call("tirx.alloc_tensor", [], result.ty))
        stage.emit()
    return tuple(stage.results) if isinstance(formula, Sequence) else stage.results[0]


def _stages_behind(tensors: Sequence[Var]) -> list[Stage]:
    """Each after those that it reads, which were made before it."""
    seen: dict[int, Node] = {}
    pending: list[object] = list(tensors)
    while pending:
        held = pending.pop()
        if isinstance(held, list | tuple):
            pending += held
        elif isinstance(held, Expr | Stage) and held.serial not in seen:
            seen[held.serial] = held
            pending += vars(held).values()
    return [held for _, held in sorted(seen.items()) if isinstance(held, Stage)]


def create_function(parameters: Sequence[Var], name: str = "main") -> Function:
    """A function of placeholders, scalars and computed tensors, which fills the computed ones."""
    if not all(isinstance(parameter, Var) for parameter in parameters):
        raise error("a parameter is a placeholder, a computed tensor or a T.dynamic variable")
    stages, given = _stages_behind(parameters), {parameter.serial for parameter in parameters}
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
