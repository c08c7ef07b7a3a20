"""Rewriting the indices of vectorized loops so that they are plainly linear in the variable."""

import math

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine, AffineAnalysis
from tirx_dialect.analysis.loops import is_signed
from tirx_dialect.analysis.ranges import Interval, RangeAnalysis, limits, promises_no_overflow
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import body_of, constant_integer, descendants, find, name_of
from tirx_lowering.addressing import sum_of
from tirx_lowering.cpu.strips import LANES
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace

_MAX_DEPTH = 48
# Whether each op reads its first operand as signed.
_CASTS = {
    "arith.extsi": True,
    "arith.extui": False,
    "arith.index_cast": True,
    "arith.index_castui": False,
    "arith.trunci": True,
}
_QUOTIENTS = {"arith.floordivsi": True, "arith.divui": False}
_DIVISIONS = {**_QUOTIENTS, "tirx.floormod": True, "arith.remui": False}


class _NotLinearError(Exception):
    """The index depends on the loop's variable in some other way."""


class _Linearizer:
    """Reads an integer as a sum of i64 terms, knowing which of them vary by lane.

    It emits the terms as it goes, and knows an interval for each, to tell what cannot wrap.
    """

    def __init__(self, variable: ir.Value, varying: set[ir.Value]) -> None:
        self._variable, self._varying = variable, varying
        self._ranges = RangeAnalysis()
        self._intervals: dict[ir.Value, Interval] = {}
        self._forms: dict[tuple[ir.Value, bool], Affine] = {}
        self._lane_terms: set[ir.Value] = set()

    def read(self, value: ir.Value, signed: bool, depth: int = 0) -> Affine:
        if (value, signed) not in self._forms:
            form = self._derive(value, signed, depth + 1) if depth < _MAX_DEPTH else None
            least, greatest = limits(value, signed)
            is_promised = isinstance(value, ir.OpResult) and promises_no_overflow(value.owner)
            if form is not None and not (signed and is_promised):
                low, high = self._interval(form)
                form = form if least <= low and high <= greatest else None
            if form is None and value in self._varying:
                raise _NotLinearError
            self._forms[value, signed] = form or self._term(
                emit.to_word(value, signed=signed), self._ranges.of(value, signed)
            )
        return self._forms[value, signed]

    def _term(self, word: ir.Value, interval: Interval) -> Affine:
        if word in self._intervals:
            # One i64 can be read both as signed and as unsigned, with an interval for each.
            word = emit.arith("addi", word, 0)
        self._intervals[word] = interval
        return Affine({word: 1})

    def _interval(self, form: Affine) -> Interval:
        ends = [[c * end for end in self._intervals[term]] for term, c in form.terms.items()]
        return form.constant + sum(map(min, ends)), form.constant + sum(map(max, ends))

    def _derive(self, value: ir.Value, signed: bool, depth: int) -> Affine | None:
        """A form that equals the value, except that it may be out of the type's range."""
        if isinstance(value, ir.BlockArgument):
            return self._counter(value) if name_of(value.owner.owner) == "tirx.for" else None
        if (known := constant_integer(value)) is not None:
            return Affine({}, known if signed else known % (1 << types.bit_width(value.type)))
        op, name = value.owner, name_of(value.owner)
        if name in _CASTS:
            return self.read(op.operands[0], _CASTS[name], depth)
        if name in _DIVISIONS:
            return self._divide(op, depth)
        if name not in ("arith.addi", "arith.subi", "arith.muli"):
            return None
        left, right = (self.read(operand, signed, depth) for operand in op.operands)
        if name != "arith.muli":
            return left + right if name == "arith.addi" else left - right
        if left.terms and right.terms:
            return None
        return left * right.constant if left.terms else right * left.constant

    def _counter(self, variable: ir.Value) -> Affine:
        low, high = self._ranges.of_counter(variable.owner.owner)
        signed = high <= limits(variable)[1]
        form = self._term(emit.to_word(variable, signed=signed), (low, high))
        return self._lane_term(form) if variable == self._variable else form

    def _divide(self, op: ir.OpView, depth: int) -> Affine | None:
        """With `0 <= r < g`: `(g*q + r) // (g*d)` is `q // d`, and `%` is `g * (q % d) + r`."""
        name, divisor = name_of(op), constant_integer(op.operands[1]) or 0
        if divisor <= 1:
            return None
        signed = _DIVISIONS[name]
        dividend = self.read(op.operands[0], signed, depth)
        fixed = {term: c for term, c in dividend.terms.items() if term not in self._lane_terms}
        group, rest = math.gcd(divisor, *fixed.values()), dividend - Affine(fixed)
        first, last = (end // group for end in self._interval(rest))
        whole = Affine({term: c // group for term, c in fixed.items()})
        if first != last and group == divisor and (signed or self._interval(rest)[0] >= 0):
            # Only `r` need be divided, which in a loop of one vector gives constants.
            part = self._lane_term(self._divided(name, rest, divisor))
            return whole + part if name in _QUOTIENTS else part
        if first != last:
            bits = types.bit_width(op.result.type)
            return self._lane_term(self._divided(name, dividend, divisor, bits))
        divided = self._divided(name, whole + Affine({}, first), divisor // group)
        return divided if name in _QUOTIENTS else (divided - Affine({}, first)) * group + rest

    def _lane_term(self, form: Affine) -> Affine:
        self._lane_terms.update(form.terms)
        return form

    def _divided(self, name: str, dividend: Affine, divisor: int, bits: int = 64) -> Affine:
        """A quotient or a remainder, by the cheapest op, of a dividend that fits in `bits`."""
        is_quotient = name in _QUOTIENTS
        if divisor == 1:
            return dividend if is_quotient else Affine({})
        low, high = self._interval(dividend)
        if low >= 0:
            name = "arith.divui" if is_quotient else "arith.remui"
        fits = low >= 0 and max(high, divisor) < 1 << 32
        scalar = types.integer(32 if fits or bits <= 32 else 64)
        operands = [
            emit.resize(sum_of(dividend, emit.to_word), scalar),
            emit.constant(scalar, divisor),
        ]
        word = emit.to_word(emit.value(name, operands, scalar), signed=_DIVISIONS[name])
        return self._term(
            word, (low // divisor, high // divisor) if is_quotient else (0, divisor - 1)
        )


def _count_in_words(loop: ir.OpView) -> None:
    """Give a loop whose variable's arithmetic wraps a signed i64 variable instead."""
    signed, body = is_signed(loop), body_of(loop)
    narrow = body.arguments[0]
    if types.bit_width(narrow.type) >= (32 if signed else 64):
        return
    with ir.InsertionPoint(loop):
        for position, bound in enumerate(loop.operands):
            loop.operands[position] = emit.to_word(bound, signed=signed)
    word = body.add_argument(types.integer(64), loop.location)
    with ir.InsertionPoint.at_block_begin(body):
        narrow.replace_all_uses_with(emit.resize(word, narrow.type))
    body.erase_argument(0)
    if not signed:
        del loop.attributes["unsigned"]


def _linearize(loop: ir.OpView) -> None:
    variable, affine = body_of(loop).arguments[0], AffineAnalysis()
    varying = {variable}
    for op in descendants(loop):
        if any(operand in varying for operand in op.operands):
            varying.update(op.results)
    for access in find(loop, *LOADS, *STORES):
        for position, index in enumerate(access.operands):
            if index.type != types.index() or varying & set(affine.of(index).terms) <= {variable}:
                continue
            with ir.InsertionPoint(access), access.location:
                try:
                    form = _Linearizer(variable, varying).read(index, signed=True)
                except _NotLinearError:
                    continue
                access.operands[position] = emit.to_index(sum_of(form, emit.to_word))


def _drop_sign_corrections(loop: ir.OpView) -> None:
    """Once threads share a loop, LLVM no longer knows that its variable is not negative."""
    ranges = RangeAnalysis()
    unsigned = {"arith.floordivsi": "divui", "tirx.floormod": "remui"}
    divisions = [
        op
        for op in find(loop, *unsigned)
        if isinstance(op.result.type, ir.IntegerType)
        and all(ranges.of(operand, True)[0] >= 0 for operand in op.operands)
    ]
    for op in divisions:
        with ir.InsertionPoint(op), op.location:
            replace(op, [emit.arith(unsigned[name_of(op)], *op.operands)])


@register_pass("tirx-linearize-indices", opt_level=1, nestable=True)
def linearize_indices(module: ir.OpView) -> None:
    """In vectorized loops, rewrite indices as a base plus a multiple of the variable.

    Loop bounds show where unsigned or narrow arithmetic cannot wrap, and where `//` or `%` by a
    constant has one quotient for the whole loop, as in `(b * 8 + v) // 64` for `v < 8`. In parallel
    loops, `//` and `%` of numbers that cannot be negative become unsigned.
    """
    for loop in find(module, "tirx.for"):
        if is_loop_of_kind(loop, "vectorized") and LANES not in loop.attributes:
            with loop.location:
                _count_in_words(loop)
            _linearize(loop)
    for loop in find(module, "tirx.for"):
        if is_loop_of_kind(loop, "parallel"):
            _drop_sign_corrections(loop)
