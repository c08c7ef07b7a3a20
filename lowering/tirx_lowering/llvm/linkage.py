"""Symbols, extern calls and function attributes as LLVM needs them."""

import itertools
import re

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import LLVMFunctionType, ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import attribute_value, attributes_of, body_of, find, name_of
from tirx_lowering.core.calls import EFFECT
from tirx_lowering.core.loops import are_loops_finished
from tirx_lowering.core.pointers import address_of_symbol
from tirx_lowering.core.spawn import GLUE
from tirx_lowering.cpu.masked_stores import has_second_uses
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules

INTRINSIC_PREFIX = "tirx.intrinsic."
_NOALIAS_POSITIONS = "tirx.noalias_positions"
_KEEP_APART, _JOIN = "tirx.keep_apart", "tirx.join"
_MEMORY_KINDS = ("other", "argMem", "inaccessibleMem", "errnoMem", "targetMem0", "targetMem1")


def _effect_attributes(call: ir.OpView) -> emit.Attributes:
    access = {"pure": "none", "read_state": "read"}.get(attribute_value(call.attributes, EFFECT))
    if access is None:
        return {}
    listed = ", ".join(f"{kind} = {access}" for kind in _MEMORY_KINDS)
    effects = emit.fixed_attribute(f"#llvm.memory_effects<{listed}>")
    return {"memory_effects": effects, "will_return": True}


def call_attributes(operand_count: int) -> dict[str, object]:
    """What every `llvm.call` and `llvm.call_intrinsic` must carry."""
    return {**emit.segments(operand_count, 0), "op_bundle_sizes": ir.DenseI32ArrayAttr.get([])}


def _is_c_type(type_: ir.Type) -> bool:
    scalar = types.element(type_)
    if isinstance(scalar, ir.FloatType):
        return bool(scalar.width >= 16)
    return isinstance(scalar, ir.IntegerType) or bool(type_ == types.pointer())


def c_type_of(function: ir.Type, variadic: bool) -> ir.Type:
    if len(function.results) > 1 or not all(map(_is_c_type, (*function.inputs, *function.results))):
        raise CompileError.here(f"the extern function has the type {function}, which C has not")
    result = function.results[0] if function.results else types.parse("!llvm.void")
    return LLVMFunctionType.get(result, function.inputs, is_var_arg=variadic)


def _rename_private_functions(module: ir.OpView) -> None:
    """A user's `memset` or `expf` must not capture the calls that LLVM makes to those."""
    renamed = {}
    for function in symbols.functions(module):
        if not symbols.is_entry(function):
            old = symbols.symbol_name(function)
            renamed[old] = ir.FlatSymbolRefAttr.get(f"tirx.fn.{old}")
            function.attributes["sym_name"] = emit.attribute(renamed[old].value)
    for op in find(module, "func.call", "func.constant"):
        key = "callee" if name_of(op) == "func.call" else "value"
        op.attributes[key] = renamed.get(op.attributes[key].value, op.attributes[key])


def _lower_extern_calls(module: ir.OpView) -> None:
    table = symbols.function_table(module)
    declarations = {name: op for name, op in table.items() if symbols.is_declaration(op)}
    linked: dict[str, ir.OpView] = {}

    def lower(call: ir.OpView) -> list[ir.Value] | None:
        if (declaration := declarations.get(symbols.callee_name(call))) is None:
            return None
        symbol = symbols.linked_name(declaration)
        # Called as variadic, with every argument fixed, printf works as well as any other function.
        imported = declaration.attributes.get(symbols.IMPORTED_LLVM)
        c_type = c_type_of(declaration.attributes["function_type"].value, variadic=imported is None)
        if not symbol or "\0" in symbol or symbol.startswith(("llvm.", "tirx.")):
            raise CompileError.here(f"{symbol!r} cannot name an extern function")
        if symbol in table and symbol not in declarations:
            raise CompileError.here(
                f"the extern function '{symbol}' is an entry point of this module"
            )
        if symbol not in linked:
            kept = attributes_of(declaration)
            # Without `nobuiltin`, LLVM would fold or rewrite known functions by its own rules.
            hints = ["nobuiltin", *kept.get("passthrough", ())]
            attributes = {"sym_name": symbol, "function_type": c_type, "passthrough": hints}
            attributes |= {"res_attrs": kept.get("res_attrs"), "no_unwind": True}
            attributes[symbols.IMPORTED_LLVM] = imported
            with ir.InsertionPoint(body_of(module)):
                linked[symbol] = emit.op("llvm.func", (), (), attributes, regions=1)
        # One symbol may be called with several signatures, which only an indirect call allows.
        operands = [address_of_symbol(symbol), *call.operands]
        attributes = call_attributes(len(operands))
        attributes["var_callee_type"] = c_type if imported is None else None
        lowered = emit.op(
            "llvm.call", operands, call.results.types, attributes | dict(_effect_attributes(call))
        )
        return list(lowered.results)

    apply_rules(module, {"func.call": lower})
    for declaration in declarations.values():
        declaration.erase()


def stand_in_for_intrinsics(module: ir.OpView) -> None:
    """MLIR crashes when it cannot resolve an intrinsic, so a plain function stands in."""
    numbers = itertools.count()

    def lower(call: ir.OpView) -> list[ir.Value]:
        name, operands = call.attributes["intrin"].value, list(call.operands)
        if not re.fullmatch(r"llvm\.[\w.]+", name, re.ASCII):
            raise CompileError.here(f"{name!r} cannot name an LLVM intrinsic")
        symbol = f"{INTRINSIC_PREFIX}{next(numbers)}.{name}"
        type_ = c_type_of(
            ir.FunctionType.get([v.type for v in operands], call.results.types), False
        )
        with ir.InsertionPoint(body_of(module)):
            emit.op("llvm.func", (), (), {"sym_name": symbol, "function_type": type_}, regions=1)
        attributes = {"callee": ir.FlatSymbolRefAttr.get(symbol), **call_attributes(len(operands))}
        return list(emit.op("llvm.call", operands, call.results.types, attributes).results)

    apply_rules(module, {"llvm.call_intrinsic": lower})


def _noalias_positions(function: ir.OpView) -> list[int]:
    """Where the data pointers that cannot alias will be, once each memref is several arguments."""
    positions, position = [], 0
    pairs = zip(body_of(function).arguments, symbols.argument_attributes(function), strict=True)
    for argument, attributes in pairs:
        if isinstance(argument.type, ir.MemRefType):
            if "tirx.noalias" in function.attributes or "llvm.noalias" in attributes:
                positions.append(position + 1)
            position += 3 + 2 * argument.type.rank
        else:
            position += 2 if isinstance(argument.type, ir.UnrankedMemRefType) else 1
    return positions


@register_pass("tirx-prepare-linkage", requires=["tirx-check-core"])
def prepare_linkage(module: ir.OpView) -> None:
    """Hide private functions, turn extern calls into `llvm.call`, and note what conversion drops.

    Private functions get internal linkage and the prefix `tirx.fn.`. Run `tirx-finish-linkage`
    after the conversion to the llvm dialect.
    """
    _rename_private_functions(module)
    _lower_extern_calls(module)
    stand_in_for_intrinsics(module)
    table = symbols.function_table(module)
    is_finished = are_loops_finished(module)
    for function in table.values():
        if not symbols.is_entry(function):
            function.attributes["llvm.linkage"] = emit.fixed_attribute("#llvm.linkage<internal>")
        function.attributes[_NOALIAS_POSITIONS] = emit.attribute(_noalias_positions(function))
        if "no_inline" in function.attributes:
            function.attributes[_KEEP_APART] = emit.attribute(True)
        for name in ("arg_attrs", "res_attrs"):
            if name in function.attributes:
                del function.attributes[name]
        if GLUE in function.attributes:
            # Inlining a kernel into its glue would only have LLVM optimise it twice. But if LLVM
            # has no loops to optimise, each function more is what costs.
            for callee in (table[symbols.callee_name(op)] for op in find(function, "func.call")):
                joins = is_finished and "no_inline" not in callee.attributes
                callee.attributes[_JOIN if joins else _KEEP_APART] = emit.attribute(True)


@register_pass("tirx-finish-linkage")
def finish_linkage(module: ir.OpView) -> None:
    """Put the `noalias` and `noinline` facts that `tirx-prepare-linkage` noted on `llvm.func`."""
    for function in body_of(module).operations:
        attributes = function.attributes
        if name_of(function) != "llvm.func" or _NOALIAS_POSITIONS not in attributes:
            continue
        positions = {position.value for position in attributes[_NOALIAS_POSITIONS]}
        count = len(body_of(function).arguments)
        either = [emit.attribute({"llvm.noalias": holds}) for holds in (False, True)]
        symbols.set_argument_attributes(function, [either[at in positions] for at in range(count)])
        attributes["no_unwind"] = emit.attribute(True)
        if _KEEP_APART in attributes or has_second_uses(function):
            attributes["no_inline"] = emit.attribute(True)
        elif _JOIN in attributes:
            attributes["always_inline"] = emit.attribute(True)
        for name in [name for name in attributes if name.startswith("tirx.")]:
            del attributes[name]
