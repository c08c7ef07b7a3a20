"""Purity of TVM programs. The lit tests have the cases that only MLIR can spell."""

import linecache
import re

import numpy as np
import pytest
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

import tirx_mlir


@I.ir_module
class Functions:
    @T.function(private=True)
    def checked_sum(a: T.Tensor((4,), "float32")) -> T.float32:
        assert a[0] >= 0, "negative"
        total: T.float32 = 0
        for i in range(4):
            total = total + T.call_pure_extern("fabsf", a[i], ty="float32")
        return total

    @T.function(private=True)
    def clear(b: T.Tensor((4,), "float32")):
        alias = T.decl_tensor(b.data, ty_args=[T.Tensor((2, 2), "float32")])
        alias[0, 0] = 0

    @T.function
    def discards(c: T.Tensor((4,), "float32")):
        T.evaluate(Functions.checked_sum(c))

    @T.function
    def rereads(d: T.Tensor((4,), "float32")) -> T.float32:
        before: T.let = Functions.checked_sum(d)
        Functions.clear(d)
        return before - Functions.checked_sum(d)

    @T.function
    def draws() -> T.int32:
        return T.call_extern("rand", ty="int32")


def test_a_function_is_pure_unless_it_stores_outside_or_calls_the_unknown():
    names = ("checked_sum", "clear", "discards", "rereads", "draws")
    assert [n for n in names if tirx_mlir.is_pure(Functions, n)] == ["checked_sum", "discards"]
    assert not tirx_mlir.is_pure(tirx_mlir.from_tvm(Functions))
    assert tirx_mlir.is_pure(Functions["checked_sum"])


def test_the_first_offence_is_traced_into_the_callee():
    with pytest.raises(tirx_mlir.CompileError) as refusal:
        tirx_mlir.check_pure(Functions, "rereads")
    found = re.findall(r"^(.+?):(\d+):\d+: (.*)$", str(refusal.value), re.M)
    assert [(linecache.getline(file, int(at)).strip(), text) for file, at, text in found] == [
        ("Functions.clear(d)", "error: 'rereads' is impure: it calls 'clear'"),
        ("alias[0, 0] = 0", "note: 'clear' is impure: it stores to its argument 'b'"),
    ]


def test_calls_to_a_pure_function_are_neither_merged_nor_dropped():
    library = tirx_mlir.compile(Functions)
    assert library["rereads"](np.full(4, 3, np.float32)) == 3
    with pytest.raises(RuntimeError, match="negative"):
        library["discards"](np.full(4, -1, np.float32))
