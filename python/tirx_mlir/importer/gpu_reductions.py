"""The GPU operators that reduce over threads."""

from tirx_dialect import emit
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import UINT32
from tirx_dialect.errors import CompileError
from tirx_dialect.ops.warps import WARP_SIZE
from tirx_dialect.traversal import as_dict, producer, scope_of
from tirx_lowering.gpu.positions import AXES, axis_of
from tirx_mlir.builder import collectives, inline_ptx, tensors
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.collectives import Combiner, Values
from tirx_mlir.builder.expressions import Expr, cast
from tirx_mlir.importer.kernels import block_shape, device_operator
from tirx_mlir.importer.nodes import Node, kind
from tirx_mlir.importer.operators import values
from tirx_mlir.importer.reader import Reader

_THREAD_TAGS = [f"threadIdx.{axis}" for axis in AXES]
_CASTS = ("arith.index_cast", "arith.extsi", "arith.extui", "arith.trunci")


def _fields(node: Node) -> list[Node]:
    return list(node.fields) if kind(node) == "ir.Tuple" else [node]


def _evaluate(reader: Reader, node: Node) -> Values:
    """A tuple of values, or one alone."""
    item = reader.item(node)
    items = item if isinstance(item, tuple) else (item,)
    found = [held for held in items if isinstance(held, Expr)]
    if len(found) != len(items):
        raise CompileError.here("a reduction takes numbers, or a tuple of them")
    return found


def _check_like(what: str, found: Values, model: Values) -> None:
    have, want = (", ".join(str(value.dtype) for value in side) for side in (found, model))
    if have != want:
        raise CompileError.here(f"the reduction's {what} must be ({want}), not ({have})")


def _lambda_combiner(reader: Reader, function: Node, model: Values) -> Combiner:
    is_lambda = kind(function) == "ir.LambdaExpr"
    if not is_lambda or [reader.dtype(v) for v in function.vars] != [v.dtype for v in model] * 2:
        raise CompileError.here("the combiner must be a lambda of the values' dtypes, twice over")

    def combine(left: Values, right: Values) -> Values:
        with reader.scope():
            for variable, value in zip(function.vars, left + right, strict=True):
                reader.bind(variable, value, expression=function)
            combined = _evaluate(reader, function.body)
        _check_like("combined values", combined, model)
        return combined

    return combine


def _axis_of(thread_index: Expr) -> int | None:
    """The axis of the block that a thread variable runs along. None for the constant zero."""
    if thread_index.known == 0:
        return None
    value = thread_index.value
    while conversion := producer(value, *_CASTS):
        value = conversion.operands[0]
    if asked := producer(value, "gpu.thread_id"):
        return axis_of(asked)
    if isinstance(value, ir.BlockArgument):
        attributes = scope_of(value).attributes
        binding = as_dict(attributes.get("annotations")).get("thread_binding")
        tag = getattr(attributes.get("tag") or binding, "value", "")
        if tag in _THREAD_TAGS:
            return _THREAD_TAGS.index(tag)
    raise CompileError.here("a reduction's axis must be a threadIdx variable, or zero")


@device_operator("tirx.gpu_thread_allreduce")
def all_reduce(reader: Reader, call: Node) -> None:
    function, identity, reduced, predicate, destinations, axes = call.args
    own, identities = _evaluate(reader, reduced), _evaluate(reader, identity)
    _check_like("identities", identities, own)
    places = [p.value if kind(p) == "prim.Cast" else p for p in _fields(destinations)]
    if len(places) != len(own) or any(kind(place) != "ir.TensorLoad" for place in places):
        raise CompileError.here("a reduction needs one tensor element for each of its results")
    if (takes_part := reader.value(predicate)).known != 1:
        own = [build.select(takes_part, *pair) for pair in zip(own, identities, strict=True)]
    along = [axis for axis in map(_axis_of, _evaluate(reader, axes)) if axis is not None]
    combine = _lambda_combiner(reader, function, own)
    results = collectives.all_reduce(own, combine, block_shape(reader), along)
    for place, result in zip(places, results, strict=True):
        tensor = reader.tensor(place.source)
        tensor.store([reader.value(i) for i in place.indices], cast(result, tensor.dtype))


def _named_combiner(name: str) -> Combiner:
    if name not in ("sum", "max", "min"):
        raise CompileError.here(f"a reduction is sum, max or min, not '{name}'")

    def combine(left: Values, right: Values) -> Values:
        (first,), (second,) = left, right
        if name != "sum" and first.dtype.is_float:
            # CUDA's own max and min pass over a NaN, unlike those of TIRx.
            return [Expr(emit.arith(f"{name}numf", first.value, second.value), first.dtype)]
        return [build.binary("add" if name == "sum" else name, first, second)]

    return combine


def _count(reader: Reader, node: Node, what: str) -> int:
    if not 0 < (count := reader.integer(node)) <= WARP_SIZE or count.bit_count() != 1:
        raise CompileError.here(f"{what} is a power of two up to {WARP_SIZE}, not {count}")
    return count


@device_operator("tirx.cuda.warp_reduce")
def _warp_reduce(reader: Reader, call: Node) -> Expr:
    value, name, width = call.args
    combine, lanes = _named_combiner(reader.text(name)), _count(reader, width, "the width")
    return collectives.butterfly([reader.value(value)], combine, lanes)[0]


@device_operator("tirx.cuda.cta_reduce")
def _block_reduce(reader: Reader, call: Node) -> Expr:
    value, name, count, scratch = call.args
    combine, warps = _named_combiner(reader.text(name)), _count(reader, count, "the warp count")
    own = collectives.butterfly([reader.value(value)], combine, WARP_SIZE)
    cells = tensors.view(
        reader.value(scratch), tensors.TensorSpec(own[0].dtype, [warps], scope="shared")
    )
    return collectives.across_warps(own[0], combine, cells, block_shape(reader), warps)


@device_operator("tirx.cuda.reduce_add_sync_u32", "tirx.cuda.reduce_min_sync_u32")
def _reduce_members(reader: Reader, call: Node) -> Expr:
    members, own = (cast(value, UINT32) for value in values(reader, call))
    instruction = "redux.sync.add.u32" if "add" in call.op.name else "redux.sync.min.u32"
    return inline_ptx.apply(instruction, UINT32, own, members, has_effects=True)
