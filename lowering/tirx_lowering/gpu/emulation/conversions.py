"""The `cvt` instruction, for the types that TIRx has and the roundings that a CPU has."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_lowering.gpu.emulation.instructions import Instruction, emulates, type_of

_INTEGER, _FLOAT = r"[su](8|16|32|64)", r"b?f16|f32|f64"
_TO_WHOLE = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_WHOLE = rf"\.(?P<rounding>{'|'.join(_TO_WHOLE)})"


def _limits(token: str) -> tuple[int, int]:
    return DType(f"{'int' if token[0] == 's' else 'uint'}{token[1:]}").limits


def _as_float(number: ir.Value, scalar: ir.Type) -> ir.Value:
    if number.type == scalar:
        return number
    if number.type.width == scalar.width:
        number = emit.convert("extf", number, types.parse("f32"))
    return emit.convert("extf" if scalar.width > number.type.width else "truncf", number, scalar)


@emulates(rf"cvt(?P<saturates>\.sat)?\.(?P<to>{_INTEGER})\.(?P<source>{_INTEGER})")
def _between_integers(ptx: Instruction) -> None:
    number, sign = ptx.read(1, ptx["source"]), ptx["source"][0]
    if ptx["saturates"]:
        (least, greatest), (floor, ceiling) = _limits(ptx["source"]), _limits(ptx["to"])
        number = emit.arith(f"max{sign}i", number, max(least, floor))
        number = emit.arith(f"min{sign}i", number, min(greatest, ceiling))
    converted = emit.resize(number, type_of(ptx["to"]), signed=sign == "s")
    ptx.write(converted, signed=ptx["to"][0] == "s")


@emulates(rf"cvt\.rn\.(?P<to>{_FLOAT})\.(?P<source>{_INTEGER})")
def _from_integer(ptx: Instruction) -> None:
    name = f"{ptx['source'][0]}itofp"
    ptx.write(emit.convert(name, ptx.read(1, ptx["source"]), type_of(ptx["to"])))


@emulates(rf"cvt{_WHOLE}(\.sat)?\.(?P<to>{_INTEGER})\.(?P<source>{_FLOAT})")
def _to_integer(ptx: Instruction) -> None:
    """The result always saturates."""
    number, scalar = ptx.read(1, ptx["source"]), type_of(ptx["to"])
    number = _as_float(number, types.parse("f64" if ptx["source"] == "f64" else "f32"))
    whole, (least, greatest) = emit.math(_TO_WHOLE[ptx["rounding"]], number), _limits(ptx["to"])
    is_high, is_nan = emit.compare("oge", whole, greatest + 1), emit.compare("uno", whole, whole)
    in_range = emit.select(is_high, 0, emit.arith("maxnumf", whole, least))
    converted = emit.convert(f"fpto{ptx['to'][0]}i", in_range, scalar)
    # The ISA turns NaN into the top bit alone if either type has 64 bits, and otherwise into zero.
    for_nan = 1 << scalar.width - 1 if ptx["source"] == "f64" or scalar.width == 64 else 0
    converted = emit.select(is_nan, for_nan, emit.select(is_high, greatest, converted))
    ptx.write(converted, signed=ptx["to"][0] == "s")


@emulates(rf"cvt{_WHOLE}\.(?P<type>{_FLOAT})\.(?P=type)")
def _round(ptx: Instruction) -> None:
    ptx.write(emit.math(_TO_WHOLE[ptx["rounding"]], ptx.read(1, ptx["type"])))


@emulates(rf"cvt(\.rn)?(?P<relu>\.relu)?\.(?P<to>{_FLOAT}|b?f16x2)\.(?P<source>{_FLOAT})")
def _between_floats(ptx: Instruction) -> None:
    """Of two sources, the first goes to the upper half."""
    numbers = [ptx.read(n, ptx["source"]) for n in reversed(range(1, len(ptx.operands)))]
    if ptx["relu"]:
        numbers = [emit.arith("maximumf", number, 0) for number in numbers]
    ptx.write_halves([_as_float(number, type_of(ptx["to"])) for number in numbers])
