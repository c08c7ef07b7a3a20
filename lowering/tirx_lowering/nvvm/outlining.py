"""Each `gpu.launch` becomes a `gpu.func` that takes bare pointers, and a `gpu.launch_func`."""

import math
import re
from collections.abc import Sequence

from tirx_dialect import emit, symbols, types
from tirx_dialect.analysis.memory import Use, UseAnalysis, is_memory, may_alias
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    constant_integer,
    descendants,
    enclosing,
    find,
    move_before,
    name_of,
    terminator,
    users,
)
from tirx_lowering.addressing import Placement
from tirx_lowering.cpu.outlining import gather_captures, rebind
from tirx_lowering.gpu.cells import from_storage, to_storage
from tirx_lowering.gpu.limits import MAX_THREADS
from tirx_lowering.gpu.positions import TAGS, axis_of, scope_of_alloc
from tirx_lowering.nvvm.architectures import DEFAULT
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules, replace

ARCHITECTURE = "tirx.arch"
_MAX_NAME = 200
_WIDENING = ("arith.extsi", "arith.extui", "arith.index_cast", "arith.index_castui")
_SYNCHRONISING = (
    *("gpu.barrier", "tirx.warp_sync", "func.call", "llvm.call_intrinsic", "llvm.inline_asm"),
    *("llvm.atomicrmw", "llvm.cmpxchg", "llvm.fence", "memref.atomic_rmw"),
)
_FORGING = ("llvm.inttoptr", "llvm.load", "llvm.inline_asm", "llvm.call_intrinsic", "func.call")


def _pointer_facts(
    launch: ir.OpView, memories: Sequence[ir.Value], uses: UseAnalysis
) -> dict[ir.Value, emit.Attributes]:
    """`readonly` and `noalias` for the memory that a kernel captures."""
    inside = set(descendants(launch))
    written = [value for value in memories if uses.of(value, inside) != Use.READ_ONLY]
    forges = any(any(map(is_memory, op.results)) for op in find(launch, *_FORGING))
    # LLVM takes `noalias` to mean that no other thread writes the memory across a barrier either.
    is_alone = not find(launch, *_SYNCHRONISING)
    facts: dict[ir.Value, emit.Attributes] = {}
    for value in memories:
        is_written = value in written
        rivals = [other for other in (memories if is_written else written) if other != value]
        is_apart = not forges and not any(may_alias(value, other) for other in rivals)
        facts[value] = {
            "llvm.readonly": not is_written,
            "llvm.noalias": is_apart and (is_alone or not is_written),
        }
    return facts


def _dynamic_geometry(tensor: ir.Value) -> list[ir.Value]:
    """The operands that a `tirx.view` of the same type takes."""
    if not types.is_strided(tensor.type):
        raise CompileError.here(f"a kernel cannot take {tensor.type}")
    geometry, placement = types.geometry(tensor.type), Placement.of(tensor)
    pairs = list(zip(geometry.sizes, placement.sizes, strict=True))
    if not geometry.row_major:
        pairs += zip(geometry.strides, placement.strides, strict=True)
        pairs.append((geometry.offset, placement.offset))
    return [emit.to_index(actual) for known, actual in pairs if known is None]


class _Parameters:
    """Passes the host's values to a kernel, as pointers and whole bytes."""

    def __init__(self, launch: ir.OpView, body: ir.Block) -> None:
        self._launch, self._host, self._body = launch, ir.InsertionPoint(launch), body
        self.operands: list[ir.Value] = []
        self.attributes: list[emit.Attributes] = []

    def _add(self, operand: ir.Value, attributes: emit.Attributes | None = None) -> ir.Value:
        self.operands.append(operand)
        self.attributes.append(attributes or {})
        return self._body.add_argument(operand.type, operand.location)

    def _number(self, value: ir.Value) -> ir.Value:
        scalar = types.element(value.type)
        is_float8 = isinstance(scalar, ir.FloatType) and scalar.width == 8
        with self._host:
            held = (
                emit.convert("bitcast", value, types.integer(8)) if is_float8 else to_storage(value)
            )
        received = self._add(held)
        if is_float8:
            return emit.convert("bitcast", received, scalar)
        return received if held.type == value.type else from_storage(received, scalar)

    def _needs_geometry(self, tensor: ir.Value) -> bool:
        inside = [user for user in users(tensor) if self._launch in ancestors(user)]
        return any(name_of(user) != "tirx.data_pointer" for user in inside)

    def receive(self, value: ir.Value, facts: emit.Attributes | None) -> ir.Value:
        if not isinstance(value.type, ir.MemRefType):
            return self._add(value, facts) if is_memory(value) else self._number(value)
        is_measured = self._needs_geometry(value)
        with self._host:
            dynamic = _dynamic_geometry(value)
            start = emit.value("tirx.data_pointer", [value], types.pointer())
        operands = [self._add(start, facts)]
        operands += [self._number(each) if is_measured else emit.index(0) for each in dynamic]
        return emit.value("tirx.view", operands, value.type)


def _use_known_extents(launch: ir.OpView, extents: Sequence[int | None]) -> None:
    def extent_of(op: ir.OpView) -> int | None:
        is_of_block = name_of(op) in ("gpu.thread_id", "gpu.block_dim")
        return extents[3 * is_of_block + axis_of(op)]

    def bound(op: ir.OpView) -> list[ir.Value] | None:
        if (extent := extent_of(op)) is None:
            return None
        if name_of(op).endswith("_dim") or extent == 1:
            return [emit.index(extent if name_of(op).endswith("_dim") else 0)]
        op.attributes["upper_bound"] = ir.IntegerAttr.get(types.index(), extent)
        return None

    names = ("gpu.thread_id", "gpu.block_id", "gpu.block_dim", "gpu.grid_dim")
    apply_rules(launch, dict.fromkeys(names, bound))


def _kernel_name(launch: ir.OpView) -> str:
    """A PTX identifier, which profilers show."""
    if (function := enclosing(launch, "func.func")) is None:
        raise CompileError.here("a 'gpu.launch' must be inside a 'func.func'")
    name = attribute_value(function.attributes, "global_symbol", symbols.symbol_name(function))
    return re.sub(r"\W|^(?=\d)", "_", f"{name[:_MAX_NAME]}_kernel", flags=re.ASCII)


def _take_dynamic_shared_size(launch: ir.OpView) -> ir.Value:
    pools = [alloc for alloc in find(launch, "tirx.alloc") if scope_of_alloc(alloc) == "shared.dyn"]
    if not pools:
        return emit.constant(types.integer(32), 0)
    if len(pools) > 1 or pools[0].result.type != types.memref(types.integer(8), [None]):
        raise CompileError.here("run tirx-pool-shared-memory first")
    size = emit.resize(pools[0].operands[0], types.integer(32))
    # The kernel has no use for the size, and should not take it as a parameter.
    pools[0].operands[0] = emit.index(0)
    return size


def _outline(launch: ir.OpView, table: symbols.Symbols, uses: UseAnalysis) -> None:
    if len(launch.operands) != len(TAGS) or len(body_of(launch).arguments) != 2 * len(TAGS):
        raise CompileError.here("a 'gpu.launch' can take only its grid and its block")
    if len(launch.regions[0].blocks) > 1:
        raise CompileError.here("a 'gpu.launch' must be one block of code")
    extents = [
        known if (known := constant_integer(extent)) and known > 0 else None
        for extent in launch.operands
    ]
    _use_known_extents(launch, extents)
    shared_bytes = _take_dynamic_shared_size(launch)
    captures = gather_captures(launch, also_copied=_WIDENING)
    facts = _pointer_facts(launch, list(filter(is_memory, captures)), uses)

    threads = [extent or 0 for extent in extents[3:]]
    # Without a bound, ptxas may use so many registers that a large block cannot start.
    bounds = threads if 0 < math.prod(threads) <= MAX_THREADS else [MAX_THREADS, 1, 1]
    attributes = {
        "sym_name": _kernel_name(launch),
        "kernel": True,
        "nvvm.maxntid": ir.DenseI32ArrayAttr.get(bounds),
    }
    kernel = table.add("gpu.func", attributes)
    body = emit.new_block(kernel.regions[0])
    parameters = _Parameters(launch, body)
    with ir.InsertionPoint(body):
        rebind(launch, {value: parameters.receive(value, facts.get(value)) for value in captures})
        emit.op("gpu.return")
    move_before(list(body_of(launch).operations)[:-1], terminator(body))
    kernel.attributes["function_type"] = emit.attribute(
        ir.FunctionType.get(body.arguments.types, [])
    )
    symbols.set_argument_attributes(kernel, parameters.attributes)

    path = [symbols.symbol_name(table.module), symbols.symbol_name(kernel)]
    counts = emit.segments(0, *[1] * len(TAGS), 0, 0, 0, 1, len(parameters.operands), 0)
    operands = [*launch.operands, shared_bytes, *parameters.operands]
    emit.op("gpu.launch_func", operands, (), {"kernel": ir.SymbolRefAttr.get(path), **counts})


@register_pass("tirx-outline-kernels")
def outline_kernels(module: ir.OpView, *, arch: str = DEFAULT) -> None:
    """Move the body of each `gpu.launch` to a `gpu.func`, all in one `gpu.module` for `arch`.

    A tensor is passed as a pointer, followed by its sizes and strides that are not constant. The
    pointer is `readonly` and `noalias` where that is proved. A constant block is the launch bound.
    """
    launches = find(module, "gpu.launch")
    for existing in find(module, "gpu.module"):
        raise CompileError.at(
            existing.location, "write kernels as 'gpu.launch', not in a 'gpu.module'"
        )
    if not launches:
        return
    module.attributes["gpu.container_module"] = emit.attribute(True)
    with launches[0].location:
        kernels = symbols.Symbols(module).add(
            "gpu.module", {"sym_name": "tirx.kernels", ARCHITECTURE: arch}
        )
        emit.new_block(kernels.regions[0])
    functions, uses = symbols.function_table(module), UseAnalysis(module)
    callees = [symbols.callee_name(call) for op in launches for call in find(op, "func.call")]
    for name in dict.fromkeys(callees):
        functions[name].clone(ip=ir.InsertionPoint(body_of(kernels)))
    table = symbols.Symbols(kernels)
    for launch in launches:
        with ir.InsertionPoint(launch), launch.location:
            _outline(launch, table, uses)
        replace(launch, [])
