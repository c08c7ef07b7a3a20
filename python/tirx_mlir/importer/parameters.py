"""A function's parameters, and the shape symbols that their types define."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, INT64
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_lowering.addressing import Number, Placement
from tirx_mlir.builder import tensors
from tirx_mlir.builder.expressions import Expr, binary, compare, constant, select
from tirx_mlir.importer.expressions import ARITHMETIC
from tirx_mlir.importer.nodes import Node, dtype_of, identity, kind
from tirx_mlir.importer.reader import Reader
from tirx_mlir.importer.tensor_types import TensorType, extent_text, widened


@dataclass
class Parameter:
    variable: Node
    location: ir.Location
    type: ir.Type
    attributes: dict[str, object]
    tensor: TensorType | None = None


@dataclass
class _Equation:
    """An extent of a parameter's type that is not constant, with what the argument has there."""

    parameter: Parameter
    argument: ir.Value
    extent: Node
    actual: Expr
    silent: Sequence[ir.Value] = ()
    """The conditions on which `actual` means nothing, as for the stride of a single row."""


def describe(reader: Reader, variable: Node) -> Parameter:
    with reader.located(variable) as location:
        attributes: dict[str, object] = {"tirx.name": str(variable.name)}
        if kind(variable.ty) != "tirx.TensorType":
            if (dtype := dtype_of(variable.ty)) is None:
                raise UnsupportedError.here(
                    f"the parameter '{variable.name}' has an unsupported type"
                )
            return Parameter(
                variable, location, dtype.type, attributes | {"tirx.dtype": str(dtype)}
            )
        tensor = TensorType.of(variable.ty)
        if tensor.distribution is not None:
            raise UnsupportedError.here(
                "a parameter cannot have a layout with replicas or with axes other than memory"
            )
        # Only whether an extent is constant matters for the type, so any other object will do.
        spec = tensor.spec(lambda node: node)
        attributes |= {"tirx.dtype": str(spec.dtype), "tirx.scope": spec.labels("")["scope"]}
        # No vector access is wider than 16 bytes, so only a weaker promise is worth keeping.
        attributes["tirx.align"] = tensor.alignment if 0 < tensor.alignment < 16 else None
        if not all(isinstance(size, int) for size in spec.shape):
            attributes["tirx.shape"] = [extent_text(size) for size in tensor.shape]
        return Parameter(variable, location, spec.memref_type(), attributes, tensor)


def _unknowns(reader: Reader, extent: Node) -> list[Node]:
    """Each occurrence of a variable that has no value yet, up to two for a shared subtree."""
    found, pending, visits = [], [extent], dict[int, int]()
    while pending:
        node = pending.pop()
        visits[identity(node)] = count = visits.get(identity(node), 0) + 1
        if count > 2:
            continue
        if kind(node) == "ir.Var" and not reader.variables.is_bound(node):
            found.append(node)
        elif kind(node) in ARITHMETIC:
            pending += [node.a, node.b]
        elif kind(node) == "prim.Cast":
            pending.append(node.value)
    return found


def _is_solvable(reader: Reader, extent: Node) -> bool:
    if len(_unknowns(reader, extent)) != 1:
        return False
    while (described := kind(extent)) != "ir.Var":
        if described not in ("prim.Cast", "prim.Add", "prim.Sub", "prim.Mul"):
            return False
        operands = [extent.value] if described == "prim.Cast" else [extent.a, extent.b]
        extent = next(operand for operand in operands if _unknowns(reader, operand))
    return True


def _solve(reader: Reader, equation: _Equation) -> tuple[Expr, list[ir.Value]]:
    """The value of the one unknown, if any fits, and the conditions on which any value would.

    `tirx.expect` checks later that it does fit.
    """
    extent, actual, silent = equation.extent, equation.actual, list(equation.silent)
    while (described := kind(extent)) != "ir.Var":
        if described == "prim.Cast":
            extent = extent.value
            continue
        is_left = bool(_unknowns(reader, extent.a))
        other = widened(reader, extent.b if is_left else extent.a)
        if described == "prim.Mul":
            if not other.known:
                is_zero = compare("eq", other, constant(INT64, 0))
                other = select(is_zero, constant(INT64, 1), other)
                silent.append(is_zero.value)
            actual = binary("div", actual, other)
        elif described == "prim.Add":
            actual = binary("sub", actual, other)
        else:
            actual = binary("add", actual, other) if is_left else binary("sub", other, actual)
        extent = extent.a if is_left else extent.b
    return actual, silent


def _equations(parameter: Parameter, argument: ir.Value) -> Iterator[_Equation]:
    if (tensor := parameter.tensor) is None:
        return
    sizes: list[Number] = []
    for axis, size in enumerate(tensor.shape):
        if kind(size) == "ir.IntImm":
            sizes.append(int(size.value))
        else:
            sizes.append(emit.value("memref.dim", [argument, emit.index(axis)], types.index()))
            yield _Equation(parameter, argument, size, Expr(emit.to_word(sizes[-1]), INT64))
    if tensor.strides is None or tensor.tile_extents is not None:
        return
    placement, lanes = Placement.of(argument), tensor.dtype.trailing_extent
    spacings = [
        *zip(tensor.strides, placement.strides, sizes, strict=False),
        (tensor.offset, placement.offset, 2),
    ]
    for extent, actual, count in spacings:
        if extent is not None and kind(extent) != "ir.IntImm":
            word = emit.to_word(actual)
            elements = Expr(word if lanes == 1 else emit.arith("divsi", word, lanes), INT64)
            is_stepped = isinstance(count, int) and count > 1
            silent = [] if is_stepped else [emit.compare("sle", emit.to_index(count), 1)]
            yield _Equation(parameter, argument, extent, elements, silent)


def _first_telling(reader: Reader, equations: Sequence[_Equation]) -> Expr:
    """What the first equation says of its unknown, or the next one where the first is silent."""
    solutions = []
    for equation in equations:
        with equation.parameter.location:
            solutions.append(_solve(reader, equation))
        if not solutions[-1][1]:
            break
    solved, _ = solutions.pop()
    for earlier, silent in reversed(solutions):
        for condition in silent:
            earlier = select(Expr(condition, BOOL), solved, earlier)
        solved = earlier
    return solved


def _define_symbols(reader: Reader, pairs: Sequence[tuple[Parameter, ir.Value]]) -> None:
    pending: list[_Equation] = []
    for parameter, argument in pairs:
        with parameter.location:
            pending += _equations(parameter, argument)
    while pending := [equation for equation in pending if _unknowns(reader, equation.extent)]:
        solvable: dict[int, list[_Equation]] = {}
        for equation in pending:
            if _is_solvable(reader, equation.extent):
                unknown = identity(_unknowns(reader, equation.extent)[0])
                solvable.setdefault(unknown, []).append(equation)
        if not solvable:
            stuck = pending[0]
            name = _unknowns(reader, stuck.extent)[0].name
            problem = f"cannot tell '{name}' from the extent '{extent_text(stuck.extent)}'"
            raise UnsupportedError.at(
                stuck.parameter.location, f"{problem}; pass it as a parameter"
            )
        for equations in solvable.values():
            first = equations[0]
            with first.parameter.location:
                variable = _unknowns(reader, first.extent)[0]
                _define_symbol(reader, first.argument, variable, _first_telling(reader, equations))


def _define_symbol(reader: Reader, argument: ir.Value, variable: Node, solved: Expr) -> None:
    dtype = reader.dtype(variable)
    if not types.is_integer(dtype.type):
        raise CompileError.here(f"the shape symbol '{variable.name}' must be an integer")
    attributes = {"label": str(variable.name), "unsigned": not dtype.is_signed}
    symbol = emit.value("tirx.symbol", [argument, solved.value], dtype.type, attributes)
    reader.bind(variable, Expr(symbol, dtype), "parameter")


def bind_parameters(
    reader: Reader, parameters: Sequence[Parameter], arguments: Sequence[ir.Value]
) -> None:
    """Emit a function's prologue, and bind its parameters and shape symbols."""
    pairs = list(zip(parameters, arguments, strict=True))
    for parameter, argument in pairs:
        if parameter.tensor is None:
            with parameter.location:
                scalar = Expr(argument, reader.dtype(parameter.variable))
                reader.bind(parameter.variable, scalar, "parameter")
    _define_symbols(reader, pairs)
    for parameter, argument in pairs:
        if parameter.tensor is not None:
            with parameter.location:
                spec = parameter.tensor.evaluated(reader)
                if dynamic := spec.memref()[1]:
                    emit.op("tirx.expect", [argument, *dynamic])
                tensor = tensors.from_argument(argument, spec, str(parameter.variable.name))
                reader.bind(parameter.variable, tensor, "parameter")
