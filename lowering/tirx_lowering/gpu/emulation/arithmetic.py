"""Arithmetic, logic, comparisons and moves."""

import functools
from collections.abc import Callable

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.gpu.emulation.instructions import (
    Instruction,
    emulates,
    type_of,
)
from tirx_lowering.gpu.intrinsics import pack, unpack

_INTEGER = r"(?P<type>(?P<sign>[sub])(16|32|64))"
_SMALLEST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126, "f64": 2.0**-1022}
_FLOAT_FUNCTIONS: dict[str, Callable[..., ir.Value]] = {
    **{n: functools.partial(emit.arith, f"{n}f") for n in ("add", "sub", "mul", "div", "neg")},
    **{n: functools.partial(emit.arith, f"{n}numf") for n in ("min", "max")},
    **{f"{n}.NaN": functools.partial(emit.arith, f"{n}imumf") for n in ("min", "max")},
    **{n: functools.partial(emit.math, n) for n in ("fma", "sqrt", "rsqrt", "sin", "cos", "tanh")},
    "abs": functools.partial(emit.math, "absf"),
    "mad": functools.partial(emit.math, "fma"),
    "ex2": functools.partial(emit.math, "exp2"),
    "lg2": functools.partial(emit.math, "log2"),
    "rcp": lambda number: emit.arith("divf", emit.constant(number.type, 1), number),
}


def _flushed(number: ir.Value) -> ir.Value:
    is_tiny = emit.compare("olt", emit.math("absf", number), _SMALLEST_NORMAL[str(number.type)])
    return emit.select(is_tiny, emit.arith("mulf", number, 0), number)


@emulates(
    rf"(?P<name>{'|'.join(name for name in _FLOAT_FUNCTIONS if '.' not in name)})"
    r"(\.(rn|approx|full))?(?P<flush>\.ftz)?(?P<nan>\.NaN)?\.(?P<type>(b?f16|f32)(x2)?|f64)"
)
def _float_function(ptx: Instruction) -> None:
    function = _FLOAT_FUNCTIONS[ptx["name"] + ptx["nan"]]
    settle = _flushed if ptx["flush"] else lambda number: number
    columns = [ptx.halves(position, ptx["type"]) for position in range(1, len(ptx.operands))]
    results = []
    for row in zip(*columns, strict=True):
        operands = [settle(operand) for operand in row]
        takes_any_number = ptx["name"] in ("min", "max")
        results.append(
            functools.reduce(function, operands) if takes_any_number else function(*operands)
        )
    ptx.write_halves([settle(result) for result in results])


@emulates(rf"(?P<name>add|sub|and|or|xor|min|max)\.({_INTEGER}|pred)")
def _integer_pair(ptx: Instruction) -> None:
    name, token = ptx["name"] + ptx["sign"] * (ptx["name"] in ("min", "max")), ptx["type"] or "pred"
    ptx.write(emit.arith(f"{name}i", ptx.read(1, token), ptx.read(2, token)))


@emulates(rf"(?P<name>not|neg|abs|popc|clz|brev)\.({_INTEGER}|pred)")
def _integer_alone(ptx: Instruction) -> None:
    name, number = ptx["name"], ptx.read(1, ptx["type"] or "pred")
    if name in ("not", "neg"):
        ptx.write(emit.arith("subi", emit.constant(number.type, -(name == "not")), number))
    elif name == "brev":
        ptx.write(emit.value("llvm.intr.bitreverse", [number], number.type))
    else:
        ptx.write(emit.math({"abs": "absi", "popc": "ctpop", "clz": "ctlz"}[name], number))


@emulates(rf"(mul|mad)\.(?P<part>lo|hi|wide)\.{_INTEGER}")
def _multiply(ptx: Instruction) -> None:
    factors, scalar = [ptx.read(n, ptx["type"]) for n in (1, 2)], type_of(ptx["type"])
    is_signed = ptx["sign"] == "s"
    if ptx["part"] == "wide":
        scalar = types.integer(2 * scalar.width)
        factors = [emit.resize(factor, scalar, signed=is_signed) for factor in factors]
    if ptx["part"] == "hi":
        product = emit.op(f"arith.mul{ptx['sign']}i_extended", factors, [scalar] * 2).results[1]
    else:
        product = emit.arith("muli", *factors)
    if len(ptx.operands) > 3:
        product = emit.arith("addi", product, ptx.read(3, f"b{scalar.width}"))
    ptx.write(product)


@emulates(rf"(?P<name>shl|shr)\.{_INTEGER}")
def _shift(ptx: Instruction) -> None:
    """PTX clamps the count, where LLVM leaves a large one undefined."""
    number, count = ptx.read(1, ptx["type"]), ptx.read(2)
    width = number.type.width
    name = "shli" if ptx["name"] == "shl" else "shrsi" if ptx["sign"] == "s" else "shrui"
    shifted = emit.arith(
        name, number, emit.resize(emit.arith("minui", count, width - 1), number.type)
    )
    ptx.write(
        shifted if name == "shrsi" else emit.select(emit.compare("ult", count, width), shifted, 0)
    )


@emulates(r"dp4a\.(?P<left>[su])32\.(?P<right>[su])32")
def _dot_product(ptx: Instruction) -> None:
    total = ptx.read(3)
    left, right = (
        [emit.resize(byte, total.type, signed=sign == "s") for byte in unpack(word, type_of("b8"))]
        for word, sign in ((ptx.read(1), ptx["left"]), (ptx.read(2), ptx["right"]))
    )
    for pair in zip(left, right, strict=True):
        total = emit.arith("addi", total, emit.arith("muli", *pair))
    ptx.write(total)


@emulates(rf"setp\.(?P<relation>eq|ne|lt|le|gt|ge)\.({_INTEGER}|(?P<float>f32|f64))")
def _compare(ptx: Instruction) -> None:
    relation = ptx["relation"]
    left, right = (ptx.read(position, ptx["type"] or ptx["float"]) for position in (1, 2))
    if ptx["float"] and relation == "ne":
        truth = emit.arith(
            "ori", emit.compare("olt", left, right), emit.compare("ogt", left, right)
        )
    else:
        prefix = "o" if ptx["float"] else "" if relation in ("eq", "ne") else ptx["sign"]
        truth = emit.compare(prefix + relation, left, right)
    ptx.write(*[truth, emit.negate(truth)][: len(ptx.operands[0])])


@emulates(r"selp\.(?P<type>[subf](16|32|64))")
def _select(ptx: Instruction) -> None:
    ptx.write(emit.select(ptx.read(3, "pred"), ptx.read(1, ptx["type"]), ptx.read(2, ptx["type"])))


@emulates(r"mov\.([subf](16|32|64)|pred)")
def _move(ptx: Instruction) -> None:
    whole, count = pack(ptx.all(1)), len(ptx.operands[0])
    ptx.write(*([whole] if count == 1 else unpack(whole, types.integer(whole.type.width // count))))


@emulates(r"cvta(\.to)?\.global\.u64")
def _global_address(ptx: Instruction) -> None:
    ptx.write(*ptx.all(1))
