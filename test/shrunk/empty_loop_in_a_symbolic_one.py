"""The work of this nest is zero, which the choice of threads divided by."""

from tvm_tirx.script import tirx as T

N1 = 1
n2 = T.dynamic("n2", "int32")


@T.function
def main(X4: T.Tensor((n2, N1), "float64")):
    for i6 in range(1, n2):
        for i7 in range(1, N1):
            X4[i6, i7] = X4[i6, i7]


program = main
call = {"seed": 8049, "values": {"n2": 64}}
