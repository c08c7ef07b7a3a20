"""TIRx's arithmetic on Python numbers, for the reference evaluator."""

import ctypes
import ctypes.util
import functools
import math
import operator

import ml_dtypes
import numpy as np
from tvm_tirx import ir, tirx

import tirx_mlir

_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
_FUSED = {
    "float32": ctypes.CFUNCTYPE(*[ctypes.c_float] * 4)(("fmaf", _LIBM)),
    "float64": ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)(("fma", _LIBM)),
}
FUSING = tuple(_FUSED)


class UndefinedError(Exception):
    """The program did something whose result TIRx leaves open."""


class InaccurateError(Exception):
    """A math function is further from the truth than the docs say."""


def is_float(dtype):
    return "float" in dtype


@functools.cache
def limits(dtype):
    return (0, 1) if dtype == "bool" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


@functools.cache
def _format(dtype):
    described = ml_dtypes.finfo(dtype)
    return described.nmant, described.minexp, float(described.max)


def _spacing(dtype, number):
    digits, least_exponent, _ = _format(dtype)
    exponent = math.frexp(number)[1] - 1 if number else least_exponent
    return 2.0 ** (max(exponent, least_exponent) - digits)


def rounded(dtype, number):
    if dtype == "float64":
        return number
    if dtype == "float32":
        return ctypes.c_float(number).value
    if math.isfinite(number):
        step = _spacing(dtype, number)
        number = math.copysign(round(number / step, 0) * step, number)
    if not abs(number) > _format(dtype)[2]:
        return number
    if "float8" in dtype:
        raise UndefinedError("overflow to float8")
    return math.copysign(math.inf, number)


def _integer_as_float(dtype, number):
    if dtype != "float64" and (excess := abs(number).bit_length() - 53) > 0:
        # Rounding to odd first leaves the second rounding all that it needs to know.
        kept = abs(number) >> excess | bool(abs(number) & (1 << excess) - 1)
        number = math.copysign(kept << excess, number)
    return rounded(dtype, float(number))


def cast(dtype, number):
    if dtype == "bool":
        return int(number != 0)
    if is_float(dtype):
        return (rounded if isinstance(number, float) else _integer_as_float)(dtype, number)
    least, greatest = limits(dtype)
    if isinstance(number, float) and not least - 1 < number < greatest + 1:
        raise UndefinedError(f"{number} as {dtype}")
    return (int(number) - least) % (greatest - least + 1) + least


def _checked(dtype, exact):
    if (result := cast(dtype, exact)) != exact and dtype in ("int32", "int64"):
        raise UndefinedError(f"overflow of {dtype}")
    return result


def _quotient(dtype, a, b, *, rounds_down):
    if b == 0 or (a, b) == (limits(dtype)[0], -1):
        raise UndefinedError(f"{a} divided by {b}")
    return a // b if rounds_down or (a < 0) == (b < 0) else -(-a // b)


def _shifted(shift, dtype, a, count):
    if not 0 <= count < np.iinfo(dtype).bits:
        raise UndefinedError(f"a shift by {count}")
    return cast(dtype, shift(a, count))


def _extremum(choose, a, b):
    if a == b == 0 and math.copysign(1, a) != math.copysign(1, b):
        raise UndefinedError("the extremum of zeros of both signs")
    return math.nan if a != a or b != b else choose(a, b)


def _quietly(function):
    def apply(*numbers):
        with np.errstate(all="ignore"):
            return float(function(*map(np.float64, numbers)))

    return apply


_RING = {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul}
_ON_FLOATS = {
    **_RING,
    "Div": _quietly(np.divide),
    "Mod": _quietly(np.fmod),
    "Min": functools.partial(_extremum, min),
    "Max": functools.partial(_extremum, max),
}
_ON_INTEGERS = {
    **{name: lambda dtype, a, b, f=f: _checked(dtype, f(a, b)) for name, f in _RING.items()},
    "Div": functools.partial(_quotient, rounds_down=False),
    "FloorDiv": functools.partial(_quotient, rounds_down=True),
    "Mod": lambda dtype, a, b: a - b * _quotient(dtype, a, b, rounds_down=False),
    "FloorMod": lambda dtype, a, b: a - b * _quotient(dtype, a, b, rounds_down=True),
    "LShift": functools.partial(_shifted, operator.lshift),
    "RShift": functools.partial(_shifted, operator.rshift),
}
_ON_ANY = {
    **{name: getattr(operator, name.lower()) for name in ("EQ", "NE", "LT", "LE", "GT", "GE")},
    **dict.fromkeys(("And", "BitwiseAnd"), operator.and_),
    **dict.fromkeys(("Or", "BitwiseOr"), operator.or_),
    "BitwiseXor": operator.xor,
    "Min": min,
    "Max": max,
}
BINARY = (*_ON_INTEGERS, *_ON_ANY)


def binary(name, dtype):
    """The function of a binary node, such as `Add`, on scalars of a dtype."""
    if is_float(dtype) and name in _ON_FLOATS:
        exact = _ON_FLOATS[name]
        return lambda a, b: rounded(dtype, exact(a, b))
    return functools.partial(_ON_INTEGERS[name], dtype) if name in _ON_INTEGERS else _ON_ANY[name]


def multiply_add(dtype, a, b, c):
    return _FUSED[dtype](a, b, c)


_EXACT = {
    **{name: getattr(np, name) for name in ("ceil", "copysign", "fabs", "floor", "fmod", "sqrt")},
    "nearbyint": np.rint,
    "round": np.rint,
    "trunc": np.trunc,
}
INEXACT = {
    **{name: getattr(np, name) for name in ("cos", "cosh", "exp", "exp2", "log", "log10")},
    **{name: getattr(np, name) for name in ("log1p", "log2", "sin", "sinh", "tan", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "sin", "sinh", "tan", "tanh")},
    "erf": math.erf,
    "pow": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
_STATED_ULP = {"float32": 2, "float64": 2}


@functools.cache
def _compiled(name, dtype, count):
    parameters = [ir.Var("x", dtype) for _ in range(count)]
    body = ir.Return(ir.Call(f"prim.{name}", parameters, ty=dtype))
    return tirx_mlir.compile(tirx.Function(parameters, body, ir.PrimType(dtype)), opt_level=0)[
        "main"
    ]


def _approximated(name, dtype, *numbers):
    """The compiler's own scalar answer, once it is seen to be within the stated error.

    The rest of the program can then be compared bit for bit.
    """
    wide = dtype if dtype in _STATED_ULP else "float32"
    given = _compiled(name, wide, len(numbers))(*numbers)
    with np.errstate(all="ignore"):
        truth = np.longdouble(INEXACT[name](*map(np.longdouble, numbers)))
        nearest = rounded(wide, float(truth))
    is_near = math.isfinite(nearest) and abs(given - truth) <= _STATED_ULP[wide] * _spacing(
        wide, nearest
    )
    if not (is_near or given == nearest or (math.isnan(given) and math.isnan(nearest))):
        raise InaccurateError(f"{name}{numbers} on {wide} gave {given}, not {truth}")
    return rounded(dtype, given)


def function(name, dtype):
    """The function of the operator `prim.<name>` on scalars of a dtype."""
    if name in INEXACT:
        return functools.partial(_approximated, name, dtype)
    if name in _EXACT:
        exact = _quietly(_EXACT[name])
        return lambda *numbers: rounded(dtype, exact(*numbers))
    bits = 8 * np.dtype(dtype).itemsize
    return {
        "clz": lambda word: bits - (word % (1 << bits)).bit_length(),
        "fma": functools.partial(multiply_add, dtype),
        "isnan": math.isnan,
        "likely": bool,
        "popcount": lambda word: (word % (1 << bits)).bit_count(),
    }[name]
