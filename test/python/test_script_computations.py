"""Tensors defined by formulas: `placeholder`, `compute`, `reduce` and iteration variables."""

import numpy as np
import pytest

import tirx_mlir
from tirx_mlir.script import tirx as T

rows, columns = T.dynamic("rows"), T.dynamic("columns")


def random(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)


def test_a_matrix_product_is_a_block_with_an_init():
    A, B = T.placeholder((5, 7), name="A"), T.placeholder((7, 3), name="B")
    k = T.reduce_axis(7, "k")
    C = T.compute((5, 3), lambda i, j: T.sum(A[i, k] * B[k, j], axis=k), name="C")
    matmul = T.create_function([A, B, C])
    text = str(matmul)
    assert (text.count('"stir.axis"'), text.count('"stir.init"')) == (3, 1)
    assert 'kind = "reduce", name = "k"' in text
    a, b = random(5, 7), random(7, 3)
    matmul(a, b, c := np.full((5, 3), 99, np.float32))
    np.testing.assert_array_equal(c, a @ b)


def test_tensors_that_are_not_parameters_are_allocated():
    X, k = T.placeholder((rows, columns), name="X"), T.reduce_axis(columns)
    largest = T.compute((rows,), lambda i: T.max(X[i, k], axis=k))
    powers = T.compute(X.shape, lambda i, j: T.exp(X[i, j] - largest[i]))
    total = T.compute((rows,), lambda i: T.sum(powers[i, k], axis=k))
    Y = T.compute(X.shape, lambda *at: powers[at] / total[at[0]], name="Y")
    x = random(4, 9)
    T.create_function([X, Y], "softmax")(x, y := np.zeros_like(x))
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_a_reducer_of_several_values():
    def combine(left, right):
        keeps = left[1] >= right[1]
        return T.Select(keeps, left[0], right[0]), T.Select(keeps, left[1], right[1])

    argmax = T.comm_reducer(combine, lambda index, value: (T.const(-1, index), T.min_value(value)))
    X, k = T.placeholder((rows, 9), name="X"), T.reduce_axis(9)
    where, largest = T.compute((rows,), lambda i: argmax((k, X[i, k]), axis=k))
    x, found = random(6, 9), (np.zeros(6, np.int32), np.zeros(6, np.float32))
    T.create_function([X, where, largest])(x, *found)
    np.testing.assert_array_equal(found, (x.argmax(1), x.max(1)))


@pytest.mark.parametrize("width", [0, 1, 6])
def test_a_condition_a_first_value_and_a_domain_that_may_be_empty(width):
    X, start = T.placeholder((3, columns), name="X"), T.dynamic("start", "float32")
    k = T.reduce_axis((1, columns))
    Y = T.compute((3,), lambda i: T.sum(X[i, k], axis=k, where=X[i, k] > 0, init=start + i))
    x = random(3, width)
    T.create_function([X, start, Y])(x, 100.0, y := np.zeros(3, np.float32))
    np.testing.assert_array_equal(y, x[:, 1:].clip(0).sum(1) + np.arange(100, 103))


def test_a_reduction_over_two_axes_to_a_scalar():
    X = T.placeholder((4, 5), "int8", "X")
    i, j = T.reduce_axis(4), T.reduce_axis(5)
    product = T.CommReducer(lambda a, b: a ^ b, lambda dtype: T.const(0, dtype))
    least = T.compute((), lambda: T.min(X[i, j], axis=[i, j]))
    mixed = T.compute((), lambda: T.reduce(product, X[i, j], [i, j]))
    x, found = random(4, 5).astype(np.int8), (np.zeros((), np.int8), np.zeros((), np.int8))
    T.create_function([X, least, mixed])(x, *found)
    assert found == (x.min(), np.bitwise_xor.reduce(x, None))


def test_formulas_and_reductions_inside_a_script_function():
    @T.function
    def centre(X: T.Tensor((rows, 4), "float32"), Y: T.Tensor((rows, 4), "float32")) -> T.float32:
        k, r = T.reduce_axis(4), T.reduce_axis(rows)
        mean = T.compute((rows,), lambda i: T.sum(X[i, k], axis=k) / 4)
        T.compute(Y.shape, lambda i, j: X[i, j] - mean[i], out=Y)
        spread: T.float32 = 0
        for j in T.IterVar(4, kind="unrolled"):
            spread += T.max(Y[r, j], axis=r)
        return spread

    x = random(5, 4)
    spread = centre(x, y := np.zeros_like(x))
    np.testing.assert_array_equal(y, x - x.mean(1, keepdims=True))
    assert spread == y.max(0).sum()


def test_iteration_variables_choose_threads_and_loop_kinds():
    X = T.placeholder((4, 32), name="X")
    threads = T.thread_axis(4, "blockIdx.x"), T.thread_axis(32, "threadIdx.x")
    loops = T.IterVar(4, kind="parallel"), T.IterVar(32, kind="vectorized")
    kernel, on_cpu = (
        T.create_function([X, T.compute(axes, lambda i, j: X[i, j] + i)])
        for axes in (threads, loops)
    )
    assert 'kind = "vectorized"' in str(on_cpu)
    assert "gpu.launch" in str(tirx_mlir.run_passes(tirx_mlir.from_tvm(kernel), "tirx-to-gpu"))
    for function in (kernel, on_cpu):
        function(x := random(4, 32), y := np.zeros_like(x))
        np.testing.assert_array_equal(y, x + np.arange(4)[:, None])


def test_a_placeholder_that_is_not_a_parameter_is_reported_where_it_is_read():
    X = T.placeholder((4,), name="X")
    Y = T.compute((4,), lambda i: X[i])
    with pytest.raises(tirx_mlir.CompileError, match=r"'X' is not declared\n.*lambda i: X\[i\]"):
        T.create_function([Y])


def test_a_reductions_domain_may_depend_on_indices_and_on_data():
    X, starts = T.placeholder((6,), name="X"), T.placeholder((4,), "int32", "starts")

    def segment(row):
        k = T.reduce_axis((starts[row], starts[row + 1]))
        return T.sum(X[k], axis=k)

    i = T.reduce_axis(6)
    j = T.reduce_axis(i)
    pairs = T.compute((), lambda: T.sum(X[i] * X[j], axis=[i, j]))
    x, found = random(6), (np.ones(3, np.float32), np.ones((), np.float32))
    function = T.create_function([X, starts, T.compute((3,), segment), pairs])
    function(x, np.int32([0, 2, 2, 6]), *found)
    assert found[0].tolist() == [x[:2].sum(), 0, x[2:].sum()]
    assert found[1] == np.tril(np.outer(x, x), -1).sum()


def test_one_axis_serves_a_reduction_inside_another():
    X, k = T.placeholder((4,), name="X"), T.reduce_axis(4)
    deviation = X[k] - T.sum(X[k], axis=k) / 4
    variance = T.compute((), lambda: T.sum(deviation * deviation / 4, axis=k))
    T.create_function([X, variance])(x := random(4), found := np.zeros((), np.float32))
    assert found == x.var()


def test_an_iteration_variable_has_its_value_in_a_loop_over_it():
    k = T.IterVar((1, 4), "k")

    @T.function
    def main(A: T.Tensor((4,), "int32")):
        for i in k:
            A[i] = k * 10

    main(values := np.zeros(4, np.int32))
    assert (values.tolist(), k.dom) == ([0, 10, 20, 30], (1, 4))


def test_a_formula_reads_its_output_as_it_was_before():
    @T.function
    def main(A: T.Tensor((4,), "float32")):
        k = T.reduce_axis(4)
        T.compute(A.shape, lambda i: A[i] * 2, out=A)
        T.compute(A.shape, lambda i: A[3 - i], out=A)
        T.compute(A.shape, lambda i: T.sum(A[k], axis=k, where=k <= i), out=A)

    main(values := random(4))
    np.testing.assert_array_equal(values, (random(4) * 2)[::-1].cumsum())
    assert str(main).count('"tirx.alloc"') == 2


@pytest.mark.parametrize("finish", [lambda total: total, lambda total: total / 2])
def test_a_reduction_over_threads_counts_every_element(finish):
    X, k = T.placeholder((4, 32), name="X"), T.IterVar(32, "k", "reduce", "threadIdx.x")
    Y = T.compute((T.thread_axis(4, "blockIdx.x"),), lambda i: finish(T.sum(X[i, k], axis=k)))
    T.create_function([X, Y])(x := random(4, 32), y := np.zeros(4, np.float32))
    np.testing.assert_array_equal(y, finish(x.sum(1)))
