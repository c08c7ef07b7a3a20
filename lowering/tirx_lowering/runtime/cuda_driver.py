"""Loading NVIDIA's driver, and calling it."""

import contextlib
from collections.abc import Iterator

from tirx_lowering.runtime import names
from tirx_lowering.runtime.errors import FAILED, fail, raise_formatted
from tirx_lowering.runtime.routines import Code, routine
from tirx_lowering.runtime.words import Operand, Word, choose

MAX_DEVICES = 64
_LIBRARY = "libcuda.so.1"
_RTLD_NOW = 2
_OUT_OF_MEMORY = 2
_CAPTURE_MODE_RELAXED = 2
_MUTEX_WORDS = 16

_FUNCTIONS = (
    "cuCtxGetDevice",
    "cuCtxPopCurrent_v2",
    "cuCtxPushCurrent_v2",
    "cuDeviceGet",
    "cuDevicePrimaryCtxRetain",
    "cuFuncSetAttribute",
    "cuGetErrorName",
    "cuGetErrorString",
    "cuInit",
    "cuLaunchKernel",
    "cuMemAllocFromPoolAsync",
    "cuMemFreeAsync",
    "cuMemPoolCreate",
    "cuMemPoolSetAttribute",
    "cuModuleGetFunction",
    "cuModuleLoadData",
    "cuModuleUnload",
    "cuStreamIsCapturing",
    "cuThreadExchangeStreamCaptureMode",
)


def _functions(code: Code) -> Word:
    """The address of each function, and then a word that says whether the driver is ready."""
    return code.static("cuda_functions", len(_FUNCTIONS) + 1)


def call(code: Code, name: str, *arguments: Operand | str) -> Word:
    """Call the driver, and give its `CUresult`."""
    return code.call(_functions(code)[_FUNCTIONS.index(name)], *arguments).as_c_int()


@routine()
def raise_driver_error(code: Code, status: Word, action: Word) -> Word:
    texts = code.scratch(2)
    texts[0], texts[1] = 0, 0
    call(code, "cuGetErrorName", status, texts)
    call(code, "cuGetErrorString", status, texts.at(1))
    name = choose(texts[0], texts[0], code.text("an unknown error"))
    meaning = choose(texts[1], texts[1], code.text("no description"))
    kind = choose(
        status.equals(_OUT_OF_MEMORY), code.text("MemoryError"), code.text("RuntimeError")
    )
    pattern = "%s failed with %s (%lld): %s"
    return code.call(raise_formatted, kind, pattern, action, name, status, meaning)


def require(code: Code, name: str, *arguments: Operand | str) -> None:
    """Call the driver. If that fails, raise its error and return from the routine."""
    with code.if_(status := call(code, name, *arguments)):
        code.return_(code.call(raise_driver_error, status, name.removesuffix("_v2")))


@routine(names.CUDA_LOAD_DRIVER)
def load_driver(code: Code) -> None:
    """Threads may race through this, since they all store the same addresses."""
    functions = _functions(code)
    code.return_if(functions.at(len(_FUNCTIONS)).atomic_load())
    with code.if_((library := code.call("dlopen", _LIBRARY, _RTLD_NOW)).equals(0)):
        problem = "this function runs on a CUDA GPU, but there is no NVIDIA driver to load: %s"
        fail(code, "RuntimeError", problem, code.call("dlerror"))
    name = code.variable(code.text("\0".join(_FUNCTIONS)))
    with code.count(0, len(_FUNCTIONS)) as position:
        with code.if_((address := code.call("dlsym", library, name)).equals(0)):
            fail(code, "RuntimeError", "the CUDA driver is too old: it lacks %s", name)
        functions[position] = address
        name.set(name + code.call("strlen", name) + 1)
    require(code, "cuInit", 0)
    functions.at(len(_FUNCTIONS)).atomic("exch", 1)


@contextlib.contextmanager
def setting_up(code: Code) -> Iterator[None]:
    """One thread at a time, and allowed even while a graph is being captured. Never return in it.

    A zeroed `pthread_mutex_t` is an unlocked one on Linux, the only system that has this driver.
    """
    mutex, mode = code.static("cuda_mutex", _MUTEX_WORDS), code.scratch(1)
    mode[0] = _CAPTURE_MODE_RELAXED
    require(code, "cuThreadExchangeStreamCaptureMode", mode)
    code.call("pthread_mutex_lock", mutex)
    yield
    code.call("pthread_mutex_unlock", mutex)
    require(code, "cuThreadExchangeStreamCaptureMode", mode)


@routine()
def current_device(code: Code) -> Word:
    """The device whose context the entry point made current, or `FAILED`."""
    device = code.scratch(1)
    require(code, "cuCtxGetDevice", device)
    return code.call(check_device, device.load_int32())


@routine()
def check_device(code: Code, device: Word) -> Word:
    with code.if_((device < 0) | (device >= MAX_DEVICES)):
        problem = f"the CUDA device is number %lld, but only 0 to {MAX_DEVICES - 1} can be used"
        fail(code, "ValueError", problem, device)
    return device


def require_device(code: Code) -> Word:
    device = code.call(current_device)
    code.return_if(device < 0, FAILED)
    return device
