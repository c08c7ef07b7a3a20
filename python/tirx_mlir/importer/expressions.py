"""Expression nodes."""

from tirx_dialect.dtype import BOOL
from tirx_dialect.errors import CompileError
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr
from tirx_mlir.importer.nodes import Node, kind
from tirx_mlir.importer.reader import Item, Reader, handles

ARITHMETIC = {
    "prim.Add": "add",
    "prim.Sub": "sub",
    "prim.Mul": "mul",
    "prim.Div": "div",
    "prim.Mod": "mod",
    "prim.FloorDiv": "floordiv",
    "prim.FloorMod": "floormod",
    "prim.Min": "min",
    "prim.Max": "max",
    "prim.And": "and",
    "prim.Or": "or",
    "prim.BitwiseAnd": "and",
    "prim.BitwiseOr": "or",
    "prim.BitwiseXor": "xor",
    "prim.LShift": "shift_left",
    "prim.RShift": "shift_right",
}


@handles(*ARITHMETIC)
def _arithmetic(reader: Reader, node: Node) -> Expr:
    return build.binary(ARITHMETIC[kind(node)], reader.value(node.a), reader.value(node.b))


@handles("prim.EQ", "prim.NE", "prim.LT", "prim.LE", "prim.GT", "prim.GE")
def _comparison(reader: Reader, node: Node) -> Expr:
    return build.compare(kind(node)[-2:].lower(), reader.value(node.a), reader.value(node.b))


@handles("prim.Not")
def _not(reader: Reader, node: Node) -> Expr:
    operand = reader.value(node.a)
    return build.invert(build.cast(operand, BOOL.with_lanes(operand.dtype.lanes)))


@handles("prim.BitwiseNot")
def _bitwise_not(reader: Reader, node: Node) -> Expr:
    return build.invert(reader.value(node.a))


@handles("ir.IntImm", "ir.FloatImm")
def _number(reader: Reader, node: Node) -> Expr:
    return build.constant(reader.dtype(node), node.value)


@handles("ir.StringImm")
def _string(_reader: Reader, node: Node) -> str:
    return str(node.value)


@handles("prim.Cast")
def _cast(reader: Reader, node: Node) -> Expr:
    return build.cast(reader.value(node.value), reader.dtype(node))


@handles("prim.Select")
def _select(reader: Reader, node: Node) -> Expr:
    choice = reader.value(node.condition)
    return build.select(choice, reader.value(node.true_value), reader.value(node.false_value))


@handles("prim.Let")
def _let(reader: Reader, node: Node) -> Item:
    bound = reader.item(node.value)
    with reader.scope():
        reader.bind(node.var, bound, expression=node)
        return reader.item(node.body)


@handles("prim.Ramp")
def _ramp(reader: Reader, node: Node) -> Expr:
    lanes = reader.dtype(node).lanes
    return build.ramp(reader.value(node.base), reader.value(node.stride), lanes)


@handles("prim.Broadcast")
def _broadcast(reader: Reader, node: Node) -> Expr:
    lanes, operand = reader.dtype(node).lanes, reader.value(node.value)
    is_scalar = operand.dtype.lanes == 1
    return build.broadcast(operand, lanes if is_scalar else lanes // operand.dtype.lanes)


@handles("prim.Shuffle")
def _shuffle(reader: Reader, node: Node) -> Expr:
    parts = [reader.value(part) for part in node.vectors]
    picks = [int(p.value) if kind(p) == "ir.IntImm" else reader.value(p) for p in node.indices]
    return build.shuffle(parts, picks)


def as_declared(reader: Reader, load: Node, loaded: Expr) -> Expr:
    """What a load gave, which must be of the type that its node claims."""
    if (claimed := reader.dtype(load)) != loaded.dtype:
        raise CompileError.here(f"the load gives {loaded.dtype}, but its type is {claimed}")
    return loaded


@handles("ir.TensorLoad")
def _load(reader: Reader, node: Node) -> Expr:
    loaded = reader.tensor(node.source).load([reader.value(index) for index in node.indices])
    return as_declared(reader, node, loaded)


@handles("ir.Tuple")
def _tuple(reader: Reader, node: Node) -> Item:
    return tuple([reader.item(field) for field in node.fields])


@handles("ir.TupleGetItem")
def _tuple_item(reader: Reader, node: Node) -> Item:
    fields = reader.item(node.tuple_value)
    if not isinstance(fields, tuple) or not 0 <= node.index < len(fields):
        raise CompileError.here(f"expected a tuple with an item {node.index}")
    return fields[int(node.index)]
