"""Loading object code into this process."""

import ctypes
import functools
import importlib.util
import itertools
import weakref
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import llvmlite.binding as llvm

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError
from tirx_lowering.codegen import machine, targets
from tirx_lowering.codegen.runtime_code import runtime_object
from tirx_lowering.runtime import names
from tirx_lowering.runtime.parts import parts_defining, routines_of
from tirx_mlir import cache

_LIBRARIES_PER_ENGINE = 16
"""An engine keeps 10 kB for each library that it has ever held, and takes 1 ms to make."""

_Linked = tuple[llvm.ResourceTracker, llvm.LLJIT]
_library_numbers = itertools.count()
_unused: list[tuple[_Linked, Collection[str]]] = []


@functools.lru_cache(maxsize=1)
def _engine(_generation: int) -> llvm.LLJIT:
    machine.initialise()
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


@functools.cache
def _process() -> ctypes.CDLL:
    """This process's symbols, with those of TVM-FFI among them.

    Only its library is loaded. Its Python package imports `ml_dtypes` and PyTorch, which take
    longer than a small program takes to compile, and calls on numpy arrays do not need it.
    """
    if (package := importlib.util.find_spec("tvm_ffi")) is None:
        raise ModuleNotFoundError("running compiled code needs apache-tvm-ffi", name="tvm_ffi")
    (library,) = Path(str(package.origin)).parent.glob("lib/libtvm_ffi.*")
    ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(None)


def _link(code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> _Linked:
    _process()
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    number = next(_library_numbers)
    engine = _engine(number // _LIBRARIES_PER_ENGINE)
    return builder.link(engine, f"tirx{number}"), engine


@functools.cache
def _runtime_symbols(part: str) -> dict[str, int]:
    """One copy of each part serves every library, so that they share one thread pool."""
    symbols = [routine.symbol for routine in routines_of(part)]
    build = functools.partial(runtime_object, part, targets.host(), is_exported=False)
    code = cache.remembered((part, repr(targets.host().machine)), build)
    linked = loaded, _ = _link(code, {}, symbols)
    # Pool threads may still be running this code when the interpreter exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(linked))
    return {name: loaded[name] for name in symbols}


def is_resolvable(name: str) -> bool:
    """Whether a C function is the runtime's, or is loaded in this process."""
    if parts_defining([name]):
        return True
    try:
        _process()[name]
    except AttributeError:
        return False
    return True


def check_resolvable(undefined: Mapping[str, ir.Location]) -> None:
    for name, location in undefined.items():
        if not is_resolvable(name):
            advice = "load its library first, with ctypes.CDLL(path, ctypes.RTLD_GLOBAL)"
            raise CompileError.at(location, f"the extern function '{name}' was not found; {advice}")


def runtime_address(symbol: str) -> int:
    """Where one of the runtime's routines is. It stays loaded."""
    (part,) = parts_defining([symbol])
    with in_context():
        return _runtime_symbols(part)[symbol]


def _unload(linked: _Linked, exports: Collection[str]) -> None:
    tracker, _ = linked
    for name in exports:
        if name.startswith(names.CUDA_MODULES):
            unload = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(runtime_address(names.CUDA_UNLOAD))
            unload(tracker[name])
    tracker.close()


class LoadedCode:
    """Object code linked into this process, for as long as this object lives."""

    def __init__(self, code: bytes, undefined: Iterable[str], exports: Collection[str]) -> None:
        with in_context():
            while _unused:
                _unload(*_unused.pop())
            imports: dict[str, int] = {}
            for part in parts_defining(undefined):
                imports |= _runtime_symbols(part)
            linked = tracker, _ = _link(code, imports, exports)
        self.addresses: dict[str, int] = {name: tracker[name] for name in exports}
        # The next load unloads it. Doing that in whichever thread drops this object would take
        # LLVM's lock outside the context's, and a fork at that moment would leave it taken.
        weakref.finalize(self, _unused.append, (linked, exports)).atexit = False
