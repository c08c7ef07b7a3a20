"""Control flow, and the function that it returns from."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, FLOAT64, INT64, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.region_registry import build_region
from tirx_dialect.traversal import body_of, move_before
from tirx_lowering.llvm.entries import OPTIONAL_RESULT
from tirx_mlir.builder import tensors
from tirx_mlir.builder.expressions import Expr, cast, condition, constant, matched


@contextlib.contextmanager
def for_loop(
    dtype: DType, bounds: Sequence[Expr], kind: str, name: str, annotations: emit.Attributes
) -> Iterator[Expr]:
    """Build the body of a loop over begin, end and step, given its variable."""
    if not dtype.is_integer or dtype.lanes > 1:
        raise CompileError.here(f"a loop variable is a scalar integer, not {dtype}")
    values = [cast(bound, dtype).value for bound in matched(bounds, dtype)]
    attributes = {"kind": kind, "name": name or None, "unsigned": not dtype.is_signed}
    with emit.loop(values, {**attributes, "annotations": annotations or None}) as variable:
        yield Expr(variable, dtype)


@contextlib.contextmanager
def while_loop(test: Callable[[], Expr]) -> Iterator[None]:
    loop = emit.op("tirx.while", regions=2)
    with ir.InsertionPoint(emit.new_block(loop.regions[0])):
        emit.op("tirx.yield", [condition(test(), "a loop's condition")])
    with ir.InsertionPoint(emit.new_block(loop.regions[1])):
        yield
        emit.op("tirx.yield")


def if_then_else(choice: Expr, dtype: DType, *sides: Callable[[], Expr]) -> Expr:
    """The value of one of two sides. The other is not evaluated."""

    def branch(side: Callable[[], Expr]) -> Callable[[], list[ir.Value]]:
        return lambda: [cast(side(), dtype).value]

    (value,) = emit.if_else(
        condition(choice, "a condition"), *map(branch, sides), results=[dtype.type]
    )
    return Expr(value, dtype)


def assert_that(truth: Expr, kind: str, message: Sequence[str]) -> None:
    attributes = {"kind": kind or "RuntimeError", "message": list(message)}
    emit.op("tirx.assert", [condition(truth, "an assertion")], (), attributes)


@contextlib.contextmanager
def region(
    name: str, operands: Sequence[ir.Value], attributes: emit.Attributes
) -> Iterator[list[ir.Value]]:
    """Build the body of a region op that has no results, given its parameters."""
    op, _ = build_region(name, operands, attributes)
    with ir.InsertionPoint(body_of(op)):
        yield list(body_of(op).arguments)
        emit.op("tirx.yield")


class Returns:
    """The returns of one function. Their ops are made last, once the result's dtype is known."""

    def __init__(self, function: ir.OpView, declared: DType | None) -> None:
        self._function, self._declared = function, declared
        self._pending: list[tuple[ir.OpView, Expr | None]] = []

    def add(self, result: Expr | None) -> None:
        self._pending.append((emit.op("tirx.return"), result))

    def _result_dtype(self) -> DType | None:
        """An entry function that declares no result gives whatever its returns carry."""
        dtypes = {result.dtype for _, result in self._pending if result is not None}
        if self._declared is not None or not symbols.is_entry(self._function) or not dtypes:
            return self._declared
        if len(dtypes) == 1:
            return dtypes.pop()
        return FLOAT64 if any(dtype.is_float for dtype in dtypes) else INT64

    def finish(self, body: Sequence[ir.OpView], always_returns: bool) -> None:
        """End the function, whose statements are the ops `body`, at the current insertion point."""
        dtype, function = self._result_dtype(), self._function
        if dtype is not None and symbols.is_entry(function) and not self._pending:
            dtype = None

        def converted(result: Expr | None) -> list[ir.Value]:
            if dtype is None:
                return []
            if result is None:
                raise CompileError.here(f"the function's result is {dtype}, so a return needs one")
            return [cast(result, dtype).value]

        if len(self._pending) == 1 and body and self._pending[0][0] == body[-1]:
            with body[-1].location:
                results = converted(self._pending[0][1])
            body[-1].erase()
        else:
            results = [] if dtype is None else [emit.zero(dtype.type)]
            if self._pending:
                is_optional = (
                    dtype is not None and symbols.is_entry(function) and not always_returns
                )
                results = self._leave_early(body, results, converted, is_optional)
        emit.op("func.return", results)
        result_types = [value.type for value in results]
        function_type = ir.FunctionType.get(body_of(function).arguments.types, result_types)
        function.attributes["function_type"] = emit.attribute(function_type)
        if dtype is not None:
            labels = [{"tirx.dtype": str(dtype)}, {}][: len(results)]
            function.attributes["res_attrs"] = emit.attribute(labels)

    def _leave_early(
        self,
        body: Sequence[ir.OpView],
        fallback: list[ir.Value],
        converted: Callable[[Expr | None], list[ir.Value]],
        is_optional: bool,
    ) -> list[ir.Value]:
        returned = None
        if is_optional:
            self._function.attributes[OPTIONAL_RESULT] = emit.attribute(True)
            returned = tensors.allocate(tensors.TensorSpec(BOOL, [], scope="local"), "returned")
            returned.store([], constant(BOOL, True))
        holder = emit.op("tirx.function_body", (), [value.type for value in fallback], regions=1)
        with ir.InsertionPoint(emit.new_block(holder.regions[0])):
            end = emit.op("tirx.yield", fallback)
        move_before(body, end)
        for placeholder, result in self._pending:
            with ir.InsertionPoint(placeholder), placeholder.location:
                emit.op("tirx.return", converted(result))
            placeholder.erase()
        if returned is None:
            return list(holder.results)
        with ir.InsertionPoint(end):
            returned.store([], constant(BOOL, False))
        return [*holder.results, returned.load([]).value]
