"""What an operator needs to know of the GPU kernel around it."""

from collections.abc import Callable, Iterator

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.regions import is_virtual_thread
from tirx_dialect.traversal import ancestors, name_of
from tirx_lowering.gpu.positions import AXES, BlockShape
from tirx_mlir.importer.nodes import Node, attributes_of, constant_of, kind
from tirx_mlir.importer.operators import operator
from tirx_mlir.importer.reader import Handled, Item, Reader

_DEVICE_REGIONS = ("tirx.device_entry", "tirx.device_scope")


def _launched(statement: Node) -> dict[str, int | None]:
    """The thread tags that a statement itself launches, with their extents."""
    if kind(statement) == "ir.For":
        tag = attributes_of(statement.annotations).get("thread_binding")
        begin, end = constant_of(statement.begin), constant_of(statement.end)
        extent = None if begin is None or end is None else end - begin
        return {} if tag is None else {str(tag): extent}
    if kind(statement) != "ir.RegionStmt":
        return {}
    if statement.op.name == "tirx.launch_thread":
        tag, extent = statement.args
        return {str(tag.value): constant_of(extent)}
    fields = attributes_of(statement.attrs).get("cuda.launch_fields")
    named = zip(fields if isinstance(fields, list) else (), statement.args, strict=False)
    return {
        str(name).replace("block.", "threadIdx."): constant_of(extent) for name, extent in named
    }


def _with_inner(statement: Node) -> Iterator[Node]:
    yield statement
    described = kind(statement)
    if described == "ir.SeqStmt":
        inner = list(statement.seq)
    elif described == "ir.If":
        inner = [statement.then_case, statement.else_case]
    elif described == "s_tir.SBlockRealize":
        inner = [statement.init, statement.body]
    else:
        inner = [statement.body] if described in ("ir.For", "ir.While", "ir.RegionStmt") else []
    for part in inner:
        yield from _with_inner(part)


def _starts_kernel(statement: Node) -> bool:
    if kind(statement) == "ir.RegionStmt" and statement.op.name in _DEVICE_REGIONS:
        return True
    return not all(map(is_virtual_thread, _launched(statement)))


def _kernel(reader: Reader) -> Node | None:
    return next(filter(_starts_kernel, reader.open_statements), None)


def block_shape(reader: Reader) -> BlockShape:
    """The shape of the current kernel's blocks. A helper function may run in any."""
    if (kernel := _kernel(reader)) is None:
        return [None] * len(AXES)
    found: dict[str, set[int | None]] = {}
    for statement in _with_inner(kernel):
        for tag, extent in _launched(statement).items():
            found.setdefault(tag, set()).add(None if extent is None or extent < 1 else extent)
    extents = (found.get(f"threadIdx.{axis}", {1}) for axis in AXES)
    return [extent.pop() if len(extent) == 1 else None for extent in extents]


def _is_in_entry_function() -> bool:
    owner = ir.InsertionPoint.current.block.owner
    function = next(op for op in (owner, *ancestors(owner)) if name_of(op) == "func.func")
    return symbols.is_entry(function)


def device_operator(*names: str, stateless: bool = False) -> Callable[[Handled], Handled]:
    """Register the handler of an operator that only a GPU thread can run."""

    def register(handler: Handled) -> Handled:
        def in_kernel(reader: Reader, call: Node) -> Item:
            if _kernel(reader) is None and _is_in_entry_function():
                raise CompileError.here(f"'{call.op.name}' can only run inside a kernel")
            return handler(reader, call)

        operator(*names, stateless=stateless)(in_kernel)
        return handler

    return register
