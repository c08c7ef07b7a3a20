"""An element's address in a kernel, in the form that costs a GPU least.

The offset is split into what a thread computes once, what each loop around adds, and a constant.
When a loop is unrolled, its part then folds into the instruction that loads or stores.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import Affine, AffineAnalysis, keeps_signed_value
from tirx_dialect.analysis.ranges import RangeAnalysis
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import ancestors, constant_integer, name_of, producer
from tirx_lowering.addressing import Number, element_bytes
from tirx_lowering.cpu.widening import is_lanewise
from tirx_lowering.nvvm.alignment import placement_of

_MAX_DEPTH = 32
_INT32_LIMIT = 1 << 31


@dataclass(frozen=True)
class _Term:
    value: Number
    coefficient: int
    stride: Number


def _span(tensor: ir.Value) -> float:
    """A bound on the offset of each of a tensor's elements."""
    geometry = types.geometry(tensor.type)
    factors = [(geometry.offset, 1), *zip(geometry.sizes, geometry.strides, strict=True)]
    return sum(math.inf if a is None or b is None else abs(a * b) for a, b in factors)


def _resized(number: Number, type_: ir.Type) -> ir.Value:
    if isinstance(number, int):
        return emit.constant(type_, number)
    cast = producer(number, "arith.index_cast", "arith.extsi")
    if cast is not None and keeps_signed_value(cast):
        return _resized(cast.operands[0], type_)
    return emit.resize(number, type_)


def _sum(terms: Sequence[_Term], type_: ir.Type) -> ir.Value:
    def product(term: _Term) -> ir.Value:
        known = term.coefficient * (term.stride if isinstance(term.stride, int) else 1)
        factors = [term.value, *[known] * (known != 1)]
        factors += [] if isinstance(term.stride, int) else [term.stride]
        return functools.reduce(
            functools.partial(emit.arith, "muli"), [_resized(each, type_) for each in factors]
        )

    return functools.reduce(functools.partial(emit.arith, "addi"), map(product, terms))


class Addresses:
    def __init__(self, launch: ir.OpView) -> None:
        self._launch = launch
        self._affine = AffineAnalysis()
        self._ranges = RangeAnalysis()
        self._known: dict[ir.Value, int | None] = {}

    def _level(self, value: ir.Value, depth: int = 0) -> int | None:
        """For what only constants and a kernel's loops decide, how deep the innermost loop is."""
        if value not in self._known:
            self._known[value] = self._derive(value, depth + 1) if depth < _MAX_DEPTH else None
        return self._known[value]

    def _derive(self, value: ir.Value, depth: int) -> int | None:
        if constant_integer(value) is not None:
            return 0
        if isinstance(value, ir.BlockArgument):
            around = list(ancestors(loop := value.owner.owner))
            return len(around) if name_of(loop) == "tirx.for" and self._launch in around else None
        if not is_lanewise(name_of(op := value.owner)):
            return None
        levels = [level for each in op.operands if (level := self._level(each, depth)) is not None]
        return max(levels) if levels and len(levels) == len(op.operands) else None

    def _split(
        self, forms: Sequence[tuple[Affine, Number]]
    ) -> tuple[dict[float, list[_Term]], float]:
        """The terms by level, and a bound on the sum of all but those of the thread's own level."""
        levels: dict[float, list[_Term]] = defaultdict(list)
        reach, constant = 0.0, 0
        for form, stride in forms:
            scale = abs(stride) if isinstance(stride, int) else math.inf
            for value, coefficient in form.terms.items():
                level = self._level(value)
                levels[level or 0].append(_Term(value, coefficient, stride))
                if level is not None:
                    magnitude = max(1, *map(abs, self._ranges.of(value)))
                    reach += magnitude * abs(coefficient) * max(1, scale)
            if isinstance(stride, int):
                constant += form.constant * stride
            elif form.constant:
                levels[0].append(_Term(stride, form.constant, 1))
        if constant:
            levels[math.inf].append(_Term(constant, 1, 1))
        return levels, reach + abs(constant)

    def of(self, tensor: ir.Value, indices: Sequence[Number]) -> ir.Value:
        placement = placement_of(tensor)
        pairs = [(placement.offset, 1), *zip(indices, placement.strides, strict=False)]
        forms = [
            (Affine({}, index) if isinstance(index, int) else self._affine.of(index), stride)
            for index, stride in pairs
        ]
        levels, reach = self._split(forms)
        # The whole offset is within the span, so each level's sum fits, even if its terms wrap.
        is_short = _span(tensor) + reach < _INT32_LIMIT
        if not is_short:
            # An index that no loop moves is cheaper at its own width than as 64-bit terms.
            for position, ((index, _), (form, stride)) in enumerate(zip(pairs, forms, strict=True)):
                if form.terms and all(self._level(term) is None for term in form.terms):
                    forms[position] = Affine({index: 1}), stride
            levels, _ = self._split(forms)
        address = emit.value("tirx.data_pointer", [tensor], types.pointer())
        attributes = {
            "elem_type": types.integer(8 * element_bytes(tensor.type)),
            "rawConstantIndices": ir.DenseI32ArrayAttr.get([-(1 << 31)]),
        }
        for level in sorted(levels):
            offset = _sum(levels[level], types.integer(32 if is_short else 64))
            address = emit.value("llvm.getelementptr", [address, offset], address.type, attributes)
        return address
