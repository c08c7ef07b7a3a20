"""The GPU constructs that only `apache-tvm` has, most of them attribute statements."""

from tirx_dialect import emit
from tirx_dialect.errors import CompileError
from tirx_mlir.builder.threads import as_int32
from tirx_mlir.importer import vocabulary
from tirx_mlir.importer.gpu_reductions import all_reduce
from tirx_mlir.importer.kernels import device_operator
from tirx_mlir.importer.nodes import Node, kind, made, restated
from tirx_mlir.importer.reader import Reader, handles


def _in_sequence(node: Node, *statements: Node, reducer: Node = None) -> Node:
    return restated(node, "ir.SeqStmt", seq=statements, reducer=reducer)


def _commit_after(node: Node) -> Node:
    commit = made("s_tir.AsyncCommit", queue=node.value)
    return _in_sequence(node, vocabulary.statement(node.body), commit)


def _wait_before(node: Node) -> Node:
    """With no count inside, it waits for every group."""
    counted = getattr(node.body, "attr_key", "") == "async_wait_inflight_count"
    wait = made("s_tir.AsyncWait", queue=node.value, count=node.body.value if counted else None)
    return _in_sequence(node, wait, vocabulary.statement(node.body))


vocabulary.ATTRIBUTE_STATEMENTS |= {
    "async_commit_queue_scope": _commit_after,
    "async_scope": lambda node: vocabulary.region(node, "tirx.async_copy_scope"),
    "async_wait_queue_scope": _wait_before,
    "hand_threaded": lambda node: vocabulary.region(node, "tirx.manual_sync"),
    "reduce_scope": lambda node: _in_sequence(
        node, vocabulary.statement(node.body), reducer=node.node
    ),
}


@handles("s_tir.AsyncCommit")
def _commit(reader: Reader, node: Node) -> None:
    emit.op("tirx.async_commit", (), (), {"queue": reader.integer(node.queue)})


@handles("s_tir.AsyncWait")
def _wait(reader: Reader, node: Node) -> None:
    in_flight = as_int32(0 if node.count is None else reader.value(node.count))
    emit.op("tirx.async_wait", [in_flight.value], (), {"queue": reader.integer(node.queue)})


def _tuple(fields: list[Node]) -> Node:
    return made("ir.Tuple", fields=fields)


@device_operator("tirx.tvm_thread_allreduce")
def _all_reduce(reader: Reader, call: Node) -> None:
    """The arguments are a count, as many values, a predicate, as many places, and the axes."""
    reducers = (getattr(outer, "reducer", None) for outer in reversed(reader.open_statements))
    reducer = next((each for each in reducers if kind(each) == "te.CommReducer"), None)
    if reducer is None:
        raise CompileError.here("tvm_thread_allreduce needs a 'reduce_scope' attribute around it")
    count, arguments = len(reducer.result), list(call.args)[1:]
    if len(arguments) <= 2 * count:
        raise CompileError.here(
            f"this reducer needs {count} values, a predicate and {count} places"
        )
    reduced, (predicate, *rest) = arguments[:count], arguments[count:]
    function = made("ir.LambdaExpr", vars=[*reducer.lhs, *reducer.rhs], body=_tuple(reducer.result))
    parts = function, _tuple(reducer.identity_element), _tuple(reduced), predicate
    all_reduce(reader, made("ir.Call", args=[*parts, _tuple(rest[:count]), _tuple(rest[count:])]))
