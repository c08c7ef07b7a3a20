"""Building ops at the current insertion point and location."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

from tirx_dialect import types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import constant_integer

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_FLOAT_PREDICATES = {"oeq": 1, "ogt": 2, "oge": 3, "olt": 4, "ole": 5, "une": 13, "uno": 14}

Attributes = Mapping[str, object]


@functools.cache
def fixed_attribute(spelling: str) -> ir.Attribute:
    """An attribute that the bindings have no constructor for. Never pass it a user's text."""
    return ir.Attribute.parse(spelling)


def attribute(value: object) -> ir.Attribute:
    """A Python value as an attribute. True is the unit attribute; use `ir.BoolAttr` for a bool."""
    if isinstance(value, ir.Attribute):
        return value
    if isinstance(value, str):
        return ir.StringAttr.get(value.encode(errors="backslashreplace"))
    if value is True:
        return ir.UnitAttr.get()
    if isinstance(value, int):
        return ir.IntegerAttr.get(types.integer(64), value)
    if isinstance(value, ir.Type):
        return ir.TypeAttr.get(value)
    if isinstance(value, Mapping):
        return ir.DictAttr.get(attribute_dict(value))
    if isinstance(value, list | tuple):
        return ir.ArrayAttr.get([attribute(item) for item in value])
    raise TypeError(f"no attribute holds {value!r}")


def attribute_dict(values: Attributes) -> dict[str, ir.Attribute]:
    """Each value as an attribute, leaving out None and False."""
    return {
        name: attribute(value)
        for name, value in values.items()
        if value is not None and value is not False
    }


def op(
    name: str,
    operands: Sequence[ir.Value] = (),
    results: Sequence[ir.Type] = (),
    attributes: Attributes | None = None,
    regions: int = 0,
) -> ir.OpView:
    converted = attribute_dict(attributes) if attributes else None
    return ir.Operation.create(name, results, operands, converted, None, regions)


def value(
    name: str, operands: Sequence[ir.Value], result: ir.Type, attributes: Attributes | None = None
) -> ir.Value:
    """The result of a new op that has exactly one."""
    return op(name, operands, [result], attributes).result


def segments(*sizes: int) -> dict[str, ir.Attribute]:
    return {"operandSegmentSizes": ir.DenseI32ArrayAttr.get(sizes)}


def scalar_attribute(scalar: ir.Type, number: float) -> ir.Attribute:
    """`number` at a scalar type. An integer wraps, so unsigned values need no care."""
    if isinstance(scalar, ir.FloatType):
        return ir.FloatAttr.get(scalar, float(number))
    half = 1 << types.bit_width(scalar) - 1
    return ir.IntegerAttr.get(scalar, (int(number) + half) % (2 * half) - half)


def constant(type_: ir.Type, number: float) -> ir.Value:
    """A scalar constant, or a vector filled with one."""
    if isinstance(type_, ir.VectorType):
        held = ir.DenseElementsAttr.get_splat(type_, scalar_attribute(type_.element_type, number))
    else:
        held = scalar_attribute(type_, number)
    return ir.Operation.create("arith.constant", [type_], (), {"value": held}).result


def constant_vector(type_: ir.Type, numbers: Sequence[int]) -> ir.Value:
    lanes = [scalar_attribute(type_.element_type, number) for number in numbers]
    return value("arith.constant", (), type_, {"value": ir.DenseElementsAttr.get(lanes, type_)})


def index(number: int) -> ir.Value:
    return constant(types.index(), number)


def word(number: int) -> ir.Value:
    return constant(types.integer(64), number)


def boolean(truth: bool) -> ir.Value:
    return constant(types.integer(1), truth)


def _beside(model: ir.Value, other: ir.Value | float) -> ir.Value:
    return other if isinstance(other, ir.Value) else constant(model.type, other)


def arith(name: str, first: ir.Value, *others: ir.Value | float, nsw: bool = False) -> ir.Value:
    """An `arith` op whose operands and result share a type. Python numbers take that type."""
    flags = {"overflowFlags": fixed_attribute("#arith.overflow<nsw>")} if nsw else None
    operands = [first, *[_beside(first, other) for other in others]]
    return ir.Operation.create(f"arith.{name}", [first.type], operands, flags).result


def math(name: str, first: ir.Value, *others: ir.Value | float) -> ir.Value:
    """A `math` op whose operands and result share a type."""
    return value(f"math.{name}", [first, *[_beside(first, other) for other in others]], first.type)


def convert(name: str, operand: ir.Value, scalar: ir.Type) -> ir.Value:
    """An `arith` cast to `scalar`, lane by lane."""
    return value(f"arith.{name}", [operand], types.like(operand.type, scalar))


def compare(predicate: str, left: ir.Value, right: ir.Value | float) -> ir.Value:
    if isinstance(types.element(left.type), ir.FloatType):
        name, code = "arith.cmpf", _FLOAT_PREDICATES[predicate]
    else:
        name, code = "arith.cmpi", INTEGER_PREDICATES.index(predicate)
    result = types.like(left.type, types.integer(1))
    return value(name, [left, _beside(left, right)], result, {"predicate": code})


def select(condition: ir.Value, chosen: ir.Value | float, otherwise: ir.Value | float) -> ir.Value:
    model = chosen if isinstance(chosen, ir.Value) else otherwise
    assert isinstance(model, ir.Value)
    operands = [condition, _beside(model, chosen), _beside(model, otherwise)]
    return value("arith.select", operands, model.type)


def negate(condition: ir.Value) -> ir.Value:
    return arith("xori", condition, 1)


def any_lane(truths: ir.Value) -> ir.Value:
    if not isinstance(truths.type, ir.VectorType):
        return truths
    kind = {"kind": fixed_attribute("#vector.kind<or>")}
    return value("vector.reduction", [truths], types.integer(1), kind)


def resize(integer: ir.Value, scalar: ir.Type, *, signed: bool = True) -> ir.Value:
    """An integer or index at another width."""
    source = types.element(integer.type)
    if source == scalar:
        return integer
    if (known := constant_integer(integer)) is not None:
        known = known if signed else known % (1 << types.bit_width(source))
        return constant(types.like(integer.type, scalar), known)
    if isinstance(source, ir.IndexType) or isinstance(scalar, ir.IndexType):
        return convert("index_cast" if signed else "index_castui", integer, scalar)
    if scalar.width < source.width:
        return convert("trunci", integer, scalar)
    return convert("extsi" if signed else "extui", integer, scalar)


def to_index(integer: ir.Value | int) -> ir.Value:
    return index(integer) if isinstance(integer, int) else resize(integer, types.index())


def to_word(integer: ir.Value | int, *, signed: bool = True) -> ir.Value:
    if isinstance(integer, int):
        return word(integer)
    return resize(integer, types.integer(64), signed=signed)


def broadcast(scalar: ir.Value, lanes: int) -> ir.Value:
    if lanes == 1:
        return scalar
    return value("vector.broadcast", [scalar], types.with_lanes(scalar.type, lanes))


def as_vector(operand: ir.Value) -> ir.Value:
    """A vector unchanged, and a scalar as a vector of one lane."""
    if isinstance(operand.type, ir.VectorType):
        return operand
    return value("vector.broadcast", [operand], ir.VectorType.get([1], operand.type))


def extract(vector: ir.Value, lane: ir.Value | int) -> ir.Value:
    """One lane of a vector; a scalar is its own only lane."""
    if not isinstance(vector.type, ir.VectorType):
        return vector
    static, dynamic = (lane, []) if isinstance(lane, int) else (None, [to_index(lane)])
    position = {"static_position": ir.DenseI64ArrayAttr.get(types.encode([static]))}
    return value("vector.extract", [vector, *dynamic], vector.type.element_type, position)


def from_lanes(lanes: Sequence[ir.Value]) -> ir.Value:
    if len(lanes) == 1:
        return lanes[0]
    return value("vector.from_elements", lanes, types.with_lanes(lanes[0].type, len(lanes)))


def shuffle(first: ir.Value, second: ir.Value, picks: Sequence[int]) -> ir.Value:
    result = ir.VectorType.get([len(picks)], first.type.element_type)
    mask = {"mask": ir.DenseI64ArrayAttr.get(list(picks))}
    return value("vector.shuffle", [first, second], result, mask)


def concatenate(parts: Sequence[ir.Value]) -> ir.Value:
    """The lanes of vectors and scalars, one after another."""
    if len(parts) == 1:
        return as_vector(parts[0])
    first, second = concatenate(parts[: len(parts) // 2]), concatenate(parts[len(parts) // 2 :])
    return shuffle(first, second, range(types.lanes(first.type) + types.lanes(second.type)))


def offset_pointer(pointer: ir.Value, byte_offset: ir.Value | int) -> ir.Value:
    attributes = {
        "elem_type": types.integer(8),
        "rawConstantIndices": ir.DenseI32ArrayAttr.get([-(1 << 31)]),
    }
    return value("llvm.getelementptr", [pointer, to_word(byte_offset)], pointer.type, attributes)


def pointer_to_word(pointer: ir.Value) -> ir.Value:
    return value("llvm.ptrtoint", [pointer], types.integer(64))


def word_to_pointer(address: ir.Value) -> ir.Value:
    return value("llvm.inttoptr", [address], types.pointer())


def zero(type_: ir.Type) -> ir.Value:
    """Zero, or the null pointer."""
    return value("llvm.mlir.zero", (), type_) if type_ == types.pointer() else constant(type_, 0)


def new_block(region: ir.Region, argument_types: Sequence[ir.Type] = ()) -> ir.Block:
    locations = [ir.Location.current] * len(argument_types)
    return ir.Block.create_at_start(region, argument_types, locations)


def if_else(
    condition: ir.Value,
    *branches: Callable[[], Sequence[ir.Value] | None],
    results: Sequence[ir.Type] = (),
) -> list[ir.Value]:
    """An `scf.if` whose one or two branches are each built by a call."""
    branch = op("scf.if", [condition], results, regions=2)
    for region, build in zip(branch.regions, branches, strict=False):
        with ir.InsertionPoint(new_block(region)):
            op("scf.yield", build() or ())
    return list(branch.results)


@contextlib.contextmanager
def if_then(condition: ir.Value) -> Iterator[None]:
    """Build the body of an `scf.if` that has no else branch and no results."""
    with ir.InsertionPoint(new_block(op("scf.if", [condition], regions=2).regions[0])):
        yield
        op("scf.yield")


@contextlib.contextmanager
def loop(bounds: Sequence[ir.Value], attributes: Attributes) -> Iterator[ir.Value]:
    """Build the body of a `tirx.for` over begin, end and step, given its variable."""
    created = op("tirx.for", bounds, (), attributes, regions=1)
    block = new_block(created.regions[0], [bounds[0].type])
    with ir.InsertionPoint(block):
        yield block.arguments[0]
        op("tirx.yield")
