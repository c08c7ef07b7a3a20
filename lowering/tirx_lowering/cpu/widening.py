"""Rebuilding a loop's scalar body so that it runs several iterations, one in each lane."""

import dataclasses
import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.analysis.affine import cannot_wrap, keeps_signed_value
from tirx_dialect.analysis.loops import constant_bounds
from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.ops.access import LOADS, STORES, Access
from tirx_dialect.traversal import (
    attributes_of,
    body_of,
    constant_integer,
    descendants,
    find,
    name_of,
    users,
)
from tirx_lowering.addressing import Placement, unbounded_view
from tirx_lowering.core.math_functions import INEXACT_FUNCTIONS
from tirx_lowering.cpu.nearby_loads import NEARBY, load_nearby

QUOTIENTS = ("arith.ceildivsi", "arith.ceildivui", "arith.divsi", "arith.divui", "arith.floordivsi")
REMAINDERS = ("arith.remsi", "arith.remui", "tirx.floormod")
DIVISIONS = QUOTIENTS + REMAINDERS
ONLY_MASKS = "tirx.only_masks"
"""On an `scf.if` whose sides are quick and harmless when none of their lanes is active."""
_STRUCTURE = ("scf.if", "scf.yield", "tirx.for", "tirx.yield")
_IGNORED = ("llvm.intr.assume", "llvm.intr.prefetch")
_HANDLED = frozenset((*LOADS, *STORES, *_STRUCTURE, *_IGNORED))
_UNIFORM_ONLY = (*VIEWS, "memref.dim")
_MAX_PRIVATE_ELEMENTS = 256
_MAX_UNGUARDED_OPS = 48


def is_lanewise(name: str) -> bool:
    return name.startswith(("arith.", "math.")) or name in ("tirx.math", "tirx.floormod")


def may_trap(op: ir.OpView) -> bool:
    """Whether an op divides by anything but a positive constant."""
    return name_of(op) in DIVISIONS and (constant_integer(op.operands[1]) or 0) <= 0


def private_tensors(loop: ir.OpView) -> set[ir.Value]:
    return {alloc.result for alloc in find(loop, "tirx.alloc")}


def _can_give_each_lane(alloc: ir.OpView) -> bool:
    type_ = alloc.result.type
    if not type_.has_static_shape or math.prod(type_.shape) > _MAX_PRIVATE_ELEMENTS:
        return False
    return all(name_of(user) in LOADS + STORES for user in users(alloc.result))


def can_widen(loop: ir.OpView, also: Collection[str] = ()) -> bool:
    """Whether `Widener` handles everything in the loop's body, but for the ops named in `also`."""
    varying = {body_of(loop).arguments[0]}
    for op in descendants(loop):
        name, operands = name_of(op), list(op.operands)
        if any(isinstance(value.type, ir.VectorType) for value in (*operands, *op.results)):
            return False
        varies = any(operand in varying for operand in operands)
        if name == "tirx.alloc":
            supported = varies = _can_give_each_lane(op)
        elif name == "tirx.for":
            supported = not varies and op.attributes["kind"].value != "parallel"
        elif name == "scf.if":
            supported = varies = True
        elif name in _UNIFORM_ONLY:
            supported = not varies or _only_feeds_hints(op)
        else:
            supported = is_lanewise(name) or name in _HANDLED or name in also
        if not supported:
            return False
        is_value = name != "tirx.alloc" and not _only_feeds_hints(op)
        if varies and is_value and any(map(has_no_lanes, op.results.types)):
            return False
        if varies:
            varying.update(op.results)
    return True


def has_no_lanes(type_: ir.Type) -> bool:
    return not isinstance(type_, ir.IntegerType | ir.IndexType | ir.FloatType)


def _only_feeds_hints(op: ir.OpView) -> bool:
    return name_of(op) == "tirx.address_of" and all(
        name_of(user) in _IGNORED for user in users(op.result)
    )


@dataclass(frozen=True)
class Lanes:
    """A scalar that grows by `stride` from lane to lane or, if that is None, a whole vector."""

    value: ir.Value
    stride: int | ir.Value | None = 0
    word: ir.Value | None = None
    """`value` as an i64, where the first lane may be inactive and so overflow its own type."""

    @property
    def is_uniform(self) -> bool:
        return isinstance(self.stride, int) and self.stride == 0


def _lane_type(scalar: ir.Type) -> ir.Type:
    return types.integer(64) if isinstance(scalar, ir.IndexType) else scalar


class Widener:
    """Emits one copy of a loop's body for `lanes` consecutive iterations.

    A mask is None when all lanes are active. Code under a mask runs only if some lane is active, so
    what is the same in all lanes can stay scalar, even a load or a division.
    """

    def __init__(self, loop: ir.OpView, lanes: int) -> None:
        self._loop, self._lanes = loop, lanes
        self._values: dict[ir.Value, Lanes] = {}
        self._private = private_tensors(loop)
        self._masks_at_allocation: dict[ir.Value, ir.Value | None] = {}

    def give_each_lane(self, tensor: ir.Value, wide: ir.Value) -> None:
        """Use, for a tensor from outside the loop, one that has the lanes as a last dimension."""
        self._private.add(tensor)
        self._values[tensor] = Lanes(wide)

    def emit_body(self, first: ir.Value, mask: ir.Value | None) -> None:
        step = constant_bounds(self._loop)[2]
        stride = self._loop.operands[2] if step is None else step
        self._values[body_of(self._loop).arguments[0]] = Lanes(first, stride)
        self._emit_block(body_of(self._loop), mask)

    def _get(self, value: ir.Value) -> Lanes:
        return self._values.get(value) or Lanes(value)

    def _vector(self, lanes: Lanes) -> ir.Value:
        if lanes.stride is None:
            return lanes.value
        scalar = lanes.value
        if isinstance(scalar.type, ir.IndexType):
            scalar = emit.to_word(scalar)
        if lanes.is_uniform:
            return emit.broadcast(scalar, self._lanes)
        operands = [scalar, _as_value(lanes.stride, scalar.type)]
        return emit.value("tirx.ramp", operands, types.with_lanes(scalar.type, self._lanes))

    def _vector_of(self, value: ir.Value) -> ir.Value:
        return self._vector(self._get(value))

    def _wide_type(self, scalar: ir.Type) -> ir.Type:
        return types.with_lanes(_lane_type(scalar), self._lanes)

    def _emit_block(self, block: ir.Block, mask: ir.Value | None) -> list[ir.Value]:
        """Emit a block's ops, and give what it yields as vectors."""
        *ops, last = block.operations
        for op in ops:
            with op.location:
                self._values.update(zip(op.results, self._emit(op, mask), strict=False))
        return [self._vector_of(value) for value in last.operands]

    def _emit(self, op: ir.OpView, mask: ir.Value | None) -> Sequence[Lanes]:
        name = name_of(op)
        if name in _IGNORED or _only_feeds_hints(op):
            return []
        if name == "scf.if":
            return [Lanes(vector, None) for vector in self._emit_if(op, mask)]
        if name == "tirx.for":
            bounds = [self._get(bound).value for bound in op.operands]
            with emit.loop(bounds, attributes_of(op)) as variable:
                self._values[body_of(op).arguments[0]] = Lanes(variable)
                self._emit_block(body_of(op), mask)
            return []
        if name == "tirx.alloc":
            self._masks_at_allocation[op.result] = mask
            scalar, shape = op.result.type.element_type, op.result.type.shape
            return [Lanes(emit.value(name, (), types.memref(scalar, [*shape, self._lanes])))]
        operands = [self._get(operand) for operand in op.operands]
        if name in LOADS + STORES and (
            op.operands[0] in self._private or not all(o.is_uniform for o in operands)
        ):
            if self._is_in_own_lane(access := Access.of(op)):
                return self._emit_own_access(access, mask)
            wide = self._widen_access(access, mask)
            is_nearby = NEARBY in op.attributes and wide.mask is None
            return [
                Lanes(vector, None) for vector in (load_nearby(wide) if is_nearby else wide.emit())
            ]
        if all(operand.is_uniform for operand in operands):
            scalars = [operand.value for operand in operands]
            copy = emit.op(name, scalars, op.results.types, attributes_of(op))
            return [Lanes(result) for result in copy.results]
        if linear := self._emit_linear(op, operands, mask):
            return [linear]
        return [Lanes(vector, None) for vector in self._emit_lanewise(op, operands, mask)]

    def _emit_linear(
        self, op: ir.OpView, operands: Sequence[Lanes], mask: ir.Value | None
    ) -> Lanes | None:
        """Keep index arithmetic as a base and a stride, so that accesses can be contiguous."""
        name, type_ = name_of(op), op.results[0].type
        strides = [operand.stride for operand in operands if operand.stride is not None]
        if len(strides) < len(operands):
            return None
        if keeps_signed_value(op) and self._stays_exact(op.operands[0]):
            first = operands[0]
            return Lanes(emit.resize(first.word or first.value, type_), first.stride, first.word)
        word = types.integer(64)
        if name in ("arith.addi", "arith.subi") and cannot_wrap(op):
            stride = _combine(name, strides[0], strides[1], word)
        elif name == "arith.muli" and cannot_wrap(op) and any(o.is_uniform for o in operands):
            moving, factor = sorted(operands, key=lambda operand: operand.is_uniform)
            known = constant_integer(factor.value)
            assert moving.stride is not None
            stride = _combine(name, moving.stride, factor.value if known is None else known, word)
        else:
            return None
        if mask is not None:
            exact = emit.value(name, [o.word or emit.to_word(o.value) for o in operands], word)
            return Lanes(emit.resize(exact, type_), stride, exact)
        scalars = [operand.value for operand in operands]
        return Lanes(emit.value(name, scalars, type_, attributes_of(op)), stride)

    def _stays_exact(self, value: ir.Value) -> bool:
        """An unsigned variable may pass the sign bit between lanes, where a signed cast jumps."""
        return "unsigned" not in self._loop.attributes or types.bit_width(value.type) == 64

    def _emit_lanewise(
        self, op: ir.OpView, operands: Sequence[Lanes], mask: ir.Value | None
    ) -> Sequence[ir.Value]:
        name = name_of(op)
        vectors = [self._vector(operand) for operand in operands]
        if name in ("arith.index_cast", "arith.index_castui"):
            scalar = _lane_type(op.result.type)
            return [emit.resize(vectors[0], scalar, signed=name == "arith.index_cast")]
        if name in DIVISIONS and mask is not None and (constant_integer(vectors[1]) or 0) <= 0:
            vectors[1] = emit.select(mask, vectors[1], 1)
        results = [self._wide_type(type_) for type_ in op.results.types]
        return list(emit.op(name, vectors, results, attributes_of(op)).results)

    def _within(self, mask: ir.Value | None, condition: ir.Value) -> ir.Value:
        # An inactive lane's condition may be poison, which `and` would pass on.
        return condition if mask is None else emit.select(mask, condition, 0)

    def _emit_if(self, op: ir.OpView, mask: ir.Value | None) -> list[ir.Value]:
        results = [self._wide_type(type_) for type_ in op.results.types]
        blocks = [region.blocks[0] for region in op.regions if len(region.blocks)]
        condition = self._get(op.operands[0])
        if condition.is_uniform:
            branches = [functools.partial(self._emit_block, block, mask) for block in blocks]
            return emit.if_else(condition.value, *branches, results=results)
        taken = self._vector(condition)
        sides = []
        for block, chosen in zip(blocks, (taken, emit.negate(taken)), strict=False):
            sides.append(self._emit_masked(block, self._within(mask, chosen), results))
        return [emit.select(taken, *pair) for pair in zip(*sides, strict=True)]

    def _is_cheaper_than_a_branch(self, block: ir.Block) -> bool:
        """Whether a block is harmless when no lane is active, and short or plain arithmetic."""
        ops = [
            inner
            for op in list(block.operations)[:-1]
            for inner in ([op, *descendants(op)] if len(op.regions) else [op])
        ]
        if any(name_of(op) in INEXACT_FUNCTIONS for op in ops):
            return False
        others = [op for op in ops if not is_lanewise(name_of(op)) or may_trap(op)]
        return not others or (
            len(ops) <= _MAX_UNGUARDED_OPS and all(map(self._is_harmless, others))
        )

    def _is_harmless(self, op: ir.OpView) -> bool:
        """Whether an op branches by lane, or uses one of the lanes' own variables."""
        if name_of(op) in LOADS + STORES:
            return op.operands[0] in self._private and op.operands[0].type.shape == [1]
        return name_of(op) in ("scf.if", "scf.yield")

    def _emit_masked(
        self, block: ir.Block, mask: ir.Value, results: Sequence[ir.Type]
    ) -> list[ir.Value]:
        if ONLY_MASKS in block.owner.attributes or self._is_cheaper_than_a_branch(block):
            return self._emit_block(block, mask)
        return emit.if_else(
            emit.any_lane(mask),
            lambda: self._emit_block(block, mask),
            lambda: [emit.constant(type_, 0) for type_ in results],
            results=results,
        )

    def _is_in_own_lane(self, access: Access) -> bool:
        """Whether each lane touches its own element of one row that no other code uses."""
        is_whole = access.mask is None and access.tensor in self._private
        return is_whole and all(self._get(index).is_uniform for index in access.indices)

    def _emit_own_access(self, access: Access, mask: ir.Value | None) -> Sequence[Lanes]:
        """Whole-row accesses, since a masked one would keep the tensor out of registers."""
        if access.stored is None:
            return [Lanes(self._widen_access(access, None).emit()[0], None)]
        stored = access.stored
        original = self._get(stored)
        if mask is not None and mask is not self._masks_at_allocation.get(access.tensor):
            (old,) = self._widen_access(dataclasses.replace(access, stored=None), None).emit()
            self._values[stored] = Lanes(emit.select(mask, self._vector(original), old), None)
        self._widen_access(access, None).emit()
        self._values[stored] = original
        return []

    def _widen_access(self, access: Access, mask: ir.Value | None) -> Access:
        tensor = self._get(access.tensor).value
        indices = [self._get(index) for index in access.indices]
        if access.tensor in self._private:
            indices.append(Lanes(emit.index(0), 1))
        if not all(index.is_uniform for index in indices[:-1]):
            tensor, indices = self._flatten(tensor, indices)
        if access.mask is not None:
            mask = self._within(mask, self._vector_of(access.mask))
        return dataclasses.replace(
            access,
            tensor=tensor,
            indices=[*(index.value for index in indices[:-1]), self._vector(indices[-1])],
            stored=None if access.stored is None else self._vector_of(access.stored),
            mask=mask,
        )

    def _flatten(self, tensor: ir.Value, indices: list[Lanes]) -> tuple[ir.Value, list[Lanes]]:
        """Only a last index can be a vector, so other varying ones go through a flat view."""
        placement, word = Placement.of(tensor), types.integer(64)
        base = emit.to_word(placement.offset)
        stride: int | ir.Value = 0
        scattered = []
        for index, distance in zip(indices, placement.strides, strict=True):
            factor = emit.to_word(distance)
            if index.stride is None:
                factor = emit.broadcast(factor, self._lanes)
                scattered.append(emit.arith("muli", emit.to_word(index.value), factor))
            else:
                base = emit.arith(
                    "addi", base, emit.arith("muli", emit.to_word(index.value), factor)
                )
                if not index.is_uniform:
                    moved = _combine("arith.muli", index.stride, distance, word)
                    stride = _combine("arith.addi", stride, moved, word)
        flat = Lanes(base, stride)
        if scattered:
            add = functools.partial(emit.arith, "addi")
            flat = Lanes(functools.reduce(add, scattered, self._vector(flat)), None)
        pointer = emit.value("tirx.data_pointer", [tensor], types.pointer())
        return unbounded_view(pointer, tensor.type.element_type), [flat]


def _as_value(stride: int | ir.Value, type_: ir.Type) -> ir.Value:
    return emit.constant(type_, stride) if isinstance(stride, int) else emit.resize(stride, type_)


def _combine(
    name: str, left: int | ir.Value, right: int | ir.Value, type_: ir.Type
) -> int | ir.Value:
    """Add, subtract or multiply two strides."""
    if isinstance(left, int) and isinstance(right, int):
        return {"arith.addi": left + right, "arith.subi": left - right}.get(name, left * right)
    return emit.value(name, [_as_value(left, type_), _as_value(right, type_)], type_)
