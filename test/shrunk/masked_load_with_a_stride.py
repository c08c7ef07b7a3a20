"""The registers of this load that no lane needs were read without a mask on AVX2."""

from tvm_tirx.script import tirx as T

n = T.dynamic("n")


@T.function
def main(X: T.Tensor((n, 3), "float32"), Y: T.Tensor((n,), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i in range(n):
        Y[i] = X[i, 0] * X[i, 1] + X[i, 2] * X[i, 2]


program = main
call = {"values": {"n": 33}}
