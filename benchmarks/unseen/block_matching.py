"""The sum of absolute differences of each 8x8 block at 16 horizontal shifts."""

import numpy as np
from tvm_tirx.script import tirx as T

ROWS, COLS, SHIFTS = 30, 40, 16


@T.function
def main(
    Left: T.Tensor((ROWS * 8, COLS * 8), "uint8"),
    Right: T.Tensor((ROWS * 8, COLS * 8 + SHIFTS), "uint8"),
    Best: T.Tensor((ROWS, COLS), "int32"),
):
    for by, bx in T.grid(ROWS, COLS):
        least: T.int32 = 1 << 30
        for shift in range(SHIFTS):
            cost: T.int32 = 0
            for y, x in T.grid(8, 8):
                here = T.cast(Left[by * 8 + y, bx * 8 + x], "int32")
                cost += T.abs(here - T.cast(Right[by * 8 + y, bx * 8 + x + shift], "int32"))
            if cost < least:
                least = cost
                Best[by, bx] = shift


program = main


def arguments(rng):
    left, right = (rng.integers(0, 256, (ROWS * 8, COLS * 8 + e), np.uint8) for e in (0, SHIFTS))
    return [left, right, np.full((ROWS, COLS), 777, np.int32)]


def expected(left, right, best):
    gaps = [abs(left.astype(np.int32) - right[:, s : s + COLS * 8]) for s in range(SHIFTS)]
    return {2: np.reshape(gaps, (SHIFTS, ROWS, 8, COLS, 8)).sum(axis=(2, 4)).argmin(axis=0)}
