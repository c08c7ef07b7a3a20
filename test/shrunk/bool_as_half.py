"""LLVM's level-0 back end for AVX-512 could not select this cast of a bool."""

from tvm_tirx.script import tirx as T


@T.function
def main(X: T.Tensor((2,), "float16"), Y: T.Tensor((1,), "float16")):
    if X[0] > T.float16(-2):
        Y[0] = T.reinterpret(T.Cast("uint16", X[1] != T.float16(100)), ty="float16")


program = main
call = {}
