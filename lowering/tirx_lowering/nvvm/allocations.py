"""A kernel's own tensors: static and dynamic shared memory, and registers."""

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import (
    attribute_value,
    body_of,
    find,
)
from tirx_lowering.core.allocations import alignment_of, byte_count, static_bytes
from tirx_lowering.gpu.intrinsics import SHARED_SPACE
from tirx_lowering.gpu.positions import is_shared, scope_of_alloc
from tirx_lowering.gpu.shared_reuse import view_instead
from tirx_lowering.nvvm.accesses import WIDEST_ACCESS
from tirx_lowering.nvvm.architectures import ARCHITECTURES, DEFAULT, Architecture, unknown
from tirx_lowering.registry import PipelineError, register_pass
from tirx_lowering.rewriting import replace

MAX_STATIC_SHARED_BYTES = 48 << 10
MAX_LOCAL_BYTES = 511 << 10
MAX_ALIGNMENT = 1024


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _shared_alignment(alloc: ir.OpView) -> int:
    """Vector accesses count on the widest alignment, whatever the tensor asks for."""
    return max(alignment_of(alloc), WIDEST_ACCESS)


def _too_much(arch: Architecture) -> list[str]:
    limit = f"a block on {arch.name} can have {arch.shared_bytes}"
    return ["the kernel needs ", f" bytes of shared memory, but {limit}"]


def _pool(launch: ir.OpView, allocs: list[ir.OpView], static: int, arch: Architecture) -> None:
    """Make `allocs` views of one `shared.dyn` tensor of bytes, whose size the host computes."""
    fixed, offsets = 0, {}
    for alloc in (alloc for alloc in allocs if not len(alloc.operands)):
        offsets[alloc] = emit.word(fixed := _round_up(fixed, _shared_alignment(alloc)))
        fixed += static_bytes(alloc.result.type) or 0
        if static + fixed > arch.shared_bytes:
            raise CompileError.at(alloc.location, str(static + fixed).join(_too_much(arch)))
    total = emit.word(fixed)
    for alloc in (alloc for alloc in allocs if len(alloc.operands)):
        slack = _shared_alignment(alloc) - 1
        offsets[alloc] = emit.arith("andi", emit.arith("addi", total, slack), ~slack)
        total = emit.arith("addi", offsets[alloc], emit.arith("minui", byte_count(alloc), 1 << 48))
    if any(len(alloc.operands) for alloc in allocs):
        needed = emit.arith("addi", total, static)
        operands = [emit.compare("ule", needed, arch.shared_bytes), needed]
        emit.op("tirx.assert", operands, (), {"kind": "ValueError", "message": _too_much(arch)})
    size = emit.to_index(total)
    with ir.InsertionPoint.at_block_begin(body_of(launch)):
        attributes = {"scope": "shared.dyn", "alignment": max(map(alignment_of, allocs))}
        pool = emit.value("tirx.alloc", [size], types.memref(types.integer(8), [None]), attributes)
    for alloc, offset in offsets.items():
        with ir.InsertionPoint(alloc), alloc.location:
            view_instead(alloc, pool, offset)


@register_pass("tirx-pool-shared-memory")
def pool_shared_memory(module: ir.OpView, *, arch: str = DEFAULT) -> None:
    """Leave each `gpu.launch` with at most 48 KB of `shared` tensors and one of `shared.dyn`.

    That one holds the `shared.dyn` tensors, those of run-time size, and those past the 48 KB. More
    than the architecture has is refused: at once if the size is constant, or else with ValueError.
    """
    if arch not in ARCHITECTURES:
        raise PipelineError(unknown(arch))
    for launch in find(module, "gpu.launch"):
        allocs = [op for op in find(launch, "tirx.alloc") if is_shared(op)]
        # ptxas chooses the order of static tensors, so allow for the most padding.
        padding = max(map(_shared_alignment, allocs), default=1)
        static, pooled = 0, []
        for alloc in allocs:
            size = static_bytes(alloc.result.type) if scope_of_alloc(alloc) == "shared" else None
            if size is not None and static + _round_up(size, padding) <= MAX_STATIC_SHARED_BYTES:
                static += _round_up(size, padding)
            else:
                pooled.append(alloc)
        if pooled:
            with ir.InsertionPoint(launch), launch.location:
                _pool(launch, pooled, static, ARCHITECTURES[arch])


def _shared_memory(alloc: ir.OpView, table: symbols.Symbols) -> ir.Value:
    is_static = scope_of_alloc(alloc) == "shared"
    size = max(1, static_bytes(alloc.result.type) or 0) if is_static else 0
    attributes = {
        "sym_name": "shared" if is_static else "dynamic_shared",
        "global_type": types.parse(f"!llvm.array<{size} x i8>"),
        "linkage": emit.fixed_attribute(
            f"#llvm.linkage<{'internal' if is_static else 'external'}>"
        ),
        "addr_space": ir.IntegerAttr.get(types.integer(32), SHARED_SPACE),
        "alignment": _shared_alignment(alloc),
    }
    name = ir.FlatSymbolRefAttr.get(symbols.symbol_name(table.add("llvm.mlir.global", attributes)))
    shared = types.parse(f"!llvm.ptr<{SHARED_SPACE}>")
    address = emit.value("llvm.mlir.addressof", (), shared, {"global_name": name})
    return emit.value("llvm.addrspacecast", [address], types.pointer())


def _local_memory(alloc: ir.OpView, size: int) -> ir.Value:
    bits = types.bit_width(alloc.result.type.element_type)
    scalar = types.integer(8) if bits == 8 else alloc.result.type.element_type
    attributes = {
        "elem_type": types.parse(f"!llvm.array<{size * 8 // bits} x {scalar}>"),
        "alignment": max(WIDEST_ACCESS, attribute_value(alloc.attributes, "alignment", 0)),
    }
    return emit.value("llvm.alloca", [emit.word(1)], types.pointer(), attributes)


def _lower_allocations(kernel: ir.OpView, table: symbols.Symbols) -> None:
    local_bytes = 0
    for alloc in find(kernel, "tirx.alloc"):
        with ir.InsertionPoint.at_block_begin(body_of(kernel)), alloc.location:
            if alignment_of(alloc) > MAX_ALIGNMENT:
                raise CompileError.here(
                    f"a kernel's tensor is aligned to at most {MAX_ALIGNMENT} bytes"
                )
            if is_shared(alloc):
                start = _shared_memory(alloc, table)
            elif (size := static_bytes(alloc.result.type)) is None:
                raise CompileError.here("a thread's own tensor needs a constant size on a GPU")
            elif (local_bytes := local_bytes + size) > MAX_LOCAL_BYTES:
                raise CompileError.here(
                    f"a thread's own tensors come to over {MAX_LOCAL_BYTES} bytes"
                )
            else:
                start = _local_memory(alloc, size)
        with ir.InsertionPoint(alloc), alloc.location:
            replace(alloc, [emit.value("tirx.view", [start, *alloc.operands], alloc.result.type)])


@register_pass("tirx-lower-kernel-allocations")
def lower_kernel_allocations(module: ir.OpView) -> None:
    """In each `gpu.func`, make shared tensors globals of the shared space; put others on the stack.

    LLVM keeps a stack tensor in registers if all its indices are constant after unrolling.
    """
    for kernels in find(module, "gpu.module"):
        table = symbols.Symbols(kernels)
        for kernel in find(kernels, "gpu.func"):
            _lower_allocations(kernel, table)
