"""A function's parameters, and the shape symbols that their types define."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import INT64
from tirx_dialect.errors import CompileError
from tirx_lowering.addressing import Placement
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


def describe(reader: Reader, variable: Node) -> Parameter:
    with reader.located(variable) as location:
        attributes: dict[str, object] = {"tirx.name": str(variable.name)}
        if kind(variable.ty) != "tirx.TensorType":
            if (dtype := dtype_of(variable.ty)) is None:
                raise CompileError.here(f"the parameter '{variable.name}' has an unsupported type")
            return Parameter(
                variable, location, dtype.type, attributes | {"tirx.dtype": str(dtype)}
            )
        tensor = TensorType.of(variable.ty)
        # Only whether an extent is constant matters for the type, so any other object will do.
        spec = tensor.spec(lambda node: node)
        attributes |= {"tirx.dtype": str(spec.dtype), "tirx.scope": spec.labels("")["scope"]}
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
        if kind(node) == "ir.Var" and not reader.is_bound(node):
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


def _solve(reader: Reader, extent: Node, actual: Expr) -> tuple[Node, Expr]:
    """The one unknown of an extent, and its value if any value fits. `tirx.expect` checks that."""
    while (described := kind(extent)) != "ir.Var":
        if described == "prim.Cast":
            extent = extent.value
            continue
        is_left = bool(_unknowns(reader, extent.a))
        other = widened(reader, extent.b if is_left else extent.a)
        if described == "prim.Mul":
            is_zero = compare("eq", other, constant(INT64, 0))
            actual = binary("div", actual, select(is_zero, constant(INT64, 1), other))
        elif described == "prim.Add":
            actual = binary("sub", actual, other)
        else:
            actual = binary("add", actual, other) if is_left else binary("sub", other, actual)
        extent = extent.a if is_left else extent.b
    return extent, actual


def _equations(argument: ir.Value, tensor: TensorType) -> Iterator[tuple[Node, Expr]]:
    """Each extent of a parameter's type that is not constant, with what the argument has there."""
    placement, lanes = Placement.of(argument), tensor.dtype.lanes
    pairs = [(size, actual, 1) for size, actual in zip(tensor.shape, placement.sizes, strict=False)]
    if tensor.strides is not None and tensor.tile_extents is None:
        spacings = zip(
            [*tensor.strides, tensor.offset],
            [*placement.strides[: len(tensor.shape)], placement.offset],
            strict=True,
        )
        pairs += [(extent, actual, lanes) for extent, actual in spacings]
    for extent, actual, scale in pairs:
        if extent is not None and kind(extent) != "ir.IntImm":
            word = emit.to_word(actual)
            yield extent, Expr(word if scale == 1 else emit.arith("divsi", word, scale), INT64)


def _define_symbols(reader: Reader, pairs: Sequence[tuple[Parameter, ir.Value]]) -> None:
    pending = []
    for parameter, argument in pairs:
        if parameter.tensor is not None:
            with parameter.location:
                pending += [
                    (parameter, argument, *pair) for pair in _equations(argument, parameter.tensor)
                ]
    while pending := [equation for equation in pending if _unknowns(reader, equation[2])]:
        solvable = [equation for equation in pending if _is_solvable(reader, equation[2])]
        if not solvable:
            parameter, _, extent, _ = pending[0]
            name = _unknowns(reader, extent)[0].name
            problem = f"cannot tell '{name}' from the extent '{extent_text(extent)}'"
            raise CompileError.at(parameter.location, f"{problem}; pass it as a parameter")
        # A product tells nothing of one factor when the other is zero, so others go first.
        solvable.sort(key=lambda equation: kind(equation[2]) == "prim.Mul")
        for parameter, argument, extent, actual in solvable:
            if _is_solvable(reader, extent):
                with parameter.location:
                    _define_symbol(reader, argument, *_solve(reader, extent, actual))


def _define_symbol(reader: Reader, argument: ir.Value, variable: Node, solved: Expr) -> None:
    dtype = reader.dtype(variable)
    if not types.is_integer(dtype.type):
        raise CompileError.here(f"the shape symbol '{variable.name}' must be an integer")
    attributes = {"label": str(variable.name), "unsigned": not dtype.is_signed}
    symbol = emit.value("tirx.symbol", [argument, solved.value], dtype.type, attributes)
    reader.bind(variable, Expr(symbol, dtype))


def bind_parameters(
    reader: Reader, parameters: Sequence[Parameter], arguments: Sequence[ir.Value]
) -> None:
    """Emit a function's prologue, and bind its parameters and shape symbols."""
    pairs = list(zip(parameters, arguments, strict=True))
    for parameter, argument in pairs:
        if parameter.tensor is None:
            reader.bind(parameter.variable, Expr(argument, reader.dtype(parameter.variable)))
    _define_symbols(reader, pairs)
    for parameter, argument in pairs:
        if parameter.tensor is not None:
            with parameter.location:
                spec = parameter.tensor.evaluated(reader)
                if dynamic := spec.memref()[1]:
                    emit.op("tirx.expect", [argument, *dynamic])
                tensor = tensors.from_argument(argument, spec, str(parameter.variable.name))
            reader.bind(parameter.variable, tensor)
