"""Tensor arguments: which arrays an entry point takes, and how it refuses the others."""

import ctypes
import functools
import sys

import ml_dtypes
import numpy as np
import pytest
import tvm_ffi
from numpy.lib.stride_tricks import as_strided
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir
from tirx_dialect.dtype import DType
from tirx_lowering.ffi import DLTensor

n, m, s0, s1, t0, t1 = (T.dynamic(name, "int32") for name in ("n", "m", "s0", "s1", "t0", "t1"))
SIGNATURE = "double(out: Tensor([n, 3], float32), x: Tensor([n, 3], float32))"


@I.ir_module
class Module:
    @T.function
    def double(out: T.Tensor((n, 3), "float32"), x: T.Tensor((n, 3), "float32")):
        for i, j in T.grid(n, 3):
            out[i, j] = x[i, j] * T.float32(2)

    @T.function
    def gather(
        x: T.Tensor((n, m), "int32", layout=T.TileLayout(T.S[(n, m) : (s0, s1)])),
        out: T.Tensor((n, m), "int32"),
    ):
        for i, j in T.grid(n, m):
            out[i, j] = x[i, j]

    @T.function
    def write_through_view(x: T.Tensor((2, 2), "int32")):
        flat = T.decl_tensor(x.data, ty_args=[T.Tensor((4,), "int32")])
        flat[3] = 1

    @T.function(private=True)
    def copy_one(source: T.Tensor((1,), "int32"), target: T.Tensor((1,), "int32")):
        target[0] = source[0]

    @T.function
    def write_through_call(x: T.Tensor((1,), "int32"), out: T.Tensor((1,), "int32")):
        Module.copy_one(x, out)

    @T.function
    def write_through_extern(x: T.Tensor((4,), "uint8")):
        T.call_extern("memset", x.data, 0, T.int64(4), ty="int64")

    @T.function
    def read_rank_zero(x: T.Tensor((), "int64")) -> T.int64:
        return x[()]


class Subclass(np.ndarray):
    """Only an exact `ndarray` takes the native route, so this one goes through DLPack."""


@pytest.fixture(scope="module")
def compiled():
    return tirx_mlir.compile(Module)


@pytest.fixture(params=[np.ndarray, Subclass], ids=["native", "dlpack"])
def route(request):
    def call(function, *arguments):
        return function(
            *(a.view(request.param) if isinstance(a, np.ndarray) else a for a in arguments)
        )

    return call


@pytest.fixture
def library(compiled, route):
    return {name: functools.partial(route, function) for name, function in compiled.items()}


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def altered(array, field, value):
    """The array as a tensor, with one field of its DLTensor replaced by a ctypes value."""
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsule = array.__dlpack__()
    type(value).from_address(get_pointer(capsule, b"dltensor") + field).value = value.value
    return tvm_ffi.from_dlpack(capsule)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("x", "kind", "problem"),
    [
        (None, TypeError, "must be Tensor([n, 3], float32), not None"),
        (4, TypeError, "must be Tensor([n, 3], float32), not int"),
        (np.zeros((2, 3)), TypeError, "has the dtype float64 but must be"),
        (np.zeros((2, 3), np.int32), TypeError, "has the dtype int32 but must be"),
        (np.zeros((2, 3), ml_dtypes.bfloat16), TypeError, "has the dtype bfloat16 but must be"),
        (np.zeros((2, 3), ">f4"), TypeError, "has the dtype >f4 but must be"),
        (np.zeros((2, 3), object), TypeError, "has the dtype object but must be"),
        (np.zeros((2, 3), np.complex64), TypeError, "has the dtype (unknown to TVM) but must be"),
        (floats(6), ValueError, "has rank 1 instead of 2"),
        (floats(2, 4), ValueError, "has shape[1] = 4 instead of 3"),
        (floats(5, 3), ValueError, "has shape[0] = 5 instead of 2"),
        (floats(3, 2).T, ValueError, "has strides[1] = 2 instead of 1"),
        (floats(2, 3)[::-1], ValueError, "has strides[0] = -3 instead of 3"),
        (floats(2, 8)[:, ::2], ValueError, "has strides[1] = 2 instead of 1"),
        (as_strided(floats(9), (2, 3), (13, 4)), ValueError, "cannot be passed"),
        (np.zeros(25, np.uint8)[1:].view("f4").reshape(2, 3), ValueError, "has data that is not"),
    ],
)
def test_a_bad_tensor_is_named_and_nothing_is_written(library, x, kind, problem):
    out = np.full((2, 3), 7, np.float32)
    with pytest.raises(kind) as raised:
        library["double"](out, x)
    assert str(raised.value).startswith(f"argument #1 (x) {problem}")
    assert str(raised.value).endswith(f", when calling {SIGNATURE}")
    assert (out == 7).all()


@pytest.mark.parametrize("count", [0, 1, 3, 200])
def test_a_wrong_argument_count_is_a_type_error(library, count):
    with pytest.raises(TypeError) as raised:
        library["double"](*[read_only(floats(2, 3))] * count)
    assert str(raised.value) == f"expected 2 arguments but got {count}, when calling {SIGNATURE}"


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        (DLTensor.DEVICE_TYPE, 2, "has the DLPack device type 2"),
        (DLTensor.BYTE_OFFSET, 4, "has the byte_offset 4 instead of 0"),
        (DLTensor.DATA, 0, "has a null data pointer"),
    ],
)
def test_dltensor_fields_that_numpy_never_gives_are_checked(compiled, field, value, problem):
    with pytest.raises(ValueError, match=problem):
        compiled["double"](floats(2, 3), altered(floats(2, 3), field, ctypes.c_int64(value)))


def test_a_tensor_of_vectors_counts_whole_vectors():
    @T.function
    def main(x: T.Tensor((n,), "float32x2"), out: T.Tensor((2,), "float32")):
        out[T.ramp(0, 1, 2)] = x[n - 1]

    function, out = tirx_mlir.compile(main)["main"], floats(2)
    pairs = ctypes.c_uint32(DType.parse("float32x2").dlpack_word)
    function(altered(floats(6).view(np.int64), DLTensor.DTYPE, pairs), out)
    assert out.tolist() == [4, 5]
    with pytest.raises(TypeError, match="has the dtype float32 but must be"):
        function(floats(6), out)


@pytest.mark.parametrize("start", range(1, 17, 3))
def test_element_alignment_is_enough(library, start):
    x, out = (floats(400)[start : start + 300].reshape(100, 3) for _ in range(2))
    library["double"](out, x)
    np.testing.assert_array_equal(out, 2 * x)


def test_strides_of_unit_axes_and_of_empty_arrays_are_ignored(library):
    out = floats(1, 3)
    library["double"](out, as_strided(floats(3), (1, 3), (400, 4)))
    assert out.tolist() == [[0, 2, 4]]
    assert library["double"](floats(0, 3), floats(3, 0).T) is None
    assert library["gather"](np.zeros((3, 0), np.int32), np.zeros((3, 0), np.int32)) is None


def test_a_tensor_may_have_rank_zero(library):
    assert library["read_rank_zero"](np.array(-5)) == -5


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, ::-2],
        lambda a: a[1:, 2:3],
        lambda a: np.broadcast_to(a[1], (3, 6)),
        lambda a: np.broadcast_to(a[2, 2], (3, 5)),
    ],
)
def test_symbolic_strides_may_be_negative_or_zero(library, view):
    x = view(np.arange(24, dtype=np.int32).reshape(4, 6))
    out = np.zeros(x.shape, np.int32)
    library["gather"](x, out)
    np.testing.assert_array_equal(out, x)


def test_an_extent_that_its_symbol_cannot_hold_is_refused(library):
    x = np.broadcast_to(np.int32(0), (2**31 + 5, 0))
    with pytest.raises(ValueError, match=r"#0 \(x\) makes n 2147483653, which int32 cannot hold"):
        library["gather"](x, np.zeros(x.shape, np.int32))


def test_inputs_may_be_read_only(library):
    out = np.zeros(1, np.int32)
    library["write_through_call"](read_only(np.array([9], np.int32)), out)
    assert out[0] == 9


def test_an_input_that_is_tested_for_null_may_be_read_only():
    @T.function
    def main(x: T.Tensor((1,), "int32")) -> T.int32:
        return T.if_then_else(T.isnullptr(x.data), 0, x[0])

    assert tirx_mlir.compile(main)["main"](read_only(np.array([9], np.int32))) == 9


@pytest.mark.parametrize(
    ("name", "arguments", "position"),
    [
        ("double", [floats(2, 3), floats(2, 3)], 0),
        ("write_through_view", [np.zeros((2, 2), np.int32)], 0),
        ("write_through_call", [np.ones(1, np.int32), np.zeros(1, np.int32)], 1),
        ("write_through_extern", [np.ones(4, np.uint8)], 0),
    ],
)
def test_a_read_only_output_is_refused(library, name, arguments, position):
    before = read_only(arguments[position]).copy()
    with pytest.raises(ValueError, match=rf"argument #{position} .* is read-only.* {name}\("):
        library[name](*arguments)
    np.testing.assert_array_equal(arguments[position], before)


@functools.cache
def reverser(dtype):
    @T.function
    def main(x: T.Tensor((5,), dtype), out: T.Tensor((5,), dtype)):
        for i in range(5):
            out[i] = x[4 - i]

    return tirx_mlir.compile(main, opt_level=0)["main"]


@pytest.mark.parametrize(
    "dtype",
    ["bool", "int8", "uint16", "int64", "float16", "float64", "bfloat16", "float8_e4m3fn"],
)
def test_arrays_of_each_width_and_of_ml_dtypes_pass_uncopied(route, dtype):
    x, out = read_only(np.arange(5).astype(dtype)), np.zeros(5, dtype)
    route(reverser(dtype), x, out)
    assert out.tobytes() == x[::-1].tobytes()


def test_calls_keep_no_reference_to_their_arguments(library):
    x, out = read_only(floats(2, 3).copy()), floats(2, 3).copy()
    counts = sys.getrefcount(x), sys.getrefcount(out)
    library["double"](out, x)
    with pytest.raises(TypeError):
        library["double"](out, x, x)
    assert (sys.getrefcount(x), sys.getrefcount(out)) == counts


def test_a_call_on_plain_arrays_runs_no_python_code(compiled):
    calls = [
        (compiled["double"], floats(2, 3), read_only(floats(2, 3))),
        (reverser("bfloat16"), np.ones(5, "bfloat16"), np.ones(5, "bfloat16")),
    ]
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    for function, first, second in calls:
        function(first, second)
    sys.setprofile(None)
    assert "call" not in events


@pytest.mark.parametrize(("count", "rank"), [(128, 1), (129, 1), (7, 64), (8, 64)])
def test_many_arguments_and_high_ranks_work_on_both_sides_of_the_native_limit(count, rank):
    type_ = f"memref<{'1x' * rank}i32>"
    parameters = ", ".join(f"%a{k}: {type_}" for k in range(count))
    text = f"""func.func @main({parameters}) -> i32 {{
      %zero = arith.constant 0 : index
      %last = memref.load %a{count - 1}[{", ".join(["%zero"] * rank)}] : {type_}
      return %last : i32
    }}"""
    main = tirx_mlir.compile(tirx_mlir.parse(text), opt_level=0)["main"]
    assert main(*(np.full([1] * rank, k, np.int32) for k in range(count))) == count - 1


def test_pytorch_tensors_pass_uncopied(compiled):
    torch = pytest.importorskip("torch")
    x = torch.arange(24, dtype=torch.int32).reshape(4, 6)[1:, 1::2].T
    out = torch.zeros(x.shape, dtype=torch.int32)
    compiled["gather"](x, out)
    assert torch.equal(out, x)
    brain, reversed_ = torch.arange(5, dtype=torch.bfloat16), torch.zeros(5, dtype=torch.bfloat16)
    reverser("bfloat16")(brain, reversed_)
    assert torch.equal(reversed_, brain.flip(0))
    mixed = torch.zeros(2, 3)
    compiled["double"](mixed, read_only(floats(2, 3)))
    assert mixed.tolist() == (2 * floats(2, 3)).tolist()
    assert compiled["double"](torch.zeros(0, 3), torch.zeros(0, 3)) is None
    with pytest.raises(TypeError, match="has the dtype float64"):
        compiled["double"](mixed, torch.zeros(2, 3, dtype=torch.float64))


@pytest.fixture(scope="module")
def exclusive():
    @T.function
    def main(
        x: T.Tensor((n, m), "int8", layout=T.TileLayout(T.S[(n, m) : (s0, s1)])),
        again: T.Tensor((n, m), "int8", layout=T.TileLayout(T.S[(n, m) : (s0, s1)])),
        out: T.Tensor((3, 2), "int32", layout=T.TileLayout(T.S[(3, 2) : (t0, t1)])),
    ):
        T.func_attr({"tirx.noalias": True})
        out[0, 0] = 1

    return tirx_mlir.compile(main)["main"]


def test_noalias_refuses_exactly_the_outputs_that_share_a_byte(exclusive, route):
    rng, store = np.random.default_rng(0), np.zeros(1024, np.int32)
    refused = interleaved = 0
    for _ in range(2000):
        start = 2048 + rng.integers(-40, 40)
        x = as_strided(store.view(np.int8)[start:], rng.integers(0, 6, 2), rng.integers(-30, 30, 2))
        out = as_strided(store[512:], (3, 2), 4 * rng.integers(-9, 9, 2))
        if np.shares_memory(x, out):
            with pytest.raises(ValueError, match=r"#2 \(out\) .* overlap argument #0 \(x\)"):
                route(exclusive, x, x, out)
            refused += 1
        else:
            route(exclusive, x, x, out)
            interleaved += np.may_share_memory(x, out)
    assert min(refused, interleaved) > 200


def test_arguments_may_overlap_without_noalias(library):
    x = floats(2, 3)
    library["double"](x, x)
    np.testing.assert_array_equal(x, 2 * floats(2, 3))
