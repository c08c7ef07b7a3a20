"""Operators on scalars and vectors alike, so that an approximation reads as its formula."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir


def _operator(name: str, on_integers: str = "") -> Callable[["Number", "Operand"], "Number"]:
    def apply(left: "Number", right: "Operand") -> "Number":
        chosen = on_integers if on_integers and isinstance(left.scalar, ir.IntegerType) else name
        return left.holding(emit.arith(chosen, left.value, _raw(right)))

    return apply


def _comparison(predicate: str) -> Callable[["Number", "Operand"], "Number"]:
    return lambda left, right: left.holding(emit.compare(predicate, left.value, _raw(right)))


def _raw(operand: "Operand") -> ir.Value | float:
    return operand.value if isinstance(operand, Number) else operand


@dataclass(frozen=True, eq=False)
class Number:
    """Floats, signed integers or truths. Each operator emits an op; only floats are compared."""

    value: ir.Value
    has_fma: bool

    __add__ = __radd__ = _operator("addf", "addi")
    __mul__ = __rmul__ = _operator("mulf")
    __sub__, __truediv__ = _operator("subf", "subi"), _operator("divf")
    __and__, __or__, __xor__ = _operator("andi"), _operator("ori"), _operator("xori")
    __lshift__, __rshift__ = _operator("shli"), _operator("shrsi")
    __lt__, __gt__, __ge__ = _comparison("olt"), _comparison("ogt"), _comparison("oge")
    equals, differs = _comparison("oeq"), _comparison("une")

    def __bool__(self) -> bool:
        raise TypeError("a Number has no value yet; use select")

    def __rsub__(self, other: float) -> "Number":
        return self.constant(other) - self

    def __rtruediv__(self, other: float) -> "Number":
        return self.constant(other) / self

    def __neg__(self) -> "Number":
        return self.holding(emit.arith("negf", self.value))

    def __invert__(self) -> "Number":
        return self ^ -1

    def __abs__(self) -> "Number":
        return self.holding(emit.math("absf", self.value))

    @property
    def scalar(self) -> ir.Type:
        return types.element(self.value.type)

    @property
    def is_wide(self) -> bool:
        return bool(self.scalar.width == 64)

    @property
    def fraction_bits(self) -> int:
        return 52 if self.is_wide else 23

    def holding(self, value: ir.Value) -> "Number":
        return Number(value, self.has_fma)

    def constant(self, number: float) -> "Number":
        return self.holding(emit.constant(self.value.type, number))

    def _converted(self, conversion: str, spelling: str) -> "Number":
        return self.holding(emit.convert(conversion, self.value, types.parse(spelling)))

    def to_bits(self) -> "Number":
        return self._converted("bitcast", f"i{self.scalar.width}")

    def from_bits(self) -> "Number":
        return self._converted("bitcast", f"f{self.scalar.width}")

    def to_float(self) -> "Number":
        """Of a small integer. Before AVX-512, x86 converts 64-bit lanes one at a time."""
        if not self.is_wide:
            return self._converted("sitofp", "f32")
        shift = self.from_bits().constant(3 << 51)
        return (self + shift.to_bits()).from_bits() - shift

    def widened(self) -> "Number":
        return self._converted("extf", "f64")

    def narrowed(self) -> "Number":
        return self._converted("truncf", "f32")

    def truncated(self) -> "Number":
        return self.holding(emit.math("trunc", self.value))

    def square_root(self) -> "Number":
        return self.holding(emit.math("sqrt", self.value))

    def with_sign_of(self, other: "Number") -> "Number":
        return self.holding(emit.math("copysign", self.value, other.value))

    def negated_by(self, sign: "Number") -> "Number":
        """`sign` is an integer that has at most its top bit set."""
        return (self.to_bits() ^ sign).from_bits()

    def sign_bit(self) -> "Number":
        return self.to_bits() & self.constant(-0.0).to_bits()

    def at_most(self, limit: float) -> "Number":
        """NaN stays NaN. This form is one x86 instruction, which `minimumf` is not."""
        return select(self > limit, limit, self)

    def at_least(self, limit: float) -> "Number":
        return select(self < limit, limit, self)


Operand = Number | float
Pair = tuple[Number, Number]
"""A head and a smaller tail, whose sum holds more bits than one float does."""


def select(condition: Number, chosen: Operand, otherwise: Operand) -> Number:
    return condition.holding(emit.select(condition.value, _raw(chosen), _raw(otherwise)))


def select_rarely(condition: Number, build_chosen: Callable[[], Number], usual: Number) -> Number:
    """`select`, with a branch that skips computing the chosen value when no lane wants it.

    If the branch holds no call, LLVM can flatten it to vectorize a loop.
    """
    (result,) = emit.if_else(
        emit.any_lane(condition.value),
        lambda: [select(condition, build_chosen(), usual).value],
        lambda: [usual.value],
        results=[usual.value.type],
    )
    return usual.holding(result)


def swapped_if_odd(count: Number, first: Number, second: Number) -> tuple[Number, Number]:
    """Swapping float64s by their bits needs no unpredictable branch."""
    bits = first.to_bits(), second.to_bits()
    swap = (bits[0] ^ bits[1]) & ((count << 63) >> 63)
    return (bits[0] ^ swap).from_bits(), (bits[1] ^ swap).from_bits()


def multiply_add(left: Number, right: Operand, addend: Operand) -> Number:
    if not left.has_fma:
        return left * right + addend
    return left.holding(emit.math("fma", left.value, _raw(right), _raw(addend)))


def polynomial(x: Number, coefficients: Sequence[Operand]) -> Number:
    """By Horner's rule, the lowest power coming first."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(x, total, coefficient)
    assert isinstance(total, Number)
    return total


def long_polynomial(x: Number, coefficients: Sequence[Operand]) -> Number:
    """By Estrin's scheme, whose short chains finish sooner than Horner's but round more."""
    pairs = zip(coefficients[::2], coefficients[1::2], strict=False)
    terms = [multiply_add(x, high, low) for low, high in pairs]
    unpaired = coefficients[2 * len(terms) :]
    return terms[0] if len(coefficients) == 2 else long_polynomial(x * x, [*terms, *unpaired])


def exact_sum(large: Number, small: Number) -> Pair:
    """`large` must be a multiple of the last place of `small`, as any larger number is."""
    total = large + small
    return total, small - (total - large)


def _halves(x: Number) -> Pair:
    high = (x.to_bits() & -(1 << x.fraction_bits // 2 + 1)).from_bits()
    return high, x - high


def exact_product(left: Number, right: Number) -> Pair:
    """Without a fused multiply-add, the last bits of the tail may be wrong."""
    product = left * right
    if left.has_fma:
        return product, multiply_add(left, right, -product)
    (left_high, left_low), (right_high, right_low) = _halves(left), _halves(right)
    return product, left_high * right_high - product + left_high * right_low + left_low * right


def remainder(dividend: Number, quotient: Number, divisor: Number) -> Number:
    """dividend - quotient * divisor, where the two nearly cancel."""
    if dividend.has_fma:
        return multiply_add(-quotient, divisor, dividend)
    product, lost = exact_product(quotient, divisor)
    return dividend - product - lost


def remainder_of_pairs(dividend: Pair, quotient: Number, divisor: Pair) -> Number:
    tails = multiply_add(-quotient, divisor[1], dividend[1])
    return remainder(dividend[0], quotient, divisor[0]) + tails


def nearest_integer(x: Number, factor: float = 1) -> tuple[Number, Number]:
    """A small `x * factor` rounded, as a float and as an integer.

    Adding a large number leaves the integer in the low bits; `fptosi` would make poison of NaN.
    """
    shift = x.constant(3 << x.fraction_bits - 1)
    shifted = x + shift if factor == 1 else multiply_add(x, factor, shift)
    return shifted - shift, shifted.to_bits() - shift.to_bits()
