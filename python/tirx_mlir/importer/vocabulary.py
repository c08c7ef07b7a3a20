"""How `apache-tvm` spells what `apache-tvm-tirx` has too, as tables of the differences.

Statements and tensor types are restated as the nodes that the importer's handlers read.
Expressions are the same in both, but for the names of some operators.
"""

from collections.abc import Callable, Sequence

from tirx_dialect.errors import CompileError
from tirx_mlir.builder.expressions import MATH_FUNCTIONS
from tirx_mlir.importer import imported_code
from tirx_mlir.importer.nodes import (
    MEMORY_AXIS,
    Node,
    attributes_of,
    constant_of,
    kind,
    made,
    operator_of,
    restated,
)

RENAMED_OPERATORS = {
    **{f"tirx.{name}": f"prim.{name}" for name in MATH_FUNCTIONS if name not in ("ceil", "log2")},
    **{f"tirx.{name}": f"prim.{name}" for name in ("assume", "isnan", "popcount")},
    **{
        f"tirx.tvm_{name}": f"tirx.{name}"
        for name in (
            *("call_cpacked", "call_cpacked_lowered", "call_packed", "call_packed_lowered"),
            *("kernel_replace_point", "stack_alloca", "stack_make_shape", "static_handle"),
            "throw_last_error",
        )
    },
    **{
        f"tirx.tvm_{name}": f"tirx.gpu_{name}"
        for name in (
            *("fill_fragment", "load_matrix_sync", "mma_sync", "store_matrix_sync"),
            *("storage_sync", "thread_invariant", "warp_activemask"),
            *("warp_shuffle", "warp_shuffle_down", "warp_shuffle_up", "warp_shuffle_xor"),
        )
    },
    **{f"tirx.vector{name}": f"tirx.vector_{name}" for name in ("combine", "high", "low")},
    "tirx.TVMBackendAllocWorkspace": "tirx.alloc_workspace",
    "tirx.TVMBackendFreeWorkspace": "tirx.free_workspace",
    "tirx.buffer_data": "tirx.tensor_data_ptr",
    "tirx.ctpop": "prim.popcount",
    "tirx.thread_return": "tirx.gpu_thread_return",
    "tirx.dp4a": "tirx.gpu_dp4a",
    "tirx.tvm_stack_make_array": "tirx.stack_make_dltensor",
    "tirx.tvm_struct_get": "tirx.abi_field_get",
    "tirx.tvm_struct_set": "tirx.abi_field_set",
}

_PARALLEL, _THREAD_BOUND = 1, 4
LOOP_EXITS = {"tirx.break_loop": "ir.Break", "tirx.continue_loop": "ir.Continue"}


def operator_named(name: str) -> Node:
    return made("ir.Op", name=name)


def _integer(like: Node, number: int) -> Node:
    return made("ir.IntImm", ty=like.ty, value=number)


def _binary(type_key: str, left: Node, right: Node) -> Node:
    return made(type_key, ty=left.ty, a=left, b=right)


def _row_major_strides(shape: Sequence[Node]) -> list[Node]:
    strides = [_integer(size, 1) for size in shape[-1:]]
    for size in reversed(shape[1:]):
        inner, known = constant_of(strides[0]), constant_of(size)
        if inner is None or known is None:
            strides.insert(0, _binary("prim.Mul", size, strides[0]))
        else:
            strides.insert(0, _integer(size, inner * known))
    return strides


def _layout(buffer: Node, offset: Node) -> Node:
    shape, strides, layout = list(buffer.shape), list(buffer.strides), buffer.layout
    if strides and len(strides) != len(shape):
        # `cache_index` gives its temporaries one stride, whatever their rank, and TVM drops it.
        if offset is not None:
            raise CompileError.here(f"a buffer of rank {len(shape)} has {len(strides)} strides")
        strides = []
    offsets = {} if offset is None or constant_of(offset) == 0 else {MEMORY_AXIS: offset}
    if not strides and not offsets:
        return layout
    if strides or kind(layout) != "tirx.TileLayout":
        pairs = zip(shape, strides or _row_major_strides(shape), strict=True)
        shard = [
            made("tirx.Iter", extent=size, stride=stride, axis=MEMORY_AXIS)
            for size, stride in pairs
        ]
        return made("tirx.TileLayout", shard=shard, replica=[], offset=offsets)
    for own in layout.offset.values():
        offsets[MEMORY_AXIS] = _binary("prim.Add", offsets[MEMORY_AXIS], own)
    return made("tirx.TileLayout", shard=layout.shard, replica=layout.replica, offset=offsets)


def tensor_variable(variable: Node, *, keeps_offset: bool = True) -> Node:
    """A buffer's variable, with its type restated."""
    buffer = variable.ty
    type_ = made(
        "tirx.TensorType",
        dtype=buffer.dtype,
        shape=buffer.shape,
        scope=str(buffer.storage_scope) or "global",
        data_alignment=buffer.data_alignment,
        layout=_layout(buffer, buffer.elem_offset if keeps_offset else None),
    )
    return restated(variable, "ir.Var", name=variable.name, ty=type_)


def _sequence(*statements: Node) -> Node:
    return made("ir.SeqStmt", seq=statements)


def _body(node: Node) -> Node:
    """A statement that may be absent, as the sequence that every body is."""
    if node is None:
        return None
    inner = statement(node)
    return inner if kind(inner) == "ir.SeqStmt" else _sequence(inner)


def _for(node: Node) -> Node:
    begin, extent, loop_kind = node.min, node.extent, int(node.kind)
    annotations = dict(node.annotations.items())
    if loop_kind == _THREAD_BOUND:
        loop_kind, annotations["thread_binding"] = _PARALLEL, str(node.thread_binding.thread_tag)
    first, count = constant_of(begin), constant_of(extent)
    if first is None or count is None:
        end = extent if first == 0 else _binary("prim.Add", begin, extent)
    else:
        end = _integer(extent, first + count)
    return restated(
        node,
        "ir.For",
        var=node.loop_var,
        begin=begin,
        end=end,
        step=_integer(node.loop_var, 1) if node.step is None else node.step,
        kind=loop_kind,
        annotations=annotations,
        body=_body(node.body),
    )


def _bound_to_call(node: Node, operator: str, *arguments: Node) -> Node:
    variable = tensor_variable(node.buffer)
    call = made("ir.Call", op=operator_named(operator), args=arguments, ty=variable.ty)
    return restated(node, "ir.Bind", var=variable, value=call)


def _evaluate(node: Node) -> Node:
    if loop_exit := LOOP_EXITS.get(operator_of(node.value)):
        return restated(node, loop_exit)
    return restated(node, "ir.Evaluate", value=node.value)


def region(
    node: Node, name: str, arguments: Sequence[Node] = (), parameters: Sequence[Node] = ()
) -> Node:
    """An attribute statement as the region op `name`."""
    return restated(
        node,
        "ir.RegionStmt",
        op=operator_named(name),
        args=arguments,
        attrs={},
        result_vars=[],
        body_params=parameters,
        body=_body(node.body),
    )


def _launch(node: Node) -> Node:
    tag = made("ir.StringImm", value=str(node.node.thread_tag) or "vthread")
    return region(node, "tirx.launch_thread", [tag, node.value], [node.node.var])


def _annotated_block(node: Node) -> Node:
    """An attribute statement as a block with no axes, whose annotation covers the same code."""
    empty = dict.fromkeys(("iter_vars", "reads", "writes", "alloc_buffers", "match_buffers"), ())
    hints = {str(node.attr_key): node.value}
    block = made(
        "s_tir.SBlock", name_hint="", annotations=hints, init=None, body=node.body, **empty
    )
    always = made("ir.IntImm", value=True)
    return _block(
        restated(node, "s_tir.SBlockRealize", block=block, iter_values=(), predicate=always)
    )


ATTRIBUTE_STATEMENTS: dict[str, Callable[[Node], Node]] = {
    "thread_extent": _launch,
    "virtual_thread": _launch,
    "pragma_auto_unroll_max_step": _annotated_block,
    "pragma_unroll_explicit": _annotated_block,
    **dict.fromkeys(imported_code.PRAGMAS, _annotated_block),
    "compute_scope": lambda node: region(node, "tirx.compute_scope", [node.value]),
    "device_scope": lambda node: region(node, "tirx.device_scope"),
}
"""By key, how to restate an attribute statement. Any other key is a hint, and is dropped."""


def _attribute_statement(node: Node) -> Node:
    restate = ATTRIBUTE_STATEMENTS.get(str(node.attr_key))
    return statement(node.body) if restate is None else restate(node)


def _block(node: Node) -> Node:
    block = node.block
    return restated(
        node,
        "s_tir.SBlockRealize",
        block=block,
        iter_values=node.iter_values,
        predicate=node.predicate,
        allocated=[tensor_variable(buffer, keeps_offset=False) for buffer in block.alloc_buffers],
        init=_body(block.init),
        body=_body(block.body),
    )


def _same(type_key: str, *fields: str) -> Callable[[Node], Node]:
    return lambda node: restated(node, type_key, **{name: getattr(node, name) for name in fields})


STATEMENTS: dict[str, Callable[[Node], Node]] = {
    "s_tir.SBlockRealize": _block,
    "tirx.AllocBuffer": lambda node: _bound_to_call(node, "tirx.alloc_tensor"),
    "tirx.AssertStmt": _same("ir.AssertStmt", "condition", "error_kind", "message_parts"),
    "tirx.AttrStmt": _attribute_statement,
    "tirx.Bind": _same("ir.Bind", "var", "value"),
    "tirx.Break": _same("ir.Break"),
    "tirx.BufferStore": lambda node: restated(
        node, "ir.TensorStore", dest=node.buffer, indices=node.indices, value=node.value
    ),
    "tirx.Continue": _same("ir.Continue"),
    "tirx.DeclBuffer": lambda node: _bound_to_call(node, "tirx.decl_tensor", node.data),
    "tirx.Evaluate": _evaluate,
    "tirx.For": _for,
    "tirx.IfThenElse": lambda node: restated(
        node,
        "ir.If",
        condition=node.condition,
        then_case=_body(node.then_case),
        else_case=_body(node.else_case),
    ),
    "tirx.Return": _same("ir.Return", "value"),
    "tirx.SeqStmt": lambda node: _sequence(*[statement(part) for part in node.seq]),
    "tirx.While": lambda node: restated(
        node, "ir.While", condition=node.condition, body=_body(node.body)
    ),
}


def statement(node: Node) -> Node:
    """A statement restated. One with no counterpart stays as it is, for the reader to refuse."""
    restate = STATEMENTS.get(kind(node))
    return node if restate is None else restate(node)


def function(node: Node) -> Node:
    """A `PrimFunc` restated. A tensor is passed by its first element, so a free offset is zero."""
    parameters, offsets = [], []
    for variable in node.params:
        if kind(variable.ty) == "tirx.BufferType":
            offset = variable.ty.elem_offset
            if is_free := kind(offset) == "ir.Var":
                offsets.append(made("ir.Bind", var=offset, value=_integer(offset, 0)))
            variable = tensor_variable(variable, keeps_offset=not is_free)
        parameters.append(variable)
    body = _body(node.body)
    return restated(
        node,
        "tirx.Function",
        attrs=node.attrs,
        params=parameters,
        ret_type=node.ret_type,
        is_s_tir="s_tir" in attributes_of(node.attrs) or kind(node.body) == "s_tir.SBlockRealize",
        body=body and _sequence(*offsets, *body.seq),
    )
