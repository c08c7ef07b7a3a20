"""Several source files as one object file and one header, for a C or C++ program to link."""

import itertools
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_dialect.traversal import attribute_value, body_of, find, name_of
from tirx_lowering import ffi
from tirx_lowering.llvm.entries import entry_functions
from tirx_lowering.signature import Signature
from tirx_mlir.artifacts import Artifacts
from tirx_mlir.c_header import c_header, c_identifier
from tirx_mlir.sources import load, split_name


@dataclass(frozen=True)
class CLibrary:
    header: bytes
    object_file: bytes
    inputs: list[Path]
    """The files that it was made from: the sources, and the Python modules that they import."""


def _load_apart(source: str, file: Path, inputs: list[Path]) -> ir.Module:
    """Load a source, and forget the modules beside it, whose names the next source may reuse."""
    known = set(sys.modules)
    module = load(source)
    installed = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]
    inputs.append(file)
    for name in sorted(set(sys.modules) - known):
        origin = Path(getattr(sys.modules[name], "__file__", None) or "")
        if origin.is_file() and not any(map(origin.is_relative_to, installed)):
            inputs.append(origin)
            beside = file.parent / name.partition(".")[0]
            if origin.is_relative_to(beside) or origin == beside.with_suffix(".py"):
                del sys.modules[name]
    return module


def _name_entries(root: ir.OpView, library: str, stem: str, taken: set[str]) -> None:
    """Export each entry under its C name, which no other library has."""
    entries = entry_functions(root)
    if not entries:
        raise CompileError.at(None, f"'{stem}' has no public function")
    for function in list(dict.fromkeys(entries.values())):
        name = Signature.of(function).name
        c_name = c_identifier(f"{library}_{stem if name == 'main' else name}")
        if c_name in taken:
            problem = f"an earlier function of the library has the C name '{c_name}' too"
            raise CompileError.at(function.location, problem)
        taken.add(c_name)
        function.attributes["global_symbol"] = emit.attribute(c_name)
    for call in find(root, "tirx.call_packed"):
        if "linked" in call.attributes and (callee := call.attributes["callee"].value) in entries:
            call.attributes["callee"] = entries[callee].attributes["global_symbol"]


def _symbols_of(root: ir.OpView) -> dict[str, ir.OpView]:
    named = (op for op in body_of(root).operations if "sym_name" in op.attributes)
    return {symbols.symbol_name(op): op for op in named}


def _move_into(merged: ir.OpView, root: ir.OpView) -> None:
    """Each source keeps its own symbols, so one whose name is taken gets another."""
    present, own = _symbols_of(merged), _symbols_of(root)
    for name in [name for name in own if name in present]:
        op = own[name]
        if name_of(op) == "func.func" and symbols.is_declaration(op):
            op.attributes["tirx.symbol"] = emit.attribute(symbols.linked_name(op))
        candidates = (f"{name}.{number}" for number in itertools.count(1))
        unique = next(each for each in candidates if each not in present and each not in own)
        ir.SymbolTable.replace_all_symbol_uses(name, unique, root.operation)
        op.attributes["sym_name"] = emit.attribute(unique)
    for op in list(body_of(root).operations):
        body_of(merged).append(op)


def build_c_library(
    name: str, sources: Sequence[str], target: str = "cpu", opt_level: int = 3
) -> CLibrary:
    """Compile sources together, so that they share one runtime and one thread pool.

    The entry `f` becomes the C function `<name>_f`. An entry named `main` takes its file's name.
    """
    if not (name[:1].isascii() and name[:1].isalpha()):
        raise ValueError(f"a library's name must start with a letter, and {name!r} does not")
    inputs = [Path(__file__)]
    files = [split_name(source)[0].absolute() for source in sources]
    modules = [_load_apart(*pair, inputs) for pair in zip(sources, files, strict=True)]
    with in_context():
        merged = ir.Module.create()
        taken: set[str] = set()
        for module, file in zip(modules, files, strict=True):
            _name_entries(module.operation.opview, name, file.stem, taken)
            _move_into(merged.operation.opview, module.operation.opview)
    header, artifacts = c_header(merged, prefix=""), Artifacts.of(merged, target, opt_level)
    with in_context():
        # A sole entry is also exported as `main`, which would clash with another library's.
        for op in list(body_of(artifacts.module).operations):
            if attribute_value(op.attributes, "sym_name") == ffi.ENTRY_PREFIX + "main":
                op.erase()
    return CLibrary(header, artifacts.object_file(), list(dict.fromkeys(inputs)))
