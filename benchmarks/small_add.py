"""The sum of two short vectors, which takes far less time than calling it."""

import numpy as np
from tvm_tirx.script import tirx as T

Vector = T.Tensor((16,), "float32")


@T.function
def main(A: Vector, B: Vector, C: Vector):
    T.func_attr({"tirx.noalias": True})
    for i in range(16):
        C[i] = A[i] + B[i]


program = main


def arguments(rng):
    return list(rng.random((3, 16), np.float32))


def expected(a, b, c):
    return {2: a + b}
