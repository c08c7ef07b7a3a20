"""The host's side of a kernel: its launch and its scratch, as calls to the runtime."""

import functools

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import body_of, enclosing, find, terminator
from tirx_lowering.core.allocations import byte_count
from tirx_lowering.core.calls import fail_if, string
from tirx_lowering.core.pointers import address_of_symbol, global_address
from tirx_lowering.gpu.positions import TAGS
from tirx_lowering.llvm.entries import entry_functions
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.runtime import names
from tirx_lowering.runtime.cuda_launch import KERNEL_WORDS, MODULE_WORDS
from tirx_lowering.signature import ON_DEVICE

IMAGE_NAMES = "tirx.images"
"""On the `gpu.module`: the globals for its cubin and its PTX, empty until it is compiled."""
_IMAGES = ("tirx.cubin", "tirx.ptx")


def _lower_scratch(table: symbols.Symbols, alloc: ir.OpView) -> list[ir.Value] | None:
    if ON_DEVICE not in alloc.attributes:
        return None
    start = table.call_extern(names.CUDA_ALLOCATE, [byte_count(alloc)], [types.pointer()]).result
    fail_if(emit.compare("eq", emit.pointer_to_word(start), 0))
    with ir.InsertionPoint(terminator(alloc.operation.block)):
        emit.op("tirx.release", [start], (), {"routine": names.CUDA_RELEASE})
    return [emit.value("tirx.view", [start, *alloc.operands], alloc.result.type)]


def _zeroed_words(table: symbols.Symbols, name: str, count: int, linkage: str) -> str:
    """Add a global, and give its name."""
    attributes = {
        "sym_name": name,
        "global_type": types.parse(f"!llvm.array<{count} x i64>"),
        "linkage": emit.fixed_attribute(f"#llvm.linkage<{linkage}>"),
        "value": emit.fixed_attribute("#llvm.zero"),
    }
    return symbols.symbol_name(table.add("llvm.mlir.global", attributes))


def _parameter_array(launch: ir.OpView, values: list[ir.Value]) -> ir.Value:
    """The array of pointers, one to each parameter's value, that the driver copies from."""
    pointer = types.pointer()
    with ir.InsertionPoint.at_block_begin(body_of(enclosing(launch, "func.func"))):
        array = emit.value("llvm.alloca", [emit.word(len(values))], pointer, {"elem_type": pointer})
        one = emit.word(1)
        slots = [emit.value("llvm.alloca", [one], pointer, {"elem_type": v.type}) for v in values]
    for position, (value, slot) in enumerate(zip(values, slots, strict=True)):
        emit.op("llvm.store", [value, slot])
        emit.op("llvm.store", [slot, emit.offset_pointer(array, 8 * position)])
    return array


def _lower_launch(table: symbols.Symbols, shared: list[str], launch: ir.OpView) -> list[ir.Value]:
    configuration, values = launch.operands[: len(TAGS) + 1], launch.operands[len(TAGS) + 1 :]
    operands = [
        *map(address_of_symbol, shared),
        string(launch.attributes["kernel"].value[-1]),
        address_of_symbol(_zeroed_words(table, "tirx.loaded_kernel", KERNEL_WORDS, "private")),
        *map(emit.to_word, configuration),
        _parameter_array(launch, list(values)),
    ]
    status = table.call_extern(names.CUDA_LAUNCH, operands, [types.integer(64)]).result
    fail_if(emit.compare("ne", status, 0))
    return []


def _shared_globals(table: symbols.Symbols) -> list[str]:
    """Add the globals that all launches pass, and give their names."""
    empty, array = ir.StringAttr.get(""), types.parse("!llvm.array<0 x i8>")
    addresses = [global_address(table, name, array, empty, constant=True) for name in _IMAGES]
    modules = names.CUDA_MODULES + min(entry_functions(table.module), default="")
    return [
        *(address.owner.attributes["global_name"].value for address in addresses),
        _zeroed_words(table, modules, MODULE_WORDS, "external"),
    ]


@register_pass("tirx-lower-launches")
def lower_launches(module: ir.OpView) -> None:
    """Turn each `gpu.launch_func`, and each `tirx.alloc` on the device, into a call to the runtime.

    Scratch is allocated and released in the order of the stream that the kernels run on.
    """
    table = symbols.Symbols(module)
    apply_rules(module, {"tirx.alloc": functools.partial(_lower_scratch, table)})
    if launches := find(module, "gpu.launch_func"):
        with ir.InsertionPoint(launches[0]), launches[0].location:
            shared = _shared_globals(table)
        (kernels,) = find(module, "gpu.module")
        kernels.attributes[IMAGE_NAMES] = emit.attribute(shared[: len(_IMAGES)])
        apply_rules(module, {"gpu.launch_func": functools.partial(_lower_launch, table, shared)})
