"""The TVM-FFI entry point of each public function."""

from collections.abc import Callable

from tirx_dialect import emit, symbols, types
from tirx_dialect.bindings import ir
from tirx_dialect.dtype import BOOL, UINT64, DType
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import body_of
from tirx_lowering import ffi
from tirx_lowering.addressing import Number, Placement, memref_at, multiply
from tirx_lowering.core.exits import CAN_FAIL
from tirx_lowering.core.float_formats import narrow, to_float32
from tirx_lowering.core.pointers import global_address, string_address
from tirx_lowering.core.spawn import GLUE
from tirx_lowering.registry import register_pass
from tirx_lowering.runtime import names
from tirx_lowering.runtime.argument_table import ArgumentTable, Found
from tirx_lowering.signature import Parameter, Signature, result_dtype

NO_DEFAULT_ENTRY = "tirx.no_default_entry"
"""On a module that is linked with others, where only one could have a `main`."""
OPTIONAL_RESULT = "tirx.optional_result"
"""On a function whose second result, an i1, says whether the first one is to be returned."""


def entry_functions(module: ir.OpView) -> dict[str, ir.OpView]:
    """The public functions by the names that callers use. A sole one is also `main`."""
    public = list(filter(symbols.is_entry, symbols.functions(module)))
    entries: dict[str, ir.OpView] = {}
    for function in public:
        name = Signature.of(function).name
        if not name or "\0" in name or entries.setdefault(name, function) != function:
            raise CompileError.at(function.location, f"{name!r} cannot name this entry function")
    marked = [function for function in public if "tirx.is_entry_func" in function.attributes]
    if len(default := marked or public) == 1 and NO_DEFAULT_ENTRY not in module.attributes:
        entries.setdefault("main", default[0])
    return entries


def _unpack_scalar(word: ir.Value, dtype: DType, type_: ir.Type) -> ir.Value:
    if dtype.is_handle:
        return emit.word_to_pointer(word)
    if not dtype.is_float:
        return emit.resize(word, type_)
    value = emit.convert("bitcast", word, types.parse("f64"))
    if dtype.bits == 32:
        return emit.convert("truncf", value, type_)
    return value if dtype.bits == 64 else narrow(value, type_)


def _unpack(parameter: Parameter, type_: ir.Type, read: Callable[[int], ir.Value]) -> ir.Value:
    if (geometry := parameter.geometry) is None:
        return _unpack_scalar(read(Found.VALUE), parameter.dtype, type_)
    rank, lanes = len(geometry.sizes), parameter.dtype.lanes

    def field(known: int | None, position: int, scale: int = 1) -> Number:
        return multiply(emit.to_index(read(position)) if known is None else known, scale)

    sizes = [field(size, Found.SHAPE + axis) for axis, size in enumerate(geometry.sizes)]
    first = Found.SHAPE + rank
    strides = [field(stride, first + axis, lanes) for axis, stride in enumerate(geometry.strides)]
    if lanes > 1:
        sizes, strides = [*sizes, lanes], [*strides, 1]
    placement = Placement(sizes, strides, field(geometry.offset, Found.OFFSET, lanes))
    return memref_at(emit.word_to_pointer(read(Found.VALUE)), type_, placement)


def _store_result(value: ir.Value, dtype: DType, slot: ir.Value, table: symbols.Symbols) -> None:
    if dtype == UINT64:
        table.call_extern(names.BOX_UINT64, [value, slot])
        return
    if dtype.is_handle:
        kind, payload = ffi.TypeIndex.OPAQUE_POINTER, value
    elif dtype.is_float:
        payload = to_float32(value) if dtype.bits < 32 else value
        payload = emit.convert("extf", payload, types.parse("f64")) if dtype.bits < 64 else payload
        kind = ffi.TypeIndex.FLOAT
    else:
        kind = ffi.TypeIndex.BOOL if dtype == BOOL else ffi.TypeIndex.INT
        payload = emit.to_word(value, signed=dtype.is_signed)
    emit.op("llvm.store", [emit.word(kind), slot])
    emit.op("llvm.store", [payload, emit.offset_pointer(slot, ffi.ANY_PAYLOAD)])


def _call_kernel(
    function: ir.OpView, arguments: list[ir.Value], slot: ir.Value, table: symbols.Symbols
) -> ir.Value:
    """Call the function, pass its result on, and give the entry point's status."""
    results = list(symbols.call(function, arguments).results)
    failed = results.pop() if CAN_FAIL in function.attributes else emit.boolean(False)
    wanted = emit.negate(failed)
    if OPTIONAL_RESULT in function.attributes and len(results) == 2:
        wanted = emit.select(wanted, results.pop(), 0)
    if len(results) > 1:
        raise CompileError.here("an entry function returns at most one value")
    if results:
        with emit.if_then(wanted):
            _store_result(results[0], result_dtype(function), slot, table)
    return emit.convert("extsi", failed, types.integer(32))


def _leave_device(status: ir.Value, table: symbols.Symbols) -> ir.Value:
    left = table.call_extern(names.CUDA_LEAVE, [emit.to_word(status)], [types.integer(64)])
    return emit.resize(left.result, status.type)


def _add_entry(name: str, function: ir.OpView, table: symbols.Symbols) -> None:
    word, status, pointer = types.integer(64), types.integer(32), types.pointer()
    signature = Signature.of(function)
    expected = ArgumentTable.of(signature)
    inputs = [pointer, pointer, status, pointer]
    symbol = ffi.ENTRY_PREFIX + name
    entry = table.add_function(symbol, inputs, [status], {GLUE: True})
    if symbols.symbol_name(entry) != symbol:
        raise CompileError.here(f"the module already has a symbol named '{symbol}'")
    block = emit.new_block(entry.regions[0], inputs)
    _, packed, count, result_slot = block.arguments
    with ir.InsertionPoint(block):
        length = len(expected.words)
        words = ir.DenseElementsAttr.get(
            [emit.scalar_attribute(word, number) for number in expected.words],
            ir.RankedTensorType.get([length], word),
        )
        array = types.parse(f"!llvm.array<{length} x i64>")
        described = global_address(table, "tirx.expected", array, words, constant=True)
        found = emit.value("llvm.alloca", [emit.word(length)], pointer, {"elem_type": word})
        operands = [
            described,
            string_address(table, expected.text),
            packed,
            emit.to_word(count),
            found,
        ]

        def passes(routine: str, *arguments: ir.Value) -> ir.Value:
            return emit.compare("eq", table.call_extern(routine, arguments, [word]).result, 0)

        def unpack(parameter: Parameter, type_: ir.Type) -> ir.Value:
            start = expected.starts[parameter.position]

            def read(field: int) -> ir.Value:
                return emit.value(
                    "llvm.load", [emit.offset_pointer(found, 8 * (start + field))], word
                )

            return _unpack(parameter, type_, read)

        def run() -> list[ir.Value]:
            arguments = list(map(unpack, signature.parameters, body_of(function).arguments.types))
            return [_call_kernel(function, arguments, result_slot, table)]

        def after(checks: list[tuple[str, list[ir.Value]]]) -> list[ir.Value]:
            if not checks:
                return [_leave_device(run()[0], table)] if signature.on_device else run()
            (routine, arguments), *rest = checks
            branches = (lambda: after(rest), lambda: [emit.constant(status, -1)])
            return emit.if_else(passes(routine, *arguments), *branches, results=[status])

        checks = [(names.CHECK_ARGUMENTS, operands)]
        if signature.on_device:
            entering = [*operands[:2], found]
            checks = [(names.CUDA_LOAD_DRIVER, []), *checks, (names.CUDA_ENTER, entering)]
        emit.op("func.return", after(checks))


def _drop_declarations_of(module: ir.OpView, entry_symbols: set[str]) -> None:
    """A linked packed call may be to an entry point that is about to be defined."""
    packed = types.parse("(!llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> i32")
    for name, function in symbols.function_table(module).items():
        is_packed = function.attributes["function_type"].value == packed
        if name in entry_symbols and is_packed and symbols.is_declaration(function):
            function.erase()


@register_pass("tirx-add-entry-points", requires=["tirx-check-core"])
def add_entry_points(module: ir.OpView) -> None:
    """Give each public function a `__tvm_ffi_<name>` entry point, and make the function private.

    The entry point checks its arguments against a table, with one shared routine, and then calls
    the function. A module's only public function is also exported as `main`.
    """
    entries = entry_functions(module)
    _drop_declarations_of(module, {ffi.ENTRY_PREFIX + name for name in entries})
    table = symbols.Symbols(module)
    for name, function in entries.items():
        with function.location:
            _add_entry(name, function, table)
    for function in entries.values():
        function.attributes["sym_visibility"] = emit.attribute("private")
