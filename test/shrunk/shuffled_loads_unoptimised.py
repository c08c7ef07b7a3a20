"""LLVM's level-0 back end for x86 aborted on these shuffles of loads."""

from tvm_tirx.script import tirx as T


@T.function
def main(
    X0: T.Tensor((49,), "int32"),
    X1: T.Tensor((392,), "int64"),
    X2: T.Tensor((49,), "int32"),
    X3: T.Tensor((49,), "int32"),
    X5: T.Tensor((49,), "bfloat16"),
    X6: T.Tensor((49,), "int32"),
    X7: T.Tensor((49,), "int32"),
    X8: T.Tensor((49,), "int32"),
    X9: T.Tensor((49,), "int32"),
    X10: T.Tensor((49,), "bool"),
    X11: T.Tensor((49,), "bool"),
    X12: T.Tensor((392,), "int16"),
    Y13: T.Tensor((24,), "int32"),
    X14: T.Tensor((149,), "int64"),
    X15: T.Tensor((149,), "int64"),
    X16: T.Tensor((9,), "uint16"),
    X17: T.Tensor((1,), "bool"),
    X18: T.Tensor((1,), "bool"),
    Y22: T.Tensor((8,), "int64"),
):
    ViewX1 = X1.data
    ViewX12 = T.decl_tensor(X12.data, ty_args=[T.Tensor((11,), "int32")])
    ViewX14 = X14.data
    ViewX15 = X15.data
    i = T.int32(0)
    v0: T.let = X5[i]
    Y13[T.ramp(i, 1, 8)] = T.floormod(
        T.Shuffle([X6[T.ramp(i, 1, 8)], X7[T.ramp(i, 1, 2)]], [3, 3, 3, 1, 1, 1, 1, 2]), X8[i]
    ) >= T.Shuffle([ViewX12[T.ramp(i, 2, 6)], T.broadcast(-1, 2)], [1, 1, 2, 1, 1, 2, 2, 1])
    Y22[T.ramp(i, 1, 8)] = T.Cast("boolx8", X16[T.ramp(i, 1, 8)])


program = main
call = {"seed": 8050}
