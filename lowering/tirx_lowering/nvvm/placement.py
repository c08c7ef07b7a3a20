"""Which memory is the device's and which the host's."""

from tirx_dialect import emit, symbols
from tirx_dialect.analysis.memory import UseAnalysis, is_identified, root_of, touches_elements
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.traversal import (
    as_dict,
    attribute_value,
    body_of,
    enclosing,
    find,
    name_of,
    producer,
)
from tirx_lowering.gpu.intrinsics import GLOBAL_SPACE, SHARED_SPACE
from tirx_lowering.gpu.positions import is_shared, scope_of_alloc
from tirx_lowering.registry import register_pass
from tirx_lowering.signature import ON_DEVICE, argument_name

_HOST_MEMORY = (
    *("tirx.alloc", "tirx.static_handle", "llvm.alloca", "llvm.mlir.addressof"),
    *("memref.alloc", "memref.alloca", "memref.get_global"),
)


def in_kernel(op: ir.OpView) -> bool:
    return enclosing(op, "gpu.launch", "gpu.module") is not None


def space_of(memory: ir.Value) -> int | None:
    """The address space of a kernel's tensor or pointer, if it is surely shared or global."""
    if (alloc := producer(root := root_of(memory), "tirx.alloc")) is None:
        return GLOBAL_SPACE if is_identified(root) and isinstance(root, ir.BlockArgument) else None
    return SHARED_SPACE if is_shared(alloc) else None if in_kernel(alloc) else GLOBAL_SPACE


def _first_uses(uses: UseAnalysis, memory: ir.Value) -> tuple[ir.OpView | None, ir.OpView | None]:
    """An op of a kernel that uses the memory, and an op of the host that reads or writes it."""
    on_device, on_host = [], []
    for use, _ in uses.follow(memory):
        if in_kernel(use.owner):
            on_device.append(use.owner)
        elif touches_elements(use.owner, use.operand_number):
            on_host.append(use.owner)
    # Uses come newest first.
    return on_device[-1] if on_device else None, on_host[-1] if on_host else None


def _refuse_host_memory(use: ir.OpView, name: str, reason: str) -> CompileError:
    return CompileError.at(use.location, f"a kernel cannot reach '{name}', which {reason}")


def _launches_kernels(root: ir.OpView, functions: dict[str, ir.OpView]) -> bool:
    pending, seen = [root], set[str]()
    while pending:
        if find(current := pending.pop(), "gpu.launch"):
            return True
        callees = set(map(symbols.callee_name, find(current, "func.call"))) - seen
        seen |= callees
        pending += [functions[name] for name in callees]
    return False


def _place_arguments(function: ir.OpView, uses: UseAnalysis, launches: bool) -> None:
    given = as_dict(function.attributes.get("tirx.attrs"))
    is_for_host = bool(attribute_value(given, "tirx.is_host_func")) and not launches
    pairs = zip(body_of(function).arguments, symbols.argument_attributes(function), strict=True)
    tensors = [pair for pair in pairs if isinstance(pair[0].type, ir.MemRefType)]
    if is_for_host or not (tensors or launches):
        return
    function.attributes[ON_DEVICE] = emit.attribute(True)
    for argument, attributes in tensors:
        if (access := _first_uses(uses, argument)[1]) is not None:
            name = argument_name(argument.arg_number, attributes)
            raise CompileError.at(
                access.location,
                f"host code cannot touch '{name}', which is on the CUDA device; "
                "bind this code to GPU threads",
            )


def _place_allocation(alloc: ir.OpView, uses: UseAnalysis) -> None:
    on_device, on_host = _first_uses(uses, alloc.results[0])
    if on_device is None:
        return
    name = attribute_value(alloc.attributes, "name", name_of(alloc))
    scope = scope_of_alloc(alloc)
    if name_of(alloc) != "tirx.alloc":
        raise _refuse_host_memory(on_device, name, "is in the host's memory")
    if on_host is not None:
        raise _refuse_host_memory(on_device, name, "host code reads or writes too")
    if scope != "global":
        raise _refuse_host_memory(on_device, name, f"has the scope '{scope}' outside the kernel")
    alloc.attributes[ON_DEVICE] = emit.attribute(True)


def _keep_launches_on_the_calling_thread(module: ir.OpView) -> None:
    """The CUDA context and the stream belong to the thread that called the entry point."""
    functions = symbols.function_table(module)
    for op in find(module, "tirx.for", "tirx.parallel_launch"):
        is_team = name_of(op) == "tirx.parallel_launch"
        if not is_team and not is_loop_of_kind(op, "parallel"):
            continue
        if _launches_kernels(op, functions):
            if is_team or enclosing(op, "tirx.parallel_launch") is not None:
                raise CompileError.at(op.location, "a team of CPU threads cannot launch kernels")
            op.attributes["kind"] = emit.attribute("serial")


@register_pass("tirx-place-device-memory")
def place_device_memory(module: ir.OpView) -> None:
    """Mark with `tirx.on_device` the entry functions and allocations whose tensors are on the GPU.

    Tensor arguments are, unless their function has `tirx.is_host_func` and launches nothing. So is
    a global `tirx.alloc` that a kernel uses. Host code that reads or writes one of those is
    refused, and so is a kernel that uses any other memory of the host.
    """
    uses, functions = UseAnalysis(module), symbols.function_table(module)
    for function in filter(symbols.is_entry, symbols.functions(module)):
        _place_arguments(function, uses, _launches_kernels(function, functions))
    for alloc in find(module, *_HOST_MEMORY):
        if not in_kernel(alloc):
            _place_allocation(alloc, uses)
    _keep_launches_on_the_calling_thread(module)
