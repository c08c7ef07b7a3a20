"""Giving each kernel its own local and shared tensors, with sizes that the host computes."""

from collections.abc import Sequence

from tirx_dialect.analysis.memory import VIEWS
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import (
    ancestors,
    body_of,
    enclosing,
    find,
    name_of,
    users,
)
from tirx_lowering.cpu.outlining import gather_captures, rebind
from tirx_lowering.gpu.host_values import HostValues
from tirx_lowering.gpu.positions import is_shared, scope_of_alloc, scope_of_root
from tirx_lowering.registry import register_pass
from tirx_lowering.rewriting import erase_if_unused


def size_tensors_on_host(launch: ir.OpView) -> None:
    host = HostValues(launch)
    for alloc in find(launch, "tirx.alloc"):
        for position, size in enumerate(alloc.operands):
            if (outside := host.get(size)) is None:
                raise CompileError.at(
                    alloc.location, "a kernel's tensor needs a size that is known before it starts"
                )
            alloc.operands[position] = outside


def erase_unused_views(value: ir.Value) -> None:
    for user in dict.fromkeys(users(value)):
        if name_of(user) in VIEWS and user.operands[0] == value:
            erase_unused_views(user.results[0])
            erase_if_unused(user)


def _adopt_allocations(launches: Sequence[ir.OpView]) -> None:
    """Give each kernel its own copy of the local and shared tensors that the host declares."""
    captures = [
        (launch, tensor)
        for launch in launches
        for tensor in gather_captures(launch)
        if scope_of_root(tensor) != "global"
    ]
    for launch, tensor in captures:
        erase_unused_views(tensor)
        if any(enclosing(user, "gpu.launch") is None for user in users(tensor)):
            culprit = next(user for user in users(tensor) if launch in ancestors(user))
            raise CompileError.at(
                culprit.location,
                f"a kernel cannot share a '{scope_of_root(tensor)}' tensor with the host or "
                "another kernel; it can only read the host's local scalars",
            )
        copy = tensor.owner.clone(ip=ir.InsertionPoint.at_block_begin(body_of(launch)))
        rebind(launch, {tensor: copy.result})
        if not users(tensor):
            tensor.owner.erase()


@register_pass("tirx-place-kernel-memory", nestable=True)
def place_kernel_memory(module: ir.OpView) -> None:
    """Put each kernel's shared tensors at the top of its body, with sizes that the host computes.

    A local or shared tensor that is declared outside moves into each kernel that uses it, and is
    refused if the host uses it too.
    """
    launches = find(module, "gpu.launch")
    _adopt_allocations(launches)
    for launch in launches:
        size_tensors_on_host(launch)
        for alloc in reversed(find(launch, "tirx.alloc")):
            if scope_of_alloc(alloc) == "warp":
                raise CompileError.at(
                    alloc.location, "a kernel cannot have a tensor of scope 'warp'"
                )
            if is_shared(alloc) and alloc != (first := body_of(launch).operations[0]):
                alloc.move_before(first)
