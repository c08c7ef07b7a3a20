"""Scalar arguments and results, and the text of errors."""

import ctypes
import functools
import json
import math

import ml_dtypes
import numpy as np
import pytest
import tvm_ffi
from tvm_tirx.script import tirx as T

import tirx_mlir

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64", "bfloat16", "float8_e4m3fn", "float8_e5m2"]


@functools.cache
def identity(dtype):
    scalar = getattr(T, dtype)

    @T.function
    def main(x: scalar) -> scalar:
        return x

    return tirx_mlir.compile(main)["main"]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_pass_up_to_their_limits_and_no_further(dtype):
    main, limits = identity(dtype), np.iinfo(dtype)
    for value in (limits.min, limits.max, 0, True, np.dtype(dtype).type(limits.max), np.True_):
        assert (type(main(value)), main(value)) == (int, value)
    for value in (limits.min - 1, limits.max + 1, 2**100, -(2**100)):
        with pytest.raises(ValueError, match=rf"argument #0 \(x\) .* main\(x: {dtype}\)"):
            main(value)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_are_rounded_to_their_dtype(dtype):
    main, rounded = identity(dtype), np.dtype(dtype).type
    for value in (0.1, -3.7, 5, True, np.float32(1.3), np.int8(-3), ml_dtypes.bfloat16(1.5)):
        assert (type(main(value)), main(value)) == (float, float(rounded(float(value))))
    assert math.isnan(main(math.nan))
    assert math.copysign(1, main(-0.0)) == -1


def test_a_float_parameter_takes_an_int_beyond_64_bits():
    assert identity("float64")(-(2**100)) == -(2.0**100)
    with pytest.raises(ValueError, match="too large an integer for float64"):
        identity("float64")(10**400)


def test_a_bool_parameter_takes_any_int():
    for value in (True, False, 0, 2, 256, -1, np.True_, np.False_, np.uint8(4)):
        assert identity("bool")(value) is bool(value)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int32", 1.0),
        ("int32", np.float32(1)),
        ("int64", np.timedelta64(3, "D")),
        ("bool", 1.0),
        ("float32", None),
        ("float32", "1"),
        ("float32", 1j),
        ("float32", np.zeros(())),
        ("float32", np.zeros(2, ml_dtypes.bfloat16)),
        ("handle", 5),
        ("handle", 2**70),
        ("handle", np.True_),
    ],
)
def test_a_scalar_of_the_wrong_kind_is_a_type_error(dtype, value):
    with pytest.raises(TypeError, match=rf"argument #0 \(x\) must be {dtype}, not "):
        identity(dtype)(value)


def test_a_handle_is_a_pointer_or_none_or_a_writable_tensor():
    main = identity("handle")
    assert main(ctypes.c_void_p(2**63 + 8)).value == 2**63 + 8
    assert main(None).value is None
    array = np.zeros(3)
    tensor = tvm_ffi.from_dlpack(array)
    assert ctypes.c_void_p.from_address(main(tensor).value).value == array.ctypes.data
    with pytest.raises(ValueError, match="is read-only"):
        main(np.broadcast_to(array, (2, 3)))


@pytest.mark.parametrize("kind", [BufferError, ValueError])
@pytest.mark.parametrize("wrap", [np.asarray, tvm_ffi.from_dlpack])
def test_an_error_from_inside_a_call_does_not_run_it_again(kind, wrap):
    def fail():
        raise kind("from the callback")

    tvm_ffi.register_global_func("test.calling.fail", fail, override=True)

    @T.function
    def main(runs: T.Tensor((1,), "int32")):
        runs[0] = runs[0] + 1
        T.call_packed("test.calling.fail")

    runs = np.zeros(1, np.int32)
    with pytest.raises((kind, RuntimeError), match="from the callback"):
        tirx_mlir.compile(main, opt_level=0)["main"](wrap(runs))
    assert runs[0] == 1


AWKWARD = ["100%s %n %lld %", "\"double\" 'single' \\0A", "two\nlines", "größe 长度 🙂"]


@pytest.mark.parametrize("text", AWKWARD)
def test_names_stay_text_in_errors(text, tmp_path):
    n = T.dynamic(text, "int8")

    @T.function
    def main(PARAMETER: T.Tensor((n,), "int32"), other: T.Tensor((n,), "int32")):
        T.func_attr({"global_symbol": text, "tirx.noalias": True})
        other[0] = PARAMETER[0]

    quoted = json.dumps(text, ensure_ascii=False)
    renamed = str(tirx_mlir.from_tvm(main)).replace('"PARAMETER"', quoted)
    library = tirx_mlir.compile(tirx_mlir.parse(renamed))
    library.export(tmp_path / "awkward.so")
    signature = f"{text}({text}: Tensor([{text}], int32), other: Tensor([{text}], int32))"
    few, many = np.zeros(2, np.int32), np.zeros(300, np.int32)
    for function in (library[text], tvm_ffi.load_module(tmp_path / "awkward.so")[text]):
        for arguments, start in [
            ((None, few), f"argument #0 ({text}) must be Tensor([{text}], int32), not None"),
            ((many, few), f"argument #0 ({text}) makes {text} 300, which int8 cannot hold"),
            ((few, many), "argument #1 (other) has shape[0] = 300 instead of 2"),
            (
                (few, few),
                f"argument #1 (other) is written and must not overlap argument #0 ({text})",
            ),
        ]:
            with pytest.raises((TypeError, ValueError)) as raised:
                function(*arguments)
            assert str(raised.value).startswith(start)
            assert str(raised.value).endswith(signature)
    assert library[text].__name__ == text


@pytest.mark.parametrize("text", AWKWARD)
def test_an_assert_message_stays_text_and_earlier_stores_stay(text):
    @T.function
    def main(out: T.Tensor((2,), "int32")):
        out[0] = 1
        assert out[1] == 5, text
        out[1] = 1

    out = np.zeros(2, np.int32)
    with pytest.raises(RuntimeError) as raised:
        tirx_mlir.compile(main)["main"](out)
    assert (str(raised.value), out.tolist()) == (text, [1, 0])
