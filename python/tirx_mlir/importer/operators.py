"""Calls to TVM's registered operators, and to the functions of the module."""

from collections.abc import Callable

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import HANDLE, INT32, INT64
from tirx_dialect.errors import CompileError, UnsupportedError
from tirx_dialect.tirx import TiledType
from tirx_mlir.builder import calls, statements, tensors
from tirx_mlir.builder import expressions as build
from tirx_mlir.builder.expressions import Expr
from tirx_mlir.builder.tensors import Tensor
from tirx_mlir.importer.expressions import as_declared
from tirx_mlir.importer.nodes import Node, dtype_of, kind, operator_of, restated
from tirx_mlir.importer.reader import Handled, Handler, Item, Reader, handles
from tirx_mlir.importer.refusals import reason_for_refusing, refusal
from tirx_mlir.importer.tensor_types import TensorType
from tirx_mlir.importer.vocabulary import RENAMED_OPERATORS, operator_named

OPERATORS: dict[str, Handler] = {}
_STATELESS: set[str] = set()


def operator(*names: str, stateless: bool = False) -> Callable[[Handled], Handled]:
    """Register a handler. A stateless operator leaves earlier loads of its statement valid."""
    if stateless:
        _STATELESS.update(names)
    return handles(*names, table=OPERATORS)


def handler_of(name: str) -> Handler | None:
    """An operator's own handler, or the one for its whole family, such as `tirx.ptx.*`."""
    return OPERATORS.get(name) or OPERATORS.get(name.rpartition(".")[0] + ".*")


def short_name(call: Node) -> str:
    return str(call.op.name).partition(".")[2]


def values(reader: Reader, call: Node, first: int = 0) -> list[Expr]:
    return [reader.value(argument) for argument in list(call.args)[first:]]


@handles("ir.Call")
def _call(reader: Reader, node: Node) -> Item:
    if renamed := RENAMED_OPERATORS.get(operator_of(node)):
        fields = {"args": node.args, "attrs": node.attrs, "ty": node.ty}
        node = restated(node, "ir.Call", op=operator_named(renamed), **fields)
    if kind(node.op) == "ir.GlobalVar":
        name, item = "", call_function(reader, str(node.op.name_hint), list(node.args))
    elif kind(node.op) != "ir.Op":
        raise CompileError.here("only an operator or a function of the module can be called")
    elif (handler := handler_of(name := str(node.op.name))) is None:
        raise UnsupportedError.here(refusal(name, reason_for_refusing(name)))
    else:
        item = handler(reader, node)
    if name not in _STATELESS:
        reader.forget_values()
    return item


def _as_memref(item: Item, parameter: Node, wanted: ir.Type) -> ir.Value:
    expected, name = TensorType.of(parameter.ty), str(parameter.name)
    if isinstance(item, Expr) and wanted.has_static_shape and expected.strides is None:
        return emit.value("tirx.view", [calls.offset_pointer(item, 0).value], wanted)
    rank = len(expected.shape)
    if not isinstance(item, Tensor) or (item.dtype, item.rank) != (expected.dtype, rank):
        raise CompileError.here(f"'{name}' takes a {expected.dtype} tensor of rank {rank}")
    if isinstance(item.value.type, TiledType) != (expected.tile_extents is not None):
        raise CompileError.here(f"'{name}' takes a tensor of another layout")
    return tensors.as_argument(item, wanted, name)


def call_function(reader: Reader, name: str, arguments: list[Node]) -> Item:
    if (found := reader.program.callee(name)) is None:
        raise CompileError.here(f"the function '{name}' is not in the module")
    function, node = found
    if len(arguments) != len(node.params):
        raise CompileError.here(
            f"'{name}' takes {len(node.params)} arguments, got {len(arguments)}"
        )
    operands = [
        _as_memref(reader.item(argument), parameter, wanted)
        if isinstance(wanted, ir.MemRefType)
        else build.cast(reader.value(argument), reader.dtype(parameter)).value
        for argument, parameter, wanted in zip(
            arguments, node.params, function.attributes["function_type"].value.inputs, strict=True
        )
    ]
    call, dtype = symbols.call(function, operands), dtype_of(node.ret_type)
    return None if dtype is None else Expr(call.result, dtype)


def make_tensor(reader: Reader, call: Node, name: str = "") -> Tensor | None:
    """The tensor that a call allocates or declares, if it is such a call."""
    if operator_of(call) not in ("tirx.alloc_tensor", "tirx.decl_tensor"):
        return None
    with reader.located(call):
        spec = TensorType.of(call.ty).evaluated(reader)
        if call.op.name == "tirx.decl_tensor":
            return tensors.view(reader.value(call.args[0]), spec, name)
        return tensors.allocate(spec, name)


operator("tirx.alloc_tensor", "tirx.decl_tensor")(make_tensor)


@operator(*(f"prim.{name}" for name in build.MATH_FUNCTIONS), stateless=True)
def _math(reader: Reader, call: Node) -> Expr:
    return build.math_function(short_name(call), values(reader, call), reader.dtype(call))


@operator("prim.isnan", stateless=True)
def _is_nan(reader: Reader, call: Node) -> Expr:
    return build.is_nan(reader.value(call.args[0]))


@operator("prim.clz", "prim.popcount", stateless=True)
def _count_bits(reader: Reader, call: Node) -> Expr:
    name = "ctlz" if short_name(call) == "clz" else "ctpop"
    return build.count_bits(name, reader.value(call.args[0]), reader.dtype(call))


@operator("prim.if_then_else", stateless=True)
def _if_then_else(reader: Reader, call: Node) -> Expr:
    choice = reader.value(call.args[0])
    if choice.dtype.lanes > 1:
        raise CompileError.here("if_then_else takes a scalar condition; use Select for a vector")

    def side(position: int) -> Callable[[], Expr]:
        def evaluate() -> Expr:
            with reader.region():
                return reader.value(call.args[position])

        return evaluate

    return statements.if_then_else(choice, reader.dtype(call), side(1), side(2))


@operator("prim.likely", "tirx.ignore_loop_partition", stateless=True)
def _annotation(reader: Reader, call: Node) -> Item:
    return reader.item(call.args[0])


@operator("prim.assume", "tirx.assume_always", stateless=True)
def _assume(reader: Reader, call: Node) -> Expr:
    fact = reader.value(call.args[0])
    attributes = {**emit.segments(1, 0), "op_bundle_sizes": ir.DenseI32ArrayAttr.get([])}
    emit.op("llvm.intr.assume", [build.condition(fact, "an assumption")], (), attributes)
    return fact


@operator("tirx.assume_aligned", "tirx.kernel_replace_point", stateless=True)
def _hint(_reader: Reader, _call: Node) -> None:
    """Unaligned vector accesses cost a CPU nothing more on aligned data, so the fact has no use."""


@operator("tirx.reinterpret", stateless=True)
def _reinterpret(reader: Reader, call: Node) -> Expr:
    return build.reinterpret(reader.value(call.args[0]), reader.dtype(call))


@operator("tirx.undef", stateless=True)
def _undef(reader: Reader, call: Node) -> Expr:
    return build.constant(reader.dtype(call), 0)


@operator("prim.vscale", stateless=True)
def _vscale(reader: Reader, call: Node) -> Expr:
    scale = emit.value("vector.vscale", (), types.index())
    return build.cast(Expr(emit.to_word(scale), INT64), reader.dtype(call))


@operator("tirx.vector_low", "tirx.vector_high", stateless=True)
def _vector_half(reader: Reader, call: Node) -> Expr:
    vector = reader.value(call.args[0])
    half = vector.dtype.lanes // 2
    first = half if short_name(call) == "vector_high" else 0
    return build.shuffle([vector], range(first, first + half))


@operator("tirx.vector_combine", stateless=True)
def _vector_combine(reader: Reader, call: Node) -> Expr:
    return build.concatenate(values(reader, call))


@operator("tirx.get_active_lane_mask", stateless=True)
def _active_lane_mask(reader: Reader, call: Node) -> Expr:
    dtype = reader.dtype(call)
    base, limit = (build.cast(bound, INT64) for bound in values(reader, call))
    positions = build.ramp(base, build.constant(INT64, 1), dtype.lanes)
    return build.cast(build.compare("lt", positions, build.broadcast(limit, dtype.lanes)), dtype)


@operator("tirx.masked_load", stateless=True)
def _masked_load(reader: Reader, call: Node) -> Expr:
    *indices, mask = values(reader, call, 1)
    return as_declared(reader, call, reader.tensor(call.args[0]).load(indices, mask))


@operator("tirx.masked_store")
def _masked_store(reader: Reader, call: Node) -> None:
    stored, *indices, mask = values(reader, call, 1)
    reader.tensor(call.args[0]).store(indices, stored, mask)


@operator("tirx.tensor_data_ptr", stateless=True)
def _data_pointer(reader: Reader, call: Node) -> Expr:
    return reader.tensor(call.args[0]).data()


@operator("tirx.address_of", stateless=True)
def _address_of(reader: Reader, call: Node) -> Expr:
    place = call.args[0]
    if kind(place) == "ir.TensorLoad":
        return reader.tensor(place.source).address([reader.value(i) for i in place.indices])
    # A variable is a value and has no address, so a copy of it lends one.
    held = reader.value(place)
    copy = calls.stack_memory(held.dtype.byte_size)
    calls.write_field(copy, 0, held)
    return copy


@operator("tirx.ptr_byte_offset", "tirx.handle_add_byte_offset", stateless=True)
def _offset_pointer(reader: Reader, call: Node) -> Expr:
    pointer, byte_offset = values(reader, call)
    return calls.offset_pointer(pointer, byte_offset)


@operator("tirx.isnullptr", stateless=True)
def _is_null(reader: Reader, call: Node) -> Expr:
    return build.is_null(reader.value(call.args[0]))


@operator("tirx.static_handle")
def _static_handle(_reader: Reader, _call: Node) -> Expr:
    return Expr(emit.value("tirx.static_handle", (), types.pointer()), HANDLE)


@operator("tirx.prefetch", stateless=True)
def _prefetch(reader: Reader, call: Node) -> None:
    pointer = build.cast(reader.value(call.args[0]), HANDLE)
    attributes = {}
    for position, (name, highest) in enumerate((("rw", 1), ("hint", 3), ("cache", 1)), start=1):
        if not 0 <= (number := reader.integer(call.args[position])) <= highest:
            raise CompileError.here(f"argument {position} of prefetch is from 0 to {highest}")
        attributes[name] = emit.scalar_attribute(INT32.type, number)
    emit.op("llvm.intr.prefetch", [pointer.value], (), attributes)


@operator("tirx.atomic_add")
def _atomic_add(reader: Reader, call: Node) -> Expr:
    pointer, addend = values(reader, call)
    return calls.atomic_add(pointer, addend)


@operator("tirx.cpu_parallel_barrier")
def _barrier(_reader: Reader, _call: Node) -> None:
    emit.op("tirx.cpu_parallel_barrier")
