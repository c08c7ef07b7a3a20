"""Warp ops, asserts and extern calls in a kernel."""

import functools
import re

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import find, producer
from tirx_lowering.core.calls import lower_effect
from tirx_lowering.core.pointers import string_address
from tirx_lowering.gpu.intrinsics import EXIT
from tirx_lowering.llvm.linkage import c_type_of, call_attributes, stand_in_for_intrinsics
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import Rule, apply_rules

LIBDEVICE_PREFIX = "__nv_"
COPY_PREDICATE = "mov.pred $0, $1;"
_ACTIVE_MASK = "activemask.b32 $0;"
OWN_ASSEMBLY = (
    *(COPY_PREDICATE, _ACTIVE_MASK, EXIT, "wmma."),
    *("cp.async.ca.", "cp.async.cg.", "cp.async.commit_group", "cp.async.wait_group"),
)
"""How the inline PTX that the passes themselves write starts. PTX 8.0 has all of it."""
_SHUFFLE_KINDS = {"index": "idx", "up": "up", "down": "down", "xor": "bfly"}
_FAST_FUNCTIONS = r"__(?=(?:exp|exp10|log|log2|log10|pow|sin|cos|tan|tanh|sincos|fdivide)f$)"


def _lower_shuffle(op: ir.OpView) -> list[ir.Value]:
    members, value, selector, width = op.operands
    mode, bits, piece = op.attributes["mode"].value, types.bit_width(value.type), types.integer(32)
    # Bits 8 to 12 mask the lane's group, and the low five give the last lane that may be read.
    groups = emit.arith("shli", emit.arith("subi", emit.constant(piece, WARP_SIZE), width), 8)
    limits = groups if mode == "up" else emit.arith("ori", groups, WARP_SIZE - 1)
    kind = {"kind": emit.fixed_attribute(f"#nvvm<shfl_kind {_SHUFFLE_KINDS[mode]}>")}

    def shuffle(integer: ir.Value) -> ir.Value:
        operands = [members, emit.resize(integer, piece, signed=False), selector, limits]
        moved = emit.value("nvvm.shfl.sync", operands, piece, kind)
        return emit.resize(moved, integer.type, signed=False)

    is_float = isinstance(value.type, ir.FloatType)
    code = emit.convert("bitcast", value, types.integer(bits)) if is_float else value
    received = shuffle(code)
    if bits > 32:
        high = emit.arith("shli", shuffle(emit.arith("shrui", code, 32)), 32)
        received = emit.arith("ori", received, high)
    return [emit.convert("bitcast", received, value.type) if is_float else received]


def _lower_ballot(op: ir.OpView) -> list[ir.Value]:
    kind = {"kind": emit.fixed_attribute("#nvvm<vote_sync_kind ballot>")}
    return [emit.value("nvvm.vote.sync", list(op.operands), op.result.type, kind)]


def _lower_active_mask(op: ir.OpView) -> list[ir.Value]:
    attributes = {"asm_string": _ACTIVE_MASK, "constraints": "=r", "has_side_effects": True}
    return [emit.value("llvm.inline_asm", (), op.result.type, attributes)]


def _lower_warp_sync(op: ir.OpView) -> list[ir.Value]:
    return list(emit.op("nvvm.bar.warp.sync", list(op.operands)).results)


def _lower_assert(op: ir.OpView) -> list[ir.Value]:
    condition, *shown = op.operands
    parts = enumerate(op.attributes["message"])
    text = b"".join(part.value_bytes + b"?" * (at < len(shown)) for at, part in parts)
    message = op.attributes["kind"].value_bytes + b": " + text.replace(b"\0", b"\\0")
    emit.op("cf.assert", [condition], (), {"msg": ir.StringAttr.get(message)})
    return []


def _printed(value: ir.Value) -> ir.Value:
    """A value as C passes it to a variadic function."""
    if isinstance(value.type, ir.FloatType) and value.type.width < 64:
        return emit.convert("extf", value, types.parse("f64"))
    if value.type == types.pointer():
        return emit.pointer_to_word(value)
    if isinstance(value.type, ir.VectorType):
        raise CompileError.here("printf cannot take a vector")
    if (bits := types.bit_width(value.type)) < 32:
        return emit.resize(value, types.integer(32), signed=bits > 1)
    return value


def _lower_printf(call: ir.OpView) -> list[ir.Value]:
    pattern = producer(call.operands[0], "tirx.string") if len(call.operands) else None
    if pattern is None or not all(map(types.is_integer, call.results.types)):
        raise CompileError.here("printf in a kernel needs a literal format, and gives an integer")
    values = [_printed(value) for value in call.operands[1:]]
    emit.op("gpu.printf", values, (), {"format": pattern.attributes["text"]})
    return [emit.constant(type_, len(values)) for type_ in call.results.types]


class Callees:
    """Declares each function once in the llvm dialect, which `convert-gpu-to-nvvm` leaves alone."""

    def __init__(self, kernels: ir.OpView) -> None:
        self._table = symbols.Symbols(kernels)
        self._declared: dict[str, ir.OpView] = {}

    def call_like(self, op: ir.OpView, symbol: str) -> list[ir.Value]:
        """Call `symbol` with an op's operands, for results like its own."""
        operands, results = list(op.operands), op.results.types
        type_ = c_type_of(ir.FunctionType.get([v.type for v in operands], results), variadic=False)
        if symbol not in self._declared:
            described = {"sym_name": symbol, "function_type": type_}
            self._declared[symbol] = self._table.add("llvm.func", described)
        if self._declared[symbol].attributes["function_type"].value != type_:
            name = symbol.removeprefix(LIBDEVICE_PREFIX)
            raise CompileError.here(f"the device function '{name}' is called with two signatures")
        attributes = {"callee": ir.FlatSymbolRefAttr.get(symbol), **call_attributes(len(operands))}
        return list(emit.op("llvm.call", operands, results, attributes).results)


def _lower_extern_calls(kernels: ir.OpView) -> None:
    linked = {}
    for name, declaration in symbols.function_table(kernels).items():
        linked[name] = symbols.linked_name(declaration)
        declaration.erase()
    callees = Callees(kernels)

    def lower(call: ir.OpView) -> list[ir.Value]:
        if (symbol := linked[symbols.callee_name(call)]) == "printf":
            return _lower_printf(call)
        if not re.fullmatch(r"\w+", symbol, re.ASCII):
            raise CompileError.here(f"{symbol!r} cannot name a device function")
        name = re.sub(_FAST_FUNCTIONS, "fast_", symbol).removeprefix(LIBDEVICE_PREFIX).lstrip("_")
        return callees.call_like(call, LIBDEVICE_PREFIX + name)

    apply_rules(kernels, {"func.call": lower})


def _lower_string(table: symbols.Symbols, op: ir.OpView) -> list[ir.Value]:
    return [string_address(table, op.attributes["text"].value_bytes)]


@register_pass("tirx-lower-device-intrinsics")
def lower_device_intrinsics(module: ir.OpView) -> None:
    """In each `gpu.module`, turn warp ops into nvvm ops and asserts into `cf.assert`.

    An extern call goes to libdevice, by its CUDA name (`erff`, `__expf`, `__popc`), or to `printf`.
    """
    for kernels in find(module, "gpu.module"):
        for dialect in ("cf", "nvvm"):
            kernels.context.get_dialect_descriptor(dialect)
        apply_rules(kernels, {"tirx.call": lower_effect})
        _lower_extern_calls(kernels)
        stand_in_for_intrinsics(kernels)
        rules: dict[str, Rule] = {
            "tirx.warp_shuffle": _lower_shuffle,
            "tirx.warp_ballot": _lower_ballot,
            "tirx.active_mask": _lower_active_mask,
            "tirx.warp_sync": _lower_warp_sync,
            "tirx.assert": _lower_assert,
            "tirx.string": functools.partial(_lower_string, symbols.Symbols(kernels)),
        }
        apply_rules(kernels, rules)
