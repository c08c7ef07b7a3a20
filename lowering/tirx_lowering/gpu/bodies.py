"""Making a kernel's body self-contained: no calls, no early exits, its shared tensors on top."""

import functools
from collections import defaultdict

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.control import exit_target
from tirx_dialect.ops.warps import FRAGMENT_OPS, WARP_OPS
from tirx_dialect.traversal import (
    ancestors,
    attribute_value,
    body_of,
    descendants,
    enclosing,
    find,
    name_of,
)
from tirx_lowering.core.exits import FunctionExits
from tirx_lowering.gpu.cells import Cell, for_to_while
from tirx_lowering.gpu.host_values import adopt_allocations, size_tensors_on_host
from tirx_lowering.gpu.intrinsics import EXIT
from tirx_lowering.gpu.limits import check_partial_barriers
from tirx_lowering.gpu.positions import PER_BLOCK, PER_THREAD, is_shared, use_position_ops
from tirx_lowering.gpu.virtual_threads import (
    end_virtual_threads_alone,
    refuse_returns_beside_warp_ops,
)
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.transforms.inlining import replace_call

MAX_INLINED_OPS = 200_000
MAX_CALL_DEPTH = 200
MAX_EXITS_ON_A_PATH = 64
_EXITS = ("tirx.break", "tirx.continue", "tirx.return")
_HOST_ONLY = (
    *("gpu.launch", "tirx.call_packed", "tirx.cpu_parallel_barrier", "tirx.device_entry"),
    *("tirx.parallel_launch", "tirx.rethrow", "tirx.static_handle"),
)
_KERNEL_ONLY = (
    *(*PER_THREAD, *PER_BLOCK, *WARP_OPS, *FRAGMENT_OPS),
    *("gpu.barrier", "tirx.thread_return"),
)


class _Inliner:
    def __init__(self, module: ir.OpView) -> None:
        self._functions = symbols.function_table(module)
        self._budget = MAX_INLINED_OPS
        self._helpers: set[str] = set()

    def inline_calls(self, root: ir.OpView, callers: tuple[str, ...] = ()) -> None:
        for call in find(root, "func.call"):
            name = symbols.callee_name(call)
            if symbols.is_declaration(callee := self._functions[name]):
                continue
            if name in callers or len(callee.regions[0].blocks) > 1:
                why = "is recursive" if name in callers else "has several blocks"
                raise CompileError.at(call.location, f"a kernel cannot call '{name}', which {why}")
            if len(callers) >= MAX_CALL_DEPTH:
                problem = f"a kernel's calls nest more than {MAX_CALL_DEPTH} deep"
                raise CompileError.at(call.location, problem)
            copy = callee.clone(ip=False)
            self._budget -= len(descendants(copy))
            if self._budget < 0:
                raise CompileError.at(
                    call.location, f"the kernels' helpers come to more than {MAX_INLINED_OPS} ops"
                )
            self.inline_calls(copy, (*callers, name))
            replace_call(call, copy)
            self._note_helper(callee)

    def note_device_helpers(self, module: ir.OpView) -> None:
        """Note the functions that only a thread could run, which no kernel need call."""
        pending = find(module, *_KERNEL_ONLY)
        while pending:
            function = enclosing(pending.pop(), "func.func", "gpu.launch")
            if function is not None and self._note_helper(function):
                name = symbols.symbol_name(function)
                pending += [c for c in find(module, "func.call") if symbols.callee_name(c) == name]

    def drop_unused(self, module: ir.OpView) -> None:
        """Erase the helpers that nothing calls now, and then those that only they did."""
        while unused := self._helpers - set(map(symbols.callee_name, find(module, "func.call"))):
            self._helpers -= unused
            for function in [self._functions[name] for name in sorted(unused)]:
                function.erase()

    def _note_helper(self, function: ir.OpView) -> bool:
        """Whether `function` is private, and had not been noted."""
        if name_of(function) != "func.func" or symbols.is_entry(function):
            return False
        is_new = symbols.symbol_name(function) not in self._helpers
        self._helpers.add(symbols.symbol_name(function))
        return is_new


@register_pass("tirx-inline-into-kernels")
def inline_into_kernels(module: ir.OpView) -> None:
    """Inline every function of the module that a kernel calls, and drop those no longer used.

    A recursive helper is refused, as are host ops in a kernel and a thread's ops outside one.
    So is a barrier in a nest smaller than the block, if the other threads go on to another barrier.
    """
    if not find(module, "gpu.launch", *_KERNEL_ONLY):
        return
    inliner = _Inliner(module)
    inliner.note_device_helpers(module)
    for launch in find(module, "gpu.launch"):
        inliner.inline_calls(launch)
    inliner.drop_unused(module)
    for launch in find(module, "gpu.launch"):
        for op in find(launch, *_HOST_ONLY):
            raise CompileError.at(op.location, f"'{name_of(op)}' cannot run inside a kernel")
        check_partial_barriers(launch)
    for op in find(module, *_KERNEL_ONLY):
        if enclosing(op, "gpu.launch", "gpu.func") is None:
            raise CompileError.at(op.location, f"'{name_of(op)}' can only run inside a kernel")


def _end_thread_instead(launch: ir.OpView, op: ir.OpView) -> list[ir.Value] | None:
    if launch in ancestors(exit_target(op)):
        return None
    if name_of(op) != "tirx.return":
        raise CompileError.here("a thread cannot leave a loop of the host")
    return list(emit.op("tirx.thread_return").results)


def _check_exit_depth(launch: ir.OpView) -> None:
    """What follows an exit moves into a guard, and later passes recurse into each of those."""
    guarded: dict[ir.Block, set[ir.OpView]] = defaultdict(set)
    for op in find(launch, *_EXITS, "tirx.thread_return"):
        target = launch if name_of(op) == "tirx.thread_return" else exit_target(op)
        path = [op, *ancestors(op)]
        for step in path[: path.index(target)]:
            guarded[step.operation.block].add(step)
        earlier = [guarded[step.operation.block] - {step} for step in path[: path.index(launch)]]
        if sum(map(len, earlier)) >= MAX_EXITS_ON_A_PATH:
            raise CompileError.at(
                op.location, f"a kernel can pass at most {MAX_EXITS_ON_A_PATH} exits on one path"
            )


def _exit_at_returns(launch: ir.OpView) -> None:
    """A GPU waits for a thread that has only raised a flag and is still skipping code."""
    if not find(launch, *WARP_OPS, *FRAGMENT_OPS, "gpu.barrier", "llvm.inline_asm"):
        return
    # LLVM's own intrinsic for this does not read memory, so the stores before it could be dropped.
    attributes = {"asm_string": EXIT, "constraints": "~{memory}", "has_side_effects": True}
    for op in find(launch, "tirx.thread_return"):
        with ir.InsertionPoint(op), op.location:
            emit.op("llvm.inline_asm", (), (), attributes)


def _lower_exits(launch: ir.OpView) -> None:
    _check_exit_depth(launch)
    cells: list[Cell] = []

    def new_cell(type_: ir.Type) -> Cell:
        with ir.InsertionPoint.at_block_begin(body_of(launch)):
            cells.append(Cell(type_))
        return cells[-1]

    FunctionExits(launch, new_cell, for_to_while).lower()
    # Each virtual thread needs flags of its own, and few flags need to outlive a barrier.
    for cell in cells:
        cell.move_to_first_use()


def _run_in_order(loop: ir.OpView) -> None:
    if loop.attributes["kind"].value == "parallel":
        loop.attributes["kind"] = emit.attribute("serial")


@register_pass("tirx-lower-kernel-exits", nestable=True)
def lower_kernel_exits(module: ir.OpView, *, real_warps: bool = False) -> None:
    """Replace the early exits in each kernel by flags, as `tirx-lower-exits` does for functions.

    `tirx.thread_return`, and a `tirx.return` from the host function, end only the thread. The flags
    are private tensors and the loops stay tirx loops. A parallel loop in a kernel becomes serial.
    A virtual thread that returns lets the others finish. With `real-warps`, as on a GPU, it may not
    return if it has warp ops, and a real thread that others could wait for also runs PTX's `exit`.
    Over 64 exits on one path are refused.
    """
    for launch in find(module, "gpu.launch"):
        with launch.location:
            use_position_ops(launch)
            rules = dict.fromkeys(_EXITS, functools.partial(_end_thread_instead, launch))
            apply_rules(launch, {**rules, "tirx.for": _run_in_order})
            if real_warps:
                refuse_returns_beside_warp_ops(launch)
            end_virtual_threads_alone(launch)
            if real_warps:
                _exit_at_returns(launch)
            _lower_exits(launch)


@register_pass("tirx-place-kernel-memory", nestable=True)
def place_kernel_memory(module: ir.OpView) -> None:
    """Put each kernel's shared tensors at the top of its body, with sizes that the host computes.

    A local or shared tensor that is declared outside moves into each kernel that uses it, and is
    refused if the host uses it too.
    """
    launches = find(module, "gpu.launch")
    adopt_allocations(launches)
    for launch in launches:
        size_tensors_on_host(launch)
        for alloc in reversed(find(launch, "tirx.alloc")):
            if attribute_value(alloc.attributes, "scope") == "warp":
                raise CompileError.at(
                    alloc.location, "a kernel cannot have a tensor of scope 'warp'"
                )
            if is_shared(alloc) and alloc != (first := body_of(launch).operations[0]):
                alloc.move_before(first)
