"""The fragment ops as PTX's `wmma` instructions, on registers."""

import itertools
import math
from collections.abc import Iterator, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.access import Access
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import constant_integer
from tirx_lowering.gpu.fragments import (
    Fragment,
    Fragments,
    launches_with_fragments,
    lower_fragments,
)
from tirx_lowering.gpu.intrinsics import GLOBAL_SPACE, SHARED_SPACE, assembly, in_space, pack
from tirx_lowering.nvvm.accesses import WIDEST_ACCESS
from tirx_lowering.nvvm.placement import space_of
from tirx_lowering.registry import register_pass

_SPACES = {GLOBAL_SPACE: ".global", SHARED_SPACE: ".shared", None: ""}


def _token(held: Fragments) -> str:
    if held.dtype.is_float:
        return str(held.dtype.type)
    return f"{'s' if held.dtype.is_signed else 'u'}{held.dtype.bits}"


def _registers(held: Fragments) -> list[ir.Type]:
    """What one lane holds of a fragment."""
    if held.dtype.scalar == "float16" and held.role != "c":
        # PTX gives these eight registers whatever their shape, and repeats elements to fill them.
        return [types.integer(32)] * 8
    register = held.dtype.type if held.dtype.bits >= 32 else types.integer(32)
    return [register] * (math.prod(held.sizes) * held.dtype.bits // register.width // WARP_SIZE)


def _allocate(held: Fragments) -> ir.Value:
    registers = _registers(held)
    type_ = types.memref(registers[0], [held.count, len(registers)])
    return emit.value("tirx.alloc", (), type_, {"scope": "local"})


def _get(fragment: Fragment) -> list[ir.Value]:
    places = map(emit.index, range(len(_registers(fragment.of))))
    return [Access(fragment.of.storage, [fragment.number, at]).emit()[0] for at in places]


def _set(fragment: Fragment, values: Sequence[ir.Value]) -> None:
    for position, value in enumerate(values):
        Access(fragment.of.storage, [fragment.number, emit.index(position)], value).emit()


def _group(names: Iterator[str], held: Fragments) -> str:
    return "{" + ", ".join(itertools.islice(names, len(_registers(held)))) + "}"


def _operand_names() -> Iterator[str]:
    return (f"${number}" for number in itertools.count())


def _shape(held: Fragments) -> str:
    return "m{}n{}k{}".format(*held.shape)


def _move(op: ir.OpView, held: Fragments, way: str) -> tuple[str, list[ir.Value]]:
    """The opcode of a load or a store, and its address and stride."""
    _, _, pointer, stride = op.operands
    if (constant_integer(stride) or 0) * held.dtype.byte_size % WIDEST_ACCESS:
        raise CompileError.here(f"a fragment's stride must be a multiple of {WIDEST_ACCESS} bytes")
    space, layout = space_of(pointer), op.attributes["layout"].value[:3]
    opcode = f"wmma.{way}.sync.aligned.{layout}.{_shape(held)}{_SPACES[space]}.{_token(held)}"
    address = pointer if space is None else in_space(pointer, space)
    return opcode, [address, emit.resize(stride, types.integer(32))]


def _fill(op: ir.OpView, named: Sequence[Fragment]) -> None:
    (target,), value = named, op.operands[2]
    registers = _registers(target.of)
    _set(target, [pack([value] * (registers[0].width // value.type.width))] * len(registers))


def _load(op: ir.OpView, named: Sequence[Fragment]) -> None:
    (target,), names = named, _operand_names()
    opcode, place = _move(op, target.of, f"load.{target.of.role}")
    text = f"{opcode} {_group(names, target.of)}, [{next(names)}], {next(names)};"
    _set(target, assembly(opcode, text, place, _registers(target.of), touches_memory=True))


def _store(op: ir.OpView, named: Sequence[Fragment]) -> None:
    (source,), names = named, _operand_names()
    opcode, (address, stride) = _move(op, source.of, "store.d")
    text = f"{opcode} [{next(names)}], {_group(names, source.of)}, {next(names)};"
    assembly(opcode, text, [address, *_get(source), stride], touches_memory=True)


def _multiply(_op: ir.OpView, named: Sequence[Fragment]) -> None:
    d, a, b, c = tensors = [fragment.of for fragment in named]
    layouts = ".".join(factor.layout[:3] or "row" for factor in (a, b))
    tokens = ".".join(map(_token, (d, c) if a.dtype.scalar == "float16" else tensors))
    opcode, names = f"wmma.mma.sync.aligned.{layouts}.{_shape(d)}.{tokens}", _operand_names()
    text = f"{opcode} {', '.join(_group(names, held) for held in tensors)};"
    inputs = [register for fragment in named[1:] for register in _get(fragment)]
    _set(named[0], assembly(opcode, text, inputs, _registers(d)))


@register_pass("tirx-lower-device-fragments", nestable=True)
def lower_device_fragments(module: ir.OpView) -> None:
    """Replace the fragment ops by `wmma` instructions, and each wmma tensor by a local one.

    That has a row of registers for each fragment. A constant stride that is not a multiple of
    16 bytes is refused.
    """
    for launch in launches_with_fragments(module):
        lower_fragments(launch, _allocate, [_fill, _load, _store, _multiply])
