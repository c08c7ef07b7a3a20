"""Comparing integer expressions, such as the two ends of the slice `i * 4 : (i + 1) * 4`."""

from collections import Counter
from collections.abc import Iterable

from tirx_mlir.importer.expressions import ARITHMETIC
from tirx_mlir.importer.nodes import kind
from tirx_mlir.script.expressions import Expr, Operand, as_expr, dtype_of, known

_Product = frozenset[tuple[int, int]]
"""The numbers of its factors, each with its power."""
_Polynomial = frozenset[tuple[_Product, int]]
_ONE: _Product = frozenset()


def _sum(terms: Iterable[tuple[_Product, int]]) -> _Polynomial:
    total = Counter[_Product]()
    for product, times in terms:
        total[product] += times
    return frozenset((product, times) for product, times in total.items() if times)


def _product(first: _Product, second: _Product) -> _Product:
    return frozenset((Counter(dict(first)) + Counter(dict(second))).items())


class _Polynomials:
    """What is not expanded is a factor. Factors that are written alike get the same number."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._found: dict[int, _Polynomial] = {}

    def of(self, value: Expr) -> _Polynomial:
        if value.serial not in self._found:
            self._found[value.serial] = self._expanded(value)
        return self._found[value.serial]

    def _factor(self, *description: object) -> _Polynomial:
        number = self._numbers.setdefault(description, len(self._numbers))
        return frozenset([(frozenset([(number, 1)]), 1)])

    def _expanded(self, value: Expr) -> _Polynomial:
        if (number := known(value)) is not None:
            return _sum([(_ONE, number)])
        described = kind(value)
        if described == "prim.Cast" and dtype_of(value).bits >= dtype_of(value.value).bits:
            return self.of(value.value)
        if described == "ir.TensorLoad":
            return self._factor(value.source.serial, *map(self.of, value.indices))
        if described not in ARITHMETIC:
            return self._factor(described, value.serial)
        left, right = self.of(value.a), self.of(value.b)
        if described in ("prim.Add", "prim.Sub"):
            sign = 1 if described == "prim.Add" else -1
            return _sum([*left, *((product, sign * times) for product, times in right)])
        if described == "prim.Mul" and min(len(left), len(right)) <= 1:
            return _sum((_product(a, b), m * n) for a, m in left for b, n in right)
        return self._factor(described, left, right)


def constant_value(value: Operand) -> int | None:
    """The integer that an expression equals whatever its variables hold, if that is plain."""
    terms = dict(_Polynomials().of(as_expr(value)))
    return None if terms.keys() - {_ONE} else terms.get(_ONE, 0)


def are_equal(first: Operand, second: Operand) -> bool:
    return constant_value(as_expr(first) - second) == 0
