"""S-TIR's blocks: their axes, inits, allocations, matched tensors and footprints."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_mlir.builder import tensors
from tirx_mlir.builder.expressions import Expr, as_index, cast, condition
from tirx_mlir.builder.tensors import Tensor, TensorSpec

Range = tuple[Expr, Expr]
"""A begin and an extent."""


@dataclass(frozen=True)
class Axis:
    """An iteration variable to be. Its values are computed outside the block, and share a dtype."""

    kind: str
    bound: Expr
    domain: Range
    name: str = ""


@contextlib.contextmanager
def _body(
    name: str, operands: Sequence[ir.Value] = (), attributes: emit.Attributes | None = None
) -> Iterator[None]:
    holder = emit.op(name, operands, (), attributes, regions=1)
    with ir.InsertionPoint(emit.new_block(holder.regions[0])):
        yield
        emit.op("stir.end")


@contextlib.contextmanager
def block(
    name: str,
    axes: Sequence[Axis] = (),
    predicate: Expr | None = None,
    annotations: emit.Attributes | None = None,
) -> Iterator[list[Expr]]:
    """Build the body of a block, given its iteration variables."""
    operands = []
    for axis in axes:
        if not (dtype := axis.bound.dtype).is_integer or dtype.lanes > 1:
            raise CompileError.here(f"an iteration variable is a scalar integer, not {dtype}")
        operands.append([cast(part, dtype).value for part in (axis.bound, *axis.domain)])
    guard = [] if predicate is None else [condition(predicate, "a block's predicate")]
    with _body("stir.block", guard, {"name": name or None, "annotations": annotations or None}):
        variables = []
        for axis, values in zip(axes, operands, strict=True):
            dtype = axis.bound.dtype
            labels = {"kind": axis.kind, "name": axis.name or None, "unsigned": not dtype.is_signed}
            variables.append(Expr(emit.value("stir.axis", values, dtype.type, labels), dtype))
        yield variables


def init() -> contextlib.AbstractContextManager[None]:
    """Build what the current block does at the first step of its reduction."""
    return _body("stir.init")


def allocate(spec: TensorSpec, name: str = "") -> Tensor:
    """A tensor of the current block. Lowering chooses where it lives, and how much of it."""
    return tensors.allocate(spec, name, op_name="stir.alloc")


def _box(tensor: Tensor, ranges: Sequence[Range]) -> list[ir.Value]:
    """The operands that name a box of the memref which holds a tensor."""
    if len(ranges) != tensor.rank:
        raise CompileError.here(f"the tensor takes {tensor.rank} ranges, got {len(ranges)}")
    lanes = tensor.dtype.trailing_extent
    whole = [1] * (not ranges) + [lanes] * (lanes > 1)
    begins = [*(as_index(begin) for begin, _ in ranges), *(emit.index(0) for _ in whole)]
    extents = [*(as_index(extent) for _, extent in ranges), *map(emit.index, whole)]
    return [tensor.value, *begins, *extents]


def match(
    source: Tensor,
    ranges: Sequence[Range],
    shape: Sequence[types.Extent],
    strides: Sequence[types.Extent],
    offset: types.Extent,
    name: str = "",
) -> Tensor:
    """A box of a tensor. The geometry is what its user expects, with None for whatever it is."""
    if len(shape) > source.rank:
        raise CompileError.here(f"'{name}' has more dimensions than the tensor that it matches")
    for size, (_, extent) in zip(reversed(shape), reversed(ranges), strict=False):
        if size is not None and extent.known not in (None, size):
            raise CompileError.here(
                f"'{name}' has {size} elements where its box has {extent.known}"
            )
    spec = TensorSpec(source.dtype, shape or [1], strides or [None], offset)
    labels = {"name": name or None}
    value = emit.value("stir.match", _box(source, ranges), spec.memref_type(), labels)
    return Tensor(value, source.dtype, len(shape))


def footprint() -> contextlib.AbstractContextManager[None]:
    """Build the part of the current block that calls `declare_use`."""
    return _body("stir.footprint")


def declare_use(verb: str, tensor: Tensor, ranges: Sequence[Range]) -> None:
    """`verb` is `reads` or `writes`."""
    emit.op(f"stir.{verb}", _box(tensor, ranges))
