"""Loading object code into this process."""

import ctypes
import functools
import importlib
import itertools
import weakref
from collections.abc import Collection, Iterable, Mapping

import llvmlite.binding as llvm

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.codegen import machine, objects, targets
from tirx_lowering.runtime.parts import PARTS, parts_defining

_library_numbers = itertools.count()
_unused: list[llvm.ResourceTracker] = []


@functools.cache
def _engine() -> llvm.LLJIT:
    machine.initialise()
    importlib.import_module("tvm_ffi")
    engine = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
    # Pool threads may still be running its code when the interpreter exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return engine


def _link(code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> llvm.ResourceTracker:
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_engine(), f"tirx{next(_library_numbers)}")


@functools.cache
def _runtime_symbols(part: str) -> dict[str, int]:
    """One copy of each part serves every library, so that they share one thread pool."""
    names = [routine.symbol for routine in PARTS[part]]
    # LLVM's optimising back end would take six times as long, to save 60 ns of a call.
    code = objects.runtime_object(part, targets.host().machine.triple, opt_level=0)
    loaded = _link(code, {}, names)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(loaded))
    return {name: loaded[name] for name in names}


def check_resolvable(undefined: Mapping[str, ir.Location]) -> None:
    """Refuse a call to a C function that is not loaded in this process."""
    _engine()
    process = ctypes.CDLL(None)
    for name, location in undefined.items():
        if not parts_defining([name]) and not _has_symbol(process, name):
            advice = "load its library first, with ctypes.CDLL(path, ctypes.RTLD_GLOBAL)"
            raise CompileError.at(location, f"the extern function '{name}' was not found; {advice}")


def _has_symbol(process: ctypes.CDLL, name: str) -> bool:
    try:
        process[name]
    except AttributeError:
        return False
    return True


def runtime_address(symbol: str) -> int:
    """Where one of the runtime's routines is. It stays loaded."""
    (part,) = parts_defining([symbol])
    with in_context():
        return _runtime_symbols(part)[symbol]


class LoadedCode:
    """Object code linked into this process, for as long as this object lives."""

    def __init__(self, code: bytes, undefined: Iterable[str], exports: Collection[str]) -> None:
        with in_context():
            _unused.clear()
            imports: dict[str, int] = {}
            for part in parts_defining(undefined):
                imports |= _runtime_symbols(part)
            tracker = _link(code, imports, exports)
        self.addresses: dict[str, int] = {name: tracker[name] for name in exports}
        # The next load unloads it. Doing that in whichever thread drops this object would take
        # LLVM's lock outside the context's, and a fork at that moment would leave it taken.
        weakref.finalize(self, _unused.append, tracker).atexit = False
