"""Private functions, calls between functions, and results."""

import numpy as np
import pytest
from tvm_tirx import ir
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run, run_at_all_levels
from refused import assert_refused

n = T.dynamic("n", "int32")
m = T.dynamic("m", "int32")


def test_a_private_function_takes_tensors_pointers_and_scalars():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def scale(x: T.Tensor((m,), "float32"), by: T.float32):
            for i in range(m):
                x[i] = x[i] * by

        @T.function(private=True)
        def total(start: T.Ptr("float32"), count: T.int32) -> T.float32:
            values = T.decl_tensor(start, ty_args=[T.Tensor((count,), "float32")])
            result: T.float32 = T.float32(0)
            for i in range(count):
                result = result + values[i]
            return result

        @T.function
        def main(x: T.Tensor((n,), "float32"), y: T.Tensor((3,), "float32")) -> T.float32:
            Module.scale(x, T.float32(2))
            Module.scale(y, T.float32(-1))
            return Module.total(T.address_of(x[1]), n - 1) + Module.total(y.data, 3)

    x, y = np.arange(5, dtype=np.float32), np.ones(3, np.float32)
    assert run_at_all_levels(Module, x, y) == 17
    assert list(tirx_mlir.compile(Module)) == ["main"]


def test_views_and_pointers_stand_for_tensor_parameters():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def fill(row: T.Tensor((4,), "int32"), value: T.int32):
            for i in range(4):
                row[i] = value

        @T.function(private=True)
        def fill_some(row: T.Tensor((m,), "int32")):
            for i in range(m):
                row[i] = -1

        @T.function
        def main(x: T.Tensor((4, 4), "int32"), k: T.int32):
            Module.fill(T.address_of(x[0, 0]), 1)
            second = x.sub[1]
            Module.fill(second, 2)
            chosen = x.sub[k]
            Module.fill(chosen, 3)
            middle = x.sub[3, 1:3]
            Module.fill_some(middle)

    x = np.zeros((4, 4), np.int32)
    run_at_all_levels(Module, x, 2)
    assert x.tolist() == [[1] * 4, [2] * 4, [3] * 4, [0, -1, -1, 0]]


def test_a_view_of_other_strides_is_refused_as_an_argument():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def clear(x: T.Tensor((m, m), "int32")):
            x[0, 1] = 0

        @T.function
        def main(x: T.Tensor((4, 4), "int32")):
            corner = x.sub[0:2, 0:2]
            Module.clear(corner)

    assert_refused(Module, "another shape or layout", at="Module.clear(corner)")


def test_strides_known_only_at_run_time_are_checked_at_the_call():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def last(row: T.Tensor((3,), "int32")) -> T.int32:
            return row[2]

        @T.function
        def main(x: T.Tensor((3,), "int32", layout=T.TileLayout(T.S[(3,) : (n,)]))) -> T.int32:
            return Module.last(x)

    x = np.arange(6, dtype=np.int32)
    assert run(Module, x[:3]) == 2
    with pytest.raises(ValueError, match="'row' takes another shape or layout"):
        run(Module, x[::2])


def test_functions_recurse_with_their_own_locals():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def fibonacci(k: T.int32) -> T.int64:
            if k < 2:
                return T.Cast("int64", k)
            parts = T.alloc_tensor(ty_args=[T.Tensor((2,), "int64")])
            for i in range(2):
                parts[i] = Module.fibonacci(k - 1 - i)
            return parts[0] + parts[1]

        @T.function
        def main(k: T.int32) -> T.int64:
            return Module.fibonacci(k)

    assert run_at_all_levels(Module, 20) == 6765


def test_a_public_function_is_called_from_within_and_from_outside():
    @I.ir_module
    class Module:
        @T.function
        def halve(k: T.int32) -> T.int32:
            assert k % 2 == 0, "odd"
            return k // 2

        @T.function
        def main(k: T.int32) -> T.int32:
            return Module.halve(T.call_extern("halve", k, ty="int32"))

    library = tirx_mlir.compile(Module)
    assert (library["halve"](6), library["main"](12)) == (3, 3)
    with pytest.raises(RuntimeError, match="odd"):
        library["main"](6)


def test_a_load_is_not_moved_past_a_call_that_writes():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def bump(x: T.Tensor((), "int32")) -> T.int32:
            x[()] = x[()] + 1
            return 0

        @T.function
        def main(x: T.Tensor((), "int32")) -> T.int32:
            seen = T.meta_var([x[()]])
            return seen[0] * 10 + Module.bump(x) + seen[0]

    assert run_at_all_levels(Module, np.array(1, np.int32)) == 12


@pytest.mark.parametrize("name", ["memset", "expf", "llvm.trap", 'a "b" \\%@é', "tirx.text"])
def test_any_name_can_be_a_functions(name):
    @T.function(private=True)
    def helper(k: T.int32) -> T.int32:
        return k + 1

    callee = ir.GlobalVar(name)

    @T.function
    def main(x: T.Tensor((n,), "float32"), k: T.int32) -> T.int32:
        assert k > 0, "some text"
        for i in range(n):
            x[i] = T.float32(0)
        x[0] = T.exp(x[k])
        return ir.Call(callee, [k], ty="int32")

    x = np.ones(1000, np.float32)
    assert run(ir.IRModule({callee: helper, "main": main}), x, 1) == 2
    assert x.sum() == 1
    x[:] = 1
    public = ir.IRModule({callee: helper.with_attr("global_symbol", name), "main": main})
    library = tirx_mlir.compile(public)
    assert (library[name](5), library["main"](x, 1), x.sum()) == (6, 2, 1)


def test_a_function_gives_none_on_a_path_without_a_return():
    @T.function
    def main(x: T.Tensor((4,), "int32"), wanted: T.int32):
        for i in range(4):
            if x[i] == wanted:
                return i

    find, x = tirx_mlir.compile(main)["main"], np.int32([5, 6, 7, 6])
    assert [find(x, 5), find(x, 6), find(x, 9)] == [0, 1, None]


def test_a_private_function_may_return_nothing_early():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def mark(x: T.Tensor((2,), "int32"), i: T.int32):
            if i > 0:
                return 0
            x[i] = 1

        @T.function
        def main(x: T.Tensor((2,), "int32")):
            for i in range(2):
                Module.mark(x, i)

    x = np.zeros(2, np.int32)
    assert run_at_all_levels(Module, x) is None
    assert x.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "bfloat16", "float8_e5m2"])
def test_private_functions_pass_narrow_scalars_and_vectors(dtype):
    scalar, vector = T.Prim(dtype), T.Prim(f"{dtype}x4")

    @I.ir_module
    class Module:
        @T.function(private=True)
        def either(first: T.bool, a: scalar, b: vector) -> vector:
            if first:
                return T.broadcast(a, 4)
            return b

        @T.function
        def main(x: T.Tensor((2, 4), dtype)):
            for i in range(2):
                x[i, T.ramp(0, 1, 4)] = Module.either(i == 0, x[0, 1], x[i, T.ramp(3, -1, 4)])

    x = np.array([[0, 1, 0, 2], [3, 4, 0, 0]]).astype(dtype)
    wanted = np.stack([x[0, [1] * 4], x[1, ::-1]])
    run_at_all_levels(Module, x)
    assert x.tobytes() == wanted.tobytes()


def test_a_call_with_a_wrong_tensor_is_refused():
    @I.ir_module
    class Module:
        @T.function(private=True)
        def clear(x: T.Tensor((4,), "int32")):
            x[0] = 0

        @T.function
        def main(x: T.Tensor((4,), "float32")):
            Module.clear(x)

    assert_refused(Module, "'x' takes a", at="Module.clear(x)")
