"""Asserts, packed calls and effect kinds become plain calls."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.ops.control import MAX_ASSERT_VALUES
from tirx_dialect.traversal import body_of, inline_body, is_used
from tirx_lowering import ffi
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules
from tirx_lowering.runtime import names

EFFECT = "tirx.effect"


def string(text: str | ir.Attribute) -> ir.Value:
    return emit.value("tirx.string", (), types.pointer(), {"text": text})


def fail_if(failed: ir.Value) -> None:
    with emit.if_then(failed):
        emit.op("tirx.rethrow")


def _lower_assert(table: symbols.Symbols, op: ir.OpView) -> list[ir.Value]:
    condition, *shown = op.operands
    pattern = b"".join(
        part.value_bytes.replace(b"%", b"%%").replace(b"\0", b"\\0") + b"%lld" * (at < len(shown))
        for at, part in enumerate(op.attributes["message"])
    )
    with emit.if_then(emit.negate(condition)):
        shown += [emit.word(0)] * (MAX_ASSERT_VALUES - len(shown))
        texts = [string(op.attributes["kind"]), string(ir.StringAttr.get(pattern))]
        table.call_extern(names.RAISE, texts + shown, (), {"passthrough": ["cold"]})
        emit.op("tirx.rethrow")
    return []


def lower_effect(op: ir.OpView) -> list[ir.Value]:
    call = body_of(op).operations[0]
    if op.attributes["effect"].value == "annotation":
        return list(call.operands)[: len(op.results)]
    call.attributes[EFFECT] = op.attributes["effect"]
    return inline_body(body_of(op), op)


def _lower_packed(table: symbols.Symbols, op: ir.OpView) -> list[ir.Value]:
    arguments, count = op.operands
    name, word = op.attributes["callee"].value, types.integer(64)
    result = emit.offset_pointer(arguments, emit.arith("muli", count, ffi.ANY_BYTES))
    for offset in (0, ffi.ANY_PAYLOAD):
        emit.op("llvm.store", [emit.word(0), emit.offset_pointer(result, offset)])
    if "linked" in op.attributes:
        operands = [
            emit.zero(types.pointer()),
            arguments,
            emit.resize(count, types.integer(32)),
            result,
        ]
        status = table.call_extern(ffi.ENTRY_PREFIX + name, operands, [types.integer(32)]).result
    else:
        operands = [string(name), arguments, count, result]
        status = table.call_extern(names.CALL_GLOBAL, operands, [word]).result
    fail_if(emit.compare("ne", status, 0))
    wanted = {word: ffi.TypeIndex.INT, types.pointer(): ffi.TypeIndex.OPAQUE_POINTER}
    kind = wanted.get(op.result.type, ffi.TypeIndex.FLOAT)
    operands = [string(name), result, emit.word(kind if is_used(op.result) else 0)]
    fail_if(emit.compare("ne", table.call_extern(names.TAKE_RESULT, operands, [word]).result, 0))
    return [emit.value("llvm.load", [emit.offset_pointer(result, ffi.ANY_PAYLOAD)], op.result.type)]


@register_pass("tirx-lower-calls")
def lower_calls(module: ir.OpView) -> None:
    """Turn `tirx.assert` and `tirx.call_packed` into runtime calls, with `tirx.rethrow` on failure.

    A `tirx.call` leaves its call behind, with the effect kind in a `tirx.effect` attribute.
    """
    table = symbols.Symbols(module)
    rules: dict[str, Rule] = {
        "tirx.assert": functools.partial(_lower_assert, table),
        "tirx.call_packed": functools.partial(_lower_packed, table),
        "tirx.call": lower_effect,
    }
    apply_rules(module, rules)
