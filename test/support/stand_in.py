"""Calling CUDA libraries with no GPU: a stand-in driver, and tensors that claim to be on a device.

The driver is only ever loaded into a forked child, by its path.
"""

import atexit
import ctypes
import functools
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tvm_ffi

from processes import in_fork
from tirx_lowering import ffi
from tirx_lowering.runtime import names
from tirx_mlir import jit

DRIVER_NAME = "libcuda.so.1"
_HOOK = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint), ctypes.POINTER(ctypes.c_void_p)
)
_INSTALLED = {each.name for each in importlib.metadata.distributions()}
_BOOKKEEPING = ("cuCtxGetDevice", "cuStreamIsCapturing", "cuThreadExchangeStreamCaptureMode")

needs_cuda_extra = pytest.mark.skipif(
    sys.platform != "linux" or not {"nvidia-nvvm", "nvidia-cuda-nvcc"} <= _INSTALLED,
    reason="needs the cuda extra",
)


@functools.cache
def build(source, name):
    """A C file of this folder as a shared library."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    headers = importlib.metadata.distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13")
    flags = ["-shared", "-fPIC", "-O1", f"-I{headers}/include", f"-Wl,-soname,{name}"]
    path = Path(folder, name)
    subprocess.run(["cc", *flags, Path(__file__).with_name(source), "-o", path, "-lm"], check=True)
    return path


def driver_path():
    return build("stand_in_driver.c", DRIVER_NAME)


def can_load_driver(mode=ctypes.DEFAULT_MODE):
    try:
        ctypes.CDLL(DRIVER_NAME, mode)
    except OSError:
        return False
    return True


class Driver:
    def __init__(self):
        self.library = ctypes.CDLL(str(driver_path()))
        self._hook = None

    def setting(self, name):
        return ctypes.c_int.in_dll(self.library, name)

    def take_calls(self):
        """The calls since the last look, but for those that change nothing for the caller."""
        log = (ctypes.c_char * (1 << 20)).in_dll(self.library, "calls")
        calls, log.value = log.value.decode().replace("_v2", "").splitlines(), b""
        return [call for call in calls if not call.startswith(_BOOKKEEPING)]

    def fail(self, function, status, after=0):
        """Make one call of a function fail."""
        (ctypes.c_char * 64).in_dll(self.library, "failing_function").value = function.encode()
        self.setting("failing_status").value = status
        self.setting("calls_before_failing").value = after

    def on_launch(self, hook):
        """`hook(name, configuration, parameters)` fails the launch by giving a true result."""
        self._hook = _HOOK(lambda name, *rest: int(bool(hook(name.decode(), *rest))))
        address = ctypes.cast(self._hook, ctypes.c_void_p).value
        ctypes.c_void_p.in_dll(self.library, "launch_hook").value = address

    def assert_clean(self):
        assert self.library.context_depth() == 0
        assert self.setting("live_allocations").value == 0


def in_child_with_driver(function):
    """Run `function(driver)` in a child, which must leave no context pushed and no memory."""
    if can_load_driver(os.RTLD_NOLOAD):
        pytest.skip("a real driver is loaded already")
    # Done before the fork, this work serves every test.
    driver_path()
    for routine in (names.CHECK_ARGUMENTS, names.CUDA_LAUNCH, names.CALL_FROM_PYTHON):
        jit.runtime_address(routine)

    def child():
        driver = Driver()
        function(driver)
        driver.assert_clean()

    in_fork(child, threads=2)


def on_device(array, device=0):
    """A tensor over a numpy array's memory that says it is on a CUDA device."""
    if not isinstance(array, np.ndarray):
        return array
    capsule = array.__dlpack__()
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    place = (ctypes.c_int32 * 2).from_address(tensor + ffi.DLTensor.DEVICE_TYPE)
    place[:] = ffi.CUDA_DEVICE, device
    return tvm_ffi.from_dlpack(capsule)
