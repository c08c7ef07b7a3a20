"""Tensors on the heap: freed on every path, private to an iteration, and refused when huge."""

import contextlib

import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from processes import in_fork, memory_megabytes, needs_proc

PATHS = ["end", "continue", "break", "return", "assert", "callee's assert", "MemoryError"]


@I.ir_module
class Module:
    @T.function(private=True)
    def refuse(size: T.int64, path: T.int32):
        own = T.alloc_tensor(ty_args=[T.Tensor((size,), "int8")])
        own[0] = T.int8(1)
        assert path != 5, "callee"

    @T.function
    def leave(size: T.int64, path: T.int32) -> T.int32:
        outer = T.alloc_tensor(ty_args=[T.Tensor((size,), "int8")])
        outer[0] = T.int8(0)
        for i in range(3):
            inner = T.alloc_tensor(ty_args=[T.Tensor((size,), "int8")])
            inner[0] = T.int8(1)
            outer[0] = outer[0] + inner[0]
            if path == 1:
                continue
            if path == 2:
                break
            if path == 3:
                return 7
            assert path != 4, "own"
            Module.refuse(size, path)
            last_size = T.if_then_else(path == 6, T.int64(2**61), size)
            last = T.alloc_tensor(ty_args=[T.Tensor((last_size,), "int8")])
            last[0] = outer[0]
            outer[0] = last[0] + T.int8(10)
        return T.Cast("int32", outer[0])

    @T.function
    def in_parallel(size: T.int64, out: T.Tensor((32,), "int64")):
        for i in T.parallel(32):
            own = T.alloc_tensor(ty_args=[T.Tensor((size,), "int64")])
            for j in range(1000):
                own[j] = T.Cast("int64", i)
            assert out[i] >= T.int64(0), "negative"
            for j in range(1000):
                out[i] = out[i] + own[999 - j]

    @T.function
    def square(rows: T.int64, columns: T.int64) -> T.int32:
        grid = T.alloc_tensor(ty_args=[T.Tensor((rows, columns), "int32")])
        if rows > T.int64(0):
            grid[0, 0] = 5
            return grid[0, 0]
        return 0


@pytest.fixture(scope="module", params=[0, 3])
def library(request):
    return tirx_mlir.compile(Module, opt_level=request.param)


@contextlib.contextmanager
def nothing_left_mapped():
    """Blocks of a gigabyte are too large to be kept for reuse, so a lost one shows."""
    before = memory_megabytes()[0]
    yield
    assert memory_megabytes()[0] - before < 900


@needs_proc
@pytest.mark.parametrize("path", PATHS)
def test_heap_tensors_are_freed_on_every_path(library, path):
    results = {"end": 33, "continue": 3, "break": 1, "return": 7}
    with nothing_left_mapped():
        if path in results:
            assert library["leave"](2**30, PATHS.index(path)) == results[path]
        else:
            with pytest.raises(MemoryError if path == "MemoryError" else RuntimeError):
                library["leave"](2**30, PATHS.index(path))


@needs_proc
def test_each_parallel_iteration_has_and_frees_its_own_tensor(library):
    def child():
        for size in (1000, 20_000, 50_000, 10_000):
            out = np.zeros(32, np.int64)
            library["in_parallel"](size, out)
            np.testing.assert_array_equal(out, 1000 * np.arange(32))
        out[20] = -1
        with nothing_left_mapped(), pytest.raises(RuntimeError, match="negative"):
            library["in_parallel"](2**27, out)

    in_fork(child, 3)


@pytest.mark.parametrize("shape", [(2**55, 1), (2**31, 2**31), (2**32, 2**32), (2**62, 2**62)])
def test_a_size_that_cannot_be_had_is_a_memory_error(library, shape):
    with pytest.raises(MemoryError, match=r"cannot allocate \d+ bytes for grid"):
        library["square"](*shape)
    assert library["square"](3, 3) == 5


@pytest.mark.parametrize("shape", [(0, 4), (-3, 4), (0, 2**62)])
def test_an_empty_tensor_can_be_allocated(library, shape):
    assert library["square"](*shape) == 0


def test_a_huge_constant_size_is_a_memory_error():
    @T.function
    def main(at: T.int64) -> T.int8:
        huge = T.alloc_tensor(ty_args=[T.Tensor((T.int64(2**55),), "int8")])
        huge[at] = T.int8(1)
        return huge[0]

    with pytest.raises(MemoryError, match=f"cannot allocate {2**55} bytes"):
        tirx_mlir.compile(main)["main"](0)
