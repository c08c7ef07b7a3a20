"""Turning whatever a user has into a verified MLIR module."""

import json
import os
import re
import runpy
import sys
import traceback
from pathlib import Path

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context, shared_context
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_lowering.transforms.callees import name_callees_first
from tirx_mlir.highlighting import as_html
from tirx_mlir.importer.nodes import Node, identity, kind
from tirx_mlir.importer.program import PROGRAM_KINDS, import_program
from tirx_mlir.importer.saved_json import MalformedGraphError, read_graph
from tirx_mlir.parser_guards import check_bytecode, check_text_limits

_BYTECODE_MAGIC = b"ML\xefR"
_UNNAMED = "-"
# Strings and comments match too, so that names in them are passed over.
_BARE_NAME = r'"(?:[^"\\]|\\.)*"|//.*|(?<![\w.%@#!^])(?P<name>[A-Za-z_]\w*\.[\w.]++)(?!\s*=)'

ir.Module._repr_html_ = as_html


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
    name = name.encode(errors="backslashreplace").decode()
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


def run_python(path: Path) -> dict[str, object]:
    """Run a file as a module, with its folder on the import path as for a script."""
    sys.path.insert(0, str(path.absolute().parent))
    try:
        return runpy.run_path(str(path), run_name=path.stem)
    except SyntaxError as error:
        place = f"{error.filename or path}:{error.lineno or 1}:{error.offset or 1}"
        raise CompileError(f"{place}: error: {error.msg}") from None
    except CompileError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        place = f"{path}:{frames[-1].lineno}:{(frames[-1].colno or 0) + 1}" if frames else str(path)
        raise CompileError(f"{place}: error: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.absolute().parent))


def _from_python(path: Path, name: str) -> Node:
    path.stat()
    found = {key: held for key, held in run_python(path).items() if kind(held) in PROGRAM_KINDS}
    if name in found:
        return found[name]
    if not name and ("program" in found or len({identity(held) for held in found.values()}) == 1):
        return found["program" if "program" in found else next(iter(found))]
    choices = f"choose one with {path}:NAME from {', '.join(found)}" if found else "it defines none"
    wanted = f"no TVM function or module is named '{name}'" if name else "no single TVM program"
    raise CompileError(f"{path}: error: {wanted}; {choices}")


def _from_json(text: str | bytes, name: str, strict: bool) -> ir.Module:
    try:
        return _import(read_graph(text), name, strict)
    except json.JSONDecodeError as error:
        raise CompileError(f"{name}:{error.lineno}:{error.colno}: error: {error.msg}") from None
    except (MalformedGraphError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise CompileError(f"{name}: error: not a valid program saved by TVM ({error})") from None


def _import(program: Node, origin: str, strict: bool) -> ir.Module:
    if kind(program) not in PROGRAM_KINDS:
        described = kind(program) or type(program).__name__
        raise TypeError(f"{origin} must be a TIRx function or an IRModule, not {described}")
    with in_context(), mlir_errors_as_compile_errors():
        # A function or a module of `tirx_mlir.script` has built its IR already.
        built = getattr(type(program), "__tirx_module__", None)
        module = built(program) if built else import_program(program, strict=strict)
        module.operation.verify()
        name_callees_first(module.operation.opview)
        return module


def split_name(source: str | os.PathLike[str]) -> tuple[Path, str]:
    file, mark, name = os.fspath(source).rpartition(".py:")
    return (Path(f"{file}.py"), name) if mark and name.isidentifier() else (Path(source), "")


def from_tvm(program: object, *, strict: bool = False) -> ir.Module:
    """A TVM program as a module of tirx IR, with its source locations.

    `program` is a function or an `IRModule`; the JSON text that TVM saved of one; or a path, to
    such a `.json` file or to `file.py:NAME`. `:NAME` may be left out if the file has one program,
    or one named `program`. `strict` refuses every second definition of a variable, even those that
    TVM's compiler takes.
    """
    if isinstance(program, bytes) or (isinstance(program, str) and program.lstrip()[:1] == "{"):
        return _from_json(program, "<json>", strict)
    if not isinstance(program, str | os.PathLike):
        return _import(program, "the program", strict)
    path, name = split_name(program)
    if path.suffix == ".py":
        return _import(_from_python(path, name), str(path), strict)
    return _from_json(path.read_bytes(), str(path), strict)


def load(path: str | os.PathLike[str], *, strict: bool = False) -> ir.Module:
    """The module in a file: TVM's `.py` or `.json`, or else MLIR text or bytecode."""
    file, _ = split_name(path)
    if file.suffix in (".py", ".json"):
        return from_tvm(path, strict=strict)
    return parse(file.read_bytes(), str(file))


def private_copy(source: object, *, strict: bool = False) -> ir.OpView:
    """A verified `builtin.module` op that passes may change."""
    if isinstance(source, str | os.PathLike):
        module = load(source, strict=strict)
    elif not isinstance(source, ir.Module):
        module = from_tvm(source, strict=strict)
    elif source.context is not shared_context():
        module = parse(source.operation.get_asm(enable_debug_info=True))
    else:
        with in_context(), mlir_errors_as_compile_errors():
            source.operation.verify()
            return source.operation.clone(ip=False)
    return module.operation.opview
