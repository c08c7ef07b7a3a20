"""Calls to Python through TVM-FFI, to C, and to LLVM's intrinsics."""

import ctypes
import math

import numpy as np
import pytest
import tvm_ffi
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from kernels import run, run_at_all_levels
from refused import assert_refused

DATA, SHAPE, RANK, BITS = 1, 2, 4, 6
TYPE_INDEX, PADDING, PAYLOAD, INT64_ELEMENT = 13, 14, 15, 17


def register(function):
    tvm_ffi.register_global_func("test.callee", function, override=True)


def test_a_packed_call_passes_scalars_and_strings():
    @T.function
    def main(a: T.int8, b: T.uint32):
        T.call_packed("test.callee", a, b, T.float16(1.5), a < 0, 'a "%s" é\n', "")

    seen = []
    register(lambda *arguments: seen.extend(arguments))
    run(main, -3, 2**32 - 1)
    assert seen == [-3, 2**32 - 1, 1.5, True, 'a "%s" é\n', ""]
    assert seen[3] is True


def test_a_packed_call_passes_tensors_and_views_in_place():
    n = T.dynamic("n", "int32")

    @T.function
    def main(x: T.Tensor((n, 4), "float32")) -> T.float32:
        scratch = T.alloc_tensor(ty_args=[T.Tensor((3,), "float32")])
        turned = x.permute(1, 0)
        window = x.sub[1:, 2:]
        T.call_packed("test.callee", x, turned, window, scratch)
        return scratch[2]

    seen = []

    def callee(*tensors):
        *views, scratch = tensors
        seen.extend((view.shape, view.strides, str(view.dtype)) for view in views)
        ctypes.c_float.from_address(scratch.data_ptr() + 8).value = 7

    register(callee)
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert run(main, x) == 7
    assert seen == [
        ((3, 4), (4, 1), "float32"),
        ((4, 3), (1, 4), "float32"),
        ((2, 2), (4, 1), "float32"),
    ]


@pytest.mark.parametrize(
    ("dtype", "given", "wanted"),
    [
        ("int32", -5, -5),
        ("int64", 2**40, 2**40),
        ("float32", 0.5, 0.5),
        ("float64", 3, 3.0),
        ("bool", True, True),
    ],
)
def test_a_packed_call_gives_its_result(dtype, given, wanted):
    @T.function
    def main() -> getattr(T, dtype):
        return T.call_packed("test.callee", ty=dtype)

    register(lambda: given)
    assert run(main) == wanted


def test_a_packed_result_is_checked_only_where_it_is_used():
    @T.function
    def main(use: T.bool) -> T.int32:
        T.call_packed("test.callee")
        if use:
            return T.call_packed("test.callee")
        return 0

    register(lambda: "text that is too long to be held inline")
    assert run(main, False) == 0
    with pytest.raises(TypeError, match=r"test\.callee"):
        run(main, True)


def test_an_error_in_a_packed_callee_stops_the_kernel_and_reaches_the_caller():
    @T.function
    def main(out: T.Tensor((5,), "int32")):
        for i in range(5):
            out[i] = T.call_packed("test.callee", i) + T.call_packed("test.callee", 0)

    register(lambda i: {0: 10, 1: 11}[i])
    out = np.zeros(5, np.int32)
    with pytest.raises(KeyError):
        run(main, out)
    assert out.tolist() == [20, 21, 0, 0, 0]


def test_an_unregistered_packed_function_is_named():
    @T.function
    def main():
        T.call_packed("test.nobody")

    with pytest.raises(ValueError, match=r"test\.nobody"):
        run(main)


def test_one_call_node_used_twice_is_called_twice():
    @T.function
    def main() -> T.int32:
        call = T.meta_var([T.call_packed("test.callee")])
        return call[0] * 10 + call[0]

    register(iter([1, 2]).__next__)
    assert run(main) == 12


def test_a_lowered_packed_call_reads_its_part_of_the_stack():
    @T.function
    def main(a: T.int32) -> T.float64:
        stack: T.let = T.stack_alloca("tvm_ffi_any", 4)
        for slot in range(3):
            T.abi_field_set(stack, slot, TYPE_INDEX, 1)
            T.abi_field_set(stack, slot, PADDING, 0)
            T.abi_field_set(stack, slot, PAYLOAD, a + slot)
        T.call_packed_lowered("test.callee", stack, 1, 3)
        return T.abi_field_get(stack, 3, PAYLOAD, ty="float64")

    register(lambda a, b: a / b)
    assert run(main, -5) == 4 / 3


def test_a_cpacked_call_reaches_an_entry_of_the_module():
    @I.ir_module
    class Module:
        @T.function
        def fill(x: T.Tensor((4,), "int32"), value: T.int32):
            assert value > 0, "not positive"
            for i in range(4):
                x[i] = value

        @T.function
        def main(x: T.Tensor((4,), "int32"), value: T.int32):
            T.call_cpacked("fill", x, value)

    x = np.zeros(4, np.int32)
    run(Module, x, 3)
    assert x.tolist() == [3] * 4
    with pytest.raises(RuntimeError, match="not positive"):
        run(Module, x, 0)


def test_abi_fields_read_a_dltensor():
    @T.function
    def main(x: T.Tensor((3, 5), "int16"), out: T.Tensor((4,), "int64")):
        shape: T.let = T.stack_make_shape(3, 5)
        made: T.let = T.stack_make_dltensor(x.data, shape, 0, 2, T.int16(0), 0)
        out[0] = T.Cast("int64", T.abi_field_get(made, 0, RANK, ty="int32"))
        out[1] = T.Cast("int64", T.abi_field_get(made, 0, BITS, ty="uint8"))
        sizes: T.let = T.abi_field_get(made, 0, SHAPE, ty="handle")
        out[2] = T.abi_field_get(sizes, 1, INT64_ELEMENT, ty="int64")
        out[3] = T.reinterpret(T.abi_field_get(made, 0, DATA, ty="handle"), ty="int64")

    x, out = np.zeros((3, 5), np.int16), np.zeros(4, np.int64)
    run(main, x, out)
    assert out.tolist() == [2, 16, 5, x.ctypes.data]


def test_a_handle_parameter_takes_a_tensor():
    @T.function
    def main(handle: T.handle) -> T.int32:
        if T.isnullptr(handle):
            return -1
        return T.abi_field_get(handle, 0, RANK, ty="int32")

    assert run(main, np.zeros((2, 3, 4))) == 3
    assert run(main, None) == -1


def test_the_last_error_can_be_thrown():
    @T.function
    def main():
        T.call_extern("TVMFFIErrorSetRaisedFromCStr", "IndexError", "from C", ty="void")
        T.throw_last_error()

    with pytest.raises(IndexError, match="from C"):
        run(main)


def test_extern_calls_take_numbers_pointers_and_variadic_arguments():
    @T.function
    def main(text: T.Tensor((32,), "uint8"), x: T.float64) -> T.float64:
        T.call_extern(
            "snprintf", text.data, T.uint64(32), "%d %.2f %s", T.int8(-3), x, "é", ty="int32"
        )
        exponent: T.int32 = 0
        mantissa: T.let = T.call_extern("frexp", x, T.address_of(exponent), ty="float64")
        return mantissa + T.Cast("float64", exponent) + T.call_pure_extern("cbrt", x, ty="float64")

    text = np.zeros(32, np.uint8)
    assert run_at_all_levels(main, text, 8.0) == sum(math.frexp(8)) + 2
    assert text.tobytes().rstrip(b"\0").decode() == "-3 8.00 é"


def test_a_missing_extern_function_is_refused_at_its_call():
    @T.function
    def main():
        T.call_extern("no_such_function", ty="int32")

    assert_refused(main, "'no_such_function' was not found", at="no_such_function")


def test_workspaces_static_handles_and_atomics_are_memory():
    @T.function
    def main(out: T.Tensor((2,), "float32")) -> T.int64:
        memory: T.let = T.alloc_workspace(1, 0, T.uint64(4000), 2, 32)
        scratch = T.decl_tensor(memory, ty_args=[T.Tensor((1000,), "float32")])
        scratch[999] = T.float32(0)
        for i in T.parallel(1000):
            T.atomic_add(T.address_of(scratch[999]), T.float32(1), ty="float32")
        out[0] = T.atomic_add(T.handle_add_byte_offset(memory, 3996), T.float32(0.5), ty="float32")
        out[1] = scratch[999]
        calls = T.decl_tensor(T.static_handle(), ty_args=[T.Tensor((1,), "int64")])
        calls[0] = calls[0] + T.int64(1)
        return calls[0] + T.Cast("int64", T.free_workspace(1, 0, memory))

    kernel, out = tirx_mlir.compile(main)["main"], np.zeros(2, np.float32)
    assert [kernel(out), kernel(out)] == [1, 2]
    assert out.tolist() == [1000, 1000.5]


def test_llvm_intrinsics_are_overloaded_on_their_operands():
    @T.function
    def main(x: T.Tensor((4,), "uint8"), a: T.uint32) -> T.uint32:
        lanes: T.let = x[T.ramp(0, 1, 4)]
        x[T.ramp(0, 1, 4)] = T.call_llvm_pure_intrin("llvm.uadd.sat", lanes, lanes, ty="uint8x4")
        T.call_llvm_intrin("llvm.prefetch", x.data, 0, 3, 1, ty="void")
        return T.call_llvm_pure_intrin("llvm.bswap", a, ty="uint32")

    x = np.uint8([1, 100, 128, 255])
    assert run(main, x, 0x01020304) == 0x04030201
    assert x.tolist() == [2, 200, 255, 255]


def test_an_intrinsic_with_a_wrong_signature_is_refused_at_its_call():
    @T.function
    def main(a: T.int32, b: T.float32) -> T.int32:
        good: T.let = T.call_llvm_pure_intrin("llvm.bswap", a, ty="int32")
        return good + T.call_llvm_pure_intrin("llvm.ctpop", b, b, ty="int32")

    assert_refused(main, "llvm.ctpop", at="llvm.ctpop")


def test_an_intrinsic_that_the_cpu_lacks_is_refused_at_its_call():
    @T.function
    def main(a: T.int32) -> T.int32:
        good: T.let = T.call_llvm_pure_intrin("llvm.bswap", a, ty="int32")
        return T.call_llvm_pure_intrin("llvm.x86.sse42.crc32.32.32", good, a, ty="int32")

    assert_refused(main, "llvm.x86.sse42.crc32.32.32", at="crc32", target="cpu:x86-64")
