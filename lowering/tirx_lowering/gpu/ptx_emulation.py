"""Inline PTX as ops that a CPU can run."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import find, producer, users
from tirx_lowering.core.calls import string
from tirx_lowering.gpu import intrinsics
from tirx_lowering.gpu.emulation import arithmetic, conversions, matrices, memory, warps
from tirx_lowering.gpu.emulation.instructions import run_assembly
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules, erase_if_unused, replace

INSTRUCTION_MODULES = (arithmetic, conversions, matrices, memory, warps)


def _emulate(op: ir.OpView) -> None:
    with ir.InsertionPoint(op), op.location:
        outputs = run_assembly(op)
    if len(outputs) > 1:
        for extraction in users(op.result):
            replace(extraction, [outputs[extraction.attributes["position"][0]]])
        op.erase()
    else:
        replace(op, outputs)


def _shared_address(op: ir.OpView) -> list[ir.Value] | None:
    if (conversion := producer(op.operands[0], "llvm.addrspacecast")) is None:
        return None
    low_bits = emit.resize(emit.pointer_to_word(conversion.operands[0]), types.integer(32))
    return [emit.resize(low_bits, op.result.type, signed=False)]


def _widen_fence(op: ir.OpView) -> list[ir.Value] | None:
    if "syncscope" not in op.attributes:
        return None
    intrinsics.fence()
    return []


def _print(table: symbols.Symbols, op: ir.OpView) -> list[ir.Value]:
    text = string(op.attributes["format"])
    table.call_extern("printf", [text, *op.operands], [types.integer(32)])
    return []


@register_pass("tirx-emulate-ptx")
def emulate_ptx(module: ir.OpView) -> None:
    """Replace each `llvm.inline_asm` marked `tirx.ptx` by portable ops with the GPU's meaning.

    This covers the dense `mma.sync` shapes on floats of 16 bits or more and on bytes, `ldmatrix`,
    `stmatrix`, `shfl`, `vote`, `redux`, whole-block barriers, `cp.async`, `ld`, `st`, `atom`,
    `red`, `mov`, and the common conversions and arithmetic. Any other is refused by name.

    A 32-bit shared address is the low half of a pointer, and must derive from one tensor. An
    asynchronous copy is done at once, and an `approx` instruction gives the accurate result.
    A fence comes to cover the whole machine, and `gpu.printf` calls C's `printf`.
    """
    for op in find(module, "llvm.inline_asm"):
        if "tirx.ptx" in op.attributes:
            _emulate(op)
    rules: dict[str, Rule] = {
        "gpu.printf": functools.partial(_print, symbols.Symbols(module)),
        "llvm.fence": _widen_fence,
        "llvm.ptrtoint": _shared_address,
    }
    apply_rules(module, rules)
    for conversion in find(module, "llvm.addrspacecast"):
        erase_if_unused(conversion)
