"""Giving every signed index computation one width, on the caller's word that indices fit in it."""

import enum
from collections.abc import Iterable

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.loops import is_signed
from tirx_dialect.analysis.ranges import contains, promises_no_overflow
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import DType
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import LOADS, STORES
from tirx_dialect.tirx import logical_type
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    bottom_up,
    constant_integer,
    find,
    name_of,
    producer,
)
from tirx_dialect.widths import check_fits
from tirx_lowering.prepare.index_rewriting import (
    BITWISE,
    CASTS,
    OVERFLOWING,
    SIGNED_OPS,
    IndexRewriter,
    counted_regions,
    index_uses,
    integer_operands,
    is_signed_comparison,
    width_of,
)
from tirx_lowering.registry import register_pass
from tirx_lowering.signature import argument_name

# The low bits of their results depend only on the low bits of their operands.
_MODULAR = (
    *(*OVERFLOWING, *BITWISE, "arith.extsi", "arith.trunci", "arith.select"),
    *("tirx.ramp", "vector.broadcast"),
)
_WRAPPING = (*OVERFLOWING, "arith.index_cast", "arith.index_castui", "arith.trunci", "math.absi")
_TENSOR_MAKERS = ("stir.alloc", "stir.match", "tirx.alloc", "tirx.layout", "tirx.view")
_CONDITION_POSITIONS = {
    **dict.fromkeys(("arith.select", "llvm.intr.assume", "scf.if", "tirx.assert"), 0),
    "tirx.masked_load": 1,
    "tirx.masked_store": 2,
}


class _Origin(enum.Flag):
    """What an integer is computed from, besides constants."""

    CONSTANT = 0
    POSITION = enum.auto()
    """A loop variable, a thread's index, a shape symbol, or an argument that an index uses."""
    DATA = enum.auto()
    WIDE_DATA = enum.auto()
    """Data that the new width may not hold."""


def _arm_ends(branch: ir.OpView) -> list[ir.OpView]:
    return [body_of(branch, side).operations[-1] for side in (0, 1)]


def _arms(value: ir.Value) -> list[ir.Value]:
    """What an `scf.if` chooses a value from, if one does."""
    branch = producer(value, "scf.if")
    return [] if branch is None else [e.operands[value.result_number] for e in _arm_ends(branch)]


def _conditions(function: ir.OpView) -> list[ir.OpView]:
    """The comparisons that decide a branch, a block, a selection, a mask, an assert or a loop."""
    deciding = find(function, *_CONDITION_POSITIONS)
    pending = [op.operands[_CONDITION_POSITIONS[name_of(op)]] for op in deciding]
    pending += [truth for op in find(function, "stir.block") for truth in op.operands]
    pending += [body_of(op).operations[-1].operands[0] for op in find(function, "tirx.while")]
    reached: dict[ir.Value, None] = {}
    while pending:
        if (truth := pending.pop()) not in reached:
            reached[truth] = None
            if logic := producer(truth, *BITWISE, "arith.select", "vector.broadcast"):
                pending += logic.operands
            pending += _arms(truth)
    return [op for truth in reached if (op := producer(truth, "arith.cmpi")) is not None]


def _variable_makers(function: ir.OpView) -> list[ir.OpView]:
    """The loops, launches and axes whose variables may change width, each after those it uses."""
    axes = [op for op in find(function, "stir.axis") if width_of(op.result) and is_signed(op)]
    return sorted([*axes, *counted_regions(function)], key=lambda op: len(list(ancestors(op))))


class _Normalizer(IndexRewriter):
    def __init__(self, function: ir.OpView, dtype: DType) -> None:
        super().__init__(dtype)
        self._function = function
        self._origins: dict[ir.Value, _Origin] = {}
        self._is_reading_indices = True
        self._traced: set[ir.Value] = set()
        self.whole_arguments: set[int] = set()
        """The positions of the arguments that must fit in the new width."""
        self.choices: dict[ir.Value, None] = {}
        """The results of `scf.if` ops that index computations use."""

    def run(self) -> None:
        for symbol in filter(is_signed, find(self._function, "tirx.symbol")):
            if width_of(symbol.result):
                with ir.InsertionPoint.after(symbol), symbol.location:
                    self.retype(symbol.result)
        for op in _variable_makers(self._function):
            if name_of(op) == "stir.axis":
                self._rewrite_axis(op)
            else:
                self.rewrite_region(op)
        for entry in find(self._function, "tirx.device_entry", "tirx.device_scope"):
            if integer_operands(entry):
                self.rewrite_operands(entry)
        for op, position in index_uses(self._function):
            self.rewrite_operands(op, [position])
        self._is_reading_indices = False
        for op in filter(is_signed_comparison, _conditions(self._function)):
            if self._origin(op.operands[0]) | self._origin(op.operands[1]) == _Origin.POSITION:
                self.rewrite_operands(op)
        self.erase_superseded()

    def _rewrite_axis(self, axis: ir.OpView) -> None:
        block, siblings = axis.parent, list(axis.operation.block.operations)
        anchor = siblings[siblings.index(axis) + 1]
        # Casts of its operands must stand outside, since the block may not use loop variables.
        axis.move_before(block)
        self.rewrite_operands(axis)
        axis.move_before(anchor)
        with ir.InsertionPoint.after(axis), axis.location:
            self.retype(axis.result)

    def rewrite_operands(self, op: ir.OpView, positions: list[int] | None = None) -> None:
        # This notes the arguments that indices use, which makes positions of them.
        for operand in integer_operands(op) if positions is None else [op.operands[positions[0]]]:
            self._origin(operand)
            self._trace(operand)
        super().rewrite_operands(op, positions)

    def rewrite_choices(self, choices: Iterable[ir.Value]) -> None:
        """Move the change of width into the arms, of each choice that is wanted at no other."""
        casts: list[ir.OpView] = []
        for choice in choices:
            users = [use.owner.opview for use in choice.uses]
            wanted = types.like(choice.type, self.dtype.type)
            if users and all(name_of(op) in CASTS and op.result.type == wanted for op in users):
                casts += users
                for end in _arm_ends(choice.owner):
                    self.rewrite_operands(end, [choice.result_number])
        for cast in casts:
            (choice := cast.operands[0]).set_type(cast.result.type)
            cast.result.replace_all_uses_with(choice)
        self._superseded = [op for op in self._superseded if op not in casts] + casts
        self.erase_superseded()

    def _trace(self, root: ir.Value) -> None:
        """Note the arguments and the choices that an index computation starts from."""
        pending = [root]
        while pending:
            if (value := pending.pop()) in self._traced:
                continue
            self._traced.add(value)
            if self._is_argument(value) and width_of(value) > self.dtype.bits:
                self.whole_arguments.add(value.arg_number)
            if arms := _arms(value):
                self.choices[value] = None
            inputs = arms or self._inputs(value)
            # Under a cast, or beside wide data, only the low bits of an argument count.
            if producer(value, "arith.trunci") or _Origin.WIDE_DATA in self._origin(value):
                inputs = [each for each in inputs if not self._is_argument(each)]
            pending += inputs

    def _is_argument(self, value: ir.Value) -> bool:
        return isinstance(value, ir.BlockArgument) and value.owner == body_of(self._function)

    def retype(self, variable: ir.Value) -> ir.Value:
        self._origins[as_before := super().retype(variable)] = _Origin.POSITION
        return as_before

    def rebuilds(self, op: ir.OpView) -> bool:
        name = name_of(op)
        if self.dtype.bits == 64:
            return width_of(op.result) == 64 or name not in _WRAPPING or self._keeps_value(op)
        inputs = map(self._origin, integer_operands(op))
        return name in _MODULAR or not any(_Origin.WIDE_DATA in origin for origin in inputs)

    def is_exact(self, op: ir.OpView) -> bool:
        return self._keeps_value(op) and _Origin.WIDE_DATA not in self._origin(op.result)

    def _keeps_value(self, op: ir.OpView) -> bool:
        return promises_no_overflow(op) or self.ranges.cannot_wrap(op.result)

    def _origin(self, value: ir.Value) -> _Origin:
        def inputs(each: ir.Value) -> list[ir.Value]:
            op = producer(each, *SIGNED_OPS)
            return _arms(each) if op is None else integer_operands(op)

        return bottom_up(value, self._origins, inputs, self._derive_origin)

    def _derive_origin(self, value: ir.Value) -> _Origin:
        if constant_integer(value) is not None:
            return _Origin.CONSTANT
        if isinstance(value, ir.BlockArgument):
            return self._origin_of_parameter(value)
        op, name = value.owner, name_of(value.owner)
        if name == "arith.index_cast" or (name == "tirx.symbol" and is_signed(op)):
            return _Origin.POSITION
        if not (inputs := integer_operands(op) if name in SIGNED_OPS else _arms(value)):
            return self._as_data(value)
        # Without the promise, the arithmetic is unsigned and may be meant to wrap.
        origin = _Origin.CONSTANT
        if name in OVERFLOWING and not self._keeps_value(op):
            origin = self._as_data(value)
        for operand in inputs:
            origin |= self._origins[operand]
        if _Origin.WIDE_DATA in origin:
            origin = origin & ~_Origin.WIDE_DATA | self._as_data(value)
        return origin

    def _origin_of_parameter(self, value: ir.Value) -> _Origin:
        holder = value.owner.owner
        if name_of(holder) in ("tirx.for", "tirx.launch_thread") and is_signed(holder):
            return _Origin.POSITION
        if not self._is_argument(value):
            return self._as_data(value)
        attributes = symbols.argument_attributes(holder)[value.arg_number]
        if attribute_value(attributes, "tirx.dtype", "").startswith("u"):
            return self._as_data(value)
        return _Origin.POSITION if self._is_reading_indices else self._as_data(value)

    def _as_data(self, value: ir.Value) -> _Origin:
        fits = contains(self.dtype.limits, self.ranges.of(value))
        return _Origin.DATA if fits else _Origin.DATA | _Origin.WIDE_DATA


def _check_sizes(tensor: ir.Value, dtype: DType) -> None:
    if isinstance(shaped := logical_type(tensor.type), ir.MemRefType):
        for size in filter(lambda size: size > 0, shaped.shape):
            check_fits(size, dtype, what="size")


def _check_constants(function: ir.OpView, dtype: DType) -> None:
    """Constant sizes and indices are in types or are `index`, with no width to change."""
    for argument in body_of(function).arguments:
        with argument.location:
            _check_sizes(argument, dtype)
    for op in find(function, *_TENSOR_MAKERS, *LOADS, *STORES, "tirx.address_of"):
        with op.location:
            if name_of(op) in _TENSOR_MAKERS:
                _check_sizes(op.result, dtype)
            for operand in op.operands:
                if operand.type == types.index():
                    check_fits(constant_integer(operand) or 0, dtype)


def _check_arguments(function: ir.OpView, positions: Iterable[int], dtype: DType) -> None:
    least, greatest = dtype.limits
    attributes, block = symbols.argument_attributes(function), body_of(function)
    for position in sorted(positions, reverse=True):
        argument = block.arguments[position]
        if isinstance(argument.type, ir.VectorType):
            continue
        name = argument_name(position, attributes[position])
        label = f"argument #{position} ({name}) of {symbols.symbol_name(function)}"
        with ir.InsertionPoint.at_block_begin(block), argument.location:
            # An unsigned comparison, which a second run of this pass leaves as it is.
            fits = emit.compare("ule", emit.arith("subi", argument, least), greatest - least)
            message = [f"{label} is ", f", which an index of {dtype} cannot hold"]
            emit.op("tirx.assert", [fits, argument], (), {"kind": "ValueError", "message": message})


@register_pass("tirx-normalize-indices")
def normalize_indices(module: ir.OpView, *, bits: int = 32) -> None:
    """Compute signed shapes, indices, bounds, extents, axes and their comparisons in `bits`.

    `bits` is 32 or 64. Data, unsigned and narrower integers, and function signatures keep their
    types. Going to 32 bits trusts that every index fits. It refuses a constant that does not, and
    asserts that each scalar argument that it narrows does.
    """
    if bits not in (32, 64):
        raise CompileError.at(module.location, f"indices have 32 or 64 bits, not {bits}")
    dtype = DType(f"int{bits}")
    for function in symbols.functions(module):
        _check_constants(function, dtype)
        (normalizer := _Normalizer(function, dtype)).run()
        narrowed = normalizer.whole_arguments
        while choices := normalizer.choices:
            (normalizer := _Normalizer(function, dtype)).rewrite_choices(choices)
        _check_arguments(function, narrowed, dtype)
