"""The statements, buffers and operators of apache-tvm, outside blocks."""

import numpy as np
import pytest
import tvm
from tvm.script import ir as I
from tvm.script import tirx as T

import tirx_mlir
from beside_tvm import after_passes, assert_agrees_with_tvm, numbers
from refused import assert_refused
from tirx_mlir.importer import vocabulary
from tirx_mlir.importer.operators import handler_of
from tirx_mlir.importer.reader import NODE_HANDLERS
from tirx_mlir.importer.refusals import REFUSED_NODES, reason_for_refusing


def test_every_operator_is_supported_or_refused():
    registered = {name for name in tvm.ir.Op.list_op_names() if not name.startswith("relax.")}
    handled = {n for n in registered if handler_of(vocabulary.RENAMED_OPERATORS.get(n, n))}
    others = registered - handled - set(vocabulary.LOOP_EXITS)
    assert sorted(name for name in others if not reason_for_refusing(name)) == []
    assert set(vocabulary.RENAMED_OPERATORS) <= handled


def test_every_statement_is_supported_or_refused():
    pending, keys = [tvm.tirx.Stmt], set()
    while pending:
        pending += (children := pending.pop().__subclasses__())
        keys |= {child.__tvm_ffi_type_info__.type_key for child in children}
    assert keys - {"tirx.Stmt", *vocabulary.STATEMENTS, *NODE_HANDLERS, *REFUSED_NODES} == set()


def test_loops_have_a_minimum_an_extent_and_a_step():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((20,), "int32"), n: T.int32):
        for i in T.serial(2, n, step=3):
            x[i] = -i
        for i in T.unroll(15, 17):
            x[i] += 100
        for i in T.parallel(4):
            for j in T.vectorized(4):
                x[i * 4 + j] += j

    assert_agrees_with_tvm(main, numbers(20), 12)


def test_while_break_continue_and_return():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((8,), "int32")) -> T.int32:
        count = T.alloc_buffer((), "int32")
        count[()] = 0
        for i in range(8):
            if x[i] == 0:
                break
            if x[i] % 2 == 1:
                continue
            while x[i] % 2 == 0:
                x[i] //= 2
                count[()] += 1
        return count[()]

    x = np.int32([12, 7, 8, 0, 4, 4, 4, 4])
    assert tirx_mlir.compile(main)["main"](x) == 5
    assert x.tolist() == [3, 7, 1, 0, 4, 4, 4, 4]


def test_an_assert_raises():
    @T.prim_func(s_tir=True)
    def main(n: T.int32):
        assert n > 0, "n must be positive"

    with pytest.raises(RuntimeError, match="n must be positive"):
        tirx_mlir.compile(main)["main"](0)


def test_parameters_have_symbolic_shapes_strides_and_offsets():
    @T.prim_func(s_tir=True)
    def main(a: T.handle, b: T.handle):
        m, n, stride = T.int64(), T.int32(), T.int64()
        x = T.match_buffer(a, (m, n), "int32", strides=[stride, 2], offset_factor=1)
        y = T.match_buffer(b, (n, m), "int32", offset_factor=1)
        for i, j in T.grid(m, n):
            y[j, i] = x[i, j] + y.elem_offset

    x, y = numbers(5, 9)[1:, 1::2], np.zeros((4, 4), np.int32)
    tirx_mlir.compile(main)["main"](x, y)
    np.testing.assert_array_equal(y, x.T)


def test_a_declared_buffer_has_its_own_dtype_offset_and_strides():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((16,), "int32"), n: T.int32):
        square = T.decl_buffer((2, n), "int32", data=x.data, elem_offset=3)
        halves = T.decl_buffer((4,), "int16", data=x.data, strides=(2,), elem_offset=24)
        for i, j in T.grid(2, n):
            square[i, j] = 10 * i + j
        for i in range(4):
            halves[i] = T.int16(-1)

    assert_agrees_with_tvm(main, numbers(16), 3)


def test_a_function_without_s_tir_has_layouts():
    @T.prim_func
    def main(x: T.Buffer((4, 6), "float32"), y: T.Buffer((6,), "float32")):
        for j in range(6):
            total: T.float32 = 0.0
            for i in range(4):
                total = total + x[i, j]
            y[j] = total

    assert_agrees_with_tvm(main, numbers(4, 6, dtype="float32"), numbers(6, dtype="float32"))


def test_attribute_statements_launch_threads_or_are_hints():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((2, 2, 8), "int32")):
        block = T.launch_thread("blockIdx.x", 2)
        virtual = T.launch_thread("vthread.x", 2)
        thread = T.launch_thread("threadIdx.x", 4)
        with T.attr(0, "pragma_auto_unroll_max_step", 8), T.attr(0, "unheard_of", 1):
            for i in range(2):
                x[block, virtual, thread * 2 + i] = block * 16 + virtual * 8 + thread * 2 + i

    tirx_mlir.compile(main)["main"](x := numbers(2, 2, 8))
    assert x.ravel().tolist() == list(range(32))
    assert '"unrolled"' in str(after_passes(main, "tirx-apply-pragmas"))


def test_one_thread_variable_may_be_launched_again():
    @T.prim_func(s_tir=True, check_well_formed=False)
    def main(x: T.Buffer((4,), "int32")):
        thread = T.env_thread("threadIdx.x")
        with T.launch_thread(thread, 4):
            x[thread] = thread
        with T.launch_thread(thread, 4):
            x[thread] += 1

    tirx_mlir.compile(main)["main"](x := numbers(4))
    assert x.tolist() == [1, 2, 3, 4]


def test_functions_call_each_other_and_c_through_access_pointers():
    @I.ir_module
    class Module:
        @T.prim_func(s_tir=True, private=True)
        def double(data: T.handle("int32"), count: T.int32):
            x = T.decl_buffer((count,), "int32", data=data)
            for i in range(count):
                x[i] *= 2

        @T.prim_func(s_tir=True)
        def main(x: T.Buffer((8,), "int32")):
            Module.double(x.data, 3)
            T.call_extern(
                "handle", "memmove", x.access_ptr("w", offset=5), x.access_ptr("r"), T.uint64(8)
            )

    tirx_mlir.compile(Module)["main"](x := np.arange(1, 9, dtype=np.int32))
    assert x.tolist() == [2, 4, 6, 4, 5, 2, 4, 8]


def test_fixed_point_products_round_as_tvms_do():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((64,), "int32"), y: T.Buffer((2, 64), "int32")):
        for i in range(64):
            y[0, i] = T.q_multiply_shift(x[i], 1518500250, 31, i % 7 - 3)
            y[1, i] = T.q_multiply_shift_per_axis(x[i], 1518500250, 2, i % 3, 31, i % 2 == 0, True)

    assert_agrees_with_tvm(main, numbers(64) * 7919 - 30000, numbers(2, 64))


def test_a_refusal_points_at_its_span():
    @T.prim_func(s_tir=True)
    def main(x: T.Buffer((4,), "int32")):
        texture = T.sblock_alloc_buffer((4,), "int32", scope="global.texture")
        x[0] = texture[0]

    assert_refused(main, "scope 'global.texture' is not supported", at="sblock_alloc_buffer")
