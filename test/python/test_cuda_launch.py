"""What the launch code asks of the driver. Each test runs in a child, against the stand-in."""

import ctypes
import gc
import re
import struct
import subprocess
import threading

import numpy as np
import pytest
import tvm_ffi
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import stand_in
import tirx_mlir
from processes import in_fork, run_python
from stand_in import in_child_with_driver, on_device

pytestmark = stand_in.needs_cuda_extra

OUT_OF_MEMORY, LAUNCH_FAILED, UNNAMED_ERROR = 2, 719, 12345
n = T.dynamic("n")


@T.function
def double(X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32")):
    bx = T.launch_thread("blockIdx.x", T.ceildiv(n, 64))
    tx = T.launch_thread("threadIdx.x", 64)
    if bx * 64 + tx < n:
        Y[bx * 64 + tx] = X[bx * 64 + tx] * 2


@T.function
def staged(X: T.Tensor((64,), "float32"), count: T.int32, must_be_true: T.bool):
    First = T.alloc_tensor(ty_args=[T.Tensor((count,), "float32")])
    Second = T.alloc_tensor(ty_args=[T.Tensor((64,), "float32")])
    with T.launch_thread("threadIdx.x", 64) as tx:
        First[tx] = X[tx]
        Second[tx] = X[tx]
    assert must_be_true, "stopped between the kernels"
    with T.launch_thread("threadIdx.x", 64) as tx:
        X[tx] = First[63 - tx] + Second[tx]


@T.function
def reverse(X: T.Tensor((n,), "float32")):
    tx = T.launch_thread("threadIdx.x", 1)
    fixed = T.alloc_shared((256,), "float32")
    held = T.alloc_tensor(ty_args=[T.Tensor((n,), "float32", scope="shared.dyn")])
    fixed[tx] = X[0]
    for i in range(n):
        held[i] = X[i]
    for i in range(n):
        X[i] = held[n - 1 - i] + fixed[0]


def vector(length=64, device=0):
    return on_device(np.zeros(length, np.float32), device)


def compiled(program):
    return tirx_mlir.compile(program, "cuda:sm_90")["main"]


def with_driver(test):
    return lambda: in_child_with_driver(test)


def named(calls, prefix):
    return [call for call in calls if call.startswith(prefix)]


@with_driver
def test_the_first_call_sets_up_and_later_ones_only_launch(driver):
    function = compiled(double)
    assert driver.take_calls() == []
    launch = "cuLaunchKernel double_kernel grid=2,1,1 block=64,1,1 shared=0 stream=0"
    function(vector(100), vector(100))
    assert driver.take_calls() == [
        *("cuInit 0", "cuDeviceGet 0", "cuDevicePrimaryCtxRetain 0", "cuCtxPushCurrent 0"),
        *("cuModuleLoadData cubin 0", "cuModuleGetFunction double_kernel", launch),
        "cuCtxPopCurrent",
    ]
    function(vector(100), vector(100))
    assert driver.take_calls() == ["cuCtxPushCurrent 0", launch, "cuCtxPopCurrent"]


@with_driver
def test_each_device_gets_its_own_module_and_the_callers_stream(driver):
    function = compiled(double)
    with tvm_ffi.use_raw_stream(tvm_ffi.device("cuda:2"), 0x5EED):
        for device in (2, 1, 2):
            function(vector(device=device), vector(device=device))
    calls = driver.take_calls()
    assert [call[-1] for call in named(calls, "cuCtxPush")] == ["2", "1", "2"]
    streams = [call.rpartition("=")[2] for call in named(calls, "cuLaunchKernel")]
    assert streams == ["0x5eed", "0", "0x5eed"]
    assert len(named(calls, "cuModuleLoadData")) == 2


@with_driver
def test_a_dropped_library_unloads_its_modules_unless_a_graph_holds_them(driver):
    kept, dropped, captured, never_called = (compiled(double) for _ in range(4))
    for function, device in ((kept, 0), (dropped, 1), (dropped, 3)):
        function(vector(device=device), vector(device=device))
    driver.setting("capturing").value = 1
    captured(vector(device=2), vector(device=2))
    del function, dropped, captured, never_called
    gc.collect()
    compiled(reverse)
    assert named(driver.take_calls(), "cuModuleUnload") == ["cuModuleUnload 1", "cuModuleUnload 3"]
    kept(vector(), vector())


@with_driver
def test_threads_that_race_load_the_module_once(driver):
    function, start = compiled(staged), threading.Barrier(6)

    def call():
        start.wait()
        function(vector(), 64, True)

    threads = [threading.Thread(target=call) for _ in range(6)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    calls = driver.take_calls()
    once = ("cuDevicePrimaryCtxRetain", "cuModuleLoadData", "cuMemPoolCreate")
    assert [len(named(calls, name)) for name in (*once, "cuLaunchKernel")] == [1, 1, 1, 12]


@with_driver
def test_another_gpu_gets_the_ptx(driver):
    library = tirx_mlir.compile(double, "cuda")
    driver.setting("refuse_cubins").value = 1
    library["main"](vector(), vector())
    loads = named(driver.take_calls(), "cuModuleLoadData")
    assert loads == ["cuModuleLoadData cubin 0", f"cuModuleLoadData ptx {len(library.ptx)}"]


@with_driver
def test_an_empty_grid_launches_nothing(driver):
    compiled(double)(vector(0), vector(0))
    assert named(driver.take_calls(), "cuLaunchKernel") == []


@with_driver
def test_parameters_have_the_bytes_that_the_ptx_declares(driver):
    @T.function
    def main(
        X: T.Tensor((1,), "float64"),
        a: T.int8,
        b: T.float16,
        c: T.bfloat16,
        d: T.int64,
        e: T.float64,
        f: T.bool,
        g: T.uint32,
    ):
        tx = T.launch_thread("threadIdx.x", 1)
        X[tx] = T.Select(f, e, T.Cast("float64", a)) + T.Cast("float64", b) * T.Cast("float64", c)
        X[tx] += T.Cast("float64", d + T.Cast("int64", tx)) + T.Cast("float64", g + T.uint32(tx))

    library, x, seen = tirx_mlir.compile(main, "cuda"), np.zeros(1), []
    declared = re.findall(
        r"\.param .*?\.[a-z](\d+) .*?main_kernel_param_\d+(?:\[(\d+)\])?", library.ptx
    )
    sizes = [int(bits) // 8 * int(count or 1) for bits, count in declared]
    driver.on_launch(lambda _, __, at: seen.extend(map(ctypes.string_at, at[: len(sizes)], sizes)))
    library["main"](on_device(x), -3, 1.5, -2.0, 1 << 40, 0.25, True, 4_000_000_000)
    values = {"Q": x.ctypes.data, "b": -3, "e": 1.5, "H": 0xC000, "q": 1 << 40, "d": 0.25}
    values |= {"?": True, "I": 4_000_000_000}
    assert sorted(seen) == sorted(struct.pack(code, value) for code, value in values.items())


@with_driver
def test_scratch_is_ordered_on_the_stream_even_during_capture(driver):
    driver.setting("capturing").value = 1
    with tvm_ffi.use_raw_stream(tvm_ffi.device("cuda:1"), 0x77):
        compiled(staged)(vector(device=1), 100, True)
    calls = driver.take_calls()
    assert named(calls, "cuMemPool") == ["cuMemPoolCreate 1", f"cuMemPoolSetAttribute {256 << 20}"]
    ordered = [call.split()[0] for call in calls if call.endswith("stream=0x77")]
    assert (
        ordered == ["cuMemAllocFromPoolAsync"] * 2 + ["cuLaunchKernel"] * 2 + ["cuMemFreeAsync"] * 2
    )
    assert [call.split()[1] for call in named(calls, "cuMemAlloc")] == ["400", "256"]


@with_driver
def test_scratch_is_freed_when_the_host_code_fails(driver):
    function = compiled(staged)
    driver.fail("cuMemFreeAsync", LAUNCH_FAILED, after=3)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="stopped between the kernels"):
            function(vector(), 64, False)
    assert len(named(driver.take_calls(), "cuMemFreeAsync")) == 4
    assert driver.setting("live_allocations").value == 1
    driver.setting("live_allocations").value = 0


@with_driver
def test_scratch_may_be_empty_but_not_too_large(driver):
    function = compiled(staged)
    function(vector(), 0, True)
    with pytest.raises(MemoryError, match=r"cuMemAllocFromPoolAsync .* CUDA_ERROR_OUT_OF_MEMORY"):
        function(vector(), 1 << 30, True)


@pytest.mark.parametrize(
    ("name", "after"),
    [
        *[(name, 0) for name in ("cuInit", "cuDeviceGet", "cuDevicePrimaryCtxRetain")],
        *[(name, 0) for name in ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuCtxGetDevice")],
        *[(name, 0) for name in ("cuMemPoolCreate", "cuMemPoolSetAttribute")],
        *[("cuThreadExchangeStreamCaptureMode", after) for after in (0, 1)],
        *[(name, 1) for name in ("cuMemAllocFromPoolAsync", "cuModuleGetFunction")],
        *[(name, 1) for name in ("cuLaunchKernel", "cuMemFreeAsync")],
    ],
)
def test_a_driver_error_raises_and_the_next_call_works(name, after):
    def check(driver):
        function = compiled(staged)
        driver.fail(name, LAUNCH_FAILED, after)
        said = f"{name.removesuffix('_v2')} failed with CUDA_ERROR_LAUNCH_FAILED (719): in words"
        with pytest.raises(RuntimeError, match=re.escape(said)):
            function(vector(), 64, True)
        driver.setting("live_allocations").value -= name == "cuMemFreeAsync"
        function(vector(), 64, True)

    in_child_with_driver(check)


@with_driver
def test_ptx_that_does_not_load_raises_even_an_unnamed_error(driver):
    driver.setting("refuse_cubins").value = 1
    driver.fail("cuModuleLoadData", UNNAMED_ERROR, after=1)
    with pytest.raises(RuntimeError, match=r"cuModuleLoadData .* an unknown error \(12345\)"):
        compiled(double)(vector(), vector())


@with_driver
def test_the_limit_of_dynamic_shared_memory_only_grows(driver):
    function = compiled(reverse)
    for length in (100, 20_000, 15_000, 57_856):
        function(vector(length))
    calls = driver.take_calls()
    assert [int(call.split()[1]) for call in named(calls, "cuFuncSet")] == [400, 80_000, 231_424]
    assert "shared=60000" in named(calls, "cuLaunchKernel")[2]
    with pytest.raises(ValueError, match=r"needs 232452 bytes .* on sm_90 can have 232448"):
        function(vector(57_857))


@with_driver
def test_tensors_must_share_one_cuda_device(driver):
    function = compiled(double)
    with pytest.raises(
        ValueError, match=r"#1 \(Y\) has the DLPack device type 1 instead of a CUDA"
    ):
        function(vector(), np.zeros(64, np.float32))
    with pytest.raises(ValueError, match=r"\(Y\) is on CUDA device 1, but .*\(X\) is on device 0"):
        function(vector(), vector(device=1))
    with pytest.raises(ValueError, match="device is number 64, but only 0 to 63"):
        function(vector(device=64), vector(device=64))
    with pytest.raises(RuntimeError, match="cuDeviceGet failed with CUDA_ERROR_INVALID_DEVICE"):
        function(vector(device=9), vector(device=9))
    assert named(driver.take_calls(), "cuLaunchKernel") == []


@with_driver
def test_only_the_tensors_with_vector_accesses_must_be_aligned(driver):
    @T.function
    def main(X: T.Tensor((128,), "float32"), Y: T.Tensor((32,), "float32")):
        tx = T.launch_thread("threadIdx.x", 32)
        X[T.ramp(tx * 4, 1, 4)] = T.broadcast(Y[tx], 4)

    function, memory = compiled(main), np.zeros(200, np.float32)
    assert memory.ctypes.data % 16 == 0
    function(on_device(memory[4:132]), on_device(memory[141:173]))
    with pytest.raises(ValueError, match=r"\(X\) must be aligned to 16 bytes .* off by 8"):
        function(on_device(memory[2:130]), on_device(memory[140:172]))


@with_driver
def test_a_private_function_launches_from_a_parallel_loop_in_order(driver):
    @I.ir_module
    class Module:
        @T.function(private=True)
        def fill(at: T.Ptr("float32"), blocks: T.int32):
            row = T.decl_tensor(at, ty_args=[T.Tensor((8,), "float32")])
            bx = T.launch_thread("blockIdx.x", blocks)
            row[bx] = 1.0

        @T.function
        def main(X: T.Tensor((64,), "float32")):
            for i in T.parallel(8):
                Module.fill(T.address_of(X[i * 8]), i + 1)

    compiled(Module)(vector(device=3))
    grids = [call.split()[2] for call in named(driver.take_calls(), "cuLaunchKernel")]
    assert grids == [f"grid={blocks},1,1" for blocks in range(1, 9)]


def test_without_a_driver_a_call_says_so():
    def check():
        if not stand_in.can_load_driver():
            with pytest.raises(RuntimeError, match=r"no NVIDIA driver to load: libcuda.so.1"):
                compiled(double)(np.zeros(4, np.float32), np.zeros(4, np.float32))

    in_fork(check, threads=1)


def test_an_exported_library_needs_only_the_driver_and_tvm_ffi(tmp_path):
    path = tmp_path / "staged.so"
    tirx_mlir.compile(staged, "cuda").export(path)
    linked = subprocess.run(["ldd", path], capture_output=True, text=True, check=True).stdout
    assert "cuda" not in linked.lower().replace(str(tmp_path).lower(), "")
    script = """
        import ctypes, sys
        import numpy as np, tvm_ffi
        driver = ctypes.CDLL(sys.argv[1])
        tensor = tvm_ffi.from_dlpack(np.zeros(64, np.float32))
        ctypes.c_int.from_address(tensor.__chandle__() + 32).value = 2
        tvm_ffi.load_module(sys.argv[2]).main(tensor, 64, True)
        assert not {"tirx_mlir", "llvmlite", "tvm_tirx"} & set(sys.modules)
        print(ctypes.string_at(driver.calls).decode().count("cuLaunchKernel staged_kernel"))
    """
    assert run_python(script, stand_in.driver_path(), path) == "2"
