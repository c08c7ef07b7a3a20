"""Taking out of kernels the divisions that fused loops, splits and flat indices leave."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine
from tirx_dialect.analysis.ranges import contains
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import INT32
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    enclosing,
    find,
    is_defined_in,
    name_of,
    users,
)
from tirx_lowering.addressing import unbounded_view
from tirx_lowering.gpu.positions import S_TIR
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import replace
from tirx_lowering.stir.editing import erase_unused
from tirx_lowering.stir.forms import (
    QUOTIENT,
    REMAINDER,
    Atom,
    Forms,
    build,
    divide,
    interval_of,
    leaves,
)
from tirx_lowering.stir.thread_nests import kernels_in
from tirx_lowering.stir.uses import facts_at, interval_given

# For each signed ordering of `arith.cmpi`, the side that may be rounded down to a multiple of
# something that divides the other.
_ROUNDED_SIDE = {2: 0, 3: 1, 4: 1, 5: 0}
_EQUALITIES = (0, 1)


def _atoms(forms: Sequence[Affine]) -> Iterator[Atom]:
    for atom in (atom for form in forms for atom in form.terms):
        yield atom
        yield from _atoms(atom.operands)


def _count_divisions(forms: Sequence[Affine]) -> int:
    return len({atom for atom in _atoms(forms) if atom.operation in (QUOTIENT, REMAINDER)})


def _constant_divisor(atom: Atom) -> int:
    """Zero unless the atom is a quotient or a remainder by a positive constant."""
    if atom.operation not in (QUOTIENT, REMAINDER) or atom.operands[1].terms:
        return 0
    return max(0, atom.operands[1].constant)


def _under(form: Affine, facts: list[Affine]) -> Affine:
    """A form without the divisions of numbers that the facts keep below their divisors."""
    total = Affine({}, form.constant)
    for atom, count in form.terms.items():
        part = Affine({atom: 1})
        if atom.operation in (QUOTIENT, REMAINDER):
            dividend, divisor = _under(atom.operands[0], facts), atom.operands[1]
            room = divisor - dividend - Affine({}, 1)
            if min(interval_given(each, facts)[0] for each in (dividend, room)) >= 0:
                part = dividend if atom.operation == REMAINDER else Affine({})
            elif _constant_divisor(atom):
                part = divide(dividend, divisor.constant)[atom.operation == REMAINDER]
        total += part * count
    return total


def _quotient(form: Affine, divisor: int) -> Affine:
    """As `divide`, with a quotient of a quotient as one."""
    total = quotient = divide(form, divisor)[0]
    for atom, count in quotient.terms.items():
        if atom.operation == QUOTIENT and (outer := _constant_divisor(atom)):
            (inner, times), *others = (dividend := atom.operands[0]).terms.items()
            by = _constant_divisor(inner) if inner.operation == QUOTIENT else 0
            if by and times == 1 and not others:
                merged = _quotient(
                    inner.operands[0] + Affine({}, dividend.constant * by), by * outer
                )
                total += (merged - Affine({atom: 1})) * count
    return total


def _in_quotients(form: Affine) -> Affine:
    """A form with `x % d` as `x - x // d * d`, in which the digits of one number add up to it."""
    total = Affine({}, form.constant)
    for atom, count in form.terms.items():
        part = Affine({atom: 1})
        if divisor := _constant_divisor(atom):
            quotient = _quotient(dividend := _in_quotients(atom.operands[0]), divisor)
            part = quotient if atom.operation == QUOTIENT else dividend - quotient * divisor
        total += part * count
    return total


def _cheapest(form: Affine) -> Affine:
    return min(form, _in_quotients(form), key=lambda each: _count_divisions([each]))


def _type_for(forms: Sequence[Affine]) -> ir.Type | None:
    """None if the forms may overflow a type as narrow as all their values are."""
    parts = [*forms, *(operand for atom in _atoms(forms) for operand in atom.operands)]
    if all(contains(INT32.limits, interval_of(part)) for part in parts):
        return INT32.type
    widths = [types.bit_width(leaf.value.type) for form in forms for leaf in leaves(form)]
    return types.integer(64) if 64 in widths else None


def _without_the_lane(op: ir.OpView, sides: list[Affine]) -> list[Affine]:
    """`4 * i + lane < 64` is `i < 16`, so all the lanes of a vector take one branch."""
    loops = (outer for outer in ancestors(op) if is_loop_of_kind(outer, "vectorized"))
    side = _ROUNDED_SIDE.get(op.attributes["predicate"].value)
    if (loop := next(loops, None)) is None or side is None:
        return sides
    lane, other = body_of(loop).arguments[0], sides[1 - side]
    steps = [count for atom, count in sides[side].terms.items() if atom.key != lane]
    group = math.gcd(*steps, *other.terms.values(), other.constant)
    if len(steps) == len(sides[side].terms) or group < 2:
        return sides
    rounded = [divide(form, group)[0] for form in sides]
    return sides if any(atom.key == lane for atom in _atoms(rounded)) else rounded


class _Simplifier:
    def __init__(self, kernel: ir.OpView) -> None:
        self._kernel, self._forms = kernel, Forms()
        # The forms hold on to values, so nothing is erased until the end.
        self._superseded: list[ir.Value] = []
        self._replacements: list[tuple[ir.OpView, list[ir.Value]]] = []

    def finish(self) -> None:
        gone = {result for op, _ in self._replacements for result in op.results}
        unused = [value for value in self._superseded if value not in gone]
        for op, values in self._replacements:
            replace(op, values)
        erase_unused(unused)

    def _read(self, op: ir.OpView, values: Sequence[ir.Value]) -> list[Affine]:
        forms = list(map(self._forms.of, values))
        if not _count_divisions(forms):
            return forms
        facts = facts_at(op, self._forms)
        return [_cheapest(_under(form, facts)) for form in forms]

    def _has_divisions(self, value: ir.Value) -> bool:
        return types.is_integer(value.type) and bool(_count_divisions([self._forms.of(value)]))

    def comparison(self, op: ir.OpView) -> None:
        is_signed = op.attributes["predicate"].value in (*_ROUNDED_SIDE, *_EQUALITIES)
        if not is_signed or not types.is_integer(op.operands[0].type):
            return
        read = self._read(op, list(op.operands))
        sides = _without_the_lane(op, read)
        is_better = sides is not read or any(map(self._has_divisions, op.operands))
        if is_better and (type_ := _type_for(sides)) is not None:
            self._superseded += op.operands
            with ir.InsertionPoint(op), op.location:
                for position, side in enumerate(sides):
                    op.operands[position] = build(side, type_)

    def accesses(self, only_flatten: bool = False) -> None:
        by_tensor = defaultdict(list)
        for op in find(self._kernel, *LOADS, *STORES):
            by_tensor[op.operands[0]].append(op)
        for tensor, ops in by_tensor.items():
            self._accesses(tensor, ops, only_flatten)

    def _accesses(self, tensor: ir.Value, ops: Sequence[ir.OpView], only_flatten: bool) -> None:
        indices = [Access.of(op).indices for op in ops]
        if not any(self._has_divisions(index) for each in indices for index in each):
            return
        if any(index.type != types.index() for each in indices for index in each):
            return
        forms = list(map(self._read, ops, indices))
        if flat := self._flattened(tensor, ops, forms):
            tensor, forms = self._flat_view(tensor), flat
        elif only_flatten:
            return
        for op, old, new in zip(ops, indices, forms, strict=True):
            self._superseded += old
            with ir.InsertionPoint(op), op.location:
                if flat:
                    access = dataclasses.replace(
                        Access.of(op), tensor=tensor, indices=[self._build(*new)]
                    )
                    self._replacements.append((op, access.emit()))
                    continue
                for back, (index, form) in enumerate(zip(old, new, strict=True), start=-len(old)):
                    if self._has_divisions(index) and _type_for([form]) is not None:
                        op.operands[len(op.operands) + back] = self._build(form)

    @staticmethod
    def _build(form: Affine) -> ir.Value:
        return emit.to_index(build(form, _type_for([form]) or types.index()))

    def _flattened(
        self, tensor: ir.Value, ops: Sequence[ir.OpView], forms: Sequence[Sequence[Affine]]
    ) -> list[list[Affine]] | None:
        """Each access as one index, if that takes fewer divisions."""
        geometry = types.geometry(tensor.type)
        strides = [stride for stride in geometry.strides if stride is not None]
        if not geometry.row_major or not len(forms[0]) == len(strides) == len(geometry.strides):
            return None
        inside = [op for op in users(tensor) if self._kernel in ancestors(op)]
        if is_defined_in(tensor, self._kernel) or len(inside) > len(ops):
            return None
        flat = [_cheapest(sum(map(Affine.__mul__, each, strides), Affine({}))) for each in forms]
        before = _count_divisions([form for each in forms for form in each])
        return [[form] for form in flat] if _count_divisions(flat) < before else None

    def _flat_view(self, tensor: ir.Value) -> ir.Value:
        with ir.InsertionPoint(self._kernel), self._kernel.location:
            data = emit.value("tirx.data_pointer", [tensor], types.pointer())
            if not (type_ := tensor.type).has_static_shape:
                return unbounded_view(data, type_.element_type)
            return emit.value(
                "tirx.view", [data], types.memref(type_.element_type, [math.prod(type_.shape)])
            )


@register_pass("tirx-simplify-kernel-indices", opt_level=1)
def simplify_kernel_indices(module: ir.OpView) -> None:
    """In S-TIR kernels, rebuild indices and comparisons with as few divisions as can be.

    `A[i // 7, i % 7]` becomes `[i]` of a flat view, `i % n` under `i < n` becomes `i`, and a guard
    that is the same for all the lanes of a vectorized loop stops mentioning its variable.
    """
    for function in (op for op in find(module, "func.func") if S_TIR in op.attributes):
        for kernel in kernels_in(function):
            simplifier = _Simplifier(kernel)
            simplifier.accesses()
            for op in find(kernel, "arith.cmpi"):
                simplifier.comparison(op)
            simplifier.finish()


def _runs_in_scalars(loop: ir.OpView) -> bool:
    return is_loop_of_kind(loop, "serial") and not any(
        is_loop_of_kind(outer, "vectorized") or name_of(outer) == "gpu.launch"
        for outer in ancestors(loop)
    )


@register_pass("tirx-flatten-indices", opt_level=2, nestable=True)
def flatten_indices(root: ir.OpView) -> None:
    """In a serial loop on the host, make `A[x // 7, x % 7]` the element `[x]` of a flat view.

    TOPI's scatters and sorts index so. The tensor must be row-major, with constant strides.
    """
    holders = (enclosing(op, "tirx.for") for op in find(root, REMAINDER, "arith.remsi"))
    for loop in filter(_runs_in_scalars, dict.fromkeys(filter(None, holders))):
        if not find(loop, "tirx.for"):
            simplifier = _Simplifier(loop)
            simplifier.accesses(only_flatten=True)
            simplifier.finish()
