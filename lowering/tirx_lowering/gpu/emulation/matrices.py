"""The warp-wide matrix instructions. Each lane fetches the elements it needs from their owners.

The layouts are those of the PTX ISA's "Matrix Fragments" sections. In most of them, lane
`4 * group + member` holds a piece of row `group`, and the four members of a group share that row.
"""

import functools

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_lowering.gpu.emulation.instructions import Instruction, emulates, type_of
from tirx_lowering.gpu.emulation.memory import load, store
from tirx_lowering.gpu.intrinsics import lane_id, pack, resized_bits, unpack, warp_shuffle

_MEMBERS = 4
_TF32_BITS = ~0x1FFF


def _elements(ptx: Instruction, position: int, token: str) -> list[ir.Value]:
    """A lane's fragment, each element in the type that products are summed in."""
    registers = ptx.all(position)
    if token == "tf32":
        kept = (emit.arith("andi", resized_bits(r, type_of("b32")), _TF32_BITS) for r in registers)
        return [resized_bits(bits, type_of("f32")) for bits in kept]
    held = [part for register in registers for part in unpack(register, type_of(token))]
    if token in ("f16", "bf16"):
        return [emit.convert("extf", part, type_of("f32")) for part in held]
    if token in ("s8", "u8"):
        return [emit.resize(part, type_of("s32"), signed=token == "s8") for part in held]
    return held


def _write_sums(ptx: Instruction, sums: list[ir.Value]) -> None:
    if ptx["d"] == "f16":
        halves = [emit.convert("truncf", total, type_of("f16")) for total in sums]
        sums = [pack(halves[first : first + 2]) for first in range(0, len(halves), 2)]
    ptx.write(*sums)


def multiply_add(left: ir.Value, right: ir.Value, total: ir.Value) -> ir.Value:
    if isinstance(types.element(total.type), ir.FloatType):
        return emit.math("fma", left, right, total)
    return emit.arith("addi", emit.arith("muli", left, right), total)


def _bits(value: ir.Value, mask: int, shift: int = 0) -> ir.Value:
    """Some bits of a lane number, moved up by `shift` places, or down if that is negative."""
    kept = emit.arith("andi", value, mask)
    return emit.arith("shli" if shift > 0 else "shrui", kept, abs(shift)) if shift else kept


def _plus(value: ir.Value, other: ir.Value | int) -> ir.Value:
    return emit.arith("addi", value, other)


@emulates(
    r"mma\.sync\.aligned\.m8n8k4\.(?P<a_order>row|col)\.(?P<b_order>row|col)"
    r"\.(?P<d>f16|f32)\.f16\.f16\.(?P<c>f16|f32)"
)
def _four_small_products(ptx: Instruction) -> None:
    """Lanes 4q to 4q + 3, and the four that are 16 above them, make the q-th 8x8 product."""
    a, b, c = _elements(ptx, 1, "f16"), _elements(ptx, 2, "f16"), _elements(ptx, 3, ptx["c"])
    lane = lane_id()
    quad, upper = _bits(lane, 12), _bits(lane, 16, -2)

    def owner(line: ir.Value, member: ir.Value | int) -> ir.Value:
        return _plus(_plus(quad, _bits(line, 4, 2)), member)

    def pick(fragment: list[ir.Value], source: ir.Value, position: ir.Value) -> ir.Value:
        chosen, *others = (warp_shuffle("index", element, source) for element in fragment)
        for number, other in enumerate(others, start=1):
            chosen = emit.select(emit.compare("eq", position, number), other, chosen)
        return chosen

    def factor(fragment: list[ir.Value], line: ir.Value, k: int, lies_along_k: bool) -> ir.Value:
        if lies_along_k:
            return warp_shuffle("index", fragment[k], owner(line, _bits(line, 3)))
        return pick(fragment, owner(line, k), _bits(line, 3))

    sums = []
    for i in range(8):
        if ptx["d"] == "f16":
            row, column = _plus(upper, _bits(lane, 3)), emit.constant(lane.type, i)
        else:
            row, column = _plus(_plus(upper, _bits(lane, 1)), i & 2), _plus(_bits(lane, 2), i & 5)
        total = c[i] if ptx["c"] == ptx["d"] else pick(c, owner(row, _bits(row, 3)), column)
        for k in range(4):
            left = factor(a, row, k, ptx["a_order"] == "row")
            total = multiply_add(left, factor(b, column, k, ptx["b_order"] == "col"), total)
        sums.append(total)
    _write_sums(ptx, sums)


@emulates(
    r"mma\.sync\.aligned\.m(?P<rows>8|16)n8k\d+\.row\.col\.(?P<d>f16|f32|f64|s32)"
    r"\.(?P<a>b?f16|tf32|f64|[su]8)\.(?P<b>b?f16|tf32|f64|[su]8)\.(?P<c>f16|f32|f64|s32)"
)
def _product(ptx: Instruction) -> None:
    """A's registers alternate between the bands of eight rows; B's follow one another along k."""
    a, b, sums = (_elements(ptx, position, ptx[name]) for position, name in enumerate("abc", 1))
    bands, registers = int(ptx["rows"]) // 8, len(ptx.operands[2])
    per_register, lane = len(b) // registers, lane_id()
    row_start, column_start = _bits(lane, 28), _bits(lane, 3, 3)
    row_owners = [_plus(row_start, member) for member in range(_MEMBERS)]
    column_owners = [_plus(column_start, offset) for offset in range(2 * _MEMBERS)]
    for register in range(registers):
        for member in range(_MEMBERS):
            for part in range(per_register):
                own = b[register * per_register + part]
                rights = [warp_shuffle("index", own, o) for o in column_owners[member::_MEMBERS]]
                for band in range(bands):
                    own = a[(register * bands + band) * per_register + part]
                    left = warp_shuffle("index", own, row_owners[member])
                    for position, right in enumerate(rights, start=2 * band):
                        sums[position] = multiply_add(left, right, sums[position])
    _write_sums(ptx, sums)


@emulates(
    r"(?P<way>ld|st)matrix\.sync\.aligned\.m8n8\.x[124](?P<transposed>\.trans)?"
    r"(?P<space>\.shared(::cta)?)?\.b16"
)
def _move_matrices(ptx: Instruction) -> None:
    """Lane `8 * m + r` gives the address of row r of matrix m."""
    address, fragment = (1, 0) if ptx["way"] == "ld" else (0, 1)
    own, lane = emit.pointer_to_word(ptx.pointer(address, ptx["space"])), lane_id()
    if ptx["transposed"]:
        first = _bits(lane, 3, 1)
        rows, offset, piece = [first, _plus(first, 1)], _bits(lane, 28, -1), types.integer(16)
    else:
        rows, offset, piece = [_bits(lane, 28, -2)], _bits(lane, 3, 2), types.integer(32)

    def row_pointer(matrix: int, row: ir.Value) -> ir.Value:
        return emit.word_to_pointer(warp_shuffle("index", own, _plus(row, 8 * matrix)))

    matrices = range(len(ptx.operands[fragment]))
    pointers = [list(map(functools.partial(row_pointer, matrix), rows)) for matrix in matrices]
    if ptx["way"] == "ld":
        ptx.write(*(pack([load(p, offset, piece) for p in places]) for places in pointers))
        return
    for places, register in zip(pointers, ptx.all(fragment), strict=True):
        for pointer, part in zip(places, unpack(register, piece), strict=True):
            store(pointer, offset, part)
