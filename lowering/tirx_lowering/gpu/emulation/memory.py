"""Loads, stores, copies, atomics and fences."""

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.gpu import intrinsics
from tirx_lowering.gpu.emulation.instructions import Instruction, emulates, type_of
from tirx_lowering.gpu.intrinsics import ORDERINGS, resized_bits

_ORDER = r"(\.(?P<order>weak|volatile|relaxed|acquire|release|acq_rel))?(\.(cta|gpu|sys))?"
_SPACE = r"(?P<space>\.global|\.shared(::cta)?)?"
_CACHE_HINTS = r"(\.(ca|cg|cs|lu|cv|nc|wb|wt|L[12]::\w+))*"
_ELEMENTS = r"(\.v[248])?\.(?P<type>[bsuf](8|16|32|64))"
_WORD_BYTES = 4


def _ordered(scalar: ir.Type, order: str) -> dict[str, object]:
    ordering = ORDERINGS.get("relaxed" if order == "volatile" else order)
    return {"ordering": ordering, "alignment": scalar.width // 8}


def load(pointer: ir.Value, offset: ir.Value | int, scalar: ir.Type, order: str = "") -> ir.Value:
    place = emit.offset_pointer(pointer, offset)
    return emit.value("llvm.load", [place], scalar, _ordered(scalar, order))


def store(pointer: ir.Value, offset: ir.Value | int, value: ir.Value, order: str = "") -> None:
    place = emit.offset_pointer(pointer, offset)
    emit.op("llvm.store", [value, place], (), _ordered(value.type, order))


@emulates(rf"ldu?{_ORDER}{_SPACE}{_CACHE_HINTS}{_ELEMENTS}")
def _load(ptx: Instruction) -> None:
    pointer, scalar = ptx.pointer(1, ptx["space"]), type_of(ptx["type"])
    offsets = (lane * scalar.width // 8 for lane in range(len(ptx.operands[0])))
    values = (load(pointer, offset, scalar, ptx["order"]) for offset in offsets)
    ptx.write(*values, signed=ptx["type"].startswith("s"))


@emulates(rf"st{_ORDER}{_SPACE}{_CACHE_HINTS}{_ELEMENTS}")
def _store(ptx: Instruction) -> None:
    pointer, scalar = ptx.pointer(0, ptx["space"]), type_of(ptx["type"])
    for lane, name in enumerate(ptx.operands[1]):
        if name != "_":
            value = resized_bits(ptx.registers.get(name), scalar)
            store(pointer, lane * scalar.width // 8, value, ptx["order"])


@emulates(
    rf"(?P<kind>atom|red){_ORDER}{_SPACE}\.(?P<name>and|or|xor|add|inc|dec|min|max|exch|cas)"
    rf"(\.noftz)?{_CACHE_HINTS}\.(?P<type>[bsuf](16|32|64)|bf16|b?f16x2)"
)
def _atomic(ptx: Instruction) -> None:
    name, token, order = ptx["name"], ptx["type"], ptx["order"] or "relaxed"
    first = int(ptx["kind"] == "atom")
    pointer = ptx.pointer(first, ptx["space"])
    if name == "cas":
        olds = [intrinsics.compare_and_swap(pointer, ptx.read(2, token), ptx.read(3, token), order)]
    else:
        name = "fadd" if "f" in token else token[0] + name if name in ("min", "max") else name
        olds = [
            intrinsics.atomic(name, emit.offset_pointer(pointer, 2 * half), operand, order)
            for half, operand in enumerate(ptx.halves(first + 1, token))
        ]
    if first:
        ptx.write_halves(olds)


@emulates(rf"cp\.async\.c[ag]\.shared(::cta)?\.global{_CACHE_HINTS}")
def _copy(ptx: Instruction) -> None:
    destination, source = ptx.pointer(0, "shared"), ptx.pointer(1, "global")
    word, size = types.integer(32), int(ptx.operands[2][0])
    words = range(0, size, _WORD_BYTES)

    def copy_all() -> None:
        for offset in words:
            store(destination, offset, load(source, offset, word))

    if len(ptx.operands) - ("cache_hint" in ptx.parts[0]) == 3:
        return copy_all()
    (wanted,) = ptx.all(3)
    if wanted.type == types.integer(1):
        wanted = emit.select(wanted, emit.constant(word, 0), size)

    def copy_part() -> None:
        for offset in words:
            store(destination, offset, emit.constant(word, 0))
        bounds = [emit.constant(word, 0), wanted, emit.constant(word, 1)]
        with emit.loop(bounds, {"kind": "serial"}) as byte:
            store(destination, byte, load(source, byte, types.integer(8)))

    emit.if_else(emit.compare("uge", wanted, size), copy_all, copy_part)


@emulates(r"cp\.async\.(commit_group|wait_group|wait_all)|prefetchu?\..*|nanosleep\.u32")
def _nothing(_ptx: Instruction) -> None:
    """Copies are done at once, and the rest only changes timing."""


@emulates(r"fence(\.(sc|acq_rel|acquire|release))?\.(cta|gpu|sys)")
def _fence(_ptx: Instruction) -> None:
    intrinsics.fence()
