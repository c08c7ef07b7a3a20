"""Inlining dropped the second use that keeps a masked load masked."""

from tvm_tirx.script import tirx as T

N1 = 65
N2 = 1


@T.function
def main(
    X3: T.Tensor((N1,), "float32"),
    X4: T.Tensor((2, 2), "float32"),
    Y5: T.Tensor((N2, N1), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    for i6 in range(N1):
        i7 = T.int32(0)
        s8: T.float32 = T.float32(0)
        i9 = T.int32(0)
        for i10 in range(2, 2 + 2):
            if i6 - 1 >= 0:
                s8 += X3[i6 - 1] * X4[i9, i10 - 2]
        Y5[i7, i6] = s8


program = main
call = {"seed": 8113}
