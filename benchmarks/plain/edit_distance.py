"""The Levenshtein table of two byte strings, where each cell needs its neighbours."""

import numpy as np
from tvm_tirx.script import tirx as T

m, n = T.dynamic("m"), T.dynamic("n")


@T.function
def main(A: T.Tensor((m,), "uint8"), B: T.Tensor((n,), "uint8"), Row: T.Tensor((n + 1,), "int32")):
    T.func_attr({"tirx.noalias": True})
    for j in range(n + 1):
        Row[j] = T.cast(j, "int32")
    for i in range(m):
        diagonal: T.int32 = Row[0]
        Row[0] += 1
        for j in range(n):
            replaced = diagonal + T.cast(A[i] != B[j], "int32")
            diagonal = Row[j + 1]
            Row[j + 1] = T.min(replaced, T.min(Row[j], Row[j + 1]) + 1)


program = main


def arguments(rng):
    a, b = (rng.integers(0, 4, size, np.uint8) for size in (900, 1100))
    return [a, b, np.zeros(b.size + 1, np.int32)]


def expected(a, b, row):
    row = steps = np.arange(b.size + 1)
    for letter in a:
        best = np.append(row[0] + 1, np.minimum(row[:-1] + (b != letter), row[1:] + 1))
        row = np.minimum.accumulate(best - steps) + steps
    return {2: row}
