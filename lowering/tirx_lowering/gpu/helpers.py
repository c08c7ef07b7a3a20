"""Inlining the functions that kernels call."""

from collections import defaultdict

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import FRAGMENT_OPS, WARP_OPS
from tirx_dialect.traversal import (
    descendants,
    enclosing,
    find,
    name_of,
)
from tirx_lowering.gpu.limits import check_partial_barriers
from tirx_lowering.gpu.positions import PER_BLOCK, PER_THREAD
from tirx_lowering.registry import register_pass
from tirx_lowering.transforms.inlining import replace_call

MAX_INLINED_OPS = 200_000
MAX_CALL_DEPTH = 200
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
        calls = defaultdict(list)
        for call in find(module, "func.call"):
            calls[symbols.callee_name(call)].append(call)
        pending = find(module, *_KERNEL_ONLY)
        while pending:
            function = enclosing(pending.pop(), "func.func", "gpu.launch")
            if function is not None and self._note_helper(function):
                pending += calls[symbols.symbol_name(function)]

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
