"""Turning whatever a user has into a verified MLIR module."""

import json
import os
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
from tirx_mlir.parsing import parse

ir.Module._repr_html_ = as_html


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
    """A script or TVM program as a module of tirx IR, with its source locations.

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
