"""The threads of a kernel that is still a nest of thread-bound loops."""

from collections import defaultdict

from tirx_dialect import emit
from tirx_dialect.analysis.loops import constant_range, length
from tirx_dialect.analysis.memory import root_of
from tirx_dialect.bindings import ir
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.traversal import (
    ancestors,
    constant_integer,
    find,
    name_of,
    producer,
)
from tirx_lowering.gpu.positions import (
    TAGS,
    BlockShape,
    as_int32,
    position_of_tag,
    scope_of_root,
)
from tirx_lowering.stir.forms import thread_tag

THREAD_TAGS = TAGS[3:]


def is_real_thread(op: ir.OpView) -> bool:
    return bool(tag := thread_tag(op)) and not is_virtual_thread(tag)


def kernel_around(op: ir.OpView) -> ir.OpView | None:
    return next(filter(is_real_thread, reversed(list(ancestors(op)))), None)


def kernels_in(root: ir.OpView) -> list[ir.OpView]:
    threads = filter(is_real_thread, find(root, "tirx.for", "tirx.launch_thread"))
    return [op for op in threads if kernel_around(op) is None]


def extent_of(loop: ir.OpView) -> int | None:
    """How many times a loop or a launch runs its body, if that is a constant."""
    if name_of(loop) != "tirx.for":
        return constant_integer(loop.operands[0])
    return None if (values := constant_range(loop)) is None else length(values)


def block_shape(kernel: ir.OpView) -> BlockShape:
    """An axis that has several extents counts as one whose extent is not known."""
    found: dict[str, set[int | None]] = defaultdict(set)
    for loop in [kernel, *find(kernel, "tirx.for", "tirx.launch_thread")]:
        found[thread_tag(loop)].add(extent_of(loop) or None)
    extents = (found.get(tag, {1}) for tag in THREAD_TAGS)
    return [extent.pop() if len(extent) == 1 else None for extent in extents]


def is_first_thread(tag: str) -> ir.Value:
    return emit.compare("eq", as_int32(position_of_tag(tag)), 0)


def scope_of_tensor(tensor: ir.Value) -> str:
    while match := producer(root := root_of(tensor), "stir.match"):
        tensor = match.operands[0]
    return scope_of_root(root)
