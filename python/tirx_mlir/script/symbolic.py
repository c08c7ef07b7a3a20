"""Comparing integer expressions, such as the two ends of the slice `i * 4 : (i + 1) * 4`."""

from collections import Counter
from collections.abc import Hashable

from tirx_mlir.importer.expressions import ARITHMETIC
from tirx_mlir.importer.nodes import kind
from tirx_mlir.script.expressions import Expr, Operand, as_expr, dtype_of, known

_Product = frozenset[tuple[Hashable, int]]
"""Factors, each with its power."""
_Polynomial = dict[_Product, int]
_ONE: _Product = frozenset()


def _factor(value: Expr) -> Hashable:
    """What two expressions have in common if they are written alike."""
    if (described := kind(value)) in ARITHMETIC:
        parts = [value.a, value.b]
    elif described == "ir.TensorLoad":
        parts = [value.source, *value.indices]
    else:
        return value.serial
    return described, tuple(frozenset(_polynomial(part).items()) for part in parts)


def _sum(terms: list[tuple[_Product, int]]) -> _Polynomial:
    total = Counter[_Product]()
    for product, times in terms:
        total[product] += times
    return {product: times for product, times in total.items() if times}


def _polynomial(value: Expr) -> _Polynomial:
    if (number := known(value)) is not None:
        return _sum([(_ONE, number)])
    described = kind(value)
    if described == "prim.Cast" and dtype_of(value).bits >= dtype_of(value.value).bits:
        return _polynomial(value.value)
    if described not in ("prim.Add", "prim.Sub", "prim.Mul"):
        return {frozenset([(_factor(value), 1)]): 1}
    left, right = _polynomial(value.a).items(), _polynomial(value.b).items()
    if described != "prim.Mul":
        sign = 1 if described == "prim.Add" else -1
        return _sum([*left, *((product, sign * times) for product, times in right)])
    return _sum(
        [
            (frozenset((Counter(dict(first)) + Counter(dict(second))).items()), one * other)
            for first, one in left
            for second, other in right
        ]
    )


def constant_value(value: Operand) -> int | None:
    """The integer that an expression equals whatever its variables hold, if that is plain."""
    terms = _polynomial(as_expr(value))
    return None if terms.keys() - {_ONE} else terms.get(_ONE, 0)


def are_equal(first: Operand, second: Operand) -> bool:
    return _polynomial(as_expr(first)) == _polynomial(as_expr(second))
