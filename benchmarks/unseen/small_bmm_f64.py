"""Forty float64 products of a 12x20 and a 20x18 matrix."""

from tvm_tirx.script import tirx as T

COUNT, ROWS, INNER, COLS = 40, 12, 20, 18


@T.function
def main(
    A: T.Tensor((COUNT, ROWS, INNER), "float64"),
    B: T.Tensor((COUNT, INNER, COLS), "float64"),
    C: T.Tensor((COUNT, ROWS, COLS), "float64"),
):
    T.func_attr({"tirx.noalias": True})
    for e, r, c in T.grid(COUNT, ROWS, COLS):
        C[e, r, c] = T.float64(0)
        for p in range(INNER):
            C[e, r, c] = C[e, r, c] + A[e, r, p] * B[e, p, c]


program = main
TOLERANCE = 1e-12


def arguments(rng):
    return [rng.standard_normal((COUNT, *s)) for s in [(ROWS, INNER), (INNER, COLS), (ROWS, COLS)]]


def expected(a, b, c):
    return {2: a @ b}
