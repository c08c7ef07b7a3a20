"""A masked load of a padded window lost its mask, and read before the tensor."""

from tvm_tirx.script import tirx as T

N1 = 33
N2 = 8


@T.function
def main(
    X3: T.Tensor((N2 * N1,), "float32"),
    X4: T.Tensor((2, 2), "float32"),
    Y5: T.Tensor((N2 + 2, N1), "float32"),
):
    for i6 in range(N1):
        for i7 in range(N2):
            s8: T.float32 = T.float32(0)
            i9 = T.int32(0)
            for i10 in range(3, 2 + 3):
                if i7 + i9 - 1 >= 0:
                    if i6 - 1 >= 0 and N1 > 1:
                        s8 += X3[(i7 - 1) * N1 + (i6 + (i10 - 3) - 1)] * X4[i9, i10 - 3]
            Y5[i7 + 1, i6] = s8


program = main
call = {"seed": 8113}
