"""Building the warp and atomic ops that both a GPU and a CPU can run."""

from collections.abc import Callable, Mapping, Sequence

from tirx_dialect import emit, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_lowering.addressing import struct_field
from tirx_lowering.gpu.cells import Cell
from tirx_lowering.gpu.positions import as_int32

ALL_LANES = -1
GLOBAL_SPACE = 1
SHARED_SPACE = 3
EXIT = "exit;"

# LLVM's numbers for the operations of `atomicrmw` and for the memory orderings.
ATOMIC_OPERATIONS = {
    "exch": 0,
    "add": 1,
    "sub": 2,
    "and": 3,
    "or": 5,
    "xor": 6,
    "smax": 7,
    "smin": 8,
    "umax": 9,
    "umin": 10,
    "fadd": 11,
    "inc": 15,
    "dec": 16,
}
ORDERINGS = {"relaxed": 2, "acquire": 4, "release": 5, "acq_rel": 6, "sc": 7}
_CONSTRAINTS = {
    "i16": "h",
    "i32": "r",
    "i64": "l",
    "f32": "f",
    "f64": "d",
    **dict.fromkeys(("!llvm.ptr", f"!llvm.ptr<{GLOBAL_SPACE}>"), "l"),
}


def lane_id() -> ir.Value:
    return emit.resize(emit.value("gpu.lane_id", (), types.index()), types.integer(32))


def warp_shuffle(
    mode: str,
    moved: ir.Value,
    selector: ir.Value | int,
    members: ir.Value | int = ALL_LANES,
    width: ir.Value | int = WARP_SIZE,
) -> ir.Value:
    operands = [as_int32(members), moved, as_int32(selector), as_int32(width)]
    return emit.value("tirx.warp_shuffle", operands, moved.type, {"mode": mode})


def shuffle_any(
    mode: str,
    moved: ir.Value,
    selector: ir.Value | int,
    members: ir.Value | int = ALL_LANES,
    width: ir.Value | int = WARP_SIZE,
) -> ir.Value:
    """`warp_shuffle` for any type. Narrow lanes travel together in 32-bit words."""

    def send(part: ir.Value) -> ir.Value:
        return shuffle_any(mode, part, selector, members, width)

    type_, word = moved.type, types.integer(32)
    bits, lanes = types.bit_width(types.element(type_)), types.lanes(type_)
    if lanes > 1 and 1 < bits < 32 and bits * lanes % 32 == 0:
        words = emit.value("vector.bitcast", [moved], ir.VectorType.get([bits * lanes // 32], word))
        return emit.value("vector.bitcast", [emit.as_vector(send(words))], type_)
    if isinstance(type_, ir.VectorType):
        return emit.from_lanes([send(emit.extract(moved, lane)) for lane in range(lanes)])
    if bits < 32 or type_ == types.pointer():
        return resized_bits(send(resized_bits(moved, types.integer(max(32, bits)))), type_)
    return warp_shuffle(mode, moved, selector, members, width)


def warp_ballot(members: ir.Value, predicate: ir.Value) -> ir.Value:
    return emit.value("tirx.warp_ballot", [members, predicate], types.integer(32))


def in_space(pointer: ir.Value, space: int) -> ir.Value:
    """A pointer as PTX's instructions on one space take it: a shared address has 32 bits."""
    within = emit.value("llvm.addrspacecast", [pointer], types.parse(f"!llvm.ptr<{space}>"))
    is_short = space == SHARED_SPACE
    return emit.value("llvm.ptrtoint", [within], types.integer(32)) if is_short else within


def assembly(
    instruction: str,
    text: str,
    inputs: Sequence[ir.Value] = (),
    results: Sequence[ir.Type] = (),
    tied: Mapping[int, ir.Value] | None = None,
    *,
    has_effects: bool = True,
    touches_memory: bool = False,
) -> list[ir.Value]:
    """Inline PTX, which `instruction` names in messages. The text numbers the results first.

    `tied` gives the values that some results start with.
    """
    tied = tied or {}
    constraints = [
        *(f"={_CONSTRAINTS[str(type_)]}" for type_ in results),
        *(_CONSTRAINTS[str(value.type)] for value in inputs),
        *map(str, tied),
        *["~{memory}"] * touches_memory,
    ]
    attributes = {
        "asm_string": text,
        "constraints": ",".join(constraints),
        "has_side_effects": has_effects or touches_memory,
        "tirx.ptx": instruction,
    }
    operands = [*inputs, *tied.values()]
    if len(results) <= 1:
        return list(emit.op("llvm.inline_asm", operands, results, attributes).results)
    struct = types.parse(f"!llvm.struct<({', '.join(map(str, results))})>")
    whole = emit.value("llvm.inline_asm", operands, struct, attributes)
    return [struct_field(whole, number, type_) for number, type_ in enumerate(results)]


def fence(scope: str | None = None) -> None:
    """Order all accesses, as seen from the threads in `scope`, or else from everywhere."""
    emit.op("llvm.fence", (), (), {"ordering": ORDERINGS["sc"], "syncscope": scope})


def compare_and_swap(
    pointer: ir.Value, expected: ir.Value, stored: ir.Value, ordering: str = "relaxed"
) -> ir.Value:
    """Store an integer if memory holds `expected`, and give what it held."""
    on_failure = "acquire" if ordering in ("acquire", "acq_rel") else "relaxed"
    attributes = {
        "success_ordering": ORDERINGS[ordering],
        "failure_ordering": ORDERINGS[on_failure],
        "syncscope": "device",
    }
    pair = types.parse(f"!llvm.struct<({stored.type}, i1)>")
    outcome = emit.value("llvm.cmpxchg", [pointer, expected, stored], pair, attributes)
    return struct_field(outcome, 0, stored.type)


def _update_until_undisturbed(
    pointer: ir.Value, scalar: ir.Type, update: Callable[[ir.Value], ir.Value], ordering: str
) -> ir.Value:
    bits = types.integer(scalar.width)
    cell = Cell(bits)
    cell.set(emit.constant(bits, 0))
    loop = emit.op("tirx.while", regions=2)
    with ir.InsertionPoint(emit.new_block(loop.regions[0])):
        guess = cell.get()
        updated = emit.convert("bitcast", update(emit.convert("bitcast", guess, scalar)), bits)
        seen = compare_and_swap(pointer, guess, updated, ordering)
        cell.set(seen)
        emit.op("tirx.yield", [emit.compare("ne", seen, guess)])
    with ir.InsertionPoint(emit.new_block(loop.regions[1])):
        emit.op("tirx.yield")
    return emit.convert("bitcast", cell.get(), scalar)


def atomic(
    operation: str, pointer: ir.Value, operand: ir.Value, ordering: str = "relaxed"
) -> ir.Value:
    """Combine a scalar into memory, and give what it held."""
    if isinstance(operand.type, ir.BF16Type):
        # LLVM would round the sum with a library call that CPUs need not have.
        return _update_until_undisturbed(
            pointer, operand.type, lambda old: emit.arith("addf", old, operand), ordering
        )
    attributes = {
        "bin_op": ATOMIC_OPERATIONS[operation],
        "ordering": ORDERINGS[ordering],
        "syncscope": "device",
    }
    return emit.value("llvm.atomicrmw", [pointer, operand], operand.type, attributes)


def resized_bits(value: ir.Value, type_: ir.Type, *, signed: bool = False) -> ir.Value:
    """The low bits of a scalar as another scalar type, extended if there are too few."""
    if value.type == type_:
        return value
    if value.type == types.pointer():
        value = emit.pointer_to_word(value)
    elif isinstance(value.type, ir.FloatType):
        value = emit.convert("bitcast", value, types.integer(value.type.width))
    value = emit.resize(value, types.integer(types.bit_width(type_)), signed=signed)
    if type_ == types.pointer():
        return emit.word_to_pointer(value)
    return emit.convert("bitcast", value, type_) if isinstance(type_, ir.FloatType) else value


def unpack(word: ir.Value, scalar: ir.Type) -> list[ir.Value]:
    """The scalars that lie side by side in a wider one, lowest first."""
    if word.type.width == scalar.width:
        return [resized_bits(word, scalar)]
    word = resized_bits(word, types.integer(word.type.width))
    shifts = range(0, word.type.width, scalar.width)
    return [resized_bits(emit.arith("shrui", word, n) if n else word, scalar) for n in shifts]


def pack(parts: list[ir.Value]) -> ir.Value:
    """Scalars of one type side by side in an integer, lowest first. One alone stays as it is."""
    if len(parts) == 1:
        return parts[0]
    width = parts[0].type.width
    word, *others = (resized_bits(part, types.integer(width * len(parts))) for part in parts)
    for position, other in enumerate(others, start=1):
        word = emit.arith("ori", word, emit.arith("shli", other, width * position))
    return word
