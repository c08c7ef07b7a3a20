"""MLIR text and bytecode as a module, with every fault in it a `CompileError`."""

import re

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors, printable
from tirx_mlir.parser_guards import check_bytecode, check_text_limits

_BYTECODE_MAGIC = b"ML\xefR"
_UNNAMED = "-"
# Strings and comments match too, so that names in them are passed over.
_BARE_NAME = r'"(?:[^"\\]|\\.)*"|//.*|(?<![\w.%@#!^])(?P<name>[A-Za-z_]\w*\.[\w.]++)(?!\s*=)'


def _rename_source(module: ir.Module, name: str) -> None:
    """The bindings call any text that they parse `-`."""

    def renamed(place: ir.Location) -> ir.Location:
        if not isinstance(place, ir.FileLineColLoc) or place.filename != _UNNAMED:
            return place
        return ir.Location.file(name, place.start_line, place.start_col)

    for op in ir.get_ops_of_type(module.operation):
        op.location = renamed(op.location)
        for block in (block for region in op.regions for block in region.blocks):
            for argument in block.arguments:
                argument.set_location(renamed(argument.location))


def _check_text(module: ir.Module) -> None:
    """Escapes can spell a name that is not UTF-8, and the bindings abort on reading one."""
    printed = module.operation.get_asm(binary=True, enable_debug_info=True, assume_verified=True)
    for data, text in re.findall(rb'(text = |@\S+\()?"((?:[^"\\]|\\.)*)"', printed):
        if not data and b"\\" in text:
            re.sub(rb"\\(\\|\w\w)", _unescape, text).decode()


def _unescape(escape: re.Match[bytes]) -> bytes:
    return escape[1] if len(escape[1]) == 1 else bytes([int(escape[1], 16)])


def _is_generic_only(name: str) -> bool:
    """The parser gives up on the custom form of an op defined in Python, with no diagnostic."""
    try:
        ir.Module.parse(name)
    except ir.MLIRError as error:
        return not error.error_diagnostics
    return False


def _read(source: str | bytes) -> ir.Module:
    try:
        return ir.Module.parse(source)
    except ir.MLIRError as error:
        if error.error_diagnostics or isinstance(source, bytes):
            raise
        for word in re.finditer(_BARE_NAME, source):
            if (name := word["name"]) and _is_generic_only(name):
                *above, before = source[: word.start()].split("\n")
                place = ir.Location.file(_UNNAMED, len(above) + 1, len(before.encode()) + 1)
                form = f'"{name}"(operands) : (types) -> results'
                problem = f"'{name}' has no custom form; write it in the generic one, {form}"
                raise CompileError.at(place, problem) from None
        raise


def parse(source: str | bytes, name: str = "<string>") -> ir.Module:
    """A module from MLIR text or bytecode. `name` is the file name for its locations."""
    name = printable(name)
    if isinstance(source, bytes) and source.startswith(_BYTECODE_MAGIC):
        check_bytecode(len(source), lambda: _parse(source, name), name)
    return _parse(source, name)


def _parse(source: str | bytes, name: str) -> ir.Module:
    try:
        if isinstance(source, bytes) and not source.startswith(_BYTECODE_MAGIC):
            source = source.decode("utf-8-sig")
        if isinstance(source, str):
            check_text_limits(source, name)
        with in_context(), mlir_errors_as_compile_errors():
            module = _read(source)
            _check_text(module)
            _rename_source(module, name)
            return module
    except UnicodeDecodeError as error:
        raise CompileError(f"{name}: error: the file is not UTF-8 text ({error})") from None
    except CompileError as error:
        # Some faults come with no position, such as those in bytecode.
        message = re.sub(
            f"^{_UNNAMED}(?=:)|^(?=error:)",
            lambda m: name if m[0] else f"{name}: ",
            str(error),
            flags=re.M,
        )
        raise CompileError(message) from None
